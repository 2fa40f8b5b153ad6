"""shoal dbscan"""

import numpy as np

import shoal
from shoal._command import plot
from shoal._command.clusters import ClusterTable, plan_outputs
from shoal._command.dbscan_settings import (
    Outcome,
    check_eps_given,
    check_flags,
    settings_for,
    sum_up,
)
from shoal._command.filters import read_kept
from shoal._command.job import Job
from shoal._command.places import check_rows, write_rows
from shoal._command.points import read_groups, read_points
from shoal._command.times import read_time
from shoal._files.reading import is_tile_folder
from shoal._files.tables import Values


def _outcome(found: shoal.Clustering, kept: Values | None) -> Outcome:
    sizes = np.bincount(found.labels + 1, minlength=1)
    left_out = 0 if kept is None else int(np.count_nonzero(~kept))
    noise, largest = int(sizes[0]), int(sizes[1:].max(initial=0))
    has_core = bool(found.core.any())
    return Outcome(len(found.labels), left_out, found.n_clusters, noise, largest, has_core)


def run(job: Job) -> None:
    arguments = job.arguments
    check_flags(arguments)
    if arguments.memory is not None or is_tile_folder(arguments.file):
        from shoal._command import dbscan_in_passes

        dbscan_in_passes.run(job)
        return
    outputs = plan_outputs(job, arguments.plot)
    table = job.read(arguments.file)
    check_eps_given(table, arguments)
    timing = read_time(table, arguments, read_kept(table, arguments))
    kept = timing["mask"]
    points = read_points(table, arguments, kept)
    eps, min_samples, min_cluster_size = settings_for(table, points, arguments)
    check_rows(arguments.output, table, points)
    clusters = ClusterTable(job, table, points, kept)
    found = job.compute(
        shoal.dbscan,
        points.values,
        eps,
        min_samples,
        **points.space,
        **timing,
        weights=clusters.weights if arguments.linking_length is None else None,
        groups=read_groups(table, arguments.groups),
        min_cluster_size=min_cluster_size,
        on_nan=arguments.on_nan,
    )
    shoal.release_memory()
    summary = sum_up(job, _outcome(found, kept), min_samples, found.device)

    core = {"core": found.core.view(np.uint8)} if arguments.core else {}
    write_rows(outputs, arguments.output, table, points, {"cluster": found.labels} | core)
    clusters.write(outputs, found.labels, eps)
    if arguments.plot:
        job.begin("drawing")
        title = f"{arguments.file.name}: {summary}"
        plot.draw_clusters(outputs.draft(arguments.plot), points, found.labels, title)

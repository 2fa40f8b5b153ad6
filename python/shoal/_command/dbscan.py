"""shoal dbscan"""

import argparse

import numpy as np

import shoal
from shoal._arguments import length
from shoal._command import plot
from shoal._command.clusters import ClusterTable, plan_outputs
from shoal._command.filters import read_kept
from shoal._command.job import Job
from shoal._command.places import check_rows, write_rows
from shoal._command.points import Points, read_groups, read_points
from shoal._command.sweep import is_giant
from shoal._command.times import check_time_flags, read_time
from shoal._command.units import length_for
from shoal._files.support import counted, tell
from shoal._files.tables import Table

_USUAL_MIN_SAMPLES = 5
_UNITS = {"geo": ", which is in metres,", "sky": ", which is in degrees,"}
_HINT = "shoal eps suggests an eps"


def min_samples_for(table: Table, arguments: argparse.Namespace) -> int:
    given = (arguments.min_samples, table.min_samples, _USUAL_MIN_SAMPLES)
    return next(number for number in given if number is not None)


def _check_flags(arguments: argparse.Namespace) -> None:
    check_time_flags(arguments)
    if arguments.linking_length is None:
        return
    if (arguments.eps, arguments.min_samples) != (None, None):
        raise ValueError("--linking-length takes the place of --eps and --min-samples")
    if arguments.weights and not (arguments.clusters or arguments.outlines):
        raise ValueError(
            "with --linking-length, --weights is only for the table of --clusters or --outlines"
        )


def _settings(
    table: Table, points: Points, arguments: argparse.Namespace
) -> tuple[float, int, int]:
    """Eps, min_samples and min_cluster_size."""
    size = arguments.min_cluster_size
    if arguments.linking_length is not None:
        eps = length_for("--linking-length", arguments.linking_length, points)
        return length("--linking-length", eps), 1, 2 if size is None else size
    given = table.eps if arguments.eps is None else arguments.eps
    assert given is not None
    eps = length_for("--eps", given, points)
    return eps, min_samples_for(table, arguments), 1 if size is None else size


def _warn(found: shoal.Clustering, noise: int, left_out: int) -> None:
    count, noise = len(found.labels) - left_out, noise - left_out
    reach = "--eps" if found.min_samples > 1 else "--eps or --linking-length"
    if found.n_clusters == 0 and noise > 0:
        least = "--min-cluster-size" if found.core.any() else "--min-samples"
        unit = _UNITS.get(found.metric, "")
        tell(f"warning: every point is noise; raise {reach}{unit} or lower {least}. {_HINT}")
    if found.n_clusters == 1 and noise == 0:
        tell(f"warning: all points are in one cluster; lower {reach} to split it. {_HINT}")
    elif found.n_clusters > 0:
        largest = int(np.bincount(found.labels + 1)[1:].max())
        if is_giant(largest, noise, count):
            tell(
                f"warning: one cluster has {largest / count:.0%} of the points; lower {reach} to "
                f"split it. {_HINT}, and shoal hdbscan needs none"
            )


def run(job: Job) -> None:
    arguments = job.arguments
    _check_flags(arguments)
    outputs = plan_outputs(job, arguments.plot)
    table = job.read(arguments.file)
    if (arguments.linking_length, arguments.eps, table.eps) == (None, None, None):
        raise ValueError(f"give --eps or --linking-length; shoal eps {table.path} suggests one")
    timing = read_time(table, arguments, read_kept(table, arguments))
    kept = timing["mask"]
    points = read_points(table, arguments, kept)
    eps, min_samples, min_cluster_size = _settings(table, points, arguments)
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
    noise = int(np.count_nonzero(found.labels < 0))
    summary = f"{counted(found.n_clusters, 'cluster')}, {noise:,} noise"
    job.sum_up(counted(len(found.labels), "point"), summary, found.device)
    _warn(found, noise, 0 if kept is None else int(np.count_nonzero(~kept)))

    core = {"core": found.core.view(np.uint8)} if arguments.core else {}
    write_rows(outputs, arguments.output, table, points, {"cluster": found.labels} | core)
    clusters.write(outputs, found.labels, eps)
    if arguments.plot:
        job.begin("drawing")
        title = f"{arguments.file.name}: {summary}"
        plot.draw_clusters(outputs.draft(arguments.plot), points, found.labels, title)

"""shoal hdbscan"""

import numpy as np

import shoal
from shoal._command import plot, plot_tree
from shoal._command.clusters import ClusterTable, plan_outputs
from shoal._command.filters import read_kept
from shoal._command.job import Job
from shoal._command.places import check_rows, write_rows
from shoal._command.points import read_groups, read_points
from shoal._command.units import length_for
from shoal._files.support import counted, tell


def _warn_of_noise(found: shoal.HDBSCANClustering, count: int, allows_single: bool) -> None:
    needed = max(found.hierarchy.min_samples, found.min_cluster_size)
    if count < needed:
        why = f"there are fewer than {needed}; lower --min-cluster-size and --min-samples"
    else:
        single = "" if allows_single else ", or try --allow-single-cluster"
        why = f"they never split into clusters of that size; lower --min-cluster-size{single}"
    tell(f"warning: every point is noise, since {why}")


def run(job: Job) -> None:
    arguments = job.arguments
    outputs = plan_outputs(job, arguments.plot, arguments.tree)
    table = job.read(arguments.file)
    kept = read_kept(table, arguments)
    points = read_points(table, arguments, kept)
    check_rows(arguments.output, table, points)
    clusters = ClusterTable(job, table, points, kept)
    found = job.compute(
        shoal.hdbscan,
        points.values,
        arguments.min_cluster_size,
        arguments.min_samples,
        method=arguments.method,
        epsilon=length_for("--epsilon", arguments.epsilon, points),
        max_cluster_size=arguments.max_cluster_size,
        allow_single_cluster=arguments.allow_single_cluster,
        **points.space,
        groups=read_groups(table, arguments.groups),
        mask=kept,
        on_nan=arguments.on_nan,
    )
    shoal.release_memory()
    noise = int(np.count_nonzero(found.labels < 0))
    summary = f"{counted(found.n_clusters, 'cluster')}, {noise:,} noise"
    job.sum_up(counted(len(found.labels), "point"), summary, found.device)
    if found.n_clusters == 0 and noise > 0:
        count = len(found.labels) if kept is None else int(np.count_nonzero(kept))
        _warn_of_noise(found, count, arguments.allow_single_cluster)

    scores = {"probability": found.probabilities, "outlier_score": found.outlier_scores}
    write_rows(outputs, arguments.output, table, points, {"cluster": found.labels} | scores)
    clusters.write(outputs, found.labels)
    title = f"{arguments.file.name}: {summary}"
    job.begin("drawing")
    if arguments.plot:
        plot.draw_clusters(outputs.draft(arguments.plot), points, found.labels, title)
    if arguments.tree:
        tree = found.hierarchy.condensed(found.min_cluster_size, threads=arguments.threads)
        plot_tree.draw_tree(outputs.draft(arguments.tree), tree, found.labels, title)

"""shoal hdbscan"""

import numpy as np

import shoal
from shoal._command import plot, plot_tree
from shoal._command.dbscan import cluster_table
from shoal._command.job import Job
from shoal._command.points import read_groups, read_points
from shoal._files.support import counted, tell


def _warn_of_noise(found: shoal.HDBSCANClustering, allows_single: bool) -> None:
    count, needed = len(found.labels), max(found.hierarchy.min_samples, found.min_cluster_size)
    if count < needed:
        why = f"there are fewer than {needed}; lower --min-cluster-size and --min-samples"
    else:
        single = "" if allows_single else ", or try --allow-single-cluster"
        why = f"they never split into clusters of that size; lower --min-cluster-size{single}"
    tell(f"warning: every point is noise, since {why}")


def run(job: Job) -> None:
    arguments = job.arguments
    outputs = job.plan_outputs(arguments.clusters, pictures=[arguments.plot, arguments.tree])
    table = job.read(arguments.file)
    points = read_points(table, arguments)
    found = job.compute(
        shoal.hdbscan,
        points.values,
        arguments.min_cluster_size,
        arguments.min_samples,
        method=arguments.method,
        epsilon=arguments.epsilon,
        max_cluster_size=arguments.max_cluster_size,
        allow_single_cluster=arguments.allow_single_cluster,
        **points.space,
        groups=read_groups(table, arguments.groups),
        on_nan=arguments.on_nan,
    )
    shoal.release_memory()
    noise = int(np.count_nonzero(found.labels < 0))
    summary = f"{counted(found.n_clusters, 'cluster')}, {noise:,} noise"
    job.sum_up(counted(len(found.labels), "point"), summary, found.device)
    if found.n_clusters == 0 and noise > 0:
        _warn_of_noise(found, arguments.allow_single_cluster)

    scores = {"probability": found.probabilities, "outlier_score": found.outlier_scores}
    outputs.write(arguments.output, table, {"cluster": found.labels} | scores)
    if arguments.clusters:
        outputs.write(arguments.clusters, cluster_table(job, points, found.labels, None))
    title = f"{arguments.file.name}: {summary}"
    job.begin("drawing")
    if arguments.plot:
        plot.draw_clusters(outputs.draft(arguments.plot), points, found.labels, title)
    if arguments.tree:
        tree = found.hierarchy.condensed(found.min_cluster_size, threads=arguments.threads)
        plot_tree.draw_tree(outputs.draft(arguments.tree), tree, found.labels, title)

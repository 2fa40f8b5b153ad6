"""shoal dbscan"""

import argparse
from pathlib import Path

import numpy as np

import shoal
from shoal._arguments import length
from shoal._command import plot
from shoal._command.columns import find
from shoal._command.job import Job
from shoal._command.points import Points, read_groups, read_points
from shoal._command.sweep import is_giant
from shoal._files.array_table import ArrayTable
from shoal._files.support import counted, tell
from shoal._files.tables import Table, Values
from shoal._points import restored

_USUAL_MIN_SAMPLES = 5
_HINT = "shoal eps suggests an eps"


def min_samples_for(table: Table, arguments: argparse.Namespace) -> int:
    given = (arguments.min_samples, table.min_samples, _USUAL_MIN_SAMPLES)
    return next(number for number in given if number is not None)


def _settings(table: Table, arguments: argparse.Namespace) -> tuple[float, int, int]:
    """Eps, min_samples and min_cluster_size."""
    size = arguments.min_cluster_size
    if arguments.linking_length is not None:
        if (arguments.eps, arguments.min_samples, arguments.weights) != (None, None, None):
            raise ValueError(
                "--linking-length takes the place of --eps, --min-samples and --weights"
            )
        return length("--linking-length", arguments.linking_length), 1, 2 if size is None else size
    eps = table.eps if arguments.eps is None else arguments.eps
    if eps is None:
        raise ValueError(f"give --eps or --linking-length; shoal eps {table.path} suggests one")
    return eps, min_samples_for(table, arguments), 1 if size is None else size


def cluster_table(job: Job, points: Points, labels: Values, weights: Values | None) -> Table:
    # A centroid is wrapped into the box, which a new origin would move.
    has_box = points.space["box"] is not None
    given = restored(points.origin, points.values) if has_box else points.values
    summary = job.compute(shoal.summarize, given, labels, weights=weights, **points.space)
    columns = {}
    for name, values in summary.items():
        if values.ndim == 1:
            columns[name] = values
        else:
            places = values if has_box else restored(points.origin, values)
            columns |= {f"{name}_{axis}": places[:, k] for k, axis in enumerate(points.names)}
    return ArrayTable(Path(), columns)


def _warn(found: shoal.Clustering, noise: int) -> None:
    reach = "--eps" if found.min_samples > 1 else "--eps or --linking-length"
    if found.n_clusters == 0 and noise > 0:
        least = "--min-cluster-size" if found.core.any() else "--min-samples"
        unit = ", which is in metres," if found.metric == "geo" else ""
        tell(f"warning: every point is noise; raise {reach}{unit} or lower {least}. {_HINT}")
    if found.n_clusters == 1 and noise == 0:
        tell(f"warning: all points are in one cluster; lower {reach} to split it. {_HINT}")
    elif found.n_clusters > 0:
        count, largest = len(found.labels), int(np.bincount(found.labels + 1)[1:].max())
        if is_giant(largest, noise, count):
            tell(
                f"warning: one cluster has {largest / count:.0%} of the points; lower {reach} to "
                f"split it. {_HINT}, and shoal hdbscan needs none"
            )


def run(job: Job) -> None:
    arguments = job.arguments
    outputs = job.plan_outputs(arguments.clusters, pictures=[arguments.plot])
    table = job.read(arguments.file)
    eps, min_samples, min_cluster_size = _settings(table, arguments)
    points = read_points(table, arguments)
    weights = table.numbers([find(table, arguments.weights)])[:, 0] if arguments.weights else None
    found = job.compute(
        shoal.dbscan,
        points.values,
        eps,
        min_samples,
        **points.space,
        weights=weights,
        groups=read_groups(table, arguments.groups),
        min_cluster_size=min_cluster_size,
        on_nan=arguments.on_nan,
    )
    shoal.release_memory()
    noise = int(np.count_nonzero(found.labels < 0))
    summary = f"{counted(found.n_clusters, 'cluster')}, {noise:,} noise"
    job.sum_up(counted(len(found.labels), "point"), summary, found.device)
    _warn(found, noise)

    core = {"core": found.core.view(np.uint8)} if arguments.core else {}
    outputs.write(arguments.output, table, {"cluster": found.labels} | core)
    if arguments.clusters:
        outputs.write(arguments.clusters, cluster_table(job, points, found.labels, weights))
    if arguments.plot:
        job.begin("drawing")
        title = f"{arguments.file.name}: {summary}"
        plot.draw_clusters(outputs.draft(arguments.plot), points, found.labels, title)

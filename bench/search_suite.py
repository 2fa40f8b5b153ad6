"""DBSCAN above three dimensions, and radius graphs."""

from functools import partial

import numpy as np
from scipy.spatial import cKDTree
from sklearn.cluster import DBSCAN
from sklearn.metrics import pairwise_distances

import shoal
from harness import LARGE, METRICS, beside, ms, print_header, print_row, require_equal, timed

SWEEP = [2, 3, 4, 6, 8, 12, 16, 24, 32, 64, 128, 256, 768]


def _dbscan(bench, points, eps, min_samples, metric="euclidean"):
    line = points, 32, *points.shape, eps, min_samples, "metric", METRICS.index(metric)
    figures, labels = bench.native("bench_dbscan", LARGE, *line)
    return figures["seconds"], labels


def _check_by_graph(bench, name, points, eps, min_samples, labels, metric="euclidean"):
    """For what a CPU cannot repeat: the graph's clusters, and some rows against scikit-learn."""
    graph = shoal.radius_graph(points, eps, metric=metric, device=bench.device)
    rows = np.arange(0, len(points), len(points) // 20)
    distances = pairwise_distances(points[rows].astype(np.float64), points, metric)
    for row, own in zip(rows, distances, strict=True):
        near = np.setdiff1d(np.flatnonzero(own <= eps), row)
        require_equal(graph.neighbors[graph.offsets[row] : graph.offsets[row + 1]], near, name)
    expected = shoal.dbscan_graph(graph.offsets, graph.neighbors, min_samples, device="cpu")
    require_equal(labels, expected.labels, name)


def _dbscan_row(bench, name, points, settings):
    own, labels = _dbscan(bench, points, **settings)
    seconds = None
    if bench.device == "cpu":
        model = DBSCAN(**settings, n_jobs=bench.threads)
        seconds, expected = timed(lambda: model.fit(points).labels_, repeats=1)
        require_equal(labels, expected, f"{name} against scikit-learn")
    elif points.shape[1] < 16:
        require_equal(labels, shoal.dbscan(points, **settings, device="cpu").labels, name)
    else:
        _check_by_graph(bench, name, points, **settings, labels=labels)
    print_row("DBSCAN", name, f"{len(points):,}", ms(own), beside(seconds, own))


def _query_pairs(points, radius):
    return cKDTree(points).query_pairs(radius, output_type="ndarray")


def _graph_row(bench, name, points, radius):
    line = points, *points.shape, radius
    figures, neighbors = bench.native("bench_radius_graph", points.size, *line)
    seconds = None
    if bench.device == "cpu":
        seconds, pairs = timed(partial(_query_pairs, points, radius), repeats=1)
        rows, columns = np.r_[pairs, pairs[:, ::-1]].T
        expected = columns[np.lexsort([columns, rows])]
    else:
        expected = shoal.radius_graph(points, radius, device="cpu").neighbors
    require_equal(neighbors, expected, name)
    own = figures["seconds"]
    print_row("Radius graph", name, f"{len(points):,}", ms(own), beside(seconds, own))


def run(bench):
    print_header("Job", "Workload", "Points", "shoal, ms", "scikit-learn or SciPy")
    for name in ("uniform4d", "topics5d", "walks7d"):
        _dbscan_row(bench, name, *bench.workload(name))
    for name in ("embed128d", "text384d"):
        _dbscan_row(bench, name, *bench.embeddings(name))
    for name in ("uniform3d", "hits12d"):
        points, settings = bench.workload(name)
        _graph_row(bench, name, points, settings["eps"])


def run_sweep(bench):
    """Uniform points, on which boxes prune least, with an eps that gives about ten neighbours."""
    count, rng = int(300_000 * bench.scale), np.random.default_rng(bench.seed)
    print_header("Dimensions", f"DBSCAN of {count:,} points, ms")
    for dimensions in SWEEP:
        points = rng.random((count, dimensions), np.float32)
        tenth = [np.partition(np.square(points - q).sum(axis=1), 10)[10] for q in points[:5]]
        eps = float(np.sqrt(np.median(tenth)))
        own, labels = _dbscan(bench, points, eps, 5)
        graph = shoal.radius_graph(points, eps, device=bench.device)
        expected = shoal.dbscan_graph(graph.offsets, graph.neighbors, 5, device="cpu")
        require_equal(labels, expected.labels, f"{dimensions} dimensions")
        print_row(dimensions, ms(own))

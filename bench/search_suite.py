"""DBSCAN above three dimensions, and radius graphs."""

from functools import partial

import numpy as np
from scipy.spatial import cKDTree
from sklearn.cluster import DBSCAN

import shoal
from harness import LARGE, beside, ms, print_header, print_row, require_equal, timed

SWEEP = [2, 3, 4, 6, 8, 12, 16, 24, 32, 64, 128, 256, 768]


def _dbscan(bench, points, eps, min_samples):
    line = points, 32, *points.shape, eps, min_samples, "plain", 0
    figures, labels = bench.native("bench_dbscan", LARGE, *line)
    return figures["seconds"], labels


def _check_by_graph(bench, name, points, eps, min_samples, labels):
    """For what a CPU cannot repeat: some rows of the graph against NumPy, and its clusters."""
    graph = shoal.radius_graph(points, eps, device=bench.device)
    for row in range(0, len(points), len(points) // 20):
        squares = np.square(points - points[row].astype(np.float64)).sum(axis=1)
        near = np.setdiff1d(np.flatnonzero(squares <= eps * eps), row)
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
    _dbscan_row(bench, "embed128d", *bench.embeddings("embed128d"))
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

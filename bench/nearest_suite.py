"""Nearest neighbours, k-distances and the queries of a built index."""

from importlib.util import find_spec

import numpy as np
from scipy.spatial import cKDTree
from sklearn.neighbors import NearestNeighbors
from threadpoolctl import threadpool_limits

import shoal
from harness import METRICS, beside, ms, print_header, print_row, require_equal, timed

K, LONG_K = 16, 64
QUERIES, QUERY_REPEATS = 1000, 1001
CHECKED_ROWS = 20
NAMES = ["blobs2d", "uniform3d", "halos3d", "topics5d"]


def _native(bench, points, k, metric, job):
    line = points, *points.shape, k, METRICS.index(metric), job
    result = np.int32 if job == "knn" else np.float64
    figures, found = bench.native("bench_knn", len(points), *line, result=result, repeats=5)
    return figures, found.reshape(len(points), -1)


def _require_close(found, expected, tolerance, what):
    require_equal(np.allclose(found, expected, rtol=tolerance, atol=0), True, what)


def _distances(points, indices):
    """Of each row's point to those that it lists. A peer may order ties otherwise."""
    wide = points.astype(np.float64)
    return np.column_stack([np.linalg.norm(wide - wide[column], axis=1) for column in indices.T])


def _check_some_rows(name, points, metric, indices):
    """Against NumPy, for what a CPU cannot repeat whole."""
    wide = points.astype(np.float64)
    if metric == "cosine":
        wide /= np.linalg.norm(wide, axis=1, keepdims=True)
    for row in range(0, len(wide), len(wide) // CHECKED_ROWS):
        squares = (
            -(wide @ wide[row]) if metric == "cosine" else np.square(wide - wide[row]).sum(axis=1)
        )
        squares[row] = np.inf
        near = np.flatnonzero(squares <= np.partition(squares, K - 1)[K - 1])
        require_equal(indices[row], near[squares[near].argsort(kind="stable")][:K], name)


def _quitefastmst(bench, points):
    if find_spec("quitefastmst") is None:
        return None, None
    import quitefastmst

    quitefastmst.omp_set_num_threads(bench.threads)
    return timed(lambda: quitefastmst.knn_euclid(points, K)[0])


def _scipy(bench, points):
    def search():
        return cKDTree(points).query(points, K + 1, workers=bench.threads)[0][:, 1:]

    return timed(search, repeats=1)


def _tree_peers(bench, name, points, indices):
    """The seconds of quitefastmst, which computes in float32, and of SciPy."""
    own, seconds = _distances(points, indices), []
    for peer, tolerance in [(_quitefastmst, 1e-5), (_scipy, 1e-12)]:
        taken, distances = peer(bench, points)
        if distances is not None:
            _require_close(own, distances, tolerance, f"{name} against {peer.__name__[1:]}")
        seconds.append(taken)
    return seconds


def _brute_force(bench, name, points, indices):
    """The points are unit vectors, so its fastest metric, the Euclidean, orders them alike."""
    model = NearestNeighbors(n_neighbors=K, algorithm="brute", n_jobs=bench.threads)
    with threadpool_limits(bench.threads):
        seconds, (distances, _) = timed(lambda: model.fit(points).kneighbors(), repeats=1)
    _require_close(_distances(points, indices), distances, 1e-4, f"{name} against scikit-learn")
    return seconds


def _knn_row(bench, name):
    points, settings = bench.embeddings(name) if name == "text384d" else bench.workload(name)
    metric = settings.get("metric", "euclidean")
    figures, indices = _native(bench, points, K, metric, "knn")
    _check_some_rows(name, points, metric, indices)
    peers = []
    if bench.device == "cpu" and name in NAMES:
        peers = [*_tree_peers(bench, name, points, indices), None]
    elif bench.device == "cpu":
        peers = [None, None, _brute_force(bench, name, points, indices)]
    elif name in NAMES:
        expected = shoal.knn(points, K, device="cpu").indices
        require_equal(indices, expected, f"{name} on the GPU and the CPU")
    own, scratch = figures["seconds"], round(figures["scratch_bytes"] / len(points))
    print_row(name, f"{len(points):,}", ms(own), scratch, *(beside(peer, own) for peer in peers))


def _k_distance_rows(bench, name, points, tree):
    rows = slice(None, None, len(points) // QUERIES + 1)
    for k in (K, LONG_K):
        figures, found = _native(bench, points, k, "euclidean", "kth")
        _require_close(found[rows], tree.query(points[rows], [k])[0], 1e-12, f"{name}, k = {k}")
        print_row(f"k_distances, k = {k}", name, ms(figures["seconds"]), "")


def _index_row(bench, name, points, tree):
    """From Python, with the arrays on the device."""
    rng = np.random.default_rng(bench.seed + 1)
    queries = rng.uniform(points.min(), points.max(), (QUERIES, points.shape[1])).astype(np.float32)
    place = np.asarray
    if bench.device == "cuda":
        if find_spec("cupy") is None:
            print_row("An index, from Python", name, "needs CuPy", "")
            return
        import cupy

        place = cupy.asarray
    given, asking, where = place(points), place(queries), {"threads": bench.threads}
    building, index = timed(lambda: shoal.Index(given, device=bench.device, **where))
    own, found = timed(lambda: index.knn(asking, K, **where), QUERY_REPEATS)
    peer, (distances, _) = timed(lambda: tree.query(queries, K, workers=bench.threads), 21)
    _require_close(found.distances.tolist(), distances, 1e-12, f"the index of {name}")
    print_row("Building an index", name, ms(building), "")
    job = f"{K} nearest of {QUERIES:,} queries, from Python"
    print_row(job, name, ms(own), beside(peer if bench.device == "cpu" else None, own))


def run(bench):
    peers = ["quitefastmst", "SciPy", "scikit-learn"] if bench.device == "cpu" else []
    print_header(f"{K} nearest", "Points", "shoal, ms", "Scratch, bytes a point", *peers)
    for name in [*NAMES, "text384d"]:
        _knn_row(bench, name)
    print()
    print_header("Job", "Workload", "shoal, ms", "SciPy")
    points, _ = bench.workload("uniform3d")
    tree = cKDTree(points, balanced_tree=False)
    _k_distance_rows(bench, "uniform3d", points, tree)
    _index_row(bench, "uniform3d", points, tree)

"""DBSCAN on the 2-D and 3-D workloads, and on shapes that are slow elsewhere."""

import os
from importlib.util import find_spec

import numpy as np
from sklearn.cluster import DBSCAN

import shoal
import workloads
from harness import beside, ms, print_header, print_row, require_equal, timed

NAMES = ["blobs2d", "roads2d", "halos3d", "uniform3d", "lidar3d"]
TOO_MANY_EDGES = {"roads2d"}  # for scikit-learn, which stores them all


def time_dbscan(bench, points, eps, min_samples, option="plain", value=0, repeats=None):
    layout = 8 * points.itemsize, *points.shape
    line = points, *layout, eps, min_samples, option, value
    return bench.native("bench_dbscan", len(points), *line, repeats=repeats)


def _scikit_learn(bench, points, eps, min_samples):
    model = DBSCAN(eps, min_samples=min_samples, algorithm="kd_tree", n_jobs=bench.threads)
    return timed(lambda: model.fit(points).labels_, repeats=1)


def _wang_gu_shun(bench, points, eps, min_samples):
    """Timed but not trusted: its labels are wrong above two dimensions."""
    if find_spec("dbscan") is None:
        return None
    os.environ["PARLAY_NUM_THREADS"] = str(bench.threads)
    import dbscan

    wide = points.astype(np.float64)
    return timed(lambda: dbscan.DBSCAN(wide, eps=eps, min_samples=min_samples))[0]


def _check_and_time_peers(bench, name, points, settings, labels):
    """Returns the peers' seconds. A GPU's labels are checked against the CPU back end's."""
    if bench.device == "cuda":
        expected = shoal.dbscan(points, **settings, device="cpu").labels
        require_equal(labels, expected, f"{name} on the GPU and the CPU")
        return []
    seconds = None
    if name in TOO_MANY_EDGES:
        part = points[: len(points) // 10]
        expected, labels = (
            _scikit_learn(bench, part, **settings)[1],
            time_dbscan(bench, part, **settings)[1],
        )
    else:
        seconds, expected = _scikit_learn(bench, points, **settings)
    require_equal(labels, expected, f"{name} against scikit-learn")
    return [seconds, _wang_gu_shun(bench, points, **settings)]


def run(bench):
    peers = ["scikit-learn", "dbscan (PyPI)"] if bench.device == "cpu" else []
    print_header("Workload", "Points", "shoal, ms", "float64", "Scratch, bytes a point", *peers)
    phases = {}
    for name in NAMES:
        points, settings = bench.workload(name)
        narrow, labels = time_dbscan(bench, points, **settings)
        wide, wide_labels = time_dbscan(bench, points.astype(np.float64), **settings)
        require_equal(wide_labels, labels, f"{name} in float64 and float32")
        peer_seconds = _check_and_time_peers(bench, name, points, settings, labels)
        print_row(
            name,
            f"{len(points):,}",
            ms(narrow["seconds"]),
            ms(wide["seconds"]),
            round(narrow["scratch_bytes"] / len(points)),
            *(beside(seconds, narrow["seconds"]) for seconds in peer_seconds),
        )
        phases[name] = narrow["phases"]
    print()
    columns = list(dict.fromkeys(phase for times in phases.values() for phase in times))
    print_header("Phases, ms", *columns)
    for name, times in phases.items():
        print_row(name, *(f"{times.get(phase, 0) * 1e3:.2f}" for phase in columns))


def run_growth(bench):
    print_header("Ten times the points of", "Time", "Scratch")
    for name in NAMES[:4]:
        runs = []
        for scale in (bench.scale / 10, bench.scale):
            points, settings = workloads.make(name, scale, bench.seed)
            figures, labels = time_dbscan(bench, points, **settings)
            require_equal(labels, shoal.dbscan(points, **settings, device="cpu").labels, name)
            runs.append(figures)
        growth = (runs[1][cost] / runs[0][cost] for cost in ("seconds", "scratch_bytes"))
        print_row(name, *(f"{factor:.1f}x" for factor in growth))


def _shapes(rng, n):
    """Name, points, eps and min_samples."""
    cube = rng.uniform(0, n ** (1 / 3), (n, 3))
    side, slide = np.arange(n)[:, None] % 2, rng.uniform(0, 0.2, (n, 1))
    yield "100 points in 2-D", rng.uniform(0, 10, (100, 2)), 1, 5
    yield "100 points in 3-D", rng.uniform(0, 5, (100, 3)), 1, 5
    yield "uniform cube", cube, 0.9, 4
    yield "the same with outliers at 1e30", np.r_[cube[2:], [[1e30] * 3, [-1e30] * 3]], 0.9, 4
    yield "the cube at eps 8 and min_samples 2,145", cube, 8, 2145
    yield "eps far below the spacing", cube, 1e-20, 4
    yield "eps far above the extent", cube, 1e20, 4
    yield "copies of one point", np.ones((n, 3)), 1, 5
    yield "a shuffled diagonal chain", rng.permutation(n)[:, None] * [1, 1, 1], 1.75, 2
    yield "two slanted lines just out of reach", side * 0.70712 + slide * [1, -1], 1, 5


def run_shapes(bench):
    print_header("Shape", "Points", "shoal, ms")
    for name, values, eps, min_samples in _shapes(np.random.default_rng(bench.seed), 1_000_000):
        points = values.astype(np.float32)
        figures, labels = time_dbscan(bench, points, eps, min_samples)
        expected = shoal.dbscan(points, eps, min_samples, device="cpu", threads=1).labels
        require_equal(labels, expected, f"{name}, against one CPU thread")
        print_row(name, f"{len(points):,}", ms(figures["seconds"]))
    if bench.device == "cuda":
        points, wide = bench.workload("uniform3d")[0], {"eps": 8, "min_samples": 2145}
        figures, labels = time_dbscan(bench, points, **wide)
        _check_and_time_peers(bench, "uniform3d at eps 8", points, wide, labels)
        print_row("uniform3d at eps 8", f"{len(points):,}", ms(figures["seconds"]))

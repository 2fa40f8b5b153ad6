"""HDBSCAN to its labels, beside the fastest peer's spanning tree alone."""

from importlib.util import find_spec

import numpy as np

import shoal
from harness import METRICS, beside, ms, print_header, print_row, require_equal, timed

SIZE = 10
NAMES = ["blobs2d", "uniform3d", "halos3d", "topics5d"]


def _quitefastmst(bench, name, points, hierarchy):
    """It leaves the point itself out of its count, and computes in float32."""
    if bench.device != "cpu" or name not in NAMES or find_spec("quitefastmst") is None:
        return None
    import quitefastmst

    quitefastmst.omp_set_num_threads(bench.threads)
    seconds, (weights, *_) = timed(lambda: quitefastmst.mst_euclid(points, M=SIZE - 1))
    is_close = np.allclose(hierarchy.linkage()[:, 2], np.sort(weights), rtol=1e-5, atol=0)
    require_equal(is_close, True, f"{name} against quitefastmst")
    return seconds


def _row(bench, name):
    points, settings = bench.embeddings(name) if name == "text384d" else bench.workload(name)
    metric = settings.get("metric", "euclidean")
    line = points, *points.shape, SIZE, METRICS.index(metric)
    figures, labels = bench.native("bench_hdbscan", len(points), *line, repeats=5)
    # A GPU's labels are checked on the CPU, but for the embeddings, which would take it hours.
    where = {"metric": metric, "device": bench.device if name == "text384d" else "cpu"}
    found = shoal.hdbscan(points, SIZE, **where)
    require_equal(labels, found.labels, f"{name} in two runs")
    by_dbscan = shoal.dbscan(points, settings["eps"], SIZE, metric=metric, device=bench.device)
    expected = np.where(by_dbscan.core, by_dbscan.labels, -1)
    require_equal(found.hierarchy.cut(settings["eps"]), expected, f"{name} against DBSCAN")
    own, scratch = figures["seconds"], round(figures["scratch_bytes"] / len(points))
    peer = beside(_quitefastmst(bench, name, points, found.hierarchy), own)
    print_row(name, f"{len(points):,}", f"{found.n_clusters:,}", ms(own), scratch, peer)


def run(bench):
    print_header(
        "HDBSCAN", "Points", "Clusters", "shoal, ms", "Scratch, bytes a point", "quitefastmst"
    )
    for name in [*NAMES, "text384d"]:
        _row(bench, name)

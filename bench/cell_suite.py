"""Cells to labels and measurements. On the CPU, beside SciPy, which finds only the labels."""

from functools import partial
from importlib import import_module
from importlib.util import find_spec

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import cKDTree

import shoal
import workloads
from harness import beside, ms, print_header, print_row, queued, require_equal, timed

WINDOW = 200
LATENESS = 60_000
CHUNK = 1_000_000
BURST = 20_000


def _scipy(cells):
    """A time window is the same distance as a channel, on an axis of its own."""
    step = WINDOW - 1
    points = np.c_[cells[:, :3] * [2 * step, step, step], cells[:, 4:]]
    pairs = cKDTree(points).query_pairs(step, p=np.inf, output_type="ndarray")
    matrix = coo_array((np.ones(len(pairs), bool), pairs.T), (len(cells), len(cells)))
    return connected_components(matrix, directed=False)[1]


def _with_bursts(hits):
    """In every hundredth stretch of hits, all come at one time."""
    hits = hits.copy()
    for first in range(0, len(hits), 100 * BURST):
        hits[first : first + BURST, 4] = hits[first, 4]
    return hits


def _inputs(bench):
    for name in ("event_cells", "busy_cells"):
        yield name, workloads.make(name, 1, bench.seed)[0]
    rng, batch = np.random.default_rng(bench.seed), bench.workload("batch_cells")[0]
    yield "batch_cells", batch
    yield "the same, shuffled", batch[rng.permutation(len(batch))]
    hits = bench.workload("timed_cells")[0]
    yield "timed_cells", hits
    yield "the same, with bursts", _with_bursts(hits)
    yield "timepix_hits", bench.workload("timepix_hits")[0]


def _run_calls(bench):
    print_header("Workload", "Cells", "shoal, ms", "Queued", "Billion cells a second", "SciPy")
    for name, cells in _inputs(bench):
        count, is_timed = len(cells), cells.shape[1] == 5
        table = np.zeros((5, count), np.int32)
        table[: cells.shape[1]] = cells.T
        table[3] = table[3].astype(np.float32).view(np.int32)
        line = table, count, table[0].max() + 1, WINDOW * is_timed
        figures, labels = bench.native("bench_cells", count // 2, *line)
        if bench.device == "cpu" and name != "timepix_hits":
            seconds, expected = timed(partial(_scipy, cells), 3 if count < 2_000_000 else 1)
        else:
            options = {"time": table[4], "time_window": WINDOW} if is_timed else {}
            found = shoal.cluster_cells(*table[:3], **options, columns=[], device="cpu")
            seconds, expected = None, found.labels
        require_equal(labels, expected, name)
        own = figures["seconds"]
        print_row(
            name,
            f"{count:,}",
            ms(own),
            queued(figures),
            f"{count / own / 1e9:.3g}",
            beside(seconds, own),
        )


def _run_stream(bench, arrays, columns):
    """From Python, with every measurement."""
    where = {"device": bench.device, "threads": bench.threads}

    def at_once():
        return shoal.cluster_cells(*columns[:4], time=columns[4], time_window=WINDOW, **where)

    def in_chunks():
        stream = shoal.CellStream(WINDOW, LATENESS, **where)
        starts = range(0, len(columns[0]), CHUNK)
        counts = [stream.push(*(own[k : k + CHUNK] for own in columns)).n_clusters for k in starts]
        return sum(counts) + stream.finish().n_clusters

    (whole, found), (streamed, clusters) = timed(at_once, 7), timed(in_chunks, 7)
    require_equal(clusters, found.n_clusters, "the stream")
    print_row(arrays, ms(whole), ms(streamed), f"{streamed / whole:.2f}")


def run(bench):
    _run_calls(bench)
    print()
    print_header("timed_cells", "One call, ms", "In chunks of a million", "Ratio")
    columns = np.ascontiguousarray(bench.workload("timed_cells")[0].T)
    _run_stream(bench, "NumPy", [*columns])
    if bench.device != "cpu" and find_spec("cupy"):
        _run_stream(bench, "CuPy", [*import_module("cupy").asarray(columns)])

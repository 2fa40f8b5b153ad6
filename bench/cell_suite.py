"""Cells to labels and measurements. On the CPU, beside SciPy, which finds only the labels."""

from functools import partial

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import cKDTree

import shoal
import workloads
from harness import beside, ms, print_header, print_row, queued, require_equal, timed

WINDOW = 200


def _scipy(cells):
    pairs = cKDTree(cells[:, :3] * [2, 1, 1]).query_pairs(1, p=np.inf, output_type="ndarray")
    matrix = coo_array((np.ones(len(pairs), bool), pairs.T), (len(cells), len(cells)))
    return connected_components(matrix, directed=False)[1]


def _inputs(bench):
    for name in ("event_cells", "busy_cells"):
        yield name, workloads.make(name, 1, bench.seed)[0]
    rng, batch = np.random.default_rng(bench.seed), bench.workload("batch_cells")[0]
    yield "batch_cells", batch
    yield "the same, shuffled", batch[rng.permutation(len(batch))]
    yield "timepix_hits", bench.workload("timepix_hits")[0]


def run(bench):
    print_header("Workload", "Cells", "shoal, ms", "Queued", "Billion cells a second", "SciPy")
    for name, cells in _inputs(bench):
        count, is_timed = len(cells), cells.shape[1] == 5
        table = np.zeros((5, count), np.int32)
        table[: cells.shape[1]] = cells.T
        table[3] = table[3].astype(np.float32).view(np.int32)
        line = table, count, table[0].max() + 1, WINDOW * is_timed
        figures, labels = bench.native("bench_cells", count // 2, *line)
        if bench.device == "cpu" and not is_timed:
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

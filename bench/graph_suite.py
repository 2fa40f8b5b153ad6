"""Connected components. On the CPU, beside SciPy, which must build its matrix first."""

from functools import partial

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

import shoal
from harness import beside, ms, print_header, print_row, require_equal, timed


def _scipy(edges, nodes):
    matrix = coo_array((np.ones(edges.shape[1], bool), edges), (nodes, nodes))
    return connected_components(matrix, directed=False)[1]


def run(bench):
    print_header("Workload", "Nodes", "Edges", "shoal, ms", "SciPy")
    for name in ("track_edges", "skewed_edges", "road_edges"):
        edges, settings = bench.workload(name)
        nodes, count = settings["nodes"], edges.shape[1]
        figures, labels = bench.native("bench_components", nodes, edges, count, nodes)
        if bench.device == "cpu":
            seconds, expected = timed(partial(_scipy, edges, nodes))
        else:
            seconds, expected = None, shoal.connected_components(edges, nodes, device="cpu").labels
        require_equal(labels, expected, name)
        own = figures["seconds"]
        print_row(name, f"{nodes:,}", f"{count:,}", ms(own), beside(seconds, own))

"""Components, node removal and tracks. SciPy, the CPU's peer, must build its matrix first."""

from functools import partial

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

import shoal
from harness import beside, ms, print_header, print_row, queued, require_equal, timed


def _scipy(edges, nodes):
    matrix = coo_array((np.ones(edges.shape[1], bool), edges), (nodes, nodes))
    return connected_components(matrix, directed=False)[1]


def _radii(edges, nodes):
    """Each node's step along its chain, so that most edges point outwards as they are stored."""
    steps = np.zeros(nodes, np.float32)
    for _ in range(50):
        steps[edges[1]] = steps[edges[0]] + 1
    return steps


def _run_tracking(bench):
    edges, settings = bench.workload("track_edges")
    nodes, count = settings["nodes"], edges.shape[1]
    rng = np.random.default_rng(bench.seed)
    features = rng.random((nodes, 12), np.float32)
    scores, radii = rng.uniform(0.501, 1, count).astype(np.float32), _radii(edges, nodes)

    def measure(job, values, dtype):
        line = job, edges, count, nodes, scores, values
        figures, result = bench.native("bench_graphs", nodes, *line, result=dtype)
        print_row(job, ms(figures["seconds"]))
        return result

    print_header("On track_edges", "shoal, ms")
    expected = features[np.unique(edges)].ravel()
    require_equal(measure("remove", features, np.float32)[: len(expected)], expected, "remove")
    for method in ("junctions", "walk"):
        expected = shoal.build_tracks(edges, scores, method=method, order=radii, device="cpu")
        require_equal(measure(method, radii, np.int32), expected.labels, method)


def run(bench):
    print_header("Workload", "Nodes", "Edges", "shoal, ms", "Queued", "SciPy")
    for name in ("track_edges", "skewed_edges", "road_edges"):
        edges, settings = bench.workload(name)
        nodes, count = settings["nodes"], edges.shape[1]
        figures, labels = bench.native(
            "bench_graphs", nodes, "components", edges, count, nodes, "-", "-"
        )
        if bench.device == "cpu":
            seconds, expected = timed(partial(_scipy, edges, nodes))
        else:
            seconds, expected = None, shoal.connected_components(edges, nodes, device="cpu").labels
        require_equal(labels, expected, name)
        own = figures["seconds"]
        print_row(name, f"{nodes:,}", f"{count:,}", ms(own), queued(figures), beside(seconds, own))
    print()
    _run_tracking(bench)

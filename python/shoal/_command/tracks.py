"""shoal tracks"""

from pathlib import Path

import numpy as np

import shoal
from shoal._command.columns import find, find_usual, listing
from shoal._command.graph import Graph, edge_labels, read_edge_table, read_graph, write_sizes
from shoal._command.job import Job
from shoal._files.array_table import ArrayTable
from shoal._files.support import counted, tell
from shoal._files.tables import Table, Values, positions_in


def _outwards(hits: Table, name: str | None) -> Values:
    """A number for each hit that rises along a track."""
    column = find_usual(hits, ["r"], name)
    if column is not None:
        return hits.exact_numbers(column)
    for prefix in ("", "t"):
        axes = [k for k in (find_usual(hits, [prefix + axis]) for axis in "xyz") if k is not None]
        if len(axes) == 3:
            return np.asarray(np.linalg.norm(hits.numbers(axes), axis=1))
    raise ValueError(f"choose what orders the hits with --order; {listing(hits)}")


def _order_of_nodes(job: Job, graph: Graph) -> Values | None:
    arguments = job.arguments
    if not arguments.hits:
        if arguments.order or arguments.method == "walk":
            raise ValueError("--order and --method walk need the table of --hits")
        return None
    hits = job.read(arguments.hits)
    order, column = _outwards(hits, arguments.order), find_usual(hits, ["hit_id", "node", "id"])
    known = np.arange(len(order)) if column is None else hits.id_values(column)
    rows = positions_in(known, graph.ids)
    if (rows < 0).any():
        raise ValueError(f"the node {graph.ids[rows.argmin()]} is not in {hits.path}")
    return np.asarray(order[rows])


def _chain_truth(job: Job, truth: Table) -> tuple[Graph, Values]:
    """TrackML's truth has no edges, but each particle's hits in turn make its track."""
    tell("edges: each particle's hits, outwards")
    particles, order = (
        truth.integers(find(truth, "particle_id")),
        _outwards(truth, job.arguments.order),
    )
    chained = np.lexsort([order, particles])
    edges = np.stack([chained[:-1], chained[1:]])
    is_link = (particles[edges[0]] == particles[edges[1]]) & (particles[edges[0]] != 0)
    return Graph(edges[:, is_link], truth.id_values(find(truth, "hit_id")), None), order


def run(job: Job) -> None:
    arguments = job.arguments
    outputs = job.plan_outputs(arguments.nodes, arguments.clusters)
    table = read_edge_table(job)
    is_truth = not arguments.columns and None not in [
        find_usual(table, [name]) for name in ("hit_id", "particle_id")
    ]
    order: Values | None
    if is_truth:
        graph, order = _chain_truth(job, table)
    else:
        graph = read_graph(table, arguments)
        order = _order_of_nodes(job, graph)
    settings = {
        name: getattr(arguments, name)
        for name in ("cut", "method", "min_size", "walk_min", "walk_add")
    }
    found = job.compute(
        shoal.build_tracks, graph.edges, graph.scores, len(graph.ids), order=order, **settings
    )
    given = f"{counted(len(graph.ids), 'node')}, {counted(graph.edges.shape[1], 'edge')}"
    left = f"{len(graph.ids) - len(found.nodes):,} nodes in none"
    job.sum_up(given, f"{counted(found.n_tracks, 'track')}, {left}", found.device)
    if len(graph.ids) and not found.n_tracks:
        tell("warning: there is no track; lower --cut or --min-size")

    labels = found.labels if is_truth else edge_labels(graph, found.labels, arguments.cut)
    outputs.write(arguments.output, table, {"cluster": labels})
    if arguments.nodes:
        nodes = np.r_[found.nodes, np.flatnonzero(found.labels < 0)]
        columns = {"node": graph.ids[nodes], "cluster": found.labels[nodes]}
        outputs.write(arguments.nodes, ArrayTable(Path(), columns))
    write_sizes(outputs, arguments.clusters, found.labels)

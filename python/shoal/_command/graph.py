"""A table's rows as edges, for the subcommands components and tracks."""

import argparse
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np

import shoal
from shoal._command.columns import find_all, find_usual, listing, names_given
from shoal._command.job import Job
from shoal._files.array_table import ArrayTable
from shoal._files.outputs import Outputs
from shoal._files.support import tell
from shoal._files.tables import Table, Values, fold

_USUAL_ENDS = [
    ("source", "target"),
    ("src", "dst"),
    ("src", "tgt"),
    ("from", "to"),
    ("sender", "receiver"),
    ("parent", "child"),
    ("node1", "node2"),
    ("id1", "id2"),
    ("row", "column"),
]
_USUAL_SCORES = ("score", "weight", "value")
_INDEXES = ("id", "index", "edge", "edge_id", "column1")
_MISSING_IDS = {"NA", "NaN", "nan", "NULL", "null"}
_MAX_NODES = 2**31 - 1


@dataclass(frozen=True)
class Graph:
    edges: Values
    """Between the nodes' numbers, which are from 0 in the order of their ids."""
    ids: Values
    scores: Values | None


def read_edge_table(job: Job) -> Table:
    names = [*chain(*_USUAL_ENDS), *_USUAL_SCORES, *names_given(job.arguments.columns)]
    return job.read(job.arguments.file, frozenset(names))


def _ends(table: Table, names: str | None) -> list[int]:
    if names:
        chosen = find_all(table, names)
        if len(chosen) != 2:
            raise ValueError(f"--columns {names} must name the two ends of an edge")
        return chosen
    for usual in _USUAL_ENDS:
        found = [k for k in (find_usual(table, [name]) for name in usual) if k is not None]
        if len(found) == 2:
            return found
    # A header that leaves the first column unnamed stands above an index.
    has_index = table.has_header and len(table.names) > 2 and fold(table.names[0]) in _INDEXES
    if not 2 <= len(table.names) <= 4 or has_index:
        raise ValueError(f"choose the edges' ends with --columns; {listing(table)}")
    return [0, 1]


def _scores(table: Table, ends: list[int], arguments: argparse.Namespace) -> Values | None:
    if arguments.cut is None:
        if arguments.score:
            raise ValueError("--score needs a --cut")
        return None
    column = find_usual(table, _USUAL_SCORES, arguments.score)
    if column is None and len(table.names) == 3 and 2 not in ends:
        column = 2
    if column is None and (len(table.names) > 2 or arguments.command == "components"):
        raise ValueError(f"choose the scores with --score; {listing(table)}")
    if column is None:
        return None
    tell(f"scores: {table.names[column]}")
    return table.numbers([column])[:, 0]


def read_graph(table: Table, arguments: argparse.Namespace) -> Graph:
    ends = _ends(table, arguments.columns)
    if not arguments.columns:
        header = "" if table.has_header else " (there is no header; --header says otherwise)"
        tell(f"edges: from {table.names[ends[0]]} to {table.names[ends[1]]}{header}")
    edges, ids = table.ids(ends)
    if ids is not None and (gaps := _MISSING_IDS.intersection(ids)):
        tell(f"warning: {min(gaps)} is read as a node; if it means a missing one, remove its rows")
    count, first = (arguments.n_nodes, 0) if table.n_nodes is None else (table.n_nodes, 1)
    if count is not None:
        if ids is not None or not 0 <= count <= _MAX_NODES:
            raise ValueError(f"the nodes must be integers, and their number from 0 to {_MAX_NODES}")
        if (outside := (edges < first) | (edges >= first + count)).any():
            row, end = divmod(int(outside.T.argmax()), 2)
            table.refuse(
                row, ends[end], f"{edges[end, row]} is not from {first} to {first + count - 1}"
            )
        edges, ids = edges.astype(np.int64) - first, np.arange(first, first + count)
    elif (
        ids is None
        and edges.min(initial=0) == 0
        and edges.max(initial=0) < min(64 * edges.size, _MAX_NODES)
    ):
        used = shoal.remove_unused_nodes(
            edges.astype(np.int32), device="cpu", threads=arguments.threads
        )
        edges, ids = used.edges, used.kept.astype(np.int64)
    elif ids is None:
        ids, numbers = np.unique(edges, return_inverse=True)
        edges = numbers.reshape(2, -1)
    return Graph(edges, ids, _scores(table, ends, arguments))


def edge_labels(graph: Graph, labels: Values, cut: float | None) -> Values:
    """The label of both ends, or -1 if they differ or the edge was cut."""
    first, second = labels[graph.edges]
    joins = first == second
    if cut is not None and graph.scores is not None:
        joins &= graph.scores > cut
    return np.where(joins, first, np.int32(-1))


def write_sizes(outputs: Outputs, path: Path | None, labels: Values) -> None:
    if path:
        sizes = np.bincount(labels + 1)[1:]
        outputs.write(path, ArrayTable(Path(), {"cluster": np.arange(len(sizes)), "size": sizes}))

"""shoal neighbors"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np

import shoal
from shoal._command.columns import find
from shoal._command.job import Job
from shoal._command.points import read_points
from shoal._command.times import check_time_flags, read_time
from shoal._command.units import LENGTH_UNITS, length_for
from shoal._files.array_table import ArrayTable
from shoal._files.support import counted, tell
from shoal._files.tables import Table, Values
from shoal._nearest import find_nearest
from shoal._search import search_of

_Pairs = tuple[Values, Values, Values, str]  # sources, targets, distances and the device


def _shared_groups(tables: list[Table], name: str) -> list[Values]:
    """Each table's groups, with the same number for the same id."""
    ids = [table.id_values(find(table, name)) for table in tables]
    if len({each.dtype for each in ids}) > 1 or ids[0].dtype.kind not in "iu":
        numbers = np.unique(
            np.concatenate([each.astype(str) for each in ids]), return_inverse=True
        )[1]
        return np.split(numbers, [len(ids[0])])[: len(ids)]
    return ids


def _check_flags(arguments: argparse.Namespace) -> None:
    has_k, has_cap = arguments.k is not None, arguments.max_neighbors is not None
    if arguments.radius is None and not has_k:
        raise ValueError("give --k for the nearest neighbours, --radius for all within it, or both")
    check_time_flags(arguments)
    if arguments.time and (arguments.radius is None or arguments.queries):
        raise ValueError("--time is for --radius, without --queries")
    if has_k and arguments.k < 1:
        raise ValueError(f"--k is {arguments.k}; it must be at least 1")
    if has_k and has_cap:
        raise ValueError("--k and --max-neighbors both limit a point's pairs; give one")
    if arguments.each_pair_once and (arguments.queries or has_k or has_cap):
        raise ValueError(
            "--each-pair-once is for mutual pairs, without --queries, --k or --max-neighbors"
        )
    if arguments.on_nan == "noise" and arguments.radius is not None:
        raise ValueError("--on-nan noise is for --k without --radius")


def _nearest(job: Job, points: Values, settings: dict[str, Any]) -> _Pairs:
    arguments = job.arguments
    k = min(arguments.k, max(len(points), 1))  # longer rows would hold nothing more
    search = search_of(points, **settings, on_nan=arguments.on_nan)
    (indices, distances), device = job.compute(find_nearest, search, k, arguments.include_self)
    found = indices >= 0
    return found.nonzero()[0], indices[found].astype(np.int64), distances[found], device


def _within_radius(job: Job, points: Values, settings: dict[str, Any]) -> _Pairs:
    arguments = job.arguments
    graph = job.compute(
        shoal.radius_graph,
        points,
        arguments.radius,
        **settings,
        max_neighbors=arguments.k or arguments.max_neighbors,
        include_self=arguments.include_self,
        distances=True,
    )
    (sources, targets), distances = graph.edges(), graph.distances
    assert distances is not None
    kept = sources <= targets if arguments.each_pair_once else slice(None)
    return sources[kept], targets[kept], distances[kept], graph.device


def run(job: Job) -> None:
    arguments = job.arguments
    _check_flags(arguments)
    has_radius = arguments.radius is not None
    # Only where the flag applies does a message about a missing value suggest it.
    arguments.on_nan = None if has_radius else arguments.on_nan or "error"
    outputs = job.plan_outputs(replaces_rows=True)
    tables = [job.read(path) for path in (arguments.file, arguments.queries) if path]
    points = [read_points(tables[0], arguments)]
    points += [read_points(queries, arguments, like=points[0]) for queries in tables[1:]]
    groups = _shared_groups(tables, arguments.groups) if arguments.groups else []
    settings = {
        **points[0].space,
        "queries": points[1].values if arguments.queries else None,
        "groups": groups[0] if groups else None,
        "query_groups": groups[1] if len(groups) > 1 else None,
    }
    if has_radius:
        arguments.radius = length_for("--radius", arguments.radius, points[0])
        settings |= read_time(tables[0], arguments)
    search = _within_radius if has_radius else _nearest
    sources, targets, distances, device = search(job, points[0].values, settings)
    rows = len(points[-1].values)
    job.sum_up(counted(rows, "point"), counted(len(sources), "pair"), device)
    if rows and not len(sources):
        tell(f"warning: no point has a neighbour{'; raise --radius' if has_radius else ''}")
    if arguments.ids:
        sources = tables[-1].id_values(find(tables[-1], arguments.ids))[sources]
        targets = tables[0].id_values(find(tables[0], arguments.ids))[targets]
    columns = {"source": sources, "target": targets, "distance": distances}
    pairs = ArrayTable(Path(), columns)
    if points[0].unit and arguments.metric != "cosine":
        pairs.units = {
            pairs.names.index("distance"): LENGTH_UNITS.get(arguments.metric, points[0].unit)
        }
    outputs.write(arguments.output, pairs)

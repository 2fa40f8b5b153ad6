"""shoal neighbors"""

from pathlib import Path

import numpy as np

import shoal
from shoal._command.columns import find
from shoal._command.job import Job
from shoal._command.points import read_points
from shoal._files.array_table import ArrayTable
from shoal._files.support import counted, tell
from shoal._files.tables import Table, Values


def _shared_groups(tables: list[Table], name: str) -> list[Values]:
    """Each table's groups, with the same number for the same id."""
    ids = [table.id_values(find(table, name)) for table in tables]
    if len({each.dtype for each in ids}) > 1 or ids[0].dtype.kind not in "iu":
        numbers = np.unique(
            np.concatenate([each.astype(str) for each in ids]), return_inverse=True
        )[1]
        return np.split(numbers, [len(ids[0])])[: len(ids)]
    return ids


def run(job: Job) -> None:
    arguments = job.arguments
    if arguments.each_pair_once and (arguments.queries or arguments.max_neighbors):
        raise ValueError(
            "--each-pair-once is for mutual pairs, without --queries or --max-neighbors"
        )
    outputs = job.plan_outputs(replaces_rows=True)
    tables = [job.read(path) for path in (arguments.file, arguments.queries) if path]
    points = [read_points(table, arguments) for table in tables]
    groups = _shared_groups(tables, arguments.groups) if arguments.groups else []
    graph = job.compute(
        shoal.radius_graph,
        points[0].values,
        arguments.radius,
        **points[0].space,
        **dict(zip(["groups", "query_groups"], groups, strict=False)),
        queries=points[1].values if arguments.queries else None,
        max_neighbors=arguments.max_neighbors,
        include_self=arguments.include_self,
        distances=True,
    )
    (sources, targets), distances = graph.edges(), graph.distances
    assert distances is not None
    if arguments.each_pair_once:
        kept = sources <= targets
        sources, targets, distances = sources[kept], targets[kept], distances[kept]
    job.sum_up(counted(graph.shape[0], "point"), counted(len(sources), "pair"), graph.device)
    if graph.shape[0] and not len(sources):
        tell("warning: no point has a neighbour; raise --radius")
    if arguments.ids:
        sources = tables[-1].id_values(find(tables[-1], arguments.ids))[sources]
        targets = tables[0].id_values(find(tables[0], arguments.ids))[targets]
    columns = {"source": sources, "target": targets, "distance": distances}
    outputs.write(arguments.output, ArrayTable(Path(), columns))

"""shoal scan"""

from pathlib import Path

import shoal
from shoal._command.columns import find, find_all, listing
from shoal._command.job import Job
from shoal._files.array_table import ArrayTable
from shoal._files.support import counted
from shoal._files.tables import Table, Values, unused_name


def _scanned(table: Table, names: str | None, key: int | None) -> list[int]:
    others = [column for column in range(len(table.names)) if column != key]
    if not names and table.has_header and len(others) != 1:
        raise ValueError(f"choose what to scan with --columns; {listing(table)}")
    return find_all(table, names) if names else others


def _without_overflow(table: Table, column: int, op: str) -> Values:
    """Integers stay so for as long as 64 bits surely hold the results."""
    values = table.exact_numbers(column)
    if values.dtype == "float16":
        return values.astype("float32")
    if op in ("min", "max") or values.dtype.kind == "f":
        return values
    sizes = abs(values.astype(float))
    fits = (
        sizes.sum() < 2**62
        if op == "add"
        else sizes.max(initial=1) < 2 ** (62 / max((sizes > 1).sum(), 1))
    )
    return values if fits else values.astype(float)


def run(job: Job) -> None:
    arguments = job.arguments
    if arguments.reduce and (not arguments.key or arguments.exclusive or arguments.reverse):
        raise ValueError("--reduce needs --key, and takes neither --exclusive nor --reverse")
    outputs = job.plan_outputs(replaces_rows=arguments.reduce)
    table = job.read(arguments.file)
    key = None if arguments.key is None else find(table, arguments.key)
    ids, texts = (None, None) if key is None else table.ids([key])
    keys = None if ids is None else ids[0]
    results: dict[str, Values] = {}
    for column in _scanned(table, arguments.columns, key):
        name = unused_name(f"{table.names[column]}_{arguments.op}", list(results))
        values = _without_overflow(table, column, arguments.op)
        if arguments.reduce:
            runs, totals = job.compute(shoal.reduce_by_key, keys, values, arguments.op)
            results |= {table.names[key or 0]: runs if texts is None else texts[runs], name: totals}
        else:
            direction = {"exclusive": arguments.exclusive, "reverse": arguments.reverse}
            results[name] = job.compute(shoal.scan, values, arguments.op, keys=keys, **direction)
    rows = max(map(len, results.values()), default=0)
    device = "cpu" if arguments.device == "auto" else arguments.device  # a copy would cost more
    job.sum_up(counted(rows, "row"), ", ".join(results), device)
    if arguments.reduce:
        outputs.write(arguments.output, ArrayTable(Path(), results))
    else:
        outputs.write(arguments.output, table, results)

"""The points of PLY and PCD files: records of numbers, as lines of text or as bytes."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from shoal._files.array_table import as_records
from shoal._files.tables import Table, Values

_AXES = ("x", "y", "z")
_USUAL_TYPES = ("i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8")


def check_count(found: int, stated: int, what: str = "points") -> None:
    if found < stated:
        raise ValueError(f"it has {found} of the {stated} {what} that it states")


def parse_lines(lines: Sequence[bytes], record: np.dtype) -> Values:
    """Short integers go through float64, since some programs write them with a point."""
    if not lines:
        return np.empty(0, record)
    fields = [(name, record[name]) for name in record.names or ()]
    wide = [(name, own if own.base.itemsize == 8 else ("f8", own.shape)) for name, own in fields]
    return np.loadtxt(lines, wide, comments=None, ndmin=1).astype(record)


def parse_bytes(data: bytes, start: int, record: np.dtype, count: int) -> Values:
    check_count((len(data) - start) // record.itemsize, count)
    return np.frombuffer(data, record, count, start)


def with_columns(rows: list[bytes] | Values, added: Values, byte_order: str = "<") -> bytes:
    """Stored rows, each as it was, with the added records after them."""
    if isinstance(rows, list):
        newline = b"\r\n" if rows and rows[0].endswith(b"\r\n") else b"\n"
        return b"".join(
            b"%s %s%s" % (line.rstrip(), " ".join(map(str, values)).encode(), newline)
            for line, values in zip(rows, added.tolist(), strict=True)
        )
    stored = added.astype(added.dtype.newbyteorder(byte_order))  # type: ignore[arg-type]
    parts = [part.view(np.uint8).reshape(len(part), part.itemsize) for part in (rows, stored)]
    return np.hstack(parts).tobytes()


def plain_records(names: list[str], columns: list[Values], kind: str) -> Values:
    """These formats have only numbers, with names of one word."""
    for k, (name, values) in enumerate(zip(names, columns, strict=True)):
        if values.dtype.kind not in "biuf":
            raise ValueError(f"{kind} holds only numbers, which the column {name} is not")
        own = values.dtype.str[1:]
        if own not in _USUAL_TYPES and (kind == "PLY" or own[1] != "8"):
            columns[k] = values.astype(np.float64)
            if own[0] in "iu" and (abs(columns[k]) >= 2**53).any():
                raise ValueError(f"{kind} cannot hold the 64-bit values of the column {name}")
    return np.asarray(as_records(["_".join(name.split()) for name in names], columns))


def named_columns(table: Table) -> tuple[list[str], list[Values]]:
    """For a table of another format. Readers look for the coordinates by name."""
    names = list(table.names)
    if table.leads_with_axes() or (not table.has_header and len(names) == len(_AXES)):
        names[: len(_AXES)] = _AXES
    return names, list(table.as_arrays())


def write_parts(path: Path, parts: Iterable[bytes]) -> None:
    """Python's own file reports a write that fails as it is closed, and NumPy's does not."""
    with path.open("wb") as file:
        file.writelines(parts)

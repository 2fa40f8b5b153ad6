"""PLY. Only the vertices are read, and a file that is written back keeps all its other bytes."""

import io
import struct
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from shoal._files.array_table import ArrayTable
from shoal._files.records import (
    check_count,
    named_columns,
    parse_bytes,
    parse_lines,
    plain_records,
    with_columns,
    write_parts,
)
from shoal._files.support import blamed_on
from shoal._files.tables import Table, Values

_NAMES = {
    **{"i1": "char", "u1": "uchar", "i2": "short", "u2": "ushort"},
    **{"i4": "int", "u4": "uint", "f4": "float", "f8": "double"},
}
_TYPES = {name: code for code, name in _NAMES.items()}  # the others, such as uint8, are NumPy's
_BYTE_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}
_PACKED_COLOURS = {"red": 16, "green": 8, "blue": 0}


@dataclass(frozen=True)
class _Property:
    name: str
    dtype: np.dtype
    length_dtype: np.dtype | None  # of a list


@dataclass
class _Element:
    name: str
    count: int
    header_end: int  # of its last line there
    properties: list[_Property] = field(default_factory=list)


@dataclass(frozen=True)
class _PlyFile:
    data: bytes
    byte_order: str
    properties_end: int
    """Where the header has named the vertices' properties."""
    start: int
    end: int
    rows: list[bytes] | Values
    """The vertices, which lie from `start` to `end`."""


def _read_header(file: io.BytesIO) -> tuple[str, list[_Element]]:
    if file.readline().strip().lower() != b"ply":
        raise ValueError("it does not begin with ply")
    order, elements = "", []
    for line in iter(file.readline, b""):
        match line.decode("utf-8", "replace").split():
            case ["format", form, _]:
                order = _BYTE_ORDERS[form]
            case ["element", name, count]:
                elements.append(_Element(name, int(count), file.tell()))
            case ["property", *kinds, name]:
                *length, dtype = (
                    np.dtype(_TYPES.get(kind, kind)).newbyteorder(order)  # type: ignore[arg-type]
                    for kind in kinds[kinds[0] == "list" :]
                )
                elements[-1].properties.append(_Property(name, dtype, next(iter(length), None)))
                elements[-1].header_end = file.tell()
            case ["end_header"]:
                return order, elements
    raise ValueError("its header has no end")


def _record_of(element: _Element, lengths: list[int]) -> np.dtype:
    """For rows whose lists have these lengths. No name has a space, so none is taken."""
    fields: list[tuple[str, np.dtype, tuple[int, ...]]] = []
    for own, length in zip(element.properties, lengths, strict=True):
        if own.length_dtype is not None:
            fields.append((f"{own.name} length", own.length_dtype, ()))
        fields.append((own.name, own.dtype, () if own.length_dtype is None else (length,)))
    return np.dtype(fields)


def _has_even_lists(records: Values) -> bool:
    counts = [records[name] for name in records.dtype.names or () if " " in name]
    return all((count == count[:1]).all() for count in counts)


def _measure_row(element: _Element, data: bytes, at: int) -> tuple[list[int], int]:
    """The length of each property of the binary row here, and where it ends."""
    lengths = []
    for own in element.properties:
        lengths.append(1)
        if (kind := own.length_dtype) is not None:
            form = (">" if kind.byteorder == ">" else "<") + kind.char
            lengths[-1], at = struct.unpack_from(form, data, at)[0], at + kind.itemsize
        if lengths[-1] < 0:
            raise ValueError(f"a list of {own.name} has a negative length")
        at += lengths[-1] * own.dtype.itemsize
    return lengths, at


def _read_binary(element: _Element, file: io.BytesIO, data: bytes) -> Values | None:
    """Moves past the element. Returns its records, unless its lists differ in length."""
    start = at = file.tell()
    if not element.count or not element.properties:
        return np.empty(0, _record_of(element, [1] * len(element.properties)))
    lengths, first_end = _measure_row(element, data, start)
    record, end = _record_of(element, lengths), start + element.count * (first_end - start)
    if end <= len(data) or all(own.length_dtype is None for own in element.properties):
        records = parse_bytes(data, start, record, element.count)
        if _has_even_lists(records):
            file.seek(end)
            return records
    for _ in range(element.count):
        at = _measure_row(element, data, at)[1]
    check_count(len(data), at, "bytes")
    file.seek(at)
    return None


def _read_lines(element: _Element, file: io.BytesIO) -> list[bytes]:
    lines: list[bytes] = []
    while len(lines) < element.count and (line := file.readline()):
        if line.strip():
            lines.append(line)
    check_count(len(lines), element.count, f"rows of {element.name}")
    return lines


def _parse_vertices(element: _Element, lines: list[bytes]) -> Values:
    words, lengths = iter(lines[0].split() if lines else []), []
    for own in element.properties:
        lengths.append(1 if own.length_dtype is None else int(next(words, 1)))
        for _ in zip(range(lengths[-1]), words, strict=False):
            pass
    return parse_lines(lines, _record_of(element, lengths))


def _read_vertices(data: bytes) -> tuple[_PlyFile, Values, list[str]]:
    """And what else the file has."""
    file, found = io.BytesIO(data), None
    order, elements = _read_header(file)
    for element in elements:
        start = file.tell()
        rows = _read_lines(element, file) if order == "=" else _read_binary(element, file, data)
        if element.name != "vertex":
            continue
        records = _parse_vertices(element, rows) if isinstance(rows, list) else rows
        if rows is None or records is None or not _has_even_lists(records):
            raise ValueError("its vertices have lists of several lengths, which are no columns")
        found = _PlyFile(data, order, element.header_end, start, file.tell(), rows), records
    if found is None:
        raise ValueError("it has no vertices")
    others = [own.name for own in elements if own.count and own.name != "vertex"]
    return *found, [f"the element {name}" for name in others]


def read_ply(path: Path) -> Table:
    data = path.read_bytes()
    with blamed_on(f"{path} is not a whole PLY file"):
        original, records, extras = _read_vertices(data)
    names = [name for name in records.dtype.names or () if " " not in name]
    table = ArrayTable(path, {name: records[name] for name in names})
    table.original, table.extras = original, extras
    return table


def _declared(records: Values, newline: str = "\n") -> bytes:
    fields = records.dtype.descr
    return "".join(
        f"property {_NAMES[own[1:]]} {name}{newline}" for name, own, *_ in fields
    ).encode()


def _unpack_colours(names: list[str], columns: list[Values]) -> None:
    """PCL's packed colour stays, and gains the three properties that readers of PLY look for."""
    packed = next((names.index(name) for name in ("rgb", "rgba") if name in names), None)
    if packed is not None and columns[packed].dtype == np.uint32 and "red" not in names:
        names += _PACKED_COLOURS
        columns += [(columns[packed] >> shift).astype("u1") for shift in _PACKED_COLOURS.values()]


def write_ply(table: Table, added: dict[str, Values], path: Path) -> None:
    if isinstance(own := table.original, _PlyFile):
        records = plain_records(list(added), list(added.values()), "PLY")
        head = own.data[: own.properties_end]
        parts = [
            head,
            _declared(records, "\r\n" if head.endswith(b"\r\n") else "\n"),
            own.data[own.properties_end : own.start],
            with_columns(own.rows, records, own.byte_order),
            own.data[own.end :],
        ]
    else:
        names, columns = named_columns(table)
        _unpack_colours(names, columns)
        records = plain_records([*names, *added], [*columns, *added.values()], "PLY")
        head = f"ply\nformat binary_little_endian 1.0\nelement vertex {len(records)}\n".encode()
        parts = [head, _declared(records), b"end_header\n", records.tobytes()]
    write_parts(path, parts)

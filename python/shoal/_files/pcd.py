"""PCL's PCD. A file that is written back keeps its header's lines and its points' bytes."""

import io
import struct
from dataclasses import dataclass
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
from shoal._files.support import blamed_on, library, require, tell
from shoal._files.tables import Table, Values

_PADDING = "_"
_COMPRESSED = "binary_compressed"
_FROM_ORIGIN = [*"0001000"]  # a viewpoint
_LZF_MOST_GROWTH = 1.04  # of what cannot be compressed


@dataclass(frozen=True)
class _PcdFile:
    header: list[bytes]
    rows: list[bytes] | Values


def _read_header(file: io.BytesIO) -> tuple[list[bytes], dict[str, list[str]]]:
    lines, entries = [], {}
    for line in iter(file.readline, b""):
        lines.append(line)
        key, *values = line.decode("utf-8", "replace").split() or ["#"]
        entries[key.upper()] = values
        if key.upper() == "DATA":
            return lines, entries
    raise ValueError("its header has no line DATA")


def _record_of(entries: dict[str, list[str]]) -> np.dtype:
    """Fields go by their numbers, since padding repeats its name."""
    counts = entries.get("COUNT", ["1"] * len(entries["FIELDS"]))
    described = zip(entries["FIELDS"], entries["TYPE"], entries["SIZE"], counts, strict=True)
    return np.dtype(
        [
            (f"f{k}", f"<{kind.lower()}{size}", () if count == "1" else (int(count),))
            for k, (_, kind, size, count) in enumerate(described)
        ]
    )


def _decompress(data: bytes, start: int, record: np.dtype, count: int) -> Values:
    """The fields are stored one after another, each with a point's values together."""
    packed, size = struct.unpack_from("<II", data, start) if count else (0, 0)
    check_count(len(data) - start - 8 * bool(count), packed, "bytes")
    if size != count * record.itemsize:
        raise ValueError(f"it has {size // record.itemsize} points, and states {count}")
    stored = data[start + 8 : start + 8 + packed]
    plain = library("lzf", _COMPRESSED).decompress(stored, size) if count else b""
    records, at = np.empty(count, record), 0
    for name in record.names or ():
        records[name] = np.frombuffer(plain, record[name], count, at)
        at += count * record[name].itemsize
    return records


def _compress(records: Values) -> bytes:
    plain = b"".join(records[name].tobytes() for name in records.dtype.names or ())
    room = int(_LZF_MOST_GROWTH * len(plain)) + 16
    packed: bytes = library("lzf", _COMPRESSED).compress(plain, room) if plain else b""
    return struct.pack("<II", len(packed), len(plain)) + packed


def _read_points(
    file: io.BytesIO, entries: dict[str, list[str]]
) -> tuple[list[bytes] | None, Values]:
    """The lines, if it is text, and the records."""
    record, (form,) = _record_of(entries), entries["DATA"]
    stated = entries.get("POINTS") or [*entries["WIDTH"], *entries["HEIGHT"]]
    count = int(np.prod([int(side) for side in stated]))
    if form == "ascii":
        lines = [line for line in file if line.strip()]
        if len(lines) != count:
            raise ValueError(f"it has {len(lines)} points, and states {count}")
        return lines, parse_lines(lines, record)
    read = {"binary": parse_bytes, _COMPRESSED: _decompress}[form]
    return None, read(file.getvalue(), file.tell(), record, count)


def _column(name: str, values: Values) -> Values:
    """PCL keeps a colour in the bits of a float, and many colours are then NaN."""
    return values.view("<u4") if name in ("rgb", "rgba") and values.dtype == "<f4" else values


def read_pcd(path: Path) -> Table:
    file, problem = io.BytesIO(path.read_bytes()), f"{path} is not a whole PCD file"
    with blamed_on(problem):
        header, entries = _read_header(file)
    if entries["DATA"] == [_COMPRESSED]:
        require("lzf", path)
    with blamed_on(problem):
        lines, records = _read_points(file, entries)
    fields = zip(entries["FIELDS"], records.dtype.names or (), strict=True)
    table = ArrayTable(
        path, {name: _column(name, records[own]) for name, own in fields if name != _PADDING}
    )
    table.original = _PcdFile(header, records if lines is None else lines)
    is_organised = entries.get("HEIGHT", ["1"]) not in (["0"], ["1"])
    has_viewpoint = [
        word.removesuffix(".0") for word in entries.get("VIEWPOINT", _FROM_ORIGIN)
    ] != _FROM_ORIGIN
    table.extras = ["the cloud's width and height"] * is_organised + [
        "the viewpoint"
    ] * has_viewpoint
    return table


def _described(records: Values) -> dict[str, list[str]]:
    names = list(records.dtype.names or ())
    return {
        "FIELDS": names,
        "SIZE": [str(records.dtype[name].itemsize) for name in names],
        "TYPE": [records.dtype[name].kind.upper() for name in names],
        "COUNT": ["1"] * len(names),
    }


def _extended(own: _PcdFile, added: Values) -> list[bytes]:
    described, parts = _described(added), []
    for line in own.header:
        key, text = b"".join(line.split()[:1]).upper().decode("utf-8", "replace"), line.rstrip()
        more = "".join(f" {word}" for word in described.get(key, []))
        parts.append(text + more.encode() + line[len(text) :])
    body = with_columns(own.rows, added)
    if isinstance(own.rows, list) or _COMPRESSED.encode() not in own.header[-1]:
        return [*parts, body]
    fields = [
        ("", half[name]) for half in (own.rows.dtype, added.dtype) for name in half.names or ()
    ]
    return [*parts, _compress(np.frombuffer(body, fields))]


def _converted(table: Table, added: dict[str, Values]) -> list[bytes]:
    names, columns = named_columns(table)
    records = plain_records([*names, *added], [*columns, *added.values()], "PCD")
    if any(records.dtype[axis].itemsize == 8 for axis in "xyz" if axis in names):
        tell(
            "warning: the coordinates are written in 8 bytes, which Open3D and PCL's point types "
            "do not read from PCD; for those, write .ply or .las"
        )
    entries = {"VERSION": ["0.7"], **_described(records), "WIDTH": [str(len(records))]}
    entries |= {"HEIGHT": ["1"], "VIEWPOINT": _FROM_ORIGIN, "POINTS": entries["WIDTH"]}
    header = "".join(f"{key} {' '.join(words)}\n" for key, words in entries.items())
    return [header.encode(), b"DATA binary\n", records.tobytes()]


def write_pcd(table: Table, added: dict[str, Values], path: Path) -> None:
    if isinstance(table.original, _PcdFile):
        records = plain_records(list(added), list(added.values()), "PCD")
        write_parts(path, _extended(table.original, records))
    else:
        write_parts(path, _converted(table, added))

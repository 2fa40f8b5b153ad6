"""Columns of text in the types that hold them whole, and as text where no number would."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

from shoal import _native
from shoal._files.array_table import as_arrow
from shoal._files.sql_table import with_nan
from shoal._files.tables import Values
from shoal._files.text import whole_lines

TEXT = pa.string()
_NUMBERS = (pa.int64(), pa.uint64(), pa.float64())  # in the order of their bits in `_native`
_UNSEEN = 255  # every type holds a column that has no cells yet
_BLOCK_BYTES = 1 << 22  # that a thread takes at once; longer than any line


def _kind(fits: int) -> pa.DataType:
    fitting = (kind for bit, kind in enumerate(_NUMBERS) if fits >> bit & 1 and fits != _UNSEEN)
    return next(fitting, TEXT)


def kinds_in_lines(text: Path, start: int, width: int) -> list[pa.DataType]:
    """Of plain lines from `start`, of which each thread takes a stretch."""

    def fit(first: int) -> Values:
        fits = np.full(width, _UNSEEN, np.uint8)
        with text.open("rb") as file:
            file.seek(first)
            if first > start:
                file.readline()
            for chunk in whole_lines(file):  # going a little too far does no harm
                _native.fit_lines(chunk, fits)
                if file.tell() > first + _BLOCK_BYTES:
                    break
        return fits

    with ThreadPoolExecutor(pa.cpu_count()) as threads:
        parts = list(threads.map(fit, range(start, text.stat().st_size, _BLOCK_BYTES)))
    return [_kind(int(own)) for own in np.bitwise_and.reduce(parts)]


def _read_lines(text: Path, start: int, width: int, kinds: dict[int, pa.DataType]) -> pa.Table:
    """Some columns of plain lines, named by their numbers. Arrow is quicker than DuckDB."""
    types = {str(column): kind for column, kind in kinds.items()}
    with pa.OSFile(str(text)) as file:
        file.seek(start)
        return csv.read_csv(
            file,
            csv.ReadOptions(column_names=[*map(str, range(width))], block_size=_BLOCK_BYTES),
            convert_options=csv.ConvertOptions(
                column_types=types, include_columns=types, null_values=[""]
            ),
        )


def finite_numbers(text: Path, start: int, width: int, columns: list[int]) -> Values | None:
    """A matrix of these columns of plain lines, if they have nothing else."""
    try:
        table = _read_lines(text, start, width, dict.fromkeys(columns, pa.float64()))
    except pa.ArrowInvalid:
        return None
    if any(own.null_count for own in table.columns):
        return None
    points = np.empty((len(table), len(columns)), order="F")
    for column, values in zip(columns, points.T, strict=True):
        chunks = table[str(column)].chunks
        np.concatenate(
            [np.frombuffer(own.buffers()[1], float, len(own)) for own in chunks], out=values
        )
    del table, chunks
    pa.default_memory_pool().release_unused()
    return points if np.isfinite(points).all() else None


def parse_lines(
    text: Path, start: int, kinds: list[pa.DataType], parsed: dict[int, Values]
) -> pa.Table:
    """Plain lines of numbers. Floats that are `parsed` are not read again."""
    ready = {k: as_arrow(values) for k, values in parsed.items() if kinds[k] == pa.float64()}
    others = {k: kind for k, kind in enumerate(kinds) if k not in ready}
    read = _read_lines(text, start, len(kinds), others) if others else {}
    columns = [ready[k] if k in ready else read[str(k)] for k in range(len(kinds))]
    return pa.Table.from_arrays(columns, [*map(str, range(len(kinds)))])


def _parse_column(texts: pa.ChunkedArray) -> pa.ChunkedArray:
    from pyarrow import compute

    fits = np.full(1, _UNSEEN, np.uint8)
    for chunk in texts.cast(TEXT).chunks:
        _, offsets, data = chunk.buffers()
        ends = np.frombuffer(offsets, np.int32, len(chunk) + 1, 4 * chunk.offset)
        _native.fit_cells(np.frombuffer(data or b"", np.uint8), ends, fits)
    if (kind := _kind(int(fits[0]))) == TEXT:
        return texts
    try:
        return texts.cast(kind)
    except pa.ArrowInvalid:  # it has spaces around its numbers, or in their place
        trimmed = compute.ascii_trim(texts, " ")
        return compute.if_else(compute.equal(trimmed, ""), None, trimmed).cast(kind)


def parse_cells(texts: pa.Table, stays_text: list[bool]) -> pa.Table:
    pairs = zip(texts.columns, stays_text, strict=True)
    return pa.table(
        [own if stays else _parse_column(own) for own, stays in pairs], texts.schema.names
    )


def as_arrays(table: pa.Table) -> list[Values]:
    return [
        with_nan(
            np.ma.array(
                own.fill_null("" if own.type == TEXT else 0).to_numpy(),
                mask=own.is_null().to_numpy(),
            )
        )
        for own in table.columns
    ]

"""A file's rows with more columns, written a chunk at a time."""

import shutil
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from shoal._files import hdf5, las, las_chunks
from shoal._files.batch_writing import BATCH_WRITERS
from shoal._files.chunks import ChunkedFile
from shoal._files.las_chunks import LasChunks
from shoal._files.support import blamed_on
from shoal._files.tables import Table, Values, unused_name
from shoal._files.writing import SEPARATORS, write_text

Chunk = tuple[Table, dict[str, Values]]


class AddedRows(NamedTuple):
    names: list[str]
    take: Callable[[int], list[Values]]
    """These columns, for the next so many rows."""


def check_writable(source: ChunkedFile, path: Path | None, wanted: str) -> None:
    """`wanted` is the format of `path`. For the others, a whole column decides how it is stored."""
    formats = [".npy", ".parquet", *SEPARATORS]
    formats += {".las": [".las", ".h5"], ".parquet": []}.get(source.format, [".h5"])
    if wanted.removesuffix(".gz") not in formats:
        raise ValueError(
            f"cannot write {path}: {source.path} is read in passes, and that format would need "
            f"all its rows at once; choose one of {', '.join(formats)}"
        )
    if isinstance(source, LasChunks) and source.misfit and wanted == ".las":
        raise ValueError(
            f"cannot write {path}: {source.misfit} has other scales or offsets than "
            f"{source.files[0]}; give -o the name of a new folder, for a file a tile"
        )


def _write_text(chunks: Iterable[Chunk], path: Path) -> None:
    """DuckDB cannot append, so each chunk is a file first. Gzip's files may be joined too."""
    part = path.with_name(f"part{''.join(path.suffixes)}")
    with path.open("wb") as whole:
        for number, (table, added) in enumerate(chunks):
            write_text(table, added, part, has_header=number == 0)
            with part.open("rb") as file:
                shutil.copyfileobj(file, whole)
            part.unlink()


def _write_npy(added: AddedRows, total: int, rows: int, path: Path) -> None:
    """What was added, alone."""
    with path.open("wb") as file:
        for first in range(0, total or 1, rows):
            columns = added.take(min(rows, total - first))
            array = columns[0] if len(columns) == 1 else np.column_stack(columns)
            if first == 0:
                header = np.lib.format.header_data_from_array_1_0(array)
                header["shape"] = total, *array.shape[1:]
                np.lib.format.write_array_header_1_0(file, header)
            file.write(array.data)


def _write(chunks: Iterable[Chunk], total: int, path: Path) -> None:
    if path.suffix in las.SUFFIXES:
        las_chunks.write_chunks(chunks, path)
    elif path.suffix in hdf5.SUFFIXES:
        hdf5.write_chunks(chunks, total, path)
    elif path.suffix == ".parquet":
        from shoal._files import parquet

        parquet.write_chunks(chunks, path)
    else:
        _write_text(chunks, path)


def write_tables(tables: Iterable[Table], total: int, draft: Path, name: object) -> None:
    """At least one table of results, with so many rows in all."""
    with blamed_on(f"cannot write {name}"):
        if draft.suffix == ".npy":
            BATCH_WRITERS[".npy"](tables, total, draft)
        else:
            _write(((table, {}) for table in tables), total, draft)


def write_chunks(
    source: ChunkedFile, rows: int, added: AddedRows, draft: Path, name: object
) -> None:
    """As `write_table`. A draft with no suffix is a folder of tiles."""
    names = [unused_name(wanted, source.head.names) for wanted in added.names]

    def extended(tables: Iterable[Table]) -> Iterator[Chunk]:
        for table in tables:
            yield table, dict(zip(names, added.take(source.length_of(table)), strict=True))

    source.check_unchanged()
    with blamed_on(f"cannot write {name}"):
        if draft.suffix == ".npy":
            _write_npy(added, source.rows, rows, draft)
        elif draft.suffix:
            _write(extended(source.chunks(rows)), source.rows, draft)
        else:
            draft.mkdir()
            for tile in source.files:
                tables = las_chunks.chunks_of_tile(tile, rows)
                las_chunks.write_chunks(extended(tables), draft / tile.name)
    source.check_unchanged()

"""Tables of numbers as files, a batch of rows at a time, in the formats that allow it."""

import shutil
from collections.abc import Callable, Iterable
from itertools import chain
from pathlib import Path

import numpy as np

from shoal._files import hdf5
from shoal._files.array_table import ArrayTable, as_native, as_records
from shoal._files.spool import Batch
from shoal._files.support import blamed_on, connect, literal
from shoal._files.tables import Table
from shoal._files.writing import SEPARATORS

# Each takes at least one table, the number of rows in all, and the file.
_Writer = Callable[[Iterable[Table], int, Path], None]


def _write_text(tables: Iterable[Table], _: int, path: Path) -> None:
    """DuckDB cannot append, so each batch is a file first. Gzip's files may be joined too."""
    separator = SEPARATORS[Path(path.name.removesuffix(".gz")).suffix]
    part = path.with_name(f"part{''.join(path.suffixes)}")
    with connect() as database, path.open("wb") as whole:
        for number, table in enumerate(tables):
            columns = zip(table.names, map(as_native, table.as_arrays()), strict=True)
            database.register("batch", dict(columns))
            options = f"FORMAT csv, HEADER {number == 0}, DELIMITER '{separator}'"
            database.execute(f"COPY batch TO {literal(part)} ({options})")
            database.unregister("batch")
            with part.open("rb") as file:
                shutil.copyfileobj(file, whole)
            part.unlink()


def _write_parquet(tables: Iterable[Table], _: int, path: Path) -> None:
    from shoal._files.parquet import write_groups

    write_groups(chain.from_iterable(table.as_arrow() for table in tables), path)


def _write_npy(tables: Iterable[Table], rows: int, path: Path) -> None:
    """Records, or a vector for a single column."""
    with path.open("wb") as file:
        for number, table in enumerate(tables):
            columns = table.as_arrays()
            array = columns[0] if len(columns) == 1 else as_records(table.names, columns)
            if number == 0:
                header = np.lib.format.header_data_from_array_1_0(array) | {"shape": (rows,)}
                np.lib.format.write_array_header_1_0(file, header)
            file.write(array.tobytes())


def _write_hdf5(tables: Iterable[Table], rows: int, path: Path) -> None:
    hdf5.write_chunks(((table, {}) for table in tables), rows, path)


BATCH_WRITERS: dict[str, _Writer] = {
    **{suffix + packing: _write_text for packing in ("", ".gz") for suffix in SEPARATORS},
    ".parquet": _write_parquet,
    ".npy": _write_npy,
    **dict.fromkeys(hdf5.SUFFIXES, _write_hdf5),
}


def write_batches(batches: Iterable[Batch], rows: int, draft: Path, name: object) -> None:
    """As `write_table`. The names are the command's own, so no text needs a guard."""
    with blamed_on(f"cannot write {name}"):
        tables = (ArrayTable(Path(), batch) for batch in batches)
        BATCH_WRITERS["".join(draft.suffixes)](tables, rows, draft)

"""Which reader takes a file."""

from dataclasses import replace
from pathlib import Path
from re import fullmatch

import numpy as np

from shoal._files import clouds, hdf5, pcd, ply
from shoal._files.array_table import ArrayTable
from shoal._files.support import blamed_on, leave_out
from shoal._files.tables import ReadOptions, Table
from shoal._files.text import (
    STANDARD_INPUT,
    WITH_COMMA,
    copy_text,
    drop_count,
    is_number,
    read_head,
)


def _read_npy(path: Path, options: ReadOptions) -> Table:
    with blamed_on(f"{path} is not a whole .npy file of numbers"), path.open("rb") as file:
        array = np.lib.format.read_array(file)
    is_edge_index = options.id_names and array.ndim == 2 and len(array) == 2 and array.size > 8
    return ArrayTable(path, array.T if is_edge_index else array)


def _read_parquet(path: Path) -> Table:
    from shoal._files.sql_table import ParquetTable

    return ParquetTable(path)


def _between_numbers(head: list[str], options: ReadOptions) -> str | None:
    """The separator of bare numbers with decimal commas, which DuckDB would split at those."""
    body = head[len(head) // 2 :]
    is_one_column = options.decimal == "comma" and all(
        fullmatch(WITH_COMMA, line) for line in head if "," in line
    )
    for separator in ";\t":
        is_meant = is_one_column or all(separator in line for line in body)
        if is_meant and all(is_number(cell) for line in body for cell in line.split(separator)):
            return separator
    return None


def _read_text(path: Path, options: ReadOptions) -> Table:
    from shoal._files import csv_table, spaced_text

    text = copy_text(path, options)
    head = read_head(text)
    if not head:
        raise ValueError(f"{path} is empty")
    if head[0].startswith(("%%MatrixMarket", "%MatrixMarket")):
        return spaced_text.read_matrix_market(path, text)
    if options.header is None and fullmatch(spaced_text.G_DBSCAN_HEADER, head[0]):
        return spaced_text.read_g_dbscan(path, text)
    if drop_count(text, head):
        leave_out(path, "the line that counts the points")
        head = read_head(text)
    if options.separator == "spaces" or (not options.separator and spaced_text.is_spaced(head)):
        return spaced_text.SpacedTable(path, text, options)
    separator = options.separator or _between_numbers(head, options)
    return csv_table.CsvTable(path, text, replace(options, separator=separator))


_READERS = {
    ".las": clouds.read_las,
    ".laz": clouds.read_las,
    ".parquet": _read_parquet,
    ".pcd": pcd.read_pcd,
    ".ply": ply.read_ply,
    ".pq": _read_parquet,
}
_UNREAD = (".xls", ".xlsx", ".ods", ".npz", ".zip", ".root", ".e57")


def read_table(path: Path, options: ReadOptions) -> Table:
    suffix = path.suffix.lower()
    if path != STANDARD_INPUT and not path.is_fifo():
        path.open("rb").close()  # for one message, whichever library would have found it missing
    if suffix in _UNREAD:
        raise ValueError(f"shoal does not read {suffix} files; save {path} as CSV or Parquet")
    if suffix in hdf5.SUFFIXES:
        return hdf5.read_hdf5(path, options.dataset)
    if suffix == ".bin":
        return clouds.read_sweep(path, options.floats)
    if suffix == ".npy":
        return _read_npy(path, options)
    return _READERS[suffix](path) if suffix in _READERS else _read_text(path, options)

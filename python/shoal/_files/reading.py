"""Which reader takes a file."""

from itertools import islice
from pathlib import Path
from re import fullmatch

import numpy as np

from shoal._files import clouds, hdf5
from shoal._files.array_table import ArrayTable
from shoal._files.support import blamed_on
from shoal._files.tables import ReadOptions, Table
from shoal._files.text import HEAD_ROWS, STANDARD_INPUT, copy_text


def _read_npy(path: Path) -> Table:
    with blamed_on(f"{path} is not a whole .npy file of numbers"), path.open("rb") as file:
        array = np.lib.format.read_array(file)
    return ArrayTable(path, array)


def _read_parquet(path: Path) -> Table:
    from shoal._files.sql_table import ParquetTable

    return ParquetTable(path)


def _read_text(path: Path, options: ReadOptions) -> Table:
    from shoal._files import csv_table, spaced_text

    text = copy_text(path, options)
    with text.open(encoding="utf-8") as file:
        head = list(islice(filter(str.strip, file), HEAD_ROWS))
    if not head:
        raise ValueError(f"{path} is empty")
    if head[0].startswith("%%MatrixMarket"):
        return spaced_text.read_matrix_market(path, text)
    if options.header is None and fullmatch(spaced_text.G_DBSCAN_HEADER, head[0]):
        return spaced_text.read_g_dbscan(path, text)
    if options.separator == "spaces" or (not options.separator and spaced_text.is_spaced(head)):
        return spaced_text.SpacedTable(path, text, options)
    return csv_table.CsvTable(path, text, options)


_READERS = {
    ".bin": clouds.read_kitti,
    ".las": clouds.read_las,
    ".laz": clouds.read_las,
    ".npy": _read_npy,
    ".parquet": _read_parquet,
    ".pcd": clouds.read_pcd,
    ".ply": clouds.read_ply,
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
    return _READERS[suffix](path) if suffix in _READERS else _read_text(path, options)

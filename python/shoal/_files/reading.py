"""Which reader takes a file."""

from dataclasses import replace
from pathlib import Path
from re import fullmatch, sub

import numpy as np

from shoal._files import fits, hdf5, las, pcd, ply
from shoal._files.array_table import ArrayTable
from shoal._files.chunks import ChunkedFile, Hdf5Chunks, NpyChunks
from shoal._files.las_chunks import LasChunks
from shoal._files.support import blamed_on, leave_out, tell
from shoal._files.tables import ReadOptions, Table, unnamed
from shoal._files.text import (
    STANDARD_INPUT,
    WITH_COMMA,
    check_width,
    copy_text,
    drop_counts,
    is_number,
    read_head,
)


def _read_npy(path: Path, options: ReadOptions) -> Table:
    with blamed_on(f"{path} is not a whole .npy file of numbers"), path.open("rb") as file:
        array = np.lib.format.read_array(file)
    is_edge_index = options.id_names and array.ndim == 2 and len(array) == 2 and array.size > 8
    return ArrayTable(path, array.T if is_edge_index else array)


def _read_sweep(path: Path, floats: int | None) -> Table:
    """KITTI's, unless `floats` is given. nuScenes calls its sweeps .pcd.bin, and adds the ring."""
    names = ["x", "y", "z", "intensity", *["ring"] * path.name.lower().endswith(".pcd.bin")]
    size = path.stat().st_size
    if floats is None:
        tell(f"each point is taken as float32 {', '.join(names)}; --floats gives another number")
    elif 4 * floats <= size:
        names = [*names, *unnamed(floats)[len(names) :]][:floats]
    if size % (4 * (floats or len(names))):
        raise ValueError(
            f"{path} is not a whole sweep of {floats or len(names)} floats a point; "
            "--floats gives their number"
        )
    return ArrayTable(path, np.fromfile(path, [(name, "<f4") for name in names]))


def _read_parquet(path: Path, options: ReadOptions) -> Table:
    from shoal._files.parquet import ParquetTable

    return ParquetTable(path, options.crs)


def _read_map(path: Path, options: ReadOptions) -> Table:
    from shoal._files.map_table import has_its_magic, read_map

    if path.suffix.lower() == ".json" and (path.is_fifo() or not has_its_magic(path)):
        return _read_text(path, options)
    return read_map(path, options)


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
    if counts := drop_counts(text, head):
        lines = "the line that counts" if counts == 1 else "the lines that count"
        leave_out(path, f"{lines} the points")
        head = read_head(text)
    unquoted = sub('"[^"]*"', "", head[len(head) // 2])
    check_width(
        path,
        1 + max(map(unquoted.count, [options.separator] if options.separator else ",;|\t")),
        options,
    )
    if options.separator == "spaces" or (not options.separator and spaced_text.is_spaced(head)):
        check_width(path, len(unquoted.split()), options)
        return spaced_text.SpacedTable(path, text, options)
    separator = options.separator or _between_numbers(head, options)
    return csv_table.CsvTable(path, text, replace(options, separator=separator))


_READERS = {
    ".las": las.read_las,
    ".laz": las.read_las,
    ".pcd": pcd.read_pcd,
    ".ply": ply.read_ply,
}
_PARQUET = (".parquet", ".pq", ".geoparquet")
_MAPS = (".geojson", ".json", ".gpkg", ".shp")
_UNREAD = (".xls", ".xlsx", ".ods", ".npz", ".zip", ".root", ".e57")


def _is_parquet_folder(path: Path) -> bool:
    return path.is_dir() and any(own.suffix in _PARQUET for own in path.rglob("*"))


def is_tile_folder(path: Path) -> bool:
    return bool(las.tiles_in(path)) and not _is_parquet_folder(path)


def open_chunks(path: Path, dataset: str | None) -> ChunkedFile:
    suffix = path.suffix.lower()
    if not path.is_dir() and path != STANDARD_INPUT and not path.is_fifo():
        path.open("rb").close()
    if _is_parquet_folder(path) or (suffix in _PARQUET and path.is_file()):
        from shoal._files.parquet_chunks import ParquetChunks

        return ParquetChunks(path)
    if is_tile_folder(path) or (suffix in las.SUFFIXES and path.is_file()):
        return LasChunks(path)
    if suffix in hdf5.SUFFIXES and path.is_file():
        return Hdf5Chunks(path, dataset)
    if suffix == ".npy" and path.is_file():
        return NpyChunks(path)
    raise ValueError(
        f"{path} cannot be read in passes; --memory takes a file of LAS, LAZ, Parquet, HDF5 or "
        ".npy, or a folder of LAS, LAZ or Parquet files"
    )


def read_table(path: Path, options: ReadOptions) -> Table:
    suffix = path.suffix.lower()
    if _is_parquet_folder(path):
        return _read_parquet(path, options)
    if is_tile_folder(path):
        raise ValueError(f"{path} is a folder of tiles, which only shoal dbscan takes as one cloud")
    if path != STANDARD_INPUT and not path.is_fifo():
        path.open("rb").close()  # for one message, whichever library would have found it missing
    if suffix in _UNREAD:
        raise ValueError(f"shoal does not read {suffix} files; save {path} as CSV or Parquet")
    if suffix == ".tpx3":
        raise ValueError(f"{path} is raw Timepix3 data; shoal cells -o makes a table of its hits")
    if suffix in _PARQUET:
        return _read_parquet(path, options)
    if suffix in _MAPS:
        return _read_map(path, options)
    if path.name.lower().endswith(fits.SUFFIXES):
        return fits.read_fits(path, options.dataset)
    if suffix in hdf5.SUFFIXES:
        return hdf5.read_hdf5(path, options.dataset)
    if suffix == ".bin":
        return _read_sweep(path, options.floats)
    if suffix == ".npy":
        return _read_npy(path, options)
    return _READERS[suffix](path) if suffix in _READERS else _read_text(path, options)

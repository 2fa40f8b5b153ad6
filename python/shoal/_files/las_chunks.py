"""LAS and LAZ in chunks: one file, or a folder of tiles laid end to end."""

from collections.abc import Collection, Iterable, Iterator
from copy import deepcopy
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from shoal._files import las
from shoal._files.chunks import HEAD_ROWS, ChunkedFile
from shoal._files.records import check_count
from shoal._files.support import blamed_on, library
from shoal._files.tables import Table, Values

_UNPACKED_BYTES = 40  # of float64 coordinates, and of the flags that share bytes in a record


def _projection_of(table: Table) -> list[bytes]:
    records = [*table.original.vlrs, *(table.original.evlrs or [])]
    return [own.record_data_bytes() for own in records if own.user_id == "LASF_Projection"]


def _check_alike(tile: Table, first: Table) -> None:
    if tile.original.points.array.dtype != first.original.points.array.dtype:
        raise ValueError(f"{tile.path} has other dimensions than {first.path}")
    own, wanted = _projection_of(tile), _projection_of(first)
    if own and wanted and own != wanted:  # programs word one CRS in many ways
        crs, other = tile.crs_of_axes(), first.crs_of_axes()
        if crs and other and not crs.equals(other, ignore_axis_order=True):
            raise ValueError(f"{tile.path} is in {crs.name}, but {first.path} is in {other.name}")


def _scaling_of(header: Any) -> list[Any]:
    extras = [(own.scales, own.offsets) for own in header.point_format.extra_dimensions]
    return [np.asarray(own).tolist() for own in chain((header.scales, header.offsets), *extras)]


def chunks_of_tile(path: Path, rows: int) -> Iterator[Table]:
    laspy, problem = library("laspy", path), f"{path} is not a whole LAS file"
    with las.open_las(path) as file:
        stated = file.header.point_count
        for first in range(0, stated or 1, rows):
            with blamed_on(problem):
                points = file.read_points(rows)
                if len(points) < rows:
                    check_count(first + len(points), stated)
            table = las.table_of(path, laspy.LasData(file.header, points))
            table.first_row = first
            yield table


class LasChunks(ChunkedFile):
    format = ".las"

    def __init__(self, path: Path) -> None:
        super().__init__(path, las.tiles_in(path))
        self.head = located = next(chunks_of_tile(self.files[0], HEAD_ROWS))
        self.row_bytes = self.head.original.point_format.size + _UNPACKED_BYTES
        self.rows = 0
        self.misfit: Path | None = None
        """A tile whose integers mean other numbers than the first's."""
        for tile in self.files:
            table = next(chunks_of_tile(tile, 1))
            _check_alike(table, located)
            located = located if _projection_of(located) else table
            self.rows += table.original.header.point_count
            if _scaling_of(table.original.header) != _scaling_of(self.head.original.header):
                self.misfit = self.misfit or tile

    def chunks(self, rows: int, columns: Collection[int] | None = None) -> Iterator[Table]:
        return chain.from_iterable(chunks_of_tile(tile, rows) for tile in self.files)


def _bytes_of(points: Any) -> Values:
    return np.asarray(points.array.view(np.uint8).reshape(len(points), points.array.itemsize))


def write_chunks(chunks: Iterable[tuple[Table, dict[str, Values]]], path: Path) -> None:
    """Under the header of the first."""
    laspy, chunks = library("laspy", path.name), iter(chunks)
    table, added = next(chunks)
    cloud = laspy.LasData(deepcopy(table.original.header), table.original.points[:0])
    las.make_plain(laspy, cloud)
    header = cloud.header
    las.add_dimensions(laspy, header, added)
    with laspy.open(path, "w", header=header) as file:
        for own, columns in chain([(table, added)], chunks):
            given = _bytes_of(own.original.points)
            points = laspy.PackedPointRecord.zeros(len(given), header.point_format)
            _bytes_of(points)[:, : given.shape[1]] = given
            for name, values in columns.items():
                points[name] = values
            file.write_points(points)
        if header.version.minor >= 4 and header.evlrs:
            file.write_evlrs(header.evlrs)

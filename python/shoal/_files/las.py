"""LAS and LAZ, through laspy."""

from collections.abc import Iterable
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from shoal._files.array_table import ArrayTable
from shoal._files.records import check_count, named_columns, plain_records
from shoal._files.support import blamed_on, library, require, tell
from shoal._files.tables import Crs, Table, Values, unused_name

SUFFIXES = (".las", ".laz")
_STATES_RANGE = 0b110  # an extra dimension's options for its least and greatest value
_PLAIN_BYTES = 0  # the type whose options are its size
_AXES = ("x", "y", "z")
_DIGITS = 15  # that float64 holds
_FINEST_DECIMALS = 9
_LONGEST_NAME = 32
_WITH_COLOURS, _WITHOUT_COLOURS = 7, 6  # point formats


class LasTable(ArrayTable):
    def _as_printed(self) -> list[Values]:
        """A coordinate has the decimals of its scale and offset; any further ones are rounding."""
        header, columns = self.original.header, list(self.as_arrays())
        for axis, own in enumerate(zip(header.scales, header.offsets, strict=True)):
            decimals = max(-int(Decimal(str(n)).normalize().as_tuple().exponent) for n in own)
            if abs(columns[axis]).max(initial=0) < 10.0 ** (_DIGITS - decimals):
                columns[axis] = columns[axis].round(decimals)
        return columns

    def stated_numbers(self, column: int) -> Values:
        return self._as_printed()[column] if column < len(_AXES) else super().stated_numbers(column)

    def seconds_in(self, column: int) -> Fraction | None:
        return Fraction(1) if self.names[column] == "gps_time" else None

    def crs_of_axes(self) -> Crs | None:
        if "the coordinate system" not in self.extras:
            return None
        require("pyproj", f"the CRS of {self.path}")
        with blamed_on(f"cannot read the CRS of {self.path}; --crs takes its place"):
            return self.original.header.parse_crs()


def _with_small_axes(names: Iterable[str]) -> list[str]:
    return [name.lower() if name in ("X", "Y", "Z") else name for name in names]


def _records_in(cloud: Any) -> list[Any]:
    return [*cloud.vlrs, *(cloud.evlrs or [])]


def tiles_in(folder: Path) -> list[Path]:
    """In the order of their names. A file has none, and hidden ones are not tiles."""
    found = sorted(folder.iterdir()) if folder.is_dir() else []
    return [own for own in found if own.suffix.lower() in SUFFIXES and own.name[0] != "."]


def open_las(path: Path) -> Any:
    laspy = library("laspy", path)
    if path.suffix.lower() == ".laz":
        require("lazrs", path)
    with blamed_on(f"{path} is not a whole LAS file"):
        return laspy.open(path)


def read_las(path: Path) -> Table:
    with open_las(path) as file, blamed_on(f"{path} is not a whole LAS file"):
        stated, cloud = file.header.point_count, file.read()
        check_count(len(cloud.points), stated)
    return table_of(path, cloud)


def table_of(path: Path, cloud: Any) -> Table:
    names = _with_small_axes(cloud.point_format.dimension_names)
    table = LasTable(path, {name: np.asarray(cloud[name]) for name in names})
    table.original = cloud
    owners = {record.user_id for record in _records_in(cloud)} - {"LASF_Spec", "copc"}
    table.extras = [
        "the coordinate system" if owner == "LASF_Projection" else f"the records of {owner}"
        for owner in sorted(owners)
    ]
    return table


def _fits(values: Values, dimension: Any) -> bool:
    is_float = dimension.dtype == np.float64
    return is_float or bool(
        ((values >= dimension.min) & (values <= dimension.max) & (values % 1 == 0)).all()
    )


def checked_records(table: Table) -> Values:
    """Those of a table of another format, if LAS can hold them."""
    names, columns = named_columns(table)
    names = _with_small_axes(names)
    if not {"x", "y"} <= {*names}:
        raise ValueError("LAS needs columns named x and y")
    records = plain_records(names, columns, "LAS")
    if not all(np.isfinite(records[axis]).all() for axis in _AXES if axis in names):
        raise ValueError("LAS cannot hold a missing coordinate")
    if long := [name for name in names if len(name.encode()) > _LONGEST_NAME]:
        raise ValueError(f"LAS holds names of up to {_LONGEST_NAME} bytes, which {long[0]} is not")
    return records


def _converted(laspy: Any, table: Table) -> tuple[Any, dict[str, Values]]:
    """A cloud with the columns that fit a standard dimension of their name, and the others."""
    records = checked_records(table)
    columns = {name: records[name] for name in records.dtype.names or ()}
    places = np.stack([columns.pop(axis, np.zeros(len(records))) for axis in _AXES], dtype=float)
    point_format = _WITH_COLOURS if "red" in columns else _WITHOUT_COLOURS
    header = laspy.LasHeader(version="1.4", point_format=point_format)
    if len(records):
        header.offsets = ((places.min(axis=1) + places.max(axis=1)) / 2).round()
    reach = abs(places - header.offsets[:, None]).max(initial=1)
    decimals = min(int(np.floor(np.log10((2**31 - 1) / reach))), _FINEST_DECIMALS)
    header.scales = np.full(len(_AXES), float(f"1e{-decimals}"))
    if (places.round(decimals) != places).any():
        tell(f"warning: LAS holds these coordinates to {header.scales[0]:g}, so they are rounded")
    cloud = laspy.LasData(header)
    others: dict[str, Values] = {}
    cloud.x, cloud.y, cloud.z = places
    standard = {own.name: own for own in header.point_format.dimensions}
    for name, values in columns.items():
        if name in standard and _fits(values, standard[name]):
            cloud[name] = values.astype(standard[name].dtype or np.uint8)
        else:
            others[unused_name(name, [*standard, *others])] = values
    return cloud, others


def make_plain(laspy: Any, cloud: Any) -> None:
    """COPC's index would point at the wrong bytes, and laspy writes no LAS 1.0, which 1.1 holds."""
    for records in (cloud.vlrs, cloud.evlrs or []):
        if any(record.user_id == "copc" for record in records):
            records[:] = [record for record in records if record.user_id != "copc"]
            if records is cloud.vlrs:
                tell("warning: the cloud is written without the index of COPC")
    if str(cloud.header.version) == "1.0":
        cloud.header.version = laspy.header.Version(1, 1)


def add_dimensions(laspy: Any, cloud: Any, added: dict[str, Values]) -> None:
    """To a cloud, or to a header."""
    described = [own for vlr in cloud.vlrs.get("ExtraBytesVlr") for own in vlr.extra_bytes_structs]
    cloud.add_extra_dims(
        [laspy.ExtraBytesParams(name, values.dtype) for name, values in added.items()]
    )
    # laspy describes all extra dimensions anew, and forgets such things as their no_data.
    for vlr in cloud.vlrs.get("ExtraBytesVlr"):
        vlr.extra_bytes_structs[: len(described)] = described
        # It also takes a dimension's range from the first point of each write, so none is stated.
        for own in vlr.extra_bytes_structs:
            if own.data_type != _PLAIN_BYTES:
                own.options &= ~_STATES_RANGE


def write_las(table: Table, added: dict[str, Values], path: Path) -> None:
    laspy = library("laspy", path.name)
    if isinstance(table, LasTable):
        cloud = table.original
        make_plain(laspy, cloud)
    else:
        cloud, others = _converted(laspy, table)
        added = others | added
    add_dimensions(laspy, cloud, added)
    for name, values in added.items():
        cloud[name] = values
    cloud.write(path)

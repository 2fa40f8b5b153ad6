"""What holds points but is no plain array: tables, vectors, geometry and quantities."""

from typing import Any, NamedTuple

from shoal._arguments import warn
from shoal._arrays import HostArray, Library
from shoal._frames import columns_of, is_from, names_of
from shoal._geometry import is_geometry, read_geometry
from shoal._units import COORDINATE_UNITS, Unit, converted, split
from shoal._vectors import as_matrix

LATITUDES = ("latitude", "lat", "decimallatitude")
LONGITUDES = ("longitude", "lon", "lng", "long", "decimallongitude")
RIGHT_ASCENSIONS = ("ra", "right_ascension", "raj2000", "ra_icrs", "ra_deg")
DECLINATIONS = ("dec", "declination", "dej2000", "decj2000", "de_icrs", "dec_deg")
ON_SPHERE = ("geo", "haversine")
_EXACT = 2**53


class Coordinates(NamedTuple):
    values: Any
    """Something that NumPy reads, in the caller's order of columns."""
    unit: Unit | None = None
    """None also where the metric sets the unit, or needs none."""
    crs: Any | None = None
    is_swapped: bool = False
    """Whether the metric takes the two columns the other way round."""


def is_longitude_first(names: list[str]) -> bool:
    return names[0] in LONGITUDES or names[-1] in LATITUDES


def _is_swapped(table: Any, metric: str) -> bool:
    names = [str(name).strip().casefold() for name in names_of(table)]
    if len(names) != 2:
        return False
    if metric == "sky":
        return names[0] in DECLINATIONS + LATITUDES or names[1] in RIGHT_ASCENSIONS + LONGITUDES
    if metric in ON_SPHERE and names == ["x", "y"]:
        warn("x is taken as the latitude; if it is the longitude, pass the columns y, x")
    return metric in ON_SPHERE and is_longitude_first(names)


def _side_by_side(name: str, parts: list[HostArray]) -> HostArray:
    import numpy as np

    if len(parts) == 1:
        return parts[0]
    whole = np.column_stack(parts)
    integers = [part for part in parts if part.dtype.kind in "iu"]
    if whole.dtype.kind == "f" and any(Library().reaches(part, _EXACT) for part in integers):
        raise ValueError(f"{name} has integers beyond 2**53 beside floats; subtract their least")
    return whole


def _read_quantities(name: str, columns: list[tuple[str, Any]], metric: str) -> Coordinates:
    """All in the metric's unit, or else in that of the first."""
    parts = [(own, *split(own, column)) for own, column in columns]
    units = [unit for _, _, unit in parts if unit is not None]
    is_spherical = metric in COORDINATE_UNITS
    wanted = COORDINATE_UNITS.get(metric, units[0] if units else None)
    arrays = []
    for own, numbers, unit in parts:
        if unit is None and units and not is_spherical:
            raise ValueError(f"{own} has no unit, but another column is in {wanted}")
        array = Library().adopt(own, numbers)
        arrays.append(array if unit is None else converted(own, array, unit, wanted))
    keeps_unit = not is_spherical and metric != "cosine"
    return Coordinates(_side_by_side(name, arrays), wanted if keeps_unit else None)


def _read_table(name: str, table: Any, metric: str) -> Coordinates:
    if is_from("pandas", table) and all(dtype.kind in "biuf" for dtype in table.dtypes):
        return Coordinates(table)  # taking a wide frame apart is slow
    columns = [(f"the column {own!r} of {name}", column) for own, column in columns_of(table)]
    if is_from("astropy", table):
        return _read_quantities(name, columns, metric)
    matrices = [as_matrix(*column) for column in columns]
    if all(matrix is None for matrix in matrices):
        return Coordinates(table)
    parts = [
        Library().adopt(*column) if matrix is None else matrix
        for column, matrix in zip(columns, matrices, strict=True)
    ]
    return Coordinates(_side_by_side(name, parts))


def _read_sky(name: str, places: Any, metric: str) -> Coordinates:
    import numpy as np

    if metric != "sky":
        raise ValueError(f'{name} holds places on the sky, so it needs metric="sky"')
    icrs = getattr(places, "icrs", None)  # one frame for all, so that queries may be in another
    if icrs is None:
        raise TypeError(f"{name} cannot be taken to ICRS; pass a SkyCoord in a frame that can")
    angles = [Library().adopt(name, own.degree) for own in (icrs.spherical.lon, icrs.spherical.lat)]
    return Coordinates(np.column_stack(angles))


def read_coordinates(name: str, values: Any, metric: str) -> Coordinates:
    if is_geometry(values):
        array, crs = read_geometry(name, values, metric)
        return Coordinates(array, crs=crs, is_swapped=metric in ON_SPHERE)
    if names_of(values):
        return _read_table(name, values, metric)._replace(is_swapped=_is_swapped(values, metric))
    if is_from("astropy", values) and hasattr(type(values), "transform_to"):
        return _read_sky(name, values, metric)
    if split(name, values)[1] is not None:
        return _read_quantities(name, [(name, values)], metric)
    matrix = as_matrix(name, values)
    return Coordinates(values if matrix is None else matrix)

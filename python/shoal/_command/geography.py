"""A table's geometry as coordinates, and the coordinate system that coordinates are in."""

import argparse
from collections.abc import Callable
from functools import cache

import numpy as np

from shoal._files.layers import WGS84, parse_crs
from shoal._files.support import library, tell
from shoal._files.tables import Crs, Table, Values
from shoal._geometry import read_geometry
from shoal._points import LATITUDES, ON_SPHERE

_GREATEST_LATITUDE = 90


def _is_in_degrees(crs: Crs) -> bool:
    is_degrees = crs.is_geographic and crs.axis_info[0].unit_name.lower() == "degree"
    return bool(is_degrees and crs.prime_meridian.longitude == 0)


def _warn_of_degrees(crs: Crs, metric: str) -> None:
    tell(
        f"warning: {crs.name} is a geographic CRS, so --metric {metric} measures degrees, whose "
        "length varies; --metric geo measures in metres on the globe"
    )


def _on_globe(table: Table, places: Values, crs: Crs | None) -> tuple[Values, Crs]:
    """Longitudes and latitudes in degrees, and their CRS."""
    if crs is None:
        raise ValueError(
            f"{table.path} has no CRS, which a metric on the globe needs; give it with --crs, "
            f"which is {WGS84} for longitudes and latitudes"
        )
    if _is_in_degrees(crs):
        return places, crs
    if crs.geodetic_crs is None:
        raise ValueError(f"{table.path} has the CRS {crs.name}, which has no place on the globe")
    transformer = library("pyproj", table.path).Transformer.from_crs(crs, WGS84, always_xy=True)
    degrees = np.column_stack(transformer.transform(*places.T))
    if (outside := np.isinf(degrees).any(axis=1) & np.isfinite(places).all(axis=1)).any():
        table.refuse(int(outside.argmax()), table.spatial[0], f"the point is outside {crs.name}")
    return degrees, parse_crs(WGS84, table.path)


def coordinates_of(table: Table, metric: str, axes: int) -> tuple[Values, list[str], Crs | None]:
    """As the metric takes them, with their names and their CRS. A missing point is NaN."""
    shapely = library("shapely", table.path)
    shapes, crs = table.layer()
    is_geographic = crs is not None and crs.is_geographic
    # QGIS often saves a point as a multipoint of one.
    is_single = (shapely.get_type_id(shapes) == shapely.GeometryType.MULTIPOINT) & (
        shapely.get_num_geometries(shapes) <= 1
    )
    if is_single.any():
        shapes = np.where(is_single, shapely.get_geometry(shapes, 0), shapes)
    has_z = shapely.has_z(shapes)
    if has_z.any() and (axes == 2 or is_geographic or metric in (*ON_SPHERE, "sky")):
        shapes = shapely.force_2d(shapes)
    elif has_z.any() and (flat := ~has_z & (shapely.get_num_coordinates(shapes) > 0)).any():
        problem = "the point has no z, as others do; --columns x,y takes none"
        table.refuse(int(flat.argmax()), table.spatial[0], problem)
    if len(shapes) and not shapely.is_missing(shapes).all():
        places = read_geometry(str(table.path), shapes, "euclidean")[0]
    else:
        places = np.full((len(shapes), 2), np.nan)
    if crs and _is_in_degrees(crs) and (far := abs(places[:, 1]) > _GREATEST_LATITUDE).any():
        problem = f"{places[far.argmax(), 1]} is no latitude, which {crs.name} needs; give --crs"
        table.refuse(int(far.argmax()), table.spatial[0], problem)
    names = ["ra", "dec"] if metric == "sky" else [*"xyz"[: places.shape[1]]]
    where = f"in {crs.name}" if crs else "with no CRS"
    tell(f"coordinates: the geometry's {', '.join(names)}, {where}")
    if metric in ON_SPHERE:
        degrees, crs = _on_globe(table, places, crs)
        places = degrees[:, ::-1] if metric == "geo" else np.radians(degrees[:, ::-1])
        names = ["latitude", "longitude"]
    elif is_geographic and metric != "sky":
        _warn_of_degrees(crs, metric)
    return places, names, crs


def crs_of_columns(
    table: Table, kinds: list[str], arguments: argparse.Namespace
) -> Callable[[], Crs | None]:
    """What finds it. `kinds` are the folded names of the coordinates."""
    metric = arguments.metric
    if given := parse_crs(arguments.crs, "--crs"):
        if metric in ON_SPHERE and not _is_in_degrees(given):
            raise ValueError(
                f"--metric {metric} takes columns of latitudes and longitudes, which {given.name} "
                "does not have; leave out --metric to measure in its plane"
            )
        if (
            given.is_geographic
            and metric not in (*ON_SPHERE, "sky")
            and not {*kinds} & {*LATITUDES}
        ):
            _warn_of_degrees(given, metric)
        return lambda: given
    if metric in ON_SPHERE:
        return lambda: parse_crs(WGS84, "a map")
    return cache(table.crs_of_axes) if kinds in (["x", "y"], ["x", "y", "z"]) else lambda: None


def check_same(queries: Table, own: Crs, wanted: Crs) -> None:
    if not own.equals(wanted, ignore_axis_order=True):
        raise ValueError(
            f"{queries.path} is in {own.name}, but the points are in {wanted.name}; --metric geo "
            "measures between any two"
        )

"""Point geometry of GeoPandas and shapely, as coordinates."""

import sys
from typing import Any

from shoal._arguments import warn
from shoal._arrays import HostArray
from shoal._frames import is_from
from shoal._units import COORDINATE_UNITS

_WGS84 = 4326


def is_geometry(values: Any) -> bool:
    if "shapely" not in sys.modules:
        return False
    if is_from("geopandas", values) and hasattr(type(values), "columns"):
        return any(str(dtype) == "geometry" for dtype in values.dtypes)
    dtype = str(getattr(values, "dtype", None))
    if isinstance(values, (list, tuple)) or (dtype == "object" and values.ndim == 1):
        return is_from("shapely", next((own for own in values if own is not None), None))
    return dtype == "geometry" or is_from("shapely", values)


def _in_degrees(name: str, located: Any, metric: str) -> Any:
    crs = located.crs
    if crs is None:
        raise ValueError(
            f"{name} has no CRS, which the metric {metric!r} needs; if x and y are the longitude "
            f"and the latitude, pass it with .set_crs({_WGS84})"
        )
    is_ready = crs.is_geographic and crs.axis_info[0].unit_name == "degree"
    return located if is_ready and crs.prime_meridian.longitude == 0 else located.to_crs(_WGS84)


def _coordinates(name: str, shapes: HostArray, may_have_z: bool) -> HostArray:
    import numpy as np

    shapely = sys.modules["shapely"]
    kinds = shapely.get_type_id(shapes)
    others = np.flatnonzero(kinds > shapely.GeometryType.POINT)
    if others.size:
        raise TypeError(
            f"{name} has a {shapes[others[0]].geom_type} in row {others[0]}, but it must hold "
            "points; take the shapes' centroids, or explode them"
        )
    is_present = (kinds == shapely.GeometryType.POINT) & ~shapely.is_empty(shapes)
    has_z = shapely.has_z(shapes[is_present]) & may_have_z
    if has_z.any() and not has_z.all():
        raise ValueError(f"only some of the points of {name} have a z; drop it with force_2d")
    present = shapely.get_coordinates(shapes, include_z=bool(has_z.any()))
    whole = np.full((len(shapes), present.shape[1]), np.nan)
    whole[is_present] = present
    return whole


def read_geometry(name: str, values: Any, metric: str) -> tuple[HostArray, Any | None]:
    """Rows of (x, y) or (x, y, z), and the CRS of a plane. On a sphere x is the longitude.

    A missing or empty point is a row of NaN.
    """
    import numpy as np

    if is_from("shapely", values):
        raise TypeError(f"{name} is one {values.geom_type}; it must be an array of points")
    if hasattr(type(values), "columns"):
        values = values.geometry
    located = getattr(values, "array", values)  # even a plain Series keeps the CRS there
    crs = getattr(located, "crs", None)
    if metric in COORDINATE_UNITS:
        if hasattr(located, "crs") and metric != "sky":
            located = _in_degrees(name, located, metric)
        degrees = _coordinates(name, np.asarray(located, object), False)
        return (np.radians(degrees) if metric == "haversine" else degrees), None
    is_geographic = crs is not None and crs.is_geographic
    if is_geographic:
        warn(
            f"{name} has the geographic CRS {getattr(crs, 'name', crs)}, so the metric {metric!r} "
            'measures degrees, whose length varies; pass metric="geo" for metres, or project it'
        )
    return _coordinates(name, np.asarray(located, object), not is_geographic), crs

"""Shapes with their coordinate system, and how GeoParquet holds them."""

import json
from typing import TYPE_CHECKING, Any

import numpy as np

from shoal._files.support import blamed_on, library, shortened
from shoal._files.tables import Crs, Values

if TYPE_CHECKING:
    import pyarrow as pa


WGS84 = "EPSG:4326"
_UNSTATED = "OGC:CRS84"  # GeoParquet's default; a null means that the CRS is unknown


def parse_crs(stated: object, owner: object) -> Crs | None:
    if stated is None:
        return None
    pyproj = library("pyproj", owner)
    with blamed_on(f"{owner}: {shortened(str(stated))!r} is no CRS that is known"):
        crs = pyproj.CRS.from_user_input(stated)
    # GeoPackage has no way to leave the CRS out, so it has these in its place.
    return None if crs.name.lower().startswith("undefined") else crs


def primary_geometry(metadata: dict[bytes, bytes]) -> tuple[str, dict[str, Any]] | None:
    """The name of a Parquet file's geometry, and its description."""
    try:
        geo = json.loads(metadata[b"geo"])
        return geo["primary_column"], dict(geo["columns"][geo["primary_column"]])
    except (KeyError, TypeError, ValueError):  # another program may use that key
        return None


def stated_crs(described: dict[str, Any]) -> object:
    return described.get("crs", _UNSTATED)


def decode_shapes(cells: "pa.ChunkedArray", encoding: str, owner: object) -> Values:
    import pyarrow as pa

    shapely = library("shapely", owner)
    if encoding not in ("WKB", "point"):
        raise ValueError(f"{owner} has the geometry {encoding}, but it must hold points")
    with blamed_on(f"{owner} has damaged geometry"):
        whole = cells.combine_chunks()
        whole = getattr(whole, "storage", whole)  # where GeoArrow's types are registered
        if encoding == "WKB":
            return np.asarray(shapely.from_wkb(whole.to_numpy(zero_copy_only=False)), object)
        if pa.types.is_struct(whole.type):
            axes = [whole.field(own.name) for own in whole.type if own.name in ("x", "y", "z")]
            places = np.column_stack([axis.to_numpy(zero_copy_only=False) for axis in axes])
        else:
            places = whole.values.to_numpy(zero_copy_only=False).reshape(-1, whole.type.list_size)
        is_missing = whole.is_null().to_numpy(zero_copy_only=False)
        return as_shapes(np.where(is_missing[:, None], np.nan, places), owner)


def as_shapes(places: Values, owner: object) -> Values:
    """Points from rows of (x, y) or (x, y, z), and None where one is missing."""
    points: Values = library("shapely", owner).points(places)
    points[~np.isfinite(places[:, :2]).all(axis=1)] = None
    return points


def free_name(wanted: str, rows: "pa.Table") -> str:
    """For a column that a format needs, and that the user did not ask for."""
    while wanted in map(str.casefold, rows.column_names):
        wanted += "_"
    return wanted


def with_geometry(rows: "pa.Table", name: str, shapes: "pa.Array", crs: Crs | None) -> "pa.Table":
    """As GeoParquet, from well-known binary."""
    import pyarrow as pa

    described: dict[str, Any] = {
        "encoding": "WKB",
        "geometry_types": [],
        "crs": crs and crs.to_json_dict(),
    }
    geo = {"version": "1.0.0", "primary_column": name, "columns": {name: described}}
    columns, names = [*rows.columns, shapes], [*rows.column_names, name]
    return pa.table(columns, names, metadata={"geo": json.dumps(geo)})

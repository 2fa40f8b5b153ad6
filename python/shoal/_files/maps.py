"""Rows with their shapes as GeoJSON, GeoPackage, shapefiles or GeoParquet."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from shoal._files.array_table import as_arrow
from shoal._files.layers import Crs, Layer, with_geometry
from shoal._files.support import library, telling_warnings
from shoal._files.tables import Table, Values, unused_name

if TYPE_CHECKING:
    import pyarrow as pa

DRIVERS = {".gpkg": "GPKG", ".geojson": "GeoJSON", ".shp": "ESRI Shapefile"}
# The last four are indices and a CRS that other programs add, which would be stale.
_SHAPEFILE_PARTS = (".shx", ".dbf", ".prj", ".cpg", ".qix", ".sbn", ".sbx", ".qpj")
_SHAPE_NAMES = {0: "Point", 3: "Polygon", 6: "MultiPolygon"}  # by shapely's numbers


def parts_of(path: Path) -> list[Path]:
    """The files that may belong to it, itself last."""
    suffixes = _SHAPEFILE_PARTS if path.suffix.lower() == ".shp" else ()
    return [*(path.with_suffix(own) for low in suffixes for own in (low, low.upper())), path]


def check_crs(path: Path, crs: Crs | None) -> None:
    """A GeoJSON file that names no CRS is read as longitudes and latitudes."""
    if path.suffix.lower() == ".geojson" and not (crs and crs.to_authority()):
        why = f"{crs.name} has no code" if crs else "the points have no CRS"
        raise ValueError(
            f"cannot write {path}: {why}, so GeoJSON would be read as degrees; give one with "
            "--crs, as in EPSG:32633, or write .gpkg"
        )


def _as_field(cells: "pa.ChunkedArray", suffix: str) -> "pa.ChunkedArray":
    """In a type in which GDAL loses nothing."""
    import pyarrow as pa

    kind = cells.type
    has_times = pa.types.is_timestamp(kind)
    if pa.types.is_null(kind) or (has_times and suffix == ".shp"):
        return cells.cast(pa.string())
    if pa.types.is_duration(kind):
        return cells.cast(pa.int64())
    try:
        if has_times:
            return cells.cast(pa.timestamp("ms", kind.tz))
        return cells.cast(pa.int64()) if kind == pa.uint64() else cells
    except pa.ArrowInvalid:
        return cells.cast(pa.string())


def _fields(table: Table, added: dict[str, Values], suffix: str) -> "pa.Table":
    import pyarrow as pa

    rows = pa.concat_tables(table.as_arrow())
    pairs = [
        pair
        for k, pair in enumerate(zip(table.names, rows.columns, strict=True))
        if k not in table.spatial
    ]
    pairs += [(name, pa.chunked_array([as_arrow(values)])) for name, values in added.items()]
    fields: dict[str, pa.ChunkedArray] = {}
    for name, cells in pairs:
        fields[unused_name(name, [*fields])] = (
            _as_field(cells, suffix) if suffix in DRIVERS else cells
        )
    return pa.table(fields)


def _kind_of(shapes: Values) -> str:
    shapely = library("shapely", "a map")
    kinds = set(np.unique(shapely.get_type_id(shapes)).tolist()) - {-1}
    name = _SHAPE_NAMES.get(kinds.pop()) if len(kinds) == 1 else None
    return f"{name} Z" if name and shapely.has_z(shapes).any() else name or "Unknown"


def _id_field(rows: "pa.Table") -> str:
    """A GeoPackage orders its rows by this column, and makes it if there is none."""
    if "fid" in rows.column_names and not rows["fid"].null_count:
        ids = rows["fid"].to_numpy()
        if ids.dtype == np.int64 and (np.diff(ids, prepend=-1) > 0).all():
            return "fid"
    name = "fid"
    while name in map(str.casefold, rows.column_names):
        name += "_"
    return name


def write_map(
    table: Table, added: dict[str, Values], layer: Layer, draft: Path, path: Path
) -> None:
    import pyarrow as pa
    from pyarrow import parquet

    rows = _fields(table, added, draft.suffix)
    name = unused_name("geometry", rows.column_names)
    shapes = pa.array(library("shapely", path).to_wkb(layer.shapes, flavor="iso"), pa.binary())
    if draft.suffix not in DRIVERS:
        parquet.write_table(with_geometry(rows, name, shapes, layer.crs), draft)
        return
    crs, options = layer.crs and layer.crs.to_wkt(), {}
    if draft.suffix == ".gpkg":
        options = {"GEOMETRY_NAME": name, "FID": _id_field(rows)}
    elif draft.suffix == ".geojson":
        check_crs(path, layer.crs)
        assert layer.crs
        crs, options = ":".join(layer.crs.to_authority()), {"SIGNIFICANT_FIGURES": "17"}
    with telling_warnings(path):
        library("pyogrio", path).raw.write_arrow(
            rows.append_column(name, shapes),
            draft,
            layer=path.stem,
            driver=DRIVERS[draft.suffix],
            geometry_name=name,
            geometry_type=_kind_of(layer.shapes),
            crs=crs,
            layer_options=options,
        )

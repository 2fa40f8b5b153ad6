"""Rows with their shapes as GeoJSON, GeoPackage, shapefiles or GeoParquet."""

import struct
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from shoal._files.array_table import as_arrow
from shoal._files.layers import free_name, with_geometry
from shoal._files.support import library, tell, telling_warnings
from shoal._files.tables import Crs, Layer, Table, Values, unused_name

if TYPE_CHECKING:
    import pyarrow as pa

DRIVERS = {".gpkg": "GPKG", ".geojson": "GeoJSON", ".shp": "ESRI Shapefile"}
# The last four are indices and a CRS that other programs add, which would be stale.
_SHAPEFILE_PARTS = (".shx", ".dbf", ".prj", ".cpg", ".qix", ".sbn", ".sbx", ".qpj")
_HEADER_BYTES, _INDEX_START, _INDEX_ENTRY = 28, 100, 8  # of a shapefile
_SHAPEFILE_INTEGERS = 1e17  # wider ones would be read back as floats
_SHAPEFILE_SMALL = 1e-9
_SHAPE_NAMES = {0: "Point", 3: "Polygon", 6: "MultiPolygon"}  # by shapely's numbers


def parts_of(path: Path) -> list[Path]:
    """The files that may belong to it, itself last."""
    suffixes = _SHAPEFILE_PARTS if path.suffix.lower() == ".shp" else ()
    return [*(path.with_suffix(own) for low in suffixes for own in (low, low.upper())), path]


def check_whole(shapefile: Path) -> None:
    """Of a file that was cut short, pyogrio gives what is there and raises nothing."""
    counts = set()
    for suffix in (".shp", ".shx", ".dbf"):
        with shapefile.with_suffix(suffix).open("rb") as file:
            head, size = file.read(_HEADER_BYTES).ljust(_HEADER_BYTES, b"\xff"), file.seek(0, 2)
        if suffix == ".dbf":
            rows, start, width = struct.unpack_from("<IHH", head, 4)
            stated = start + rows * width
            counts.add(rows)
        else:
            stated = 2 * struct.unpack_from(">I", head, 24)[0]
        if suffix == ".shx":
            counts.add((stated - _INDEX_START) // _INDEX_ENTRY)
        if size < stated:
            raise ValueError(f"its {suffix} file is cut short")
    if len(counts) > 1:
        raise ValueError("it does not have as many rows of attributes as shapes")


def check_crs(path: Path, crs: Crs | None) -> None:
    """A GeoJSON file that names no CRS is read as longitudes and latitudes."""
    if path.suffix.lower() == ".geojson" and not (crs and crs.to_authority()):
        why = f"{crs.name} has no code" if crs else "the points have no CRS"
        raise ValueError(
            f"cannot write {path}: {why}, so GeoJSON would be read as degrees; give one with "
            "--crs, as in EPSG:32633, or write .gpkg"
        )


def _as_field(name: str, cells: "pa.ChunkedArray", suffix: str) -> "pa.ChunkedArray":
    """In a type in which GDAL loses nothing."""
    import pyarrow as pa

    kind = cells.type
    has_times = pa.types.is_timestamp(kind)
    if pa.types.is_null(kind) or (has_times and suffix == ".shp"):
        return cells.cast(pa.string())
    if suffix == ".shp" and (pa.types.is_floating(kind) or pa.types.is_integer(kind)):
        sizes = abs(np.asarray(cells.to_numpy(), float))
        if pa.types.is_integer(kind) and (sizes >= _SHAPEFILE_INTEGERS).any():
            return cells.cast(pa.string())
        if ((sizes > 0) & (sizes < _SHAPEFILE_SMALL)).any():
            tell(f"warning: a shapefile has 15 decimals, so the least values of {name} lose digits")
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
    names = rows.column_names if table.spatial else table.names
    pairs = [
        pair
        for k, pair in enumerate(zip(names, rows.columns, strict=True))
        if k not in table.spatial
    ]
    pairs += [(name, pa.chunked_array([as_arrow(values)])) for name, values in added.items()]
    fields: dict[str, pa.ChunkedArray] = {}
    for name, cells in pairs:
        fields[unused_name(name, [*fields])] = (
            _as_field(name, cells, suffix) if suffix in DRIVERS else cells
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
    return free_name("fid", rows)


def write_map(
    table: Table, added: dict[str, Values], layer: Layer, draft: Path, path: Path
) -> None:
    import pyarrow as pa
    from pyarrow import parquet

    rows = _fields(table, added, draft.suffix)
    name = free_name("geometry", rows)
    shapes = pa.array(library("shapely", path).to_wkb(layer.shapes, flavor="iso"), pa.binary())
    if draft.suffix not in DRIVERS:
        parquet.write_table(with_geometry(rows, name, shapes, layer.crs), draft)
        return
    pyogrio = library("pyogrio", path)
    crs, options = layer.crs and layer.crs.to_wkt(), {}
    if draft.suffix == ".gpkg":
        options = {"GEOMETRY_NAME": name, "FID": _id_field(rows)}
    elif draft.suffix == ".geojson":
        check_crs(path, layer.crs)
        assert layer.crs
        crs, options = ":".join(layer.crs.to_authority()), {"SIGNIFICANT_FIGURES": "17"}
    with telling_warnings(path):
        pyogrio.raw.write_arrow(
            rows.append_column(name, shapes),
            draft,
            layer=path.stem,
            driver=DRIVERS[draft.suffix],
            geometry_name=name,
            geometry_type=_kind_of(layer.shapes),
            crs=crs,
            layer_options=options,
        )
        # A write that fails as GDAL closes the file, as on a full disk, raises nothing.
        if draft.suffix == ".shp":
            check_whole(draft)
        written = pyogrio.read_info(draft, force_feature_count=True)
    if written["features"] != len(layer.shapes) or (crs and not written["crs"]):
        raise OSError("only a part of it could be written")

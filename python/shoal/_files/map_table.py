"""GeoJSON, GeoPackage and shapefiles, which pyogrio reads into a GeoParquet file of our own."""

import mmap
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from shoal._files.layers import free_name, parse_crs, with_geometry
from shoal._files.maps import check_whole, parts_of
from shoal._files.parquet import ParquetTable
from shoal._files.support import (
    blamed_on,
    connect,
    library,
    partly_read,
    telling_warnings,
    temporary_copy,
    temporary_folder,
)
from shoal._files.tables import ReadOptions, Values
from shoal._system import link_file

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

# GDAL goes by the content, and some of its other formats name further files to fetch.
_KINDS = {
    ".geojson": ("GeoJSON file", b"{"),
    ".json": ("GeoJSON file", b"{"),
    ".gpkg": ("GeoPackage", b"SQLite format 3"),
    ".shp": ("shapefile", b"\0\0\x27\x0a"),
}
_CRS_MEMBER = rb'"crs"\s*:\s*\{(?:[^{}]|\{[^{}]*\})*\}'
_HEAD_BYTES = 1024


class MapTable(ParquetTable):
    """Formats that have no geometry get it as well-known text."""

    prefers_columns = False

    def _as_texts(self) -> Values:
        shapely = library("shapely", self.path)
        return np.asarray(shapely.to_wkt(self.layer().shapes, rounding_precision=-1), object)

    def as_sql(self) -> tuple["DuckDBPyConnection", list[str]]:
        *others, _ = parquet.read_table(self.link).columns
        columns = [*others, pa.array(self._as_texts(), pa.string())]
        names, database = [f"c{k}" for k in range(len(columns))], connect()
        database.execute("SET TimeZone = 'UTC'")
        database.register("cells", pa.table(columns, names))
        return database, names

    def as_arrays(self) -> list[Values]:
        texts = self._as_texts()
        return [*super().as_arrays()[:-1], np.where(texts.astype(bool), texts, "")]


def has_its_magic(path: Path) -> bool:
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES).lstrip(b"\xef\xbb\xbf \t\r\n")
    return head.startswith(_KINDS[path.suffix.lower()][1])


def _linked(path: Path) -> Path:
    """Under a plain name, since pyogrio takes a ! for a path inside an archive."""
    if not has_its_magic(path):
        raise ValueError(f"{path} is not a {_KINDS[path.suffix.lower()][0]}")
    link = temporary_folder() / f"map{path.suffix.lower()}"
    for part in filter(Path.exists, parts_of(path)):
        if not link.with_suffix(part.suffix.lower()).exists():
            link_file(link.with_suffix(part.suffix.lower()), part)
    for needed in (".shx", ".dbf") if link.suffix == ".shp" else ():
        if not link.with_suffix(needed).exists():
            raise ValueError(f"{path} is not a whole shapefile: {path.stem}{needed} is missing")
    return link


def _refuse_linked_crs(path: Path) -> None:
    """GDAL would fetch it from the network, and take degrees in silence if that fails."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text:
        members = set(re.findall(_CRS_MEMBER, text))
    if any(re.search(rb'"(link|url)"', member, re.IGNORECASE) for member in members):
        raise ValueError(f'{path} has only a link to its CRS; remove its "crs", and give --crs')


def _chosen_layer(layers: list[list[str]], path: Path, wanted: str | None) -> str:
    with_shapes = [name for name, kind in layers if kind]
    if wanted in with_shapes or (wanted is None and len(with_shapes) == 1):
        return wanted or with_shapes[0]
    raise ValueError(
        f"choose a layer with --dataset; {path} has: {', '.join(with_shapes) or 'none with shapes'}"
    )


def _with_ids(rows: pa.Table, meta: dict[str, Any], suffix: str) -> pa.Table:
    """The first column is the features' ids, which stay where the file itself states them."""
    ids, rows = rows.column(0), rows.remove_column(0)
    name = meta["fid_column"] if suffix == ".gpkg" else "id"
    is_own = suffix == ".gpkg" or not np.array_equal(ids, np.arange(len(ids)))
    if suffix == ".shp" or not name or not is_own or name in rows.column_names:
        return rows
    return rows.add_column(0, name, ids)


def read_map(path: Path, options: ReadOptions) -> MapTable:
    pyogrio, link = library("pyogrio", path), _linked(path)
    problem = f"{path} is not a whole {_KINDS[link.suffix][0]}"
    settings: dict[str, str] = {}
    layer, others = None, []
    if link.suffix == ".gpkg":
        with blamed_on(problem):
            layers = pyogrio.list_layers(link).tolist()
        layer = _chosen_layer(layers, path, options.dataset)
        others = [f"the layer {name}" for name, _ in layers if name != layer]
    elif link.suffix != ".shp":
        _refuse_linked_crs(path)
        settings["DATE_AS_STRING"] = "YES"  # GDAL's own times end at milliseconds
    elif options.encoding != "utf-8":
        settings["encoding"] = options.encoding
    with blamed_on(problem), telling_warnings(path):
        if link.suffix == ".shp":
            check_whole(link)
        meta, rows = pyogrio.raw.read_arrow(link, layer, return_fids=True, **settings)
        stated = pyogrio.read_info(link, layer)["features"]
        if len(rows) < stated and link.suffix != ".shp":  # which counts deleted rows too
            raise ValueError(f"it has {len(rows)} of the {stated} features that it states")
        shapes = rows[meta["geometry_name"] or "wkb_geometry"]
    with blamed_on(f"{path} has text that is not {options.encoding}; give --encoding"):
        rows.validate(full=True)
    rows = _with_ids(rows.drop_columns(meta["geometry_name"] or "wkb_geometry"), meta, link.suffix)
    crs = parse_crs(options.crs, "--crs") or parse_crs(meta["crs"], path)
    # What GDAL marks as JSON may be plain text, which DuckDB would then refuse.
    plain = [pa.field(own.name, getattr(own.type, "storage_type", own.type)) for own in rows.schema]
    rows = with_geometry(rows.cast(pa.schema(plain)), free_name("geometry", rows), shapes, crs)
    with temporary_copy(path) as stored:
        parquet.write_table(rows, stored)
    table = MapTable(path, stored=stored)
    table.extras = [*others, *["the coordinate system"] * bool(crs)]
    partly_read[path.resolve()] = "what it has besides its features"
    return table

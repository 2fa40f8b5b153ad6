"""Parquet. DuckDB reads its numbers, and pyarrow writes it, since that keeps types and metadata."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from shoal._files.array_table import as_arrow
from shoal._files.layers import decode_shapes, parse_crs, primary_geometry, stated_crs
from shoal._files.sql_table import SqlTable, as_double, with_nan
from shoal._files.support import blamed_on, temporary_copy
from shoal._files.tables import Layer, Table, Values, unused_name
from shoal._system import link_file

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_CODECS = {"UNCOMPRESSED": "NONE", "LZ4_RAW": "LZ4"}  # as the file names them, and as pyarrow does
_ONLY_TYPES = (b"ARROW:schema", b"pandas")  # keys of the metadata


def files_in(folder: Path) -> tuple[list[Any], pa.Schema]:
    """In the order of their names, with a column for each key of folders such as year=2020."""
    from pyarrow import dataset

    parts = dataset.dataset(folder, format="parquet", partitioning="hive")
    if not parts.files:
        raise ValueError("it has no files")
    schemas = [parts.schema, *(part.physical_schema for part in parts.get_fragments())]
    return [*parts.get_fragments()], pa.unify_schemas(schemas, promote_options="permissive")


def _join_parts(folder: Path, joined: Path) -> None:
    parts, schema = files_in(folder)
    with parquet.ParquetWriter(joined, schema) as writer:
        for part in parts:
            writer.write_table(part.to_table(schema))


class ParquetTable(SqlTable):
    _kind = "a whole Parquet file"
    _layer: Layer | None

    def __init__(self, path: Path, crs: str | None = None, stored: Path | None = None) -> None:
        """`crs` takes the place of the file's own, and the file `stored` that of its content."""
        super().__init__(path)
        # Also a file gets a name of ours, since DuckDB would take * and [ as a pattern.
        with temporary_copy(path) as self.link:
            if path.is_dir():
                with blamed_on(f"{path} is not a folder of whole Parquet files"):
                    _join_parts(path, self.link)
            else:
                link_file(self.link, stored or path)
        with blamed_on(f"{path} is not {self._kind}"):
            rows = self._database.read_parquet(str(self.link))
            keys = parquet.read_metadata(self.link).metadata or {}
        rows.create_view("cells")
        self._describe(rows, keys, crs)

    def _describe(self, rows: Any, keys: dict[bytes, bytes], crs: str | None) -> None:
        """From DuckDB's relation, and the metadata."""
        self.names, self.has_header = rows.columns, True
        self._cells = ['cells."' + name.replace('"', '""') + '"' for name in self.names]
        self._kinds = [kind.id for kind in rows.types]
        self.extras = [
            f"the metadata {key.decode(errors='replace')}" for key in keys if key not in _ONLY_TYPES
        ]
        self._crs, self._layer = crs, None
        self._geometry, self._described = primary_geometry(keys) or ("", {})
        if self._geometry in self.names:
            boxes = self._described.get("covering", {}).get("bbox", {}).get("xmin", [])[:1]
            own = [name for name in (self._geometry, *boxes) if name in self.names]
            self.spatial = [*map(self.names.index, own)]

    def _column(self, column: int) -> pa.ChunkedArray:
        with blamed_on(f"{self.path} is not {self._kind}"), parquet.ParquetFile(self.link) as file:
            name = file.schema_arrow.names[column]
            return file.read([name])[name]

    def layer(self) -> Layer:
        if not self.spatial:
            return super().layer()
        if self._layer is None:
            encoding = self._described.get("encoding", "WKB")
            shapes = decode_shapes(self._column(self.spatial[0]), encoding, self.path)
            crs = parse_crs(self._crs, "--crs") or parse_crs(stated_crs(self._described), self.path)
            self._layer = Layer(shapes, crs)
        return self._layer

    def dates(self, column: int) -> Values | None:
        """By pyarrow, since DuckDB drops the nanoseconds of a time that has a zone."""
        if self._is_text(column):
            return super().dates(column)
        if not pa.types.is_temporal((cells := self._column(column)).type):
            return None
        if pa.types.is_time(cells.type):
            cells = cells.cast(pa.time64("ns")).cast(pa.int64()).cast(pa.duration("ns"))
        return np.asarray(cells.to_numpy())

    def stated_numbers(self, column: int) -> Values:
        values = super().stated_numbers(column)
        return values.astype(np.float32) if self._kinds[column] == "float" else values

    def _is_text(self, column: int) -> bool:
        return bool(self._kinds[column] == "varchar")

    def _is_list(self, column: int) -> bool:
        is_typed = self._kinds[column] in ("list", "array")
        return is_typed or (self._is_text(column) and super()._is_list(column))

    def count_dates_in_seconds(self, columns: list[int]) -> None:
        for column in columns:
            if self._kinds[column].startswith(("time", "date", "interval")):
                self._seconds[column] = f"epoch({self._cells[column]})"
        if texts := [*filter(self._is_text, columns)]:
            super().count_dates_in_seconds(texts)

    def _as_numbers(self, columns: list[int]) -> list[str]:
        return [
            as_double(cell) if self._is_text(column) else f"try_cast({cell} AS DOUBLE)"
            for column in columns
            for cell in [self._cells[column]]
        ]

    def place(self, row: int) -> str:
        return f"row {self.first_row + row} (from 0)"

    def as_sql(self) -> tuple["DuckDBPyConnection", list[str]]:
        return self._database, self._cells

    def as_arrays(self) -> list[Values]:
        return [*map(with_nan, self._fetch(self._cells))]

    def as_arrow(self) -> Iterator[pa.Table]:
        with parquet.ParquetFile(self.link) as file:
            yield from map(file.read_row_group, range(file.num_row_groups))
            if not file.num_row_groups:
                yield file.schema_arrow.empty_table()


def _extended(groups: Iterable[pa.Table], added: dict[str, Values]) -> Iterator[pa.Table]:
    first, columns = 0, {name: as_arrow(values) for name, values in added.items()}
    for group in groups:
        for name, values in columns.items():
            group = group.append_column(name, values[first : first + len(group)])
        first += len(group)
        yield group


def _named(groups: Iterable[pa.Table], names: list[str]) -> Iterator[pa.Table]:
    distinct = names
    if len({name.casefold() for name in names}) < len(names):
        distinct = []
        for name in names:
            distinct.append(unused_name(name, distinct))
    return (group.rename_columns(distinct) for group in groups)


def _as_stored(source: Path) -> dict[str, object]:
    stored = parquet.read_metadata(source)
    codec = stored.row_group(0).column(0).compression if stored.num_row_groups else "SNAPPY"
    return {
        "compression": _CODECS.get(codec, codec),
        "use_deprecated_int96_timestamps": any(
            own.physical_type == "INT96" for own in stored.schema
        ),
    }


def _for_speed(schema: pa.Schema) -> dict[str, object]:
    """Measured values seldom repeat, and a codec would spend most of the time on them."""
    return {
        "compression": {
            own.name: "NONE" if pa.types.is_floating(own.type) else "SNAPPY" for own in schema
        },
        "use_dictionary": [own.name for own in schema if own.type in (pa.int32(), pa.string())],
    }


def write_groups(groups: Iterator[pa.Table], path: Path, like: Path | None = None) -> None:
    """At least one group of rows, stored as those of the Parquet file `like` are."""
    first = next(groups)
    settings = _as_stored(like) if like else _for_speed(first.schema)
    with parquet.ParquetWriter(path, first.schema, **settings) as writer:
        for group in chain([first], groups):
            writer.write_table(group)


def write_chunks(chunks: Iterable[tuple[Table, dict[str, Values]]], path: Path) -> None:
    """A row group at a time. A Parquet file keeps its schema, its metadata and its codec."""
    chunks = iter(chunks)
    first = next(chunks)
    source = first[0].link if isinstance(first[0], ParquetTable) else None
    groups = (
        _extended(table.as_arrow() if source else _named(table.as_arrow(), table.names), added)
        for table, added in chain([first], chunks)
    )
    write_groups(chain.from_iterable(groups), path, source)

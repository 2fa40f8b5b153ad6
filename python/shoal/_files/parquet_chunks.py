"""Parquet in chunks: one file, or a folder of them."""

from collections.abc import Collection, Iterable, Iterator
from copy import copy
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from shoal._files.chunks import HEAD_ROWS, ChunkedFile
from shoal._files.parquet import ParquetTable, files_in
from shoal._files.sql_table import SqlTable
from shoal._files.support import blamed_on
from shoal._files.tables import Table, Values

_BUFFER_BYTES = 1 << 16  # for each column; with no buffer, pyarrow reads a row group whole
_SURVEY_ROWS = 1 << 14
_LEAST_CELL_BYTES = 8


class ParquetChunk(ParquetTable):
    """The rows of an Arrow table, which may have only some of the columns."""

    def __init__(self, source: "ParquetChunks", cells: pa.Table) -> None:
        SqlTable.__init__(self, source.path)
        self._source, self._held, self.link = source, cells, source.files[0]
        self._stored_names = cells.column_names
        with blamed_on(f"{self.path} is not {self._kind}"):
            self._describe(self._database.from_arrow(cells), source.keys, None)

    def with_rows(self, cells: pa.Table, first_row: int) -> "ParquetChunk":
        chunk = copy(self)
        chunk._held, chunk.first_row, chunk._seconds = cells, first_row, {}
        return chunk

    def _show(self) -> None:
        """All chunks share a database, which plain numbers never need."""
        names = dict(zip(self._stored_names, self.names, strict=True))
        cells = self._held.rename_columns([names[name] for name in self._held.column_names])
        self._database.register("cells", cells)

    def _query(self, sql: str, *parameters: object) -> list[Any]:
        self._show()
        return super()._query(sql, *parameters)

    def _fetch(self, values: list[str], limit: int | None = None) -> list[Values]:
        self._show()
        return super()._fetch(values, limit)

    def column_as_sql(self, column: int) -> tuple[Any, str]:
        self._show()
        return super().column_as_sql(column)

    def as_sql(self) -> tuple[Any, list[str]]:
        self._show()
        return super().as_sql()

    def _column(self, column: int) -> pa.ChunkedArray:
        return self._held[self._stored_names[column]]

    def _plain(self, column: int) -> Values | None:
        """A column of numbers that lacks none, by its bytes."""
        cells = self._column(column)
        is_number = pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type)
        if not is_number or cells.null_count or not len(cells):
            return None
        whole = cells.chunk(0) if cells.num_chunks == 1 else cells.combine_chunks()
        kind = "f" if pa.types.is_floating(cells.type) else str(cells.type)[0]
        dtype = np.dtype(f"{kind}{cells.type.bit_width // 8}")
        return np.frombuffer(whole.buffers()[1], dtype, len(whole), whole.offset * dtype.itemsize)

    def numbers(
        self, columns: list[int], on_nan: str | None = None, limit: int | None = None
    ) -> Values:
        """Float32 stays so, which halves the memory and changes no distance."""
        is_single = all(self._kinds[column] == "float" for column in columns)
        dtype = np.float32 if is_single else np.float64
        plain = [own[:limit] for own in map(self._plain, columns) if own is not None]
        if len(plain) == len(columns) and all(np.isfinite(own).all() for own in plain):
            return np.stack(plain, axis=1, dtype=dtype)
        return super().numbers(columns, on_nan, limit).astype(dtype, copy=False)

    def stated_numbers(self, column: int) -> Values:
        if self._is_text(column):
            self._source.check_numbers(column)
        return super().stated_numbers(column)

    def filled_integers(self, column: int) -> Values | None:
        if (plain := self._plain(column)) is None:
            return super().filled_integers(column)
        is_unsigned = plain.dtype == np.uint64
        return None if plain.dtype.kind == "f" else plain.astype("u8" if is_unsigned else "i8")

    def ids(self, columns: list[int]) -> tuple[Values, Values | None]:
        """By the column's type, since texts may look like integers in one chunk alone."""
        if not all(pa.types.is_integer(self._column(own).type) for own in columns):
            return self._text_ids(columns)
        plain = [own for own in map(self._plain, columns) if own is not None]
        return (np.stack(plain), None) if len(plain) == len(columns) else super().ids(columns)

    def as_arrow(self) -> Iterator[pa.Table]:
        yield self._held


def _in_schema(cells: pa.Table, keys: dict[str, Any], fields: Iterable[pa.Field]) -> list[Any]:
    """The columns of a folder's table, from those of one file and the keys of its path."""
    return [
        cells[own.name].cast(own.type)
        if own.name in cells.column_names
        else pa.repeat(pa.scalar(keys.get(own.name), own.type), len(cells))
        for own in fields
    ]


class ParquetChunks(ChunkedFile):
    format = ".parquet"
    head: ParquetChunk

    def __init__(self, path: Path) -> None:
        self._path_keys: dict[Path, dict[str, Any]] = {}
        kind = "a folder of whole Parquet files" if path.is_dir() else "a whole Parquet file"
        self._problem = f"{path} is not {kind}"
        with blamed_on(self._problem):
            if path.is_dir():
                from pyarrow.dataset import get_partition_keys

                parts, self._schema = files_in(path)
                for own in parts:
                    self._path_keys[Path(own.path)] = get_partition_keys(own.partition_expression)
            else:
                self._schema = parquet.read_schema(path)
            super().__init__(path, [*self._path_keys])
            self.rows = stored_bytes = 0
            for stored in map(parquet.read_metadata, self.files):
                self.rows += stored.num_rows
                groups = map(stored.row_group, range(stored.num_row_groups))
                stored_bytes += sum(group.total_byte_size for group in groups)
        self.keys = self._schema.metadata or {}
        first = next(self._tables(HEAD_ROWS, None))
        self.head = ParquetChunk(self, first)
        self.row_bytes = max(
            stored_bytes // max(self.rows, 1),
            first.nbytes // max(len(first), 1),
            _LEAST_CELL_BYTES * len(self._schema),
        )
        self._why_no_numbers: dict[int, ValueError | None] = {}

    def _tables(self, rows: int, columns: Collection[int] | None) -> Iterator[pa.Table]:
        fields = [own for k, own in enumerate(self._schema) if columns is None or k in columns]
        schema = pa.schema(fields, self._schema.metadata)
        if not self.rows:
            yield schema.empty_table()
        for path in self.files:
            with (
                blamed_on(self._problem),
                parquet.ParquetFile(path, buffer_size=_BUFFER_BYTES, pre_buffer=False) as file,
            ):
                names = [name for name in schema.names if name in file.schema_arrow.names]
                wanted = None if columns is None else names
                for batch in file.iter_batches(rows, columns=wanted, use_threads=False):
                    cells = pa.Table.from_batches([batch])
                    if self._path_keys:
                        arrays = _in_schema(cells, self._path_keys[path], fields)
                        cells = pa.Table.from_arrays(arrays, schema=schema)
                    yield cells

    def chunks(self, rows: int, columns: Collection[int] | None = None) -> Iterator[Table]:
        first = 0
        for cells in self._tables(rows, columns):
            yield self.head.with_rows(cells, first)
            first += len(cells)

    def length_of(self, chunk: Table) -> int:
        return sum(map(len, chunk.as_arrow()))

    def check_numbers(self, column: int) -> None:
        """A column of text holds numbers only if all its chunks do."""
        if column not in self._why_no_numbers:
            self._why_no_numbers[column] = None
            try:
                for chunk in self.chunks(_SURVEY_ROWS, [column]):
                    chunk.stated_numbers(column)
            except ValueError as error:
                self._why_no_numbers[column] = error
        if why_not := self._why_no_numbers[column]:
            raise ValueError(str(why_not))

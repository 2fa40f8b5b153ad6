"""Arrays as a table: those of binary formats, and results."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from shoal._files.dates import parse_dates
from shoal._files.support import connect
from shoal._files.tables import Table, Values, unnamed

if TYPE_CHECKING:
    import pyarrow as pa
    from duckdb import DuckDBPyConnection


class ArrayTable(Table):
    def __init__(self, path: Path, arrays: Values | Mapping[str, Values]) -> None:
        """From a matrix, a vector, records or named arrays. A named matrix is several columns."""
        self.path, self.names, self._columns = path, [], []
        self._seconds: dict[int, Values] = {}
        if isinstance(arrays, np.ndarray) and arrays.dtype.names and arrays.ndim == 1:
            arrays = {name: arrays[name] for name in arrays.dtype.names}
        self.has_header = not isinstance(arrays, np.ndarray)
        if isinstance(arrays, np.ndarray):
            if (
                arrays.dtype.kind not in "biuf"
                or arrays.ndim not in (1, 2)
                or 0 in arrays.shape[1:]
            ):
                raise ValueError(
                    f"{path} holds {arrays.dtype} of shape {arrays.shape}; "
                    "it must hold real numbers of shape (n, d), or plain records"
                )
            self._columns = list(np.atleast_2d(arrays.T))
            self.names = unnamed(len(self._columns))
            return
        for name, array in arrays.items():
            if array.ndim > 2:
                raise ValueError(f"{path}: {name} has shape {array.shape}, too deep for a table")
            parts = list(np.atleast_2d(array.T))
            self._columns += parts
            self.names += (
                [name] if len(parts) == 1 else [f"{name}_{k + 1}" for k in range(len(parts))]
            )

    def numbers(
        self, columns: list[int], on_nan: str | None = None, limit: int | None = None
    ) -> Values:
        chosen = [self._seconds.get(column, self._columns[column])[:limit] for column in columns]
        for column, values in zip(columns, chosen, strict=True):
            name = self.names[column]
            if values.dtype.kind not in "biuf":
                raise ValueError(f"{self.path}: {name} holds {values.dtype}, not real numbers")
            if on_nan != "noise" and not (finite := np.isfinite(values)).all():
                row = int(finite.argmin())
                self.refuse_number(row, column, str(values[row]), on_nan)
        return np.column_stack(chosen)

    def try_integers(self, column: int) -> Values | None:
        values = self._columns[column]
        if values.dtype.kind not in "biu":
            return None
        return np.asarray(values, "uint64" if values.dtype.name == "uint64" else "int64")

    def ids(self, columns: list[int]) -> tuple[Values, Values | None]:
        chosen = [self._columns[column] for column in columns]
        are_numbers = all(values.dtype.kind in "biuf" for values in chosen)
        if not are_numbers or not _share_a_type(chosen):
            texts, codes = np.unique([_as_text(values) for values in chosen], return_inverse=True)
            return codes.reshape(len(columns), -1), texts
        rows = [self.integers(column) for column in columns]
        is_signed = any(row.min(initial=0) < 0 for row in rows)
        dtype = "int64" if is_signed else max(row.dtype.name for row in rows)
        return np.stack(rows, dtype=dtype, casting="unsafe"), None

    def place(self, row: int) -> str:
        return f"row {self.first_row + row} (from 0)"

    def count_dates_in_seconds(self, columns: list[int]) -> None:
        for column in columns:
            if (values := self._columns[column]).dtype.kind in "Mm":
                since = values - np.zeros((), values.dtype)
                self._seconds[column] = since / np.timedelta64(1, "s")

    def column_as_sql(self, column: int) -> tuple["DuckDBPyConnection", str]:
        database = connect()
        database.register("cells", {"cell": as_native(self._columns[column])})
        return database, "coalesce(trim(cell::VARCHAR), '')"

    def dates(self, column: int) -> Values | None:
        values = self._columns[column]
        if values.dtype.kind in "SUO":
            return parse_dates(self, column)
        return values if values.dtype.kind in "Mm" else None

    def _as_printed(self) -> list[Values]:
        return self._columns

    def as_sql(self) -> tuple["DuckDBPyConnection", list[str]]:
        database = connect()
        cells = {f"c{k}": as_native(column) for k, column in enumerate(self._as_printed())}
        database.register("cells", cells)
        return database, list(cells)

    def as_arrow(self) -> Iterable["pa.Table"]:
        import pyarrow as pa

        return [pa.Table.from_arrays([*map(as_arrow, self._columns)], self.names)]

    def as_arrays(self) -> list[Values]:
        return self._columns


def _share_a_type(columns: list[Values]) -> bool:
    """No 64-bit integer holds both a negative id and one from 2**63."""
    return all(own.dtype.kind != "u" or own.max(initial=0) < 2**63 for own in columns) or all(
        own.min(initial=0) >= 0 for own in columns
    )


def _as_text(column: Values) -> Values:
    if column.dtype.kind in "SO" and len(column) and isinstance(column[0], bytes):
        return np.char.decode(column.astype(bytes), "utf-8", "backslashreplace")
    return column.astype(str)


def as_records(names: list[str], columns: list[Values]) -> Values:
    fields = [(name, own.dtype.newbyteorder("<")) for name, own in zip(names, columns, strict=True)]
    return np.rec.fromarrays(columns, np.dtype(fields))


def as_native(column: Values) -> Values:
    """In a type that DuckDB and Arrow take."""
    if column.dtype.kind in "biuf" and column.dtype.itemsize <= 8:
        dtype = np.promote_types(column.dtype, "f4") if column.dtype.kind == "f" else column.dtype
        return np.ascontiguousarray(column, dtype.newbyteorder("="))
    return _as_text(column).astype(object)


def as_arrow(column: Values) -> "pa.Array":
    """Numbers go by their bytes, since `pa.array` spends a third of a second importing pandas."""
    import pyarrow as pa

    if (values := as_native(column)).dtype.kind not in "iuf":
        return pa.array(values, pa.bool_() if values.dtype == bool else pa.string())
    kind = pa.from_numpy_dtype(values.dtype)
    return pa.Array.from_buffers(kind, len(values), [None, pa.py_buffer(values)])

"""Arrays as a table: those of binary formats, and results."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from shoal._files.support import connect
from shoal._files.tables import Table, Values, unnamed

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection


class ArrayTable(Table):
    def __init__(self, path: Path, arrays: Values | Mapping[str, Values]) -> None:
        """From a matrix, a vector, records or named arrays. A named matrix is several columns."""
        self.path, self.names, self._columns = path, [], []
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
        for column in columns:
            values, name = self._columns[column][:limit], self.names[column]
            if values.dtype.kind not in "biuf":
                raise ValueError(f"{self.path}: {name} holds {values.dtype}, not real numbers")
            if on_nan != "noise" and not (finite := np.isfinite(values)).all():
                row = int(finite.argmin())
                self.refuse_number(row, column, str(values[row]), on_nan)
        return np.column_stack([self._columns[column][:limit] for column in columns])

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
        return f"row {row} (from 0)"

    def as_sql(self, typed: bool) -> tuple["DuckDBPyConnection", list[str]]:
        database = connect()
        cells = {f"c{k}": for_duckdb(column) for k, column in enumerate(self._columns)}
        database.register("cells", cells)
        # DuckDB takes NaN for a missing value.
        return database, [
            f"coalesce({cell}, 'nan')" if typed and values.dtype.kind == "f" else cell
            for cell, values in cells.items()
        ]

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


def for_duckdb(column: Values) -> Values:
    if column.dtype.kind in "biuf" and column.dtype.itemsize <= 8:
        dtype = np.promote_types(column.dtype, "f4") if column.dtype.kind == "f" else column.dtype
        return np.ascontiguousarray(column, dtype.newbyteorder("="))
    return _as_text(column).astype(object)

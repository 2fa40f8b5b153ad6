"""A .npy file as a table: a matrix, a vector, or a vector of records."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from shoal._command.tables import Table, connect, unnamed

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection


class NpyTable(Table):
    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            with path.open("rb") as file:
                array = np.lib.format.read_array(file)
        except ValueError as error:
            raise ValueError(f"{path} is not a whole .npy file of numbers: {error}") from None
        self.has_header = array.dtype.names is not None
        if array.dtype.names and array.ndim == 1:
            self.names = list(array.dtype.names)
            self._columns = [array[name] for name in self.names]
        elif array.dtype.kind in "biuf" and array.ndim in (1, 2):
            self._columns = list(np.atleast_2d(array.T))
            self.names = unnamed(len(self._columns))
        else:
            self._columns = []
        if not self._columns or any(column.ndim != 1 for column in self._columns):
            raise ValueError(
                f"{path} holds {array.dtype} of shape {array.shape}; "
                "it must hold real numbers of shape (n, d), or plain records"
            )

    def points(self, columns: list[int], limit: int | None = None) -> NDArray[Any]:
        for column in columns:
            values, name = self._columns[column][:limit], self.names[column]
            if values.dtype.kind not in "biuf":
                raise ValueError(f"{self.path}: {name} holds {values.dtype}, not real numbers")
            if not (finite := np.isfinite(values)).all():
                row = finite.argmin()
                raise ValueError(f"{self.path}: row {row} (from 0) has {values[row]} in {name}")
        return np.column_stack([self._columns[column][:limit] for column in columns])

    def for_output(self) -> tuple["DuckDBPyConnection", list[str]]:
        database = connect()
        cells = {f"c{k}": _for_duckdb(column) for k, column in enumerate(self._columns)}
        database.register("cells", cells)
        return database, list(cells)


def _for_duckdb(column: NDArray[Any]) -> NDArray[Any]:
    if column.dtype.kind in "biu" or column.dtype.name in ("float32", "float64"):
        return np.ascontiguousarray(column, column.dtype.newbyteorder("="))
    return column.astype(str)

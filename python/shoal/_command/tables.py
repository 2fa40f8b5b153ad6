"""Tables from files. Cells stay as they were, so that they can be written back unchanged."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_COUNTER_SAMPLE = 100


@dataclass(frozen=True)
class TextOptions:
    """What the user said about a text file. What is None is found from the file."""

    encoding: str
    header: bool | None
    separator: str | None
    decimal: str | None


class Table(ABC):
    path: Path
    names: list[str]
    has_header: bool
    titles = 0  # the rows above the table, which are left out

    @abstractmethod
    def points(self, columns: list[int], limit: int | None = None) -> NDArray[Any]:
        """The columns as finite numbers, of the first `limit` rows or of all."""

    @abstractmethod
    def for_output(self) -> tuple["DuckDBPyConnection", list[str]]:
        """A database whose `cells` are the rows, in order, and an SQL value for each column."""

    def row_counter(self) -> int | None:
        """A column that begins 0, 1, 2, ... or any such run of whole numbers."""
        if len(self.names) == 1:
            return None
        sample = self.points(list(range(len(self.names))), _COUNTER_SAMPLE)
        counts = (np.diff(sample, axis=0) == 1).all(axis=0) & (sample % 1 == 0).all(axis=0)
        return int(counts.argmax()) if len(sample) > 2 and counts.any() else None


def unnamed(count: int) -> list[str]:
    return [f"column{number}" for number in range(1, count + 1)]


def connect() -> "DuckDBPyConnection":
    """In memory, silent, and never fetching an extension."""
    import duckdb

    database = duckdb.connect(config={"autoinstall_known_extensions": False, "temp_directory": ""})
    database.execute("SET enable_progress_bar = false")
    return database


def read_table(path: Path, options: TextOptions) -> Table:
    if path.suffix.lower() == ".npy":
        from shoal._command.npy_table import NpyTable

        return NpyTable(path)
    from shoal._command.csv_table import CsvTable

    return CsvTable(path, options)

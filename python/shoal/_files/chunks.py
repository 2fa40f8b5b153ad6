"""A file as one table after another, so that it may be larger than memory."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from shoal._files import hdf5
from shoal._files.array_table import ArrayTable
from shoal._files.support import blamed_on
from shoal._files.tables import Table, Values

HEAD_ROWS = 100
OBJECT_BYTES = 128  # of a text as Python holds it


def _stamps(files: Sequence[Path]) -> list[tuple[int, int]]:
    return [(found.st_size, found.st_mtime_ns) for found in map(Path.stat, files)]


class ChunkedFile(ABC):
    rows: int
    row_bytes: int
    """Of all its columns, once they are read."""
    format: str
    head: Table
    """Its first rows, by which the columns are chosen."""

    def __init__(self, path: Path, files: Sequence[Path] = ()) -> None:
        """A folder names its files."""
        self.path, self.files = path, files or [path]
        self._stamps = _stamps(self.files)

    @abstractmethod
    def chunks(self, rows: int, columns: Collection[int] | None = None) -> Iterator[Table]:
        """At least one, of at most so many rows. Other columns than these must not be used."""

    def length_of(self, chunk: Table) -> int:
        return len(chunk.as_arrays()[0])

    def check_unchanged(self) -> None:
        if _stamps(self.files) != self._stamps:
            raise ValueError(f"{self.path} has changed since it was first read")


def _from_row(table: Table, first_row: int) -> Table:
    table.first_row = first_row
    return table


def _width_of(table: Table) -> int:
    return sum(OBJECT_BYTES if own.dtype == object else own.itemsize for own in table.as_arrays())


class NpyChunks(ChunkedFile):
    format = ".npy"

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        whole = self._mapped()
        ArrayTable(path, whole)  # which reads nothing, and refuses a shape that is no table
        self.rows = len(whole)
        self.head = next(self.chunks(HEAD_ROWS))
        self.row_bytes = _width_of(self.head)

    def _mapped(self) -> Values:
        with blamed_on(f"{self.path} is not a whole .npy file of numbers"):
            return np.asarray(np.lib.format.open_memmap(self.path, "r"))

    def chunks(self, rows: int, columns: Collection[int] | None = None) -> Iterator[Table]:
        """Each has a map of its own, since pages count as memory until their map is dropped."""
        for first in range(0, self.rows or 1, rows):
            yield _from_row(ArrayTable(self.path, self._mapped()[first : first + rows]), first)


class Hdf5Chunks(ChunkedFile):
    format = ".h5"

    def __init__(self, path: Path, dataset: str | None) -> None:
        super().__init__(path)
        self._dataset = dataset
        with hdf5.chosen_in(path, dataset) as choice:
            is_group = isinstance(choice.arrays, dict)
            self.rows = len(next(iter(choice.arrays.values())) if is_group else choice.arrays)
            self.head = self._chunk(choice, 0, HEAD_ROWS, ())
        self.row_bytes = _width_of(self.head)

    def _chunk(self, choice: hdf5.Choice, first: int, rows: int, unread: Collection[Any]) -> Table:
        def read(array: Any) -> Values:
            if array in unread:
                shape = min(rows, self.rows - first), *array.shape[1:]
                return np.broadcast_to(np.zeros((), array.dtype), shape)
            with blamed_on(f"{self.path} is not a whole HDF5 file"):
                return np.asarray(array[first : first + rows])

        return _from_row(choice.table(self.path, read), first)

    def chunks(self, rows: int, columns: Collection[int] | None = None) -> Iterator[Table]:
        with hdf5.chosen_in(self.path, self._dataset) as choice:
            unread = []
            if columns is not None and isinstance(choice.arrays, dict):
                members = choice.arrays.values()
                owners = [own for own in members for _ in np.ndindex(own.shape[1:])]
                unread = [own for own in members if own not in [owners[k] for k in columns]]
            for first in range(0, self.rows or 1, rows):
                yield self._chunk(choice, first, rows, unread)

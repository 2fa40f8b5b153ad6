"""Arrays that wait on disk between passes. Their files have no names, so no end can leave them."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from math import prod
from tempfile import TemporaryFile, gettempdir

import numpy as np

from shoal._files.tables import Values

Columns = dict[str, Values]


@contextmanager
def _blamed_on_spill() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else error
        raise OSError(
            f"cannot spill to {gettempdir()}: {cause}; set TMPDIR to a folder with room"
        ) from None


def _bytes_of(values: Values) -> memoryview:
    return values.reshape(-1).view(np.uint8).data


class _ColumnFile:
    def __init__(self, like: Values) -> None:
        self.dtype, self.shape = like.dtype, like.shape[1:]
        self.row_bytes = like.itemsize * prod(self.shape)
        self.rows = 0
        with _blamed_on_spill():
            self.file = TemporaryFile(buffering=0)  # noqa: SIM115

    def write(self, first: int, values: Values) -> None:
        left = _bytes_of(np.ascontiguousarray(values, self.dtype))
        with _blamed_on_spill():
            self.file.seek(first * self.row_bytes)
            while left:
                left = left[self.file.write(left) :]
        self.rows = max(self.rows, first + len(values))

    def read(self, firsts: list[int], counts: list[int]) -> Values:
        """These ranges of rows, end to end."""
        values = np.empty((sum(counts), *self.shape), self.dtype)
        room, done = _bytes_of(values), 0
        with _blamed_on_spill():
            for first, count in zip(firsts, counts, strict=True):
                end = done + count * self.row_bytes
                self.file.seek(first * self.row_bytes)
                while done < end:
                    if not (found := self.file.readinto(room[done:end])):
                        raise OSError("a file there was cut short")
                    done += found
        return values


class Spill:
    """A file for each column, whose first rows fix its type. `close` gives the room back."""

    def __init__(self) -> None:
        self._files: dict[str, _ColumnFile] = {}

    def write(self, first: int, columns: Columns) -> None:
        for name, values in columns.items():
            if name not in self._files:
                self._files[name] = _ColumnFile(values)
            self._files[name].write(first, values)

    def extend_to(self, rows: int) -> None:
        """With zeros, where a column was not written."""
        with _blamed_on_spill():
            for own in self._files.values():
                own.file.truncate(rows * own.row_bytes)

    def row_bytes(self, names: list[str]) -> int:
        return sum(file.row_bytes for name, file in self._files.items() if name in names)

    def read(self, rows: range, names: list[str]) -> Columns:
        return {
            name: file.read([rows.start], [len(rows)])
            for name, file in self._files.items()
            if name in names
        }

    def close(self) -> None:
        while self._files:
            self._files.popitem()[1].file.close()


class Shelf(Spill):
    """Sets of arrays of any lengths, to be read back by their numbers."""

    def __init__(self) -> None:
        super().__init__()
        self._places: list[dict[str, range]] = []

    def put(self, columns: Columns) -> None:
        places = {}
        for name, values in columns.items():
            first = self._files[name].rows if name in self._files else 0
            self.write(first, {name: values})
            places[name] = range(first, first + len(values))
        self._places.append(places)

    def take(self, number: int) -> Columns:
        return {
            name: self._files[name].read([rows.start], [len(rows)])
            for name, rows in self._places[number].items()
        }


class Exchange(Spill):
    """Rows that each source has sorted by destination, to be read back by destination."""

    def __init__(self, sources: int, destinations: int) -> None:
        super().__init__()
        self._offsets = np.zeros((sources, destinations + 1), np.int64)
        self._sources = self.rows = 0

    def put(self, columns: Columns, offsets: Values) -> None:
        self.write(self.rows, columns)
        self._offsets[self._sources] = self.rows + offsets
        self._sources, self.rows = self._sources + 1, self.rows + int(offsets[-1])

    def sizes(self) -> Values:
        """Each destination's number of rows."""
        return np.asarray(np.diff(self._offsets.sum(axis=0)))

    def take(self, destination: int) -> Columns:
        """In the order of their sources."""
        firsts, ends = self._offsets[:, destination : destination + 2].T
        filled = ends > firsts
        ranges = firsts[filled].tolist(), (ends - firsts)[filled].tolist()
        return {name: file.read(*ranges) for name, file in self._files.items()}

    def close(self) -> None:
        super().close()
        self._offsets = self._offsets[:0].copy()

"""A table of numbers that grows on disk, a file a column, so that it may be larger than memory."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from shoal._files.support import temporary_folder
from shoal._files.tables import Values

Batch = dict[str, Values]

_BATCH_ROWS = 1 << 18


class Spool:
    def __init__(self, beside: Path | None) -> None:
        """It lies beside the output that it is for, since TMPDIR may be in memory."""
        self._for = beside or "the table, in TMPDIR"
        try:
            self._folder = temporary_folder(beside and beside.resolve().parent)
        except OSError as error:
            raise self._failure(error) from None
        self._empty: Batch = {}
        self.rows = 0

    def _failure(self, error: OSError) -> OSError:
        return OSError(f"cannot write {self._for}: {error.strerror}")

    def append(self, batch: Batch) -> None:
        """The first batch, which may have no rows, fixes the columns."""
        self._empty = self._empty or {name: own[:0].copy() for name, own in batch.items()}
        try:
            for name, like in self._empty.items():
                with (self._folder / name).open("ab") as file:
                    file.write(np.ascontiguousarray(batch[name], like.dtype).data)
        except OSError as error:
            raise self._failure(error) from None
        self.rows += len(next(iter(batch.values())))

    def mapped(self, name: str) -> Values:
        """A whole column, to read or change. What is touched takes memory until it is dropped."""
        like = self._empty[name]
        shape = (self.rows, *like.shape[1:])
        return np.memmap(self._folder / name, like.dtype, "r+", shape=shape) if self.rows else like

    def batches(self, names: Sequence[str] = ()) -> Iterator[Batch]:
        """At least one, of these columns or of all."""
        for begin in range(0, self.rows or 1, _BATCH_ROWS):
            rows = slice(begin, begin + _BATCH_ROWS)
            yield {name: np.array(self.mapped(name)[rows]) for name in names or self._empty}

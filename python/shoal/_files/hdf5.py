"""HDF5: one dataset, or a group of equally long ones, as a table."""

import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from io import FileIO
from itertools import chain
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from shoal._files.array_table import ArrayTable
from shoal._files.support import blamed_on, library
from shoal._files.tables import Table, Values, unused_name

SUFFIXES = (".h5", ".hdf5", ".hdf")


class Choice(NamedTuple):
    arrays: Any
    """A dataset, or a dict of equally long ones."""
    folder: PurePosixPath
    extras: list[str]

    def table(self, path: Path, read: Callable[[Any], Values]) -> Table:
        if isinstance(self.arrays, dict):
            table = ArrayTable(path, {key: read(member) for key, member in self.arrays.items()})
        else:
            table = ArrayTable(path, read(self.arrays))
        table.extras, table.original = self.extras, self.folder
        return table


@contextmanager
def chosen_in(path: Path, dataset: str | None) -> Iterator[Choice]:
    h5py = library("h5py", path)
    with blamed_on(f"{path} is not a whole HDF5 file"):
        file = h5py.File(path)
    with file:
        everything: list[str] = []
        file.visit(everything.append)
        arrays = [name for name in everything if getattr(file[name], "shape", None)]
        name = dataset or (arrays[0] if len(arrays) == 1 else "/")
        chosen = file.get(name)
        members = {
            key: member
            for key, member in (chosen.items() if isinstance(chosen, h5py.Group) else ())
            if getattr(member, "shape", None)
        }
        if getattr(chosen, "shape", None):
            folder = chosen.parent.name
        elif len({len(member) for member in members.values()}) == 1:
            folder = chosen.name
        else:
            raise ValueError(
                f"choose a table with --dataset; {path} has: {', '.join(arrays) or 'none'}"
            )
        taken = [chosen, *members.values()]
        has_attributes = any(own.attrs for own in (file, *taken))
        others = [name for name in arrays if file[name] not in taken]
        extras = [f"the dataset {name}" for name in others] + ["the attributes"] * has_attributes
        yield Choice(members or chosen, PurePosixPath(folder), extras)


def read_hdf5(path: Path, dataset: str | None) -> Table:
    with chosen_in(path, dataset) as choice:
        return choice.table(path, lambda array: array[()])


class _Draft(FileIO):
    """HDF5 crashes as it closes a file whose write has failed, so the error waits for `check`."""

    _error: OSError | None = None

    def write(self, data: Any) -> int:
        left = whole = memoryview(data).cast("B")
        try:
            while left:
                left = left[super().write(left) :]
        except OSError as error:
            self._error = error
        return len(whole)

    def truncate(self, size: int | None = None) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self._error = error
            return size or 0

    def check(self) -> None:
        if self._error:
            raise self._error


@contextmanager
def _writing(path: Path, is_new: bool) -> Iterator[tuple[Any, _Draft]]:
    h5py = library("h5py", path.name)
    with _Draft(path, "w+" if is_new else "r+") as draft:
        try:
            with h5py.File(draft, "w" if is_new else "r+", track_order=True) as file:
                yield file, draft
        finally:
            draft.check()


def write_chunks(chunks: Iterable[tuple[Table, dict[str, Values]]], rows: int, path: Path) -> None:
    """An HDF5 file gains datasets beside the one that was read. Any other becomes one a column."""
    h5py, chunks = library("h5py", path.name), iter(chunks)
    table, added = next(chunks)
    is_copy = isinstance(table.original, PurePosixPath)
    if is_copy:
        shutil.copyfile(table.path, path)

    def stored(table: Table, added: dict[str, Values]) -> Iterator[Values]:
        for values in [*(() if is_copy else table.as_arrays()), *added.values()]:
            is_text = values.dtype.kind not in "biufcS"
            yield values.astype(str).astype(h5py.string_dtype()) if is_text else values

    with _writing(path, not is_copy) as (file, draft):
        group, done = file[str(table.original) if is_copy else "/"], 0
        names = [*(() if is_copy else table.names), *added]
        datasets = [
            group.create_dataset(unused_name(name.replace("/", "_"), list(group)), rows, own.dtype)
            for name, own in zip(names, stored(table, added), strict=True)
        ]
        for chunk in chain([(table, added)], chunks):
            for dataset, values in zip(datasets, stored(*chunk), strict=True):
                dataset[done : done + len(values)] = values
            done += len(values)
            draft.check()


def write_hdf5(table: Table, added: dict[str, Values], path: Path) -> None:
    write_chunks([(table, added)], len(next(iter(added.values() or table.as_arrays()))), path)

"""A run's files. Each is drafted beside its place and renamed, so it is whole or as it was."""

import shutil
import sys
from collections.abc import Collection, Iterable
from pathlib import Path

from shoal._files import las
from shoal._files.batch_writing import BATCH_WRITERS, write_batches
from shoal._files.hdf5 import SUFFIXES as HDF5_SUFFIXES
from shoal._files.records import named_columns, plain_records
from shoal._files.spool import Batch
from shoal._files.support import blamed_on, partly_read, require, shortened, tell, temporary_folder
from shoal._files.tables import Table, Values
from shoal._files.writing import WRITERS, write_table

_PICTURES = (".png", ".pdf", ".svg")
_NEEDS = {
    **dict.fromkeys(_PICTURES, "matplotlib"),
    **dict.fromkeys(HDF5_SUFFIXES, "h5py"),
    ".las": "laspy",
    ".laz": "lazrs",
}
_FORMATS = {".pq": ".parquet", ".laz": ".las", **dict.fromkeys(HDF5_SUFFIXES, ".h5")}
_LONGEST_LOSS = 200
_WRITABLE = 0o222


def _suffix_of(path: Path) -> str:
    return "".join(path.suffixes[-2 if path.suffix.lower() == ".gz" else -1 :]).lower()


def _format_of(path: Path) -> str:
    return ".parquet" if path.is_dir() else _FORMATS.get(_suffix_of(path), _suffix_of(path))


def _check(path: Path, suffixes: Collection[str]) -> None:
    if _suffix_of(path) not in suffixes:
        raise ValueError(f"cannot write {path}: the name must end in one of {', '.join(suffixes)}")
    if not path.resolve().parent.is_dir():
        raise ValueError(f"cannot write {path}: there is no folder {path.parent}")
    if path.exists() and not path.is_file():
        raise ValueError(f"cannot write {path}: it is not an ordinary file")
    if path.exists() and not path.stat().st_mode & _WRITABLE:
        raise ValueError(f"cannot write {path}: it is read-only")
    if _suffix_of(path) in _NEEDS:
        require(_NEEDS[_suffix_of(path)], path)


class Outputs:
    def __init__(
        self,
        source: Path,
        rows: Path | None,
        *tables: Path | None,
        pictures: Collection[Path | None] = (),
    ) -> None:
        """Finds before the work what would fail after it. `rows` is for those of `source`."""
        self._drafts: dict[Path | None, Path] = {}
        partly_read.clear()
        for path in filter(None, (rows, *tables)):
            _check(path, WRITERS)
            if _format_of(path) == ".las" and path is not rows:
                raise ValueError(f"cannot write {path}: only the input's points can be LAS")
        for picture in filter(None, pictures):
            _check(picture, _PICTURES)
        places = [path.resolve() for path in (rows, *tables, *pictures) if path]
        if len(set(places)) < len(places):
            raise ValueError("two outputs have the same name")
        # The rows hold all of the input only in its own format, and in .npy only what was added.
        holds_input = rows and _suffix_of(rows) == _suffix_of(source) != ".npy"
        if source.resolve() in places[bool(holds_input) :]:
            raise ValueError(f"cannot write {source}: that would lose the input")
        if source.is_dir() and any(source.resolve() in place.parents for place in places):
            raise ValueError(f"cannot write into {source}: that would become a part of the input")
        self._source, self._rows, self._places = source, rows, places

    def spare(self, other_input: Path | None) -> None:
        if other_input and other_input.resolve() in self._places:
            raise ValueError(f"cannot write {other_input}: that would lose the input")

    def check_against(self, table: Table) -> None:
        """What can be known only once an input is read, but still before the work."""
        for place in {*self._places} & {*partly_read}:
            raise ValueError(f"cannot write {place}: that would lose {partly_read[place]}")
        wanted = self._rows and _format_of(self._rows)
        if table.path == self._source and wanted != _format_of(self._source):
            with blamed_on(f"cannot write {self._rows}"):
                if wanted == ".las":
                    las.checked_records(table)
                elif wanted in (".ply", ".pcd"):
                    plain_records(*named_columns(table), wanted[1:].upper())

    def check_for_batches(self, *paths: Path | None) -> None:
        for path in filter(None, paths):
            if _suffix_of(path) not in BATCH_WRITERS:
                raise ValueError(
                    f"cannot write {path}: {self._source} is read in parts, and {path.suffix} is "
                    f"written only whole; choose one of {', '.join(BATCH_WRITERS)}"
                )

    def draft(self, path: Path | None) -> Path:
        """Where to write what will be `path`, or with None will go to standard output."""
        try:
            folder = temporary_folder(path and path.resolve().parent)
        except OSError as error:
            raise OSError(f"cannot write {path}: {error.strerror}") from None
        self._drafts[path] = folder / f"draft{_suffix_of(path) if path else '.csv'}"
        return self._drafts[path]

    def write(
        self, path: Path | None, table: Table, added: dict[str, Values] | None = None
    ) -> None:
        own = _format_of(path) if path else ".csv"
        if table.extras and own not in (".npy", _format_of(table.path)):
            lost = shortened(", ".join(table.extras), _LONGEST_LOSS)
            tell(f"warning: {path or 'CSV'} cannot hold all of {table.path}, and lacks {lost}")
        write_table(table, added or {}, self.draft(path), path or "the table")

    def write_batches(self, path: Path | None, batches: Iterable[Batch], rows: int) -> None:
        write_batches(batches, rows, self.draft(path), path or "the table")

    def deliver(self) -> None:
        printed = self._drafts.pop(None, None)
        for path, draft in self._drafts.items():
            assert path
            if path.exists():
                shutil.copymode(path, draft)
            draft.replace(path.resolve())
        if printed:
            with printed.open("rb") as file:
                shutil.copyfileobj(file, sys.stdout.buffer)

"""A run's files. Each is drafted beside its place and renamed, so it is whole or as it was."""

import shutil
import sys
from collections.abc import Collection, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from shoal._files import fits, las, maps
from shoal._files.batch_writing import BATCH_WRITERS, write_batches
from shoal._files.chunk_writing import AddedRows, check_writable, write_chunks, write_tables
from shoal._files.chunks import ChunkedFile
from shoal._files.hdf5 import SUFFIXES as HDF5_SUFFIXES
from shoal._files.reading import is_tile_folder
from shoal._files.records import named_columns, plain_records
from shoal._files.spool import Batch
from shoal._files.support import blamed_on, partly_read, require, shortened, tell, temporary_folder
from shoal._files.tables import Layer, Table, Values, unused_name
from shoal._files.writing import WRITERS, write_table
from shoal._system import writing_to_a_pipe

_PICTURES = (".png", ".pdf", ".svg")
_NEEDS = {
    **dict.fromkeys(_PICTURES, "matplotlib"),
    **dict.fromkeys(HDF5_SUFFIXES, "h5py"),
    **dict.fromkeys(fits.SUFFIXES, "astropy"),
    **dict.fromkeys(maps.DRIVERS, "pyogrio"),
    ".las": "laspy",
    ".laz": "lazrs",
}
_FORMATS = {
    ".pq": ".parquet",
    ".geoparquet": ".parquet",
    ".laz": ".las",
    **dict.fromkeys(HDF5_SUFFIXES, ".h5"),
    **dict.fromkeys(fits.SUFFIXES, ".fits"),
}
_WITH_SHAPES = (*maps.DRIVERS, ".parquet")
_LONGEST_LOSS = 200
_WRITABLE = 0o222


def _suffix_of(path: Path) -> str:
    return "".join(path.suffixes[-2 if path.suffix.lower() == ".gz" else -1 :]).lower()


def _format_of(path: Path) -> str:
    return ".parquet" if path.is_dir() else _FORMATS.get(_suffix_of(path), _suffix_of(path))


def is_map(path: Path | None) -> bool:
    return path is not None and _suffix_of(path) in maps.DRIVERS


def _check(path: Path, suffixes: Collection[str]) -> None:
    if _suffix_of(path) not in suffixes:
        raise ValueError(f"cannot write {path}: the name must end in one of {', '.join(suffixes)}")
    if not path.resolve().parent.is_dir():
        raise ValueError(f"cannot write {path}: there is no folder {path.parent}")
    for part in filter(Path.exists, maps.parts_of(path)):
        if not part.is_file():
            raise ValueError(f"cannot write {part}: it is not an ordinary file")
        if not part.stat().st_mode & _WRITABLE:
            raise ValueError(f"cannot write {part}: it is read-only")
    if _suffix_of(path) == ".gpkg" and path.with_name(f"{path.name}-wal").exists():
        # SQLite would apply that journal to the new file.
        raise ValueError(f"cannot write {path}: another program has it open; close it there")
    if _suffix_of(path) in _NEEDS:
        require(_NEEDS[_suffix_of(path)], path)


def _check_for_tiles(folder: Path) -> None:
    if not folder.resolve().parent.is_dir():
        raise ValueError(f"cannot write {folder}: there is no folder {folder.parent}")
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise ValueError(f"cannot write {folder}: the tiles need a new folder, or an empty one")


def _warn_of_losses(path: Path | None, table: Table) -> None:
    own, lost = _format_of(path) if path else ".csv", list(table.extras)
    if own == _format_of(table.path) and own not in maps.DRIVERS:
        lost = []
    elif table.spatial and own in _WITH_SHAPES:
        lost = [what for what in lost if what not in ("the coordinate system", "the metadata geo")]
    elif own in maps.DRIVERS:
        lost = [what for what in lost if what != "the coordinate system"]
    if lost and own != ".npy":
        listed = shortened(", ".join(lost), _LONGEST_LOSS)
        tell(f"warning: {path or 'CSV'} cannot hold all of {table.path}, and lacks {listed}")
    if table.units and own not in (".fits", ".npy"):
        listed = ", ".join(f"{table.names[k]} in {unit}" for k, unit in table.units.items())
        listed = shortened(listed, _LONGEST_LOSS)
        tell(f"warning: {path or 'CSV'} cannot hold units, as FITS can; it has {listed}")


def _put_in_place(draft: Path, path: Path) -> None:
    """With the other files of a shapefile, of which no old one may stay."""
    *others, _ = maps.parts_of(path)
    made = {own.suffix: own for own in draft.parent.iterdir()}
    for part in others:
        if part.suffix not in made:
            part.unlink(missing_ok=True)
    for new, place in [
        *((made[own.suffix], own) for own in others if own.suffix in made),
        (draft, path),
    ]:
        if place.exists():
            shutil.copymode(place, new)
        new.replace(place.resolve())


class Outputs:
    def __init__(
        self,
        source: Path,
        rows: Path | None,
        *tables: Path | None,
        pictures: Collection[Path | None] = (),
        outlines: Path | None = None,
        has_places: bool = False,
    ) -> None:
        """Finds before the work what would fail after it. `rows` is for those of `source`.

        With `has_places` the rows of each table are points, so that it may be a map.
        """
        self._drafts: dict[Path | None, Path] = {}
        partly_read.clear()
        self._writes_tiles = rows is not None and not rows.suffix and is_tile_folder(source)
        for path in filter(None, (rows, *tables)):
            if path is rows and self._writes_tiles:
                _check_for_tiles(path)
            else:
                _check(path, [*WRITERS, *(maps.DRIVERS if has_places else ())])
            if _format_of(path) == ".las" and path is not rows:
                raise ValueError(f"cannot write {path}: only the input's points can be LAS")
        for picture in filter(None, pictures):
            _check(picture, _PICTURES)
        if outlines:
            _check(outlines, _WITH_SHAPES)
        for path in filter(None, [outlines, *filter(is_map, (rows, *tables))]):
            require("shapely", path)
            require("pyproj", path)
        places = [path.resolve() for path in (rows, *tables, *pictures, outlines) if path]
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
        _warn_of_losses(path, table)
        write_table(table, added or {}, self.draft(path), path or "the table")

    def write_map(
        self, path: Path, table: Table, layer: Layer, added: dict[str, Values] | None = None
    ) -> None:
        _warn_of_losses(path, table)
        if layer.crs is None:
            tell(f"warning: {path} has no CRS, since the points have none; --crs gives them one")
        named = {unused_name(name, table.names): own for name, own in (added or {}).items()}
        with blamed_on(f"cannot write {path}"):
            maps.write_map(table, named, layer, self.draft(path), path)

    def write_batches(self, path: Path | None, batches: Iterable[Batch], rows: int) -> None:
        write_batches(batches, rows, self.draft(path), path or "the table")

    def check_for_chunks(self, source: ChunkedFile, *tables: Path | None) -> None:
        self.check_for_batches(*tables)
        if not self._writes_tiles:
            check_writable(source, self._rows, _format_of(self._rows) if self._rows else ".csv")

    def write_chunks(self, source: ChunkedFile, rows: int, added: AddedRows) -> None:
        """The input's rows, so many at a time, with more columns."""
        if not self._writes_tiles:
            _warn_of_losses(self._rows, source.head)
        write_chunks(source, rows, added, self.draft(self._rows), self._rows or "the table")

    def write_tables(self, path: Path, tables: Iterable[Table], rows: int) -> None:
        write_tables(tables, rows, self.draft(path), path)

    def deliver(self) -> None:
        printed = self._drafts.pop(None, None)
        # A signal interrupts only the main thread, which then waits: no shapefile is half new.
        with ThreadPoolExecutor(1) as mover:
            [*mover.map(_put_in_place, self._drafts.values(), filter(None, self._drafts))]
        if printed:
            with printed.open("rb") as file, writing_to_a_pipe():
                shutil.copyfileobj(file, sys.stdout.buffer)

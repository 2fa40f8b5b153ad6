"""Raw Timepix3 files, as the SPIDR readout writes them."""

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import BinaryIO

from shoal._arguments import integer, warn
from shoal._arrays import HostArray
from shoal._context import borrowed
from shoal._timepix_layouts import Layout, places_of

Columns = dict[str, HostArray]
Source = str | os.PathLike[str] | BinaryIO

# In the order of shoal_tpx3_hits and shoal_tpx3_triggers.
_HITS = {"chip": "uint8", "x": "int32", "y": "int32", "tot": "uint16", "time": "float64"}
_TRIGGERS = {
    "chip": "uint8",
    "input": "uint8",
    "rising": "bool",
    "repeated": "bool",
    "time": "float64",
}
_CACHED_BYTES = 1 << 19  # a block that is still in the cache when it is decoded
_CACHE_LINE, _HUGE_PAGE = 64, 1 << 21
BLOCK_BYTES = 1 << 23  # a million hits


def _allocate(dtypes: dict[str, str], rows: int) -> Columns:
    """In one block, which NumPy has the system back with huge pages if it is large. The faults of
    small pages would take longer than the decoding."""
    import numpy as np

    room = -(-rows // _CACHE_LINE) * _CACHE_LINE
    size = room * sum(np.dtype(dtype).itemsize for dtype in dtypes.values())
    page = _HUGE_PAGE if size >= _HUGE_PAGE else _CACHE_LINE
    block = np.empty(size + 2 * page, np.uint8)
    columns, begin = {}, -block.ctypes.data % page
    for name, dtype in dtypes.items():
        end = begin + room * np.dtype(dtype).itemsize
        columns[name], begin = block[begin:end].view(dtype)[:rows], end
    return columns


def _rows(columns: Columns, begin: int, end: int | None = None) -> Columns:
    return {name: values[begin:end] for name, values in columns.items()}


def _opened(source: Source) -> AbstractContextManager[BinaryIO]:
    if isinstance(source, (str, os.PathLike)):
        return open(source, "rb")
    if not hasattr(source, "readinto"):
        raise TypeError(f"path is {source!r:.60}; it must be a path, or a file opened with 'rb'")
    return nullcontext(source)


class Reader:
    """Passes a file's blocks to a decoder. `complain` receives the warnings."""

    def __init__(
        self, layout: Layout | None, block_bytes: int, complain: Callable[[str], None] = warn
    ) -> None:
        import numpy as np

        with borrowed("cpu", 1, 0) as context:
            self._decoder = context.create_tpx3_decoder(places_of(layout))
        self._block = np.empty(block_bytes, np.uint8)
        self._triggers = _allocate(_TRIGGERS, 0)
        self._complain = complain
        self._warning = ""
        self._has_warned = False
        self.bytes_read = 0
        self.has_ended = False

    def room(self, n_bytes: int = 0) -> int:
        """The rows that so many more bytes need, and then a block."""
        return self._decoder.room(n_bytes + len(self._block))

    def read(self, file: BinaryIO, hits: Columns) -> tuple[int, Columns]:
        """Puts the next block's hits at the start of `hits`. Returns their number and triggers."""
        name = getattr(file, "name", "")
        named = f"{name}: " if name and isinstance(name, (str, os.PathLike)) else ""
        count = file.readinto(self._block.data)  # type: ignore[attr-defined]
        if count is None:
            raise ValueError(f"{named}the file has no bytes ready; it must be one that blocks")
        self.bytes_read += count
        self.has_ended = count == 0
        if len(self._triggers["time"]) < self._decoder.room(count):
            self._triggers = _allocate(_TRIGGERS, 2 * self._decoder.room(count))
        triggers = self._triggers
        try:
            with borrowed("cpu", 1, 0) as context:
                n_hits, n_triggers, n_damaged, warning = context.decode_tpx3(
                    self._decoder,
                    self._block[:count],
                    self.has_ended,
                    [*hits.values()],
                    [*triggers.values()],
                )
        except ValueError as error:
            raise ValueError(f"{named}{error}") from None
        # The warning waits for some data, since a file of another kind gets an error in its place.
        self._warning = self._warning or warning
        if self._warning and not self._has_warned and (n_hits or n_triggers or self.has_ended):
            self._has_warned = True
            self._complain(named + self._warning)
        if self.has_ended and n_damaged > 1:
            self._complain(f"{named}the data is damaged or cut in {n_damaged:,} places in all")
        return n_hits, {name: values[:n_triggers].copy() for name, values in triggers.items()}

    def blocks(self, source: Source) -> Iterator[tuple[Columns, Columns]]:
        with _opened(source) as file:
            while not self.has_ended:
                hits = _allocate(_HITS, self.room())
                count, triggers = self.read(file, hits)
                yield _rows(hits, 0, count), triggers


def _grown(hits: Columns, count: int, rows: int) -> Columns:
    grown = _allocate(_HITS, rows)
    for name, values in hits.items():
        grown[name][:count] = values[:count]
    return grown


def read_tpx3(path: Source, *, layout: Layout | None = None) -> tuple[Columns, Columns]:
    """Read the hits and the triggers of a raw Timepix3 file, as dicts of NumPy arrays.

    Both are in the file's order. Times are float64 nanoseconds on one axis that never wraps. A cut
    or damaged file gives what is whole, and a warning with the byte offset.

    Args:
        path: a .tpx3 file, or an open binary file.
        layout: "quad", "quad260", or a dict from each chip to its (x, y, rotation, mirrored). The
            last two are optional. Without a layout, x and y are each chip's own.

    The result is two dicts of columns:

    - hits: chip, x, y, tot (in counts of 25 ns) and time.
    - triggers: chip, input (1 or 2), rising, repeated (as for each further chip) and time.
    """
    import numpy as np

    reader = Reader(layout, _CACHED_BYTES)
    with _opened(path) as file:
        size = os.path.getsize(path) if isinstance(path, (str, os.PathLike)) else 0
        hits, count, parts = _allocate(_HITS, reader.room(size)), 0, []
        while not reader.has_ended:
            if count + reader.room() > len(hits["time"]):  # the size was unknown, or has grown
                hits = _grown(hits, count, 2 * count + reader.room())
            more, triggers = reader.read(file, _rows(hits, count))
            count += more
            parts.append(triggers)
    joined = {name: np.concatenate([part[name] for part in parts]) for name in _TRIGGERS}
    return _rows(hits, 0, count), joined


def iter_tpx3(
    path: Source, *, layout: Layout | None = None, block_bytes: int = BLOCK_BYTES
) -> Iterator[tuple[Columns, Columns]]:
    """Read a raw Timepix3 file of any size, and yield the hits and the triggers of each block.

    Joined, they are those of `read_tpx3`. A block may have none.

    Args:
        path, layout: as for `read_tpx3`.
        block_bytes: how much to read at a time. A hit takes 8 bytes of the file.
    """
    if integer("block_bytes", block_bytes) < 1:
        raise ValueError(f"block_bytes is {block_bytes}; it must be at least 1")
    return Reader(layout, block_bytes).blocks(path)

"""The columns of a result, allocated together. One by one they take longer than the work."""

from typing import NamedTuple

from shoal import _native
from shoal._arrays import Array, Column, Library, Sharing

_ROOM_STEP = 64  # rows, so that every column begins on a cache line


class Layout(NamedTuple):
    """Each block is a vector, whose columns follow each other."""

    blocks: list[tuple[str, int]]
    """The dtype of each, and its length for each row."""
    columns: list[Column]
    native: _native.Layout


def lay_out(wanted: list[tuple[str, int, str, int]], sharing: Sharing) -> Layout:
    """For columns given by name, number in the C struct, dtype and width."""
    import numpy as np

    numbers: dict[str, int] = {}
    blocks: list[tuple[str, int]] = []
    columns, places = [], []
    for name, field, dtype, width in wanted:
        unit = "uint8" if sharing == "all" else dtype
        block = numbers.setdefault(name if sharing == "none" else unit, len(blocks))
        if block == len(blocks):
            blocks.append((unit, 0))
        offset, unit_bytes = blocks[block][1], np.dtype(unit).itemsize
        blocks[block] = unit, offset + width * np.dtype(dtype).itemsize // unit_bytes
        columns.append(Column(name, block, offset, width, np.dtype(dtype)))
        places.append((field, block, offset * unit_bytes, dtype, width))
    return Layout(blocks, columns, _native.Layout(places))


def allocate(
    library: Library, context: _native.Context, layout: Layout, rows: int
) -> tuple[list[Array], int]:
    """The blocks, and the rows that each column has room for."""
    room = -(-rows // _ROOM_STEP) * _ROOM_STEP
    return [library.empty(context, (room * each,), dtype) for dtype, each in layout.blocks], room

"""What Dask's workers do around the steps. A task changes no input, so it may be repeated."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from shoal import _steps
from shoal._arrays import Operand, library_of
from shoal._points import Extents, Origin, Points
from shoal._steps import Clustered, Columns, Dealt, Plan, Sample, Steps, Values
from shoal._times import read_times


@contextmanager
def _blamed_on_chunk(first_row: int) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        where = f"in the chunk that begins at row {first_row}: " if first_row else ""
        raise ValueError(f"{where}{error}") from None


def _on_host(name: str, block: Any) -> Values:
    library = library_of(block)
    return np.asarray(library.on_host(library.adopt(name, block)))


def extents_of(metric: str, points: Any) -> Extents:
    return Points("points", _on_host("points", points), metric).extents()


class Reader(NamedTuple):
    """Makes a chunk of the blocks of some arrays."""

    names: list[str]
    metric: str
    on_nan: str
    time_eps: Any

    def read(self, first_row: int, origin: Origin, blocks: Sequence[Any]) -> Columns:
        with _blamed_on_chunk(first_row):
            given = dict(zip(self.names, blocks, strict=True))
            time = given.pop("time", None)
            chunk = {name: _on_host(name, block) for name, block in given.items()}
        points = Points("points", chunk["points"], self.metric).move_to(origin).array
        chunk["points"] = points[:, None] if points.ndim == 1 else points
        if time is not None:
            on_host = time if isinstance(time, np.ndarray) else _on_host("time", time)
            times, _, is_missing = read_times(on_host, self.time_eps)
            chunk["time"] = np.asarray(times)
            if is_missing is not None:
                chunk["mask"] = self._without(is_missing, chunk.get("mask"), first_row)
        return {name: Operand(name, own, widen_half=True).array for name, own in chunk.items()}

    def _without(self, is_missing: Values, mask: Values | None, first_row: int) -> Values:
        kept = np.ones(len(is_missing), bool) if mask is None else mask
        if self.on_nan != "noise" and (rows := np.flatnonzero(is_missing & kept)).size:
            raise ValueError(f"time is NaT or missing in row {first_row + rows[0]}")
        return np.asarray(kept & ~is_missing)


def sample(steps: Steps, first_row: int, stride: int, chunk: Columns) -> Sample:
    with _blamed_on_chunk(first_row):
        return steps.sample(chunk, stride)


def deal(steps: Steps, first_row: int, plan: Plan, chunk: Columns) -> Dealt:
    return steps.deal(chunk, first_row, plan)


def split(first: int, end: int, dealt: Dealt) -> Dealt:
    """The rows for these destinations, as copies: a view would keep all the others in memory."""
    offsets = dealt.offsets[first : end + 1]
    rows = slice(offsets[0], offsets[-1])
    return Dealt(
        {name: own[rows].copy() for name, own in dealt.columns.items()}, offsets - offsets[0]
    )


def merged(pieces: Sequence[Dealt]) -> Dealt:
    """Pieces for the same destinations. Each destination gets its rows in the pieces' order."""
    offsets = np.array([piece.offsets for piece in pieces])
    spans = [
        (pieces[source].columns, slice(*offsets[source, destination : destination + 2]))
        for destination, source in np.argwhere(np.diff(offsets).T)
    ] or [(pieces[0].columns, slice(0))]
    columns = {
        name: np.concatenate([own[name][rows] for own, rows in spans]) for name in spans[0][0]
    }
    return Dealt(columns, offsets.sum(axis=0))


def cluster(steps: Steps, stretches: Values, plan: Plan, copies: Dealt) -> Clustered:
    return steps.cluster(copies.columns, plan, stretches)


def join_links(steps: Steps, links: Dealt) -> Columns:
    return steps.join(links.columns)


def fold(steps: Steps, joined: Sequence[Columns]) -> Columns:
    return steps.join(_steps.concatenated(joined))


def settle(
    steps: Steps, chunks: Values, stretches: Values, joined: Columns, part: Clustered
) -> _steps.Settled:
    return steps.settle(part.found, joined, chunks, stretches)


def mark(steps: Steps, rows: range, tallies: Dealt) -> tuple[Values, int]:
    """The stretch's blocks, and its number of clusters."""
    blocks = _steps.new_numbering(len(rows))
    return blocks, len(steps.mark(tallies.columns, rows.start, blocks))


def rank(steps: Steps, marked: Sequence[tuple[Values, int]]) -> Values:
    numbering = np.concatenate([blocks for blocks, _ in marked])
    steps.rank(numbering)
    return numbering


def totals(counts: Sequence[int], devices: Sequence[str]) -> tuple[int, str]:
    """The number of clusters, and a GPU if any part was on one."""
    return sum(counts), max(devices)


def collect(steps: Steps, rows: range, dtype: str, numbering: Values, members: Dealt) -> Columns:
    return steps.collect(members.columns, numbering, rows, dtype)


def nothing_of(block: Values) -> Values:
    return block[:0].copy()

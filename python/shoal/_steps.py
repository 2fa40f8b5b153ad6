"""The steps of DBSCAN in parts, for a carrier that stores what they give: files, or Dask.

src/parts/stored/stored.h says what each does. Between two steps, each source has rows for many
destinations: a chunk for the parts, and a part for the chunks or for the stretches, which are equal
ranges of rows. The carrier takes them there, and keeps the order of their sources.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shoal import _native
from shoal._arguments import choice
from shoal._choices import METRICS, NAN_RULES
from shoal._context import borrowed

Values = NDArray[Any]
Columns = dict[str, Values]
"""Those of a chunk are "points", and any of "weights", "groups", "time" and "mask"."""

MOST_NARROW_ROWS = 2**31 - 1
SPOTS_PER_PART = 2048  # its size is then within a few percent of its share
SPOT_BYTES = 40


def label_dtype(rows: int) -> str:
    return "int32" if rows <= MOST_NARROW_ROWS else "int64"


def concatenated(pieces: Sequence[Columns]) -> Columns:
    return {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}


def _aligned(given: object) -> object:
    """An array that has crossed a network may begin at any byte."""
    return np.require(given, requirements="A") if isinstance(given, np.ndarray) else given


class Dealt(NamedTuple):
    columns: Columns
    offsets: Values
    """Where the rows for each destination begin, and the last one's end."""


def dealt_by_sizes(columns: Columns, sizes: Values) -> Dealt:
    return Dealt(columns, np.r_[0, np.cumsum(sizes, dtype=np.int64)])


def _dealt_by_row(columns: Columns, name: str, bounds: Values) -> Dealt:
    return Dealt(columns, np.searchsorted(columns[name], bounds))


def bounds_of(rows: int, step: int) -> Values:
    """Of at least one range."""
    return np.asarray(np.r_[0 : rows or 1 : step, rows], np.int64)


def stretches_of(rows: int, step: int) -> Values:
    """Each is about `step` rows long, and begins with a block of the numbering."""
    return bounds_of(rows, max(step // _native.NUMBERING_ROWS, 1) * _native.NUMBERING_ROWS)


def blocks_for(rows: int) -> int:
    return -(-rows // _native.NUMBERING_ROWS)


def numbering_bytes(rows: int) -> int:
    return blocks_for(rows) * _native.NUMBERING_WORDS * np.dtype(np.int64).itemsize


def new_numbering(rows: int) -> Values:
    return np.empty((blocks_for(rows), _native.NUMBERING_WORDS), np.int64)


class Sample(NamedTuple):
    spots: Values
    extents: Values
    like: Columns
    """The chunk, with no rows."""


class Plan(NamedTuple):
    cuts: Values
    extents: Values
    copy_bytes: int
    """About what each copy costs while its part is clustered."""


class Clustered(NamedTuple):
    found: Columns
    links: Dealt
    """For the stretches."""
    device: str


class Settled(NamedTuple):
    members: Dealt
    """For the chunks."""
    tallies: Dealt
    """For the stretches."""


@dataclass(frozen=True, kw_only=True)
class Steps:
    eps: float
    min_samples: int
    min_cluster_size: int
    metric: str
    box: tuple[float, ...] | None
    on_nan: str
    time_eps: float
    device: str
    threads: int | None

    def _run(self, step: Callable[..., "_native.Step"], *given: object) -> tuple[Columns, str]:
        with borrowed(self.device, self.threads, 0) as context:
            buffers, device = step(context, *map(_aligned, given))
        return {name: np.asarray(own.numpy()) for name, own in buffers.items()}, device

    def _problem(self, columns: Columns, extents: Values | None) -> "_native.Problem":
        space = (
            choice("metric", self.metric, METRICS),
            choice("on_nan", self.on_nan, NAN_RULES),
            self.box,
            columns.get("groups"),
            None,
            columns.get("mask"),
            columns.get("time"),
            self.time_eps,
        )
        settings = self.eps, self.min_samples, self.min_cluster_size
        return columns["points"], columns.get("weights"), space, *settings, _aligned(extents)

    def check(self, like: Values, has_time: bool = False) -> None:
        """The settings, for points with these columns. An empty chunk would pass with any."""
        row = {"points": np.zeros((1, *like.shape[1:]))}
        self.sample(row | {"time": np.zeros(1)} if has_time else row, 1)

    def sample(self, chunk: Columns, stride: int) -> Sample:
        stride = min(stride, max(len(chunk["points"]), 1))
        made, _ = self._run(_native.Context.sample_chunk, self._problem(chunk, None), stride)
        like = {name: np.empty((0, *own.shape[1:]), own.dtype) for name, own in chunk.items()}
        return Sample(made["spots"], made["extents"], like)

    def cut(self, samples: Sequence[Sample], parts: int) -> Plan:
        like = self._problem(samples[0].like, np.concatenate([own.extents for own in samples]))
        spots = np.concatenate([own.spots for own in samples])
        made, _ = self._run(_native.Context.cut_space, like, spots, parts)
        return Plan(made["cuts"], made["extents"], int(made["bytes"][0]))

    def count(self, chunk: Columns, first_row: int, plan: Plan) -> Values:
        """The copies that `deal` would give each part."""
        given = self._problem(chunk, plan.extents)
        return self._run(_native.Context.deal_chunk, given, first_row, plan.cuts, True)[0]["sizes"]

    def deal(self, chunk: Columns, first_row: int, plan: Plan) -> Dealt:
        given = self._problem(chunk, plan.extents)
        copies, _ = self._run(_native.Context.deal_chunk, given, first_row, plan.cuts, False)
        return dealt_by_sizes(copies, copies.pop("sizes"))

    def cluster(self, copies: Columns, plan: Plan, stretches: Values) -> Clustered:
        given = self._problem(copies, plan.extents), copies["rows"], copies["roles"]
        found, device = self._run(_native.Context.cluster_part, *given)
        links = {"rows": found.pop("link_rows"), "names": found.pop("link_names")}
        return Clustered(found, _dealt_by_row(links, "rows", stretches), device)

    def join(self, links: Columns) -> Columns:
        return self._run(_native.Context.join_links, links["rows"], links["names"])[0]

    def settle(self, found: Columns, joined: Columns, chunks: Values, stretches: Values) -> Settled:
        part = found["labels"], found["names"], found["is_open"], found["rivals"]
        given = *part, joined["rows"], joined["names"], self.min_cluster_size
        tallies, _ = self._run(_native.Context.settle_part, *given)
        members = {"rows": found["rows"], "coded": tallies.pop("coded")}
        return Settled(
            _dealt_by_row(members, "rows", chunks), _dealt_by_row(tallies, "roots", stretches)
        )

    def mark(self, tallies: Columns, first_row: int, blocks: Values) -> Values:
        """Fills a stretch's blocks of the numbering, and returns its clusters' sizes."""
        given = tallies["roots"], tallies["sizes"], self.min_cluster_size, first_row, blocks
        return self._run(_native.Context.mark_roots, *given)[0]["sizes"]

    def rank(self, numbering: Values) -> None:
        with borrowed(self.device, self.threads, 0) as context:
            context.rank_roots(numbering)

    def collect(self, members: Columns, numbering: Values, rows: range, dtype: str) -> Columns:
        labels, core = np.empty(len(rows), dtype), np.empty(len(rows), bool)
        given = _aligned(members["rows"]), _aligned(members["coded"]), numbering.view(np.uint8)
        with borrowed(self.device, self.threads, 0) as context:
            context.collect_chunk(*given, rows.start, labels, core)
        return {"labels": labels, "core": core}

    def batch(self, labels: Values, firsts: Values) -> Dealt:
        made, _ = self._run(_native.Context.batch_members, labels, firsts)
        return dealt_by_sizes(made, made.pop("sizes"))

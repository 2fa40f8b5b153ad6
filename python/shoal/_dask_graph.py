"""DBSCAN in parts as a graph of Dask's tasks. The client sees only its shape, and two totals."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from math import ceil, isnan
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple
from uuid import uuid4

import dask
import dask.array
import numpy as np
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph

from shoal import _dask_tasks as tasks
from shoal import _steps
from shoal._points import ON_PLANE, Points, origin_for
from shoal._space import Box, box_lengths
from shoal._steps import Steps
from shoal._times import read_times

Key = tuple[Any, ...]
Arrays = dict[str, Any]

_KINDS = {
    "points": ("biuf", "real numbers"),
    "weights": ("biuf", "real numbers"),
    "groups": ("biu", "integers"),
    "time": ("biufmM", "numbers or datetimes"),
    "mask": ("b", "bool"),
}
_MOST_PARTS = 1 << 16
_MOST_SPOTS = 1 << 22
_SAMPLED_SHARE = 16  # one row of so many at most, since one task gets the whole sample
# An exchange splits each task's rows so many ways at a time. More ways copy the rows less often,
# but take more tasks.
_WAYS = 8


def aligned(given: Arrays) -> Arrays:
    """Those that are not None, with known chunks: the points' rows, and all their columns."""
    arrays = {}
    for name, array in given.items():
        if array is None and name != "points":
            continue
        if not isinstance(array, dask.array.Array):
            raise TypeError(
                f"{name} is of type {type(array).__name__}; it must be a Dask array, such as "
                "dask.array.from_array or a data frame's to_dask_array gives"
            )
        if array.dtype.kind not in _KINDS[name][0]:
            raise TypeError(f"{name} has dtype {array.dtype}; it must hold {_KINDS[name][1]}")
        if any(map(isnan, array.shape)):
            array = array.copy().compute_chunk_sizes()
        arrays[name] = array
    points = arrays.pop("points")
    if points.ndim not in (1, 2) or 0 in points.shape[1:]:
        raise ValueError(f"points has shape {points.shape}; it must have shape (n, d)")
    for name, array in arrays.items():
        if array.shape != points.shape[:1]:
            raise ValueError(f"{name} has shape {array.shape}; it must be {points.shape[:1]}")
    rows = points.chunks[0]
    columns = {name: array.rechunk((rows,)) for name, array in arrays.items()}
    return {"points": points.rechunk((rows, *points.shape[1:]))} | columns


def steps_for(arrays: Arrays, box: Box | None, time_eps: Any, **settings: Any) -> Steps:
    """It checks here whatever needs no point."""
    like = np.empty((0, *arrays["points"].shape[1:]))
    window = 0.0
    if "time" in arrays or time_eps is not None:
        time = np.empty(0, arrays["time"].dtype) if "time" in arrays else None
        window = read_times(time, time_eps).eps
    lengths = box_lengths(box, Points("points", like, settings["metric"]))
    steps = Steps(box=lengths, time_eps=window, **settings)
    steps.check(like, has_time="time" in arrays)
    return steps


class _Graph:
    def __init__(self) -> None:
        self.tasks: dict[Key, Any] = {}
        self._token = uuid4().hex

    def name_of(self, step: str) -> str:
        return f"shoal-{step}-{self._token}"

    def add(self, step: str, call: Callable[..., Any], *inputs: Key | list[Key]) -> Key:
        key = self.name_of(step), len(self.tasks)
        self.tasks[key] = call, *inputs
        return key

    def each(self, step: str, call: Callable[..., Any], keys: Sequence[Key]) -> list[Key]:
        return [self.add(step, call, key) for key in keys]

    def exchange(self, step: str, dealt: list[Key], destinations: int) -> list[Key]:
        """Takes each source's rows to their destinations, in a few rounds if there are many.

        A round splits the destinations into groups, and for each merges as many sources in a row.
        So a task's share of the rows stays the same, and their number grows as n log n.
        """
        if destinations == 1:
            return [self.add(f"merge-{step}", tasks.merged, dealt)]
        ways = min(destinations, _WAYS)
        kept = ceil(len(dealt) / ways)
        sources = [*pairwise(len(dealt) * k // kept for k in range(kept + 1))]
        arrived = []
        for first, end in pairwise(destinations * k // ways for k in range(ways + 1)):
            pieces = self.each(f"split-{step}", partial(tasks.split, first, end), dealt)
            if end - first > 1:
                pieces = [self.add(f"merge-{step}", tasks.merged, pieces[a:b]) for a, b in sources]
            arrived += self.exchange(step, pieces, end - first)
        return arrived

    def fold(self, step: str, call: Callable[..., Any], keys: list[Key]) -> Key:
        while len(keys) > 1:
            keys = [self.add(step, call, keys[k : k + _WAYS]) for k in range(0, len(keys), _WAYS)]
        return keys[0]


def _ranges(bounds: _steps.Values) -> list[range]:
    return [range(first, end) for first, end in pairwise(bounds.tolist())]


def _read(
    graph: _Graph, steps: Steps, arrays: Arrays, time_eps: Any, rows: list[range]
) -> list[Key]:
    blocks = [
        [(own.name, k, *[0] * (own.ndim - 1)) for own in arrays.values()] for k in range(len(rows))
    ]
    extents = []
    if steps.metric in ON_PLANE and arrays["points"].dtype.name.endswith("int64"):
        survey = partial(tasks.extents_of, steps.metric)
        extents = graph.each("extent", survey, [own[0] for own in blocks])
    origin = graph.add("origin", partial(origin_for, "points"), extents)
    reader = tasks.Reader([*arrays], steps.metric, steps.on_nan, time_eps)
    return [
        graph.add("read", partial(reader.read, own.start), origin, keys)
        for own, keys in zip(rows, blocks, strict=True)
    ]


def _deal(
    graph: _Graph, steps: Steps, chunks: list[Key], rows: list[range], parts: int
) -> tuple[Key, list[Key]]:
    """The plan, and each part's copies."""
    spots = min(parts * _steps.SPOTS_PER_PART, _MOST_SPOTS)
    stride = max(rows[-1].stop // spots, _SAMPLED_SHARE)
    placed = [*zip(chunks, (own.start for own in rows), strict=True)]
    samples = [
        graph.add("sample", partial(tasks.sample, steps, first, stride), chunk)
        for chunk, first in placed
    ]
    plan = graph.add("cut", partial(steps.cut, parts=parts), samples)
    dealt = [
        graph.add("deal", partial(tasks.deal, steps, first), plan, own) for own, first in placed
    ]
    return plan, graph.exchange("copies", dealt, parts)


def _number(
    graph: _Graph, steps: Steps, tallies: list[Key], stretches: _steps.Values
) -> tuple[Key, list[Key]]:
    """The numbering, and each stretch's number of clusters."""
    arrived = graph.exchange("tallies", tallies, len(stretches) - 1)
    marked = [
        graph.add("mark", partial(tasks.mark, steps, rows), own)
        for rows, own in zip(_ranges(stretches), arrived, strict=True)
    ]
    numbering = graph.add("rank", partial(tasks.rank, steps), marked)
    return numbering, graph.each("count", itemgetter(1), marked)


def _add_tasks(graph: _Graph, steps: Steps, arrays: Arrays, time_eps: Any, parts: int) -> None:
    bounds = np.cumsum([0, *arrays["points"].chunks[0]], dtype=np.int64)
    rows, total = _ranges(bounds), int(bounds[-1])
    stretches = _steps.stretches_of(total, ceil(total / len(rows)))
    plan, copies = _deal(graph, steps, _read(graph, steps, arrays, time_eps, rows), rows, parts)

    cluster = partial(tasks.cluster, steps, stretches)
    clustered = [graph.add("cluster", cluster, plan, own) for own in copies]
    links = graph.each("links", attrgetter("links"), clustered)
    arrived = graph.exchange("links", links, len(stretches) - 1)
    batches = graph.each("join", partial(tasks.join_links, steps), arrived)
    joined = graph.fold("fold", partial(tasks.fold, steps), batches)

    settle = partial(tasks.settle, steps, bounds, stretches)
    settled = [graph.add("settle", settle, joined, own) for own in clustered]
    tallies = graph.each("tallies", attrgetter("tallies"), settled)
    numbering, counts = _number(graph, steps, tallies, stretches)
    devices = graph.each("device", attrgetter("device"), clustered)
    graph.tasks[graph.name_of("totals"), 0] = tasks.totals, counts, devices

    members = graph.each("members", attrgetter("members"), settled)
    for k, own in enumerate(graph.exchange("members", members, len(rows))):
        collect = partial(tasks.collect, steps, rows[k], _steps.label_dtype(total))
        both = graph.add("collect", collect, numbering, own)
        for name in ("labels", "core"):
            graph.tasks[graph.name_of(name), k] = itemgetter(name), both


class Found(NamedTuple):
    labels: Any
    core: Any
    clusters: int
    device: str


def _wait_for(arrays: Sequence[Any]) -> None:
    dask.compute(*(own.map_blocks(tasks.nothing_of, chunks=(0,)) for own in arrays))


def compute(steps: Steps, arrays: Arrays, time_eps: Any, parts: int) -> Found:
    if not 1 <= parts <= _MOST_PARTS:
        raise ValueError(f"parts is {parts}; it must be from 1 to {_MOST_PARTS}")
    graph, points = _Graph(), arrays["points"]
    _add_tasks(graph, steps, arrays, time_eps, parts)
    totals_name = graph.name_of("totals")
    whole = HighLevelGraph.from_collections(totals_name, graph.tasks, [*arrays.values()])
    dtypes = {"labels": _steps.label_dtype(points.shape[0]), "core": "bool"}
    columns = [
        dask.array.Array(whole, graph.name_of(name), points.chunks[:1], meta=np.empty(0, dtype))
        for name, dtype in dtypes.items()
    ]
    totals = Delayed((totals_name, 0), whole, layer=totals_name)
    labels, core, totals = dask.persist(*columns, totals)
    clusters, device = totals.compute()
    _wait_for([labels, core])
    return Found(labels, core, clusters, device)

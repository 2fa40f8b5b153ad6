"""Each point's nearest neighbours."""

from collections.abc import Callable
from typing import NamedTuple

from shoal._arguments import integer
from shoal._arrays import Array, ArrayLike
from shoal._context import borrowed, could_hold
from shoal._search import Search, search_of
from shoal._space import Box

_MOST_NEIGHBORS = 2**31 - 1
_ENTRY_BYTES = 12  # an index and a distance


class Neighbors(NamedTuple):
    """Two arrays of shape (rows, k). A short row is filled with -1 and infinity."""

    indices: Array
    """int32: the nearest point first, and of equally near ones the lowest."""
    distances: Array
    """float64: the least eps that makes each pair neighbours, or 0 for copies."""


def _too_large(rows: int, k: int, device_type: str) -> MemoryError:
    return MemoryError(
        f"the result has {rows} rows of {k} neighbours, whose {rows * k * _ENTRY_BYTES} bytes do "
        f"not fit the {'host' if device_type == 'cpu' else 'GPU'}'s memory or its limit; "
        "use a smaller k, or fewer queries at a time"
    )


def find_nearest(
    search: Search,
    k: int,
    include_self: bool,
    device: str,
    threads: int | None,
    progress: Callable[[float], object] | None,
) -> tuple[Neighbors, str]:
    """And the device that did the work."""
    lent, library, (rows, _) = search
    k = integer("k", k)
    if not 1 <= k <= _MOST_NEIGHBORS:  # the outputs are made before the library sees it
        raise ValueError(f"k is {k}; it must be from 1 to {_MOST_NEIGHBORS}")
    if not could_hold(library.device_type, rows * k * _ENTRY_BYTES):
        raise _too_large(rows, k, library.device_type)
    with borrowed(device, threads, library.stream) as context:
        try:
            indices = library.empty(context, (rows, k), "int32")
            distances = library.empty(context, (rows, k), "float64")
        except MemoryError:
            raise _too_large(rows, k, library.device_type) from None
        used = context.knn(
            *lent, library.lend(indices), library.lend(distances), k, bool(include_self), progress
        )
    return Neighbors(library.deliver(indices), library.deliver(distances)), used


def knn(
    points: ArrayLike,
    k: int,
    *,
    queries: ArrayLike | None = None,
    include_self: bool = False,
    metric: str = "euclidean",
    box: Box | None = None,
    groups: ArrayLike | None = None,
    query_groups: ArrayLike | None = None,
    on_nan: str = "error",
    device: str = "auto",
    threads: int | None = None,
    progress: Callable[[float], object] | None = None,
) -> Neighbors:
    """The k points nearest to each point, exactly, as the pair (indices, distances).

    The arrays are of the points' kind, on their device. A result that cannot fit the memory raises
    MemoryError with its size. To search the same points again and again, build an `Index`.

    Args:
        points: as for `dbscan`.
        k: the length of a row. Where fewer points are in reach, it ends in -1 and infinity.
        queries: the rows are for these points instead, and list the `points` nearest to each.
        include_self: a point leads its own row, as the first of its k. Not used with `queries`.
        query_groups: needed if there are both `queries` and `groups`.
        on_nan: "error", or "noise": a row with NaN or infinity has no neighbours, and is none.
        metric, box, groups, device, threads, progress: as for `dbscan`.
    """
    search = search_of(points, queries, metric, box, groups, query_groups, on_nan)
    return find_nearest(search, k, include_self, device, threads, progress)[0]

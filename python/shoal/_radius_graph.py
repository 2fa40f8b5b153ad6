"""The graph of the points within a radius of each other."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from shoal._arguments import integer, real
from shoal._arrays import Array, ArrayLike, Operand, library_of
from shoal._context import borrowed
from shoal._points import points_for
from shoal._search import Search, search_of
from shoal._space import Box

_NO_CAP = 2**63 - 1


@dataclass(frozen=True, kw_only=True, eq=False)
class RadiusGraph:
    """A graph in compressed rows. The arrays are of the input's kind, on its device."""

    offsets: Array
    """int64: row i is neighbors[offsets[i] : offsets[i + 1]]."""
    neighbors: Array
    """int32: indices of points, ascending in each row."""
    distances: Array | None
    """float64, on request: one for each neighbour."""
    shape: tuple[int, int]
    """The number of rows, and of points."""
    device: str
    """Where the work was done: "cpu" or "cuda:N"."""
    _has_queries: bool = field(repr=False)

    def edges(self, *, each_pair_once: bool = False) -> Array:
        """An int64 array of shape (2, E), with (row, neighbour) for each entry.

        With `each_pair_once` it has (lower, higher) for every two points of which either has the
        other in its row, sorted and without self-loops.
        """
        if each_pair_once and self._has_queries:
            raise ValueError("each_pair_once is for a graph without queries")
        offsets = Operand("offsets", self.offsets)
        neighbors, library = Operand("neighbors", self.neighbors, offsets), offsets.library
        with borrowed("auto", None, library.stream) as context:
            edges = context.graph_edges(offsets.lend(), neighbors.lend(), bool(each_pair_once))
        return library.take_over(edges)

    def to_scipy(self) -> Any:
        """A scipy.sparse.csr_array of the distances, zeros included, or else of ones."""
        import numpy as np
        from scipy.sparse import csr_array

        on_host = library_of(self.offsets).on_host
        neighbors = on_host(self.neighbors)
        values = np.ones(len(neighbors)) if self.distances is None else on_host(self.distances)
        return csr_array((values, neighbors, on_host(self.offsets)), self.shape, copy=True)


def find_graph(
    search: Search,
    radius: float,
    max_neighbors: int | None,
    include_self: bool,
    distances: bool,
    device: str,
    threads: int | None,
    progress: Callable[[float], object] | None,
) -> RadiusGraph:
    (searched, queries, space), library, shape = search
    cap = _NO_CAP if max_neighbors is None else integer("max_neighbors", max_neighbors)
    settings = real("radius", radius), cap, bool(include_self), bool(distances)
    with borrowed(device, threads, library.stream) as context:
        offsets = library.empty(context, (shape[0] + 1,), "int64")
        neighbors, lengths, used = context.radius_graph(
            searched, queries, space, library.lend(offsets), *settings, progress
        )
    return RadiusGraph(
        offsets=library.uncut("offsets", library.deliver(offsets)),
        neighbors=library.take_over(neighbors),
        distances=None if lengths is None else library.take_over(lengths),
        shape=shape,
        device=used,
        _has_queries=queries is not None,
    )


def radius_graph(
    points: ArrayLike,
    radius: float,
    *,
    queries: ArrayLike | None = None,
    max_neighbors: int | None = None,
    include_self: bool = False,
    distances: bool = False,
    metric: str = "euclidean",
    box: Box | None = None,
    groups: ArrayLike | None = None,
    query_groups: ArrayLike | None = None,
    time: ArrayLike | None = None,
    time_eps: Any = None,
    mask: ArrayLike | None = None,
    device: str = "auto",
    threads: int | None = None,
    progress: Callable[[float], object] | None = None,
) -> RadiusGraph:
    """For each point, all others within `radius`, by the same exact test as `dbscan`.

    A graph that cannot fit the memory raises MemoryError with its number of edges.

    Args:
        points: as for `dbscan`.
        radius: as eps is for `dbscan`, or with `max_neighbors` also infinite.
        queries: the rows are for these points instead, and list the `points` near each.
        max_neighbors: a longer row keeps its nearest, and of equally near ones the lowest.
        include_self: a point is in its own row, as the first of its `max_neighbors`. Not used
            with `queries`.
        distances: also give each neighbour's distance, which is the least radius that reaches it,
            or 0 for a copy.
        query_groups: needed if there are both `queries` and `groups`.
        time, time_eps: as for `dbscan`, and only without `queries`.
        mask: a point where it is false is in no row, and without `queries` its own is empty.
        metric, box, groups, device, threads, progress: as for `dbscan`.
    """
    given = points_for(radius, points, metric)
    search = search_of(
        given, queries, metric, box, groups, query_groups, "error", mask, time, time_eps
    )
    radius = given.length("radius", radius)
    return find_graph(
        search, radius, max_neighbors, include_self, distances, device, threads, progress
    )

"""Points that are kept ready to be searched."""

from collections.abc import Callable
from typing import Any

from shoal import _native
from shoal._arguments import check_format, real
from shoal._arrays import Array, ArrayLike, library_of
from shoal._context import borrowed, present_device
from shoal._groups import number_groups, number_query_groups
from shoal._nearest import Neighbors, find_nearest
from shoal._points import Points, as_points
from shoal._radius_graph import RadiusGraph, find_graph
from shoal._search import Search, check_query_groups
from shoal._space import Box, box_lengths, lend_integers, lend_space
from shoal._units import length_in

_PICKLE_FORMAT = 2
# Of a call's space, an index reads only the queries' groups.
_PLAIN_SPACE = 0, 0, None, None, None, None, None, 0.0


class Index:
    """Points that are prepared once, and then searched many times.

    An index has its own copy of the points, never changes, and may serve several threads at once.
    Every search runs on its device, and gives arrays of the queries' kind, on their device. With
    None for the queries, the rows are for the points themselves, and of their kind.

    A pickle holds the points and the settings, from which loading builds the index again.

    Args:
        points, metric, box, groups, on_nan: as for `knn`.
        device: where the index lies, chosen as for `dbscan`.
        threads, progress: for building it.
    """

    __module__ = "shoal"  # pickles name it so, and outlive a change of the private modules

    def __init__(
        self,
        points: ArrayLike,
        *,
        metric: str = "euclidean",
        box: Box | None = None,
        groups: ArrayLike | None = None,
        on_nan: str = "error",
        device: str = "auto",
        threads: int | None = None,
        progress: Callable[[float], object] | None = None,
    ) -> None:
        given = as_points("points", points, metric)
        self._metric, self._box, self._on_nan = metric, box_lengths(box, given), on_nan
        self._shape, self._has_groups = given.shape, groups is not None
        self._unit, self._crs, self._origin = given.unit, given.crs, given.origin
        groups, self._numbering = number_groups(groups)
        space, library = lend_space(given, metric, self._box, groups, on_nan=on_nan), given.library
        with borrowed(device, threads, library.stream) as context:
            self._built, self._device, self._nbytes = context.create_index(
                given.lend(), space, progress
            )
            # It recalls the points' library and device, and keeps none of their memory alive.
            self._like_points = library.deliver(library.empty(context, (1,), "int32"))

    @property
    def shape(self) -> tuple[int, ...]:
        """That of the points."""
        return self._shape

    @property
    def metric(self) -> str:
        return self._metric

    @property
    def box(self) -> tuple[float, ...] | None:
        return self._box

    @property
    def has_groups(self) -> bool:
        return self._has_groups

    @property
    def on_nan(self) -> str:
        return self._on_nan

    @property
    def device(self) -> str:
        """Where it lies and computes: "cpu" or "cuda:N"."""
        return self._device

    @property
    def nbytes(self) -> int:
        """The memory that it holds."""
        return self._nbytes

    def __len__(self) -> int:
        return self._shape[0]

    def __repr__(self) -> str:
        return f"<shoal.Index of shape {self._shape}, {self._metric}, on {self._device}>"

    def knn(
        self,
        queries: ArrayLike | None,
        k: int,
        *,
        include_self: bool = False,
        query_groups: ArrayLike | None = None,
        threads: int | None = None,
        progress: Callable[[float], object] | None = None,
    ) -> Neighbors:
        """The k points nearest to each query, as `shoal.knn` gives them."""
        search = self._search(queries, query_groups)
        return find_nearest(search, k, include_self, "auto", threads, progress)[0]

    def radius(
        self,
        queries: ArrayLike | None,
        r: float,
        *,
        max_neighbors: int | None = None,
        include_self: bool = False,
        distances: bool = False,
        query_groups: ArrayLike | None = None,
        threads: int | None = None,
        progress: Callable[[float], object] | None = None,
    ) -> RadiusGraph:
        """The points within r of each query, as `shoal.radius_graph` gives them."""
        search = self._search(queries, query_groups)
        r = length_in("radius", r, self._metric, self._unit)
        return find_graph(
            search, r, max_neighbors, include_self, distances, "auto", threads, progress
        )

    def count(
        self,
        queries: ArrayLike | None,
        r: float,
        *,
        include_self: bool = False,
        query_groups: ArrayLike | None = None,
        threads: int | None = None,
        progress: Callable[[float], object] | None = None,
    ) -> Array:
        """The number of points within r of each query, in int32. No pair is stored."""
        r = length_in("radius", r, self._metric, self._unit)
        lent, library, shape = self._search(queries, query_groups)
        with borrowed("auto", threads, library.stream) as context:
            counts = library.empty(context, shape[:1], "int32")
            context.radius_degrees(
                *lent, library.lend(counts), real("radius", r), bool(include_self), progress
            )
        return library.deliver(counts)

    def _lend(
        self, asking: Points, query_groups: ArrayLike | None
    ) -> tuple[object, "_native.Space"]:
        """What stands for the points in a call with these queries, and its space. Aligns them."""
        asking.align(self._unit, self._crs, self._origin)
        if query_groups is None:
            return self._built, _PLAIN_SPACE
        numbers = number_query_groups(query_groups, self._numbering)
        lent = lend_integers("the queries' groups", numbers, asking)
        return self._built, (*_PLAIN_SPACE[:4], lent, *_PLAIN_SPACE[5:])

    def _search(self, queries: ArrayLike | None, query_groups: ArrayLike | None) -> Search:
        count = self._shape[0]
        if queries is None:
            check_query_groups(queries, query_groups)
            return (self._built, None, _PLAIN_SPACE), library_of(self._like_points), (count, count)
        asking = Points("queries", queries, self._metric, warns_of_unit=False)
        built, space = self._lend(asking, query_groups)
        return (built, asking.lend(), space), asking.library, (asking.shape[0], count)

    def _contents(self) -> tuple[Array, Array | None]:
        """Its points, from its origin, and its groups, as new NumPy arrays."""
        with borrowed("auto", None, 0) as context:
            points, groups = context.index_contents(self._built)
        return points.numpy().reshape(self._shape), None if groups is None else groups.numpy()

    def __getstate__(self) -> dict[str, Any]:
        points, groups = self._contents()
        return {
            "format": _PICKLE_FORMAT,
            "points": points,
            "origin": self._origin,
            "unit": self._unit,
            "crs": self._crs,
            "groups": groups,
            "numbering": self._numbering,
            "metric": self._metric,
            "box": self._box,
            "on_nan": self._on_nan,
            "device": self._device,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        check_format("Index", state["format"], _PICKLE_FORMAT)
        settings = {name: state[name] for name in ("groups", "metric", "box", "on_nan")}
        Index.__init__(self, state["points"], **settings, device=present_device(state["device"]))
        self._origin = state.get("origin", {})
        self._unit, self._crs = state.get("unit"), state.get("crs")
        self._numbering = state.get("numbering")

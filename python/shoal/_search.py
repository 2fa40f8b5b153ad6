"""What is searched, and for which points."""

from typing import Any

from shoal import _native
from shoal._arrays import ArrayLike, Library
from shoal._points import Points, as_points
from shoal._space import Box, box_lengths, lend_space

Search = tuple[tuple[object, object | None, "_native.Space"], Library, tuple[int, int]]
"""The points or their index, the queries and the space, all lent for one call; the library of the
results; and the number of rows and of points."""


def check_query_groups(queries: ArrayLike | None, query_groups: ArrayLike | None) -> None:
    if queries is None and query_groups is not None:
        raise ValueError("query_groups is given without queries")


def search_of(
    points: ArrayLike | Points,
    queries: ArrayLike | None,
    metric: str,
    box: Box | None,
    groups: ArrayLike | None,
    query_groups: ArrayLike | None,
    on_nan: str = "error",
    mask: ArrayLike | None = None,
    time: ArrayLike | None = None,
    time_eps: Any = None,
) -> Search:
    asking = given = points if isinstance(points, Points) else as_points("points", points, metric)
    if queries is not None:
        if time is not None:
            raise ValueError("time is for a graph without queries, which have no times")
        asking = Points("queries", queries, metric, given, warns_of_unit=False)
        asking.align(given.unit, given.crs, given.origin)
    check_query_groups(queries, query_groups)
    lengths = box_lengths(box, given)
    space = lend_space(given, metric, lengths, groups, query_groups, on_nan, mask, time, time_eps)
    lent = given.lend(), None if queries is None else asking.lend(), space
    return lent, given.library, (asking.shape[0], given.shape[0])

"""What is searched, and for which points."""

from shoal import _native
from shoal._arrays import Array, Library
from shoal._points import Points, as_points
from shoal._space import Box, lend_space

Search = tuple[tuple[object, object | None, "_native.Space"], Library, tuple[int, int]]
"""The points or their index, the queries and the space, all lent for one call; the library of the
results; and the number of rows and of points."""


def check_query_groups(queries: Array | None, query_groups: Array | None) -> None:
    if queries is None and query_groups is not None:
        raise ValueError("query_groups is given without queries")


def search_of(
    points: Array,
    queries: Array | None,
    metric: str,
    box: Box | None,
    groups: Array | None,
    query_groups: Array | None,
    on_nan: str = "error",
) -> Search:
    given = as_points("points", points, metric)
    asking = given
    if queries is not None:
        asking = Points("queries", queries, metric, given).move_to(given.origin)
    check_query_groups(queries, query_groups)
    space = lend_space(given, metric, box, groups, query_groups, on_nan)
    lent = given.lend(), None if queries is None else asking.lend(), space
    return lent, given.library, (asking.shape[0], given.shape[0])

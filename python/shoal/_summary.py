"""A table of clusters."""

from collections.abc import Callable

from shoal._arrays import Array, Operand, lend_column
from shoal._context import borrowed
from shoal._points import Points, as_points
from shoal._space import Box, lend_space

_COLUMNS = ("cluster", "size", "weight", "centroid", "lower", "upper", "radius", "representative")
_PLACES = ("centroid", "lower", "upper")


def summarize(
    points: Array,
    labels: Array,
    *,
    weights: Array | None = None,
    metric: str = "euclidean",
    box: Box | None = None,
    device: str = "auto",
    threads: int | None = None,
    progress: Callable[[float], object] | None = None,
) -> dict[str, Array]:
    """A row for each label that is not negative, ascending. The arguments are as for `dbscan`.

    Returns:
        cluster, size: the label, and the number of its members.
        weight: the sum of their weights, which are 1 by default.
        centroid: their weighted mean, shape (clusters, d). It is taken on the sphere for the
            metrics cosine, geo and haversine, and across a periodic face where that is nearer.
        lower, upper: the least and greatest of each coordinate.
        radius: the weighted RMS distance to the centroid, in the units of eps.
        representative: the index of the member nearest the centroid; of equals, the lowest.
    """
    # A centroid is wrapped into the box, which a new origin would move.
    given = (as_points if box is None else Points)("points", points, metric)
    lent = (
        given.lend(),
        Operand("labels", labels, given, if_empty="int64").lend(),
        lend_column("weights", weights, given),
    )
    library = given.library
    with borrowed(device, threads, library.stream) as context:
        columns = context.summarize(*lent, lend_space(given, metric, box), progress)
    table = {
        name: library.uncut(name, library.take_over(column))
        for name, column in zip(_COLUMNS, columns, strict=True)
    }
    return table | {name: given.restore(table[name]) for name in _PLACES}

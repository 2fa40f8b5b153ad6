"""A table of clusters."""

from collections.abc import Callable, Mapping
from math import isnan
from typing import Any, NamedTuple

from shoal._arrays import Array, ArrayLike, Operand, library_of
from shoal._context import borrowed
from shoal._dbscan import Clustering
from shoal._frames import columns_of
from shoal._hierarchy import HDBSCANClustering, Settings
from shoal._points import Points, as_points
from shoal._space import Box, Lengths, box_lengths, lend_space, periods
from shoal._units import Unit, split, with_unit
from shoal._vectors import as_matrix

_PLACES = ("centroid", "lower", "upper", "box_centre")
_LENGTHS = (*_PLACES, "radius", "extents")


class _Default(str):
    """Equal to its text, yet told apart from the same text given by the caller."""


_EUCLIDEAN = _Default("euclidean")


class _Value(NamedTuple):
    name: str
    unit: Unit | None
    rows: int | slice
    """Its place among the columns that the library gets. A column of vectors takes several."""


def _settings_of(labels: Any) -> Clustering | Settings | None:
    """None for plain labels, and for the clustering of a graph, which has no space."""
    if isinstance(labels, HDBSCANClustering):
        return None if labels.hierarchy.metric == "precomputed" else labels.hierarchy._settings
    return labels if isinstance(labels, Clustering) and not isnan(labels.eps) else None


def _contradiction(name: str, given: object, own: object) -> ValueError:
    return ValueError(f"{name} is {given!r}, but the clustering's is {own!r}; leave {name} out")


def _read_points(
    points: ArrayLike, metric: str, box: Box | None, settings: Clustering | Settings | None
) -> tuple[Points, Lengths]:
    own_box = None if settings is None else settings.box
    # A centroid is wrapped into the box, which a new origin would move.
    read = as_points if box is None and own_box is None else Points
    given = read("points", points, metric, warns_of_unit=False)
    if settings is not None and settings._unit is not None:
        given.convert_to(settings._unit)
    lengths = box_lengths(box, given)
    if settings is not None and box is not None and periods(lengths) != periods(own_box):
        raise _contradiction("box", lengths, own_box)
    return given, own_box or lengths


def _lend_values(values: Any, points: Points) -> tuple[list[_Value], list[object]]:
    columns = columns_of(values)
    if not columns and not isinstance(values, Mapping):
        raise TypeError("values must map names to columns, as a dict or a data frame does")
    described: list[_Value] = []
    lent: list[object] = []
    for key, column in columns:
        name = f"values[{key!r}]"
        if any(value.name == str(key) for value in described):
            raise ValueError(f"values has two columns named {key}")
        numbers, unit = split(name, column)
        matrix = as_matrix(name, numbers)
        given = Operand(name, numbers if matrix is None else matrix, points, widen_half=True)
        if given.shape[:1] != points.shape[:1] or len(given.shape) > 2 or 0 in given.shape[1:]:
            raise ValueError(
                f"{name} has shape {given.shape}; it must have a number or a vector for each of "
                f"the {points.shape[0]} points"
            )
        if given.dtype.startswith("complex"):
            raise TypeError(f"{name} has dtype {given.dtype}; it must hold real numbers")
        first = len(lent)
        if len(given.shape) == 1:
            lent.append(given.lend())
        else:
            with given.library.keeping_64_bits():
                lent += [given.library.lend(given.array[:, k]) for k in range(given.shape[1])]
        rows = first if len(given.shape) == 1 else slice(first, len(lent))
        described.append(_Value(str(key), unit, rows))
    return described, lent


def _value_columns(
    described: list[_Value], figures: dict[str, Array], weight_unit: Unit | None
) -> dict[str, Array]:
    table = {}
    for name, unit, rows in described:
        for figure, matrix in figures.items():
            with library_of(matrix).keeping_64_bits():
                column = matrix[rows].T if isinstance(rows, slice) else matrix[rows]
            own = unit
            if figure == "sum" and weight_unit is not None:
                own = weight_unit if unit is None else unit * weight_unit
            table[f"{name}_{figure}"] = with_unit(name, column, own)
    return table


def summarize(
    points: ArrayLike,
    labels: ArrayLike | Clustering | HDBSCANClustering,
    *,
    weights: ArrayLike | None = None,
    values: Any = None,
    oriented: bool = False,
    members: bool = False,
    metric: str = _EUCLIDEAN,
    box: Box | None = None,
    device: str = "auto",
    threads: int | None = None,
    progress: Callable[[float], object] | None = None,
) -> dict[str, Array]:
    """A row for each label that is not negative, ascending. `flatten` readies it for a data frame.

    Args:
        labels: an integer for each point, or the result of `dbscan`, `fof` or `hdbscan`, which
            brings its own metric and box.
        values: a dict or a data frame of further columns, with a number or a vector for each point.
        oriented: also fit a box to each cluster. It needs up to 3 dimensions, and the metric
            euclidean, manhattan or chebyshev.
        members: also list each cluster's points.
        points, weights, metric, box, device, threads, progress: as for `dbscan`.

    The result has these columns:

    - cluster, size: the label, and the number of its members.
    - weight: the sum of their weights, which are 1 by default.
    - centroid: their weighted mean, shape (clusters, d). It is taken on the sphere for the metrics
      cosine, geo, haversine and sky, and across a periodic face where that is nearer.
    - lower, upper: the least and greatest of each coordinate.
    - radius: the weighted RMS distance to the centroid, in the units of eps.
    - representative: the index of the member nearest the centroid; of equals, the lowest.
    - NAME_sum, NAME_mean, NAME_std: for each of `values`, weighted. The deviation is that of the
      population.
    - axes, box_centre, extents: with `oriented`, a box that holds the cluster: the rows of a
      rotation, its centre, and its full length along each axis, the longest first.
    - offsets, members: with `members`, row k has members[offsets[k] : offsets[k + 1]], ascending.
    """
    settings = _settings_of(labels)
    if settings is not None:
        if metric is not _EUCLIDEAN and metric != settings.metric:
            raise _contradiction("metric", metric, settings.metric)
        metric = settings.metric
    if isinstance(labels, (Clustering, HDBSCANClustering)):
        labels = labels.labels
    given, lengths = _read_points(points, metric, box, settings)
    weights, weight_unit = split("weights", weights)
    described, lent_values = ([], []) if values is None else _lend_values(values, given)
    lent = (
        given.lend(),
        Operand("labels", labels, given, if_empty="int64").lend(),
        None if weights is None else Operand("weights", weights, given, widen_half=True).lend(),
        lend_space(given, metric, lengths),
        lent_values,
    )
    library = given.library
    with borrowed(device, threads, library.stream) as context:
        columns = context.summarize(*lent, bool(oriented), bool(members), progress)
    table = {name: library.uncut(name, library.take_over(own)) for name, own in columns.items()}
    table |= {name: given.restore(table[name]) for name in _PLACES if name in table}
    table |= {own: with_unit("points", table[own], given.unit) for own in _LENGTHS if own in table}
    table["weight"] = with_unit("weights", table["weight"], weight_unit)
    figures = {own: table.pop(f"value_{own}s", None) for own in ("sum", "mean", "std")}
    return table | _value_columns(described, figures, weight_unit)

"""DBSCAN and friends-of-friends."""

from collections.abc import Callable
from dataclasses import dataclass, field
from math import nan
from typing import Any

from shoal._arguments import check_format, integer, length, real
from shoal._arrays import Array, ArrayLike, Operand, lend_column
from shoal._context import borrowed
from shoal._points import points_for
from shoal._space import Box, box_lengths, lend_space
from shoal._units import Unit

_PICKLE_FORMAT = 1


@dataclass(frozen=True, kw_only=True, eq=False)
class Clustering:
    """The clusters of some points. The arrays are of the points' kind, on their device."""

    labels: Array
    """int32 (over MPI, int64): each point's cluster, from 0 by lowest core point, or -1."""
    core: Array
    """bool: whether a point's neighbours, itself included, number or weigh min_samples."""
    n_clusters: int
    eps: float
    min_samples: int
    min_cluster_size: int
    device: str
    """Where the work was done: "cpu" or "cuda:N"."""
    metric: str = "euclidean"
    box: tuple[float, ...] | None = None
    groups: ArrayLike | None = None
    """The very array that was given, for `predict`."""
    on_nan: str = "error"
    mask: ArrayLike | None = None
    time_eps: Any = None
    """As it was given, or None for a clustering without time."""
    _unit: Unit | None = field(default=None, repr=False)
    """Of the points, and so of eps and box."""

    def __getstate__(self) -> dict[str, Any]:
        return {"format": _PICKLE_FORMAT, **vars(self)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        check_format("Clustering", state.get("format", 0), _PICKLE_FORMAT)
        vars(self).update({name: value for name, value in state.items() if name != "format"})


def _cluster(
    given: Operand,
    neighbors: Operand | None,
    eps: float,
    weights: ArrayLike | None,
    min_samples: int,
    min_cluster_size: int,
    device: str,
    threads: int | None,
    progress: Callable[[float], object] | None,
    metric: str = "euclidean",
    box: tuple[float, ...] | None = None,
    groups: ArrayLike | None = None,
    on_nan: str = "error",
    mask: ArrayLike | None = None,
    time: ArrayLike | None = None,
    time_eps: Any = None,
    unit: Unit | None = None,
) -> Clustering:
    """`given` is the points, or with `neighbors` a graph's offsets."""
    min_samples = integer("min_samples", min_samples)
    min_cluster_size = integer("min_cluster_size", min_cluster_size)
    library, count = given.library, max(sum(given.shape[:1]) - bool(neighbors), 0)
    with borrowed(device, threads, library.stream) as context:
        labels = library.empty(context, (count,), "int32")
        core = library.empty(context, (count,), "bool")
        lent = (
            given.lend(),
            neighbors and neighbors.lend(),
            lend_column("weights", weights, given),
            library.lend(labels),
            library.lend(core),
            lend_space(given, metric, box, groups, None, on_nan, mask, time, time_eps),
        )
        n_clusters, used = context.dbscan(*lent, eps, min_samples, min_cluster_size, progress, None)
    found = Clustering.__new__(Clustering)
    vars(found).update(  # a frozen class's own __init__ takes a tenth of a small call
        labels=library.deliver(labels),
        core=library.deliver(core),
        n_clusters=n_clusters,
        eps=eps,
        min_samples=min_samples,
        min_cluster_size=min_cluster_size,
        device=used,
        metric=metric,
        box=box,
        groups=groups,
        on_nan=on_nan,
        mask=mask,
        time_eps=time_eps,
        _unit=unit,
    )
    return found


def dbscan(
    points: ArrayLike,
    eps: float,
    min_samples: int = 5,
    *,
    metric: str = "euclidean",
    weights: ArrayLike | None = None,
    box: Box | None = None,
    groups: ArrayLike | None = None,
    time: ArrayLike | None = None,
    time_eps: Any = None,
    mask: ArrayLike | None = None,
    min_cluster_size: int = 1,
    on_nan: str = "error",
    device: str = "auto",
    threads: int | None = None,
    progress: Callable[[float], object] | None = None,
) -> Clustering:
    """Cluster points by density, with the labels of scikit-learn's DBSCAN.

    Args:
        points: shape (n, d), or (n,) for one dimension: a NumPy, PyTorch, CuPy or JAX array, or
            anything that NumPy, DLPack or the CUDA array interface can read. float32 and float64
            are used where they lie. It may also be a table, a column of vectors, point geometry, a
            quantity with a unit or a SkyCoord.
        eps: the greatest distance between neighbours, from 1e-150 to 1e150. A quantity is
            converted to the unit of the points, or of the metric.
        min_samples: a point with this many neighbours, itself included, is core.
        metric: "euclidean", "manhattan", "chebyshev" or "cosine"; "geo" for (latitude, longitude)
            in degrees with eps in metres; "haversine" for the same in radians; or "sky" for
            (right ascension, declination) and eps in degrees.
        weights: a finite number for each point, of any sign. A point is then core if its
            neighbours' weights, its own included, add up to min_samples.
        box: the periodic length of each axis, 0 for an open one, or one length for all. Points
            outside are wrapped.
        groups: an integer or a text for each point. Points of different groups are never
            neighbours.
        time: a number or a datetime for each point. Neighbours then also differ by at most
            `time_eps`. Integers and datetimes are compared exactly.
        time_eps: a number for numbers, and for datetimes a timedelta or text such as "15min".
        mask: a bool for each point. Where it is false, the point is noise and nobody's neighbour.
        min_cluster_size: smaller clusters become noise, and the rest are renumbered in order.
        on_nan: "error", or "noise" to make that of the rows with NaN, NaT or infinity.
        device: "cpu", "cuda", "cuda:N", or "auto": the GPU for GPU arrays, and for host arrays
            where that is faster. "cuda:all" deals large host arrays out to every GPU.
        threads: the most CPU threads to use; by default, all that the process may.
        progress: called with the fraction done, the last time with 1.0. If it raises, the call
            stops with that exception.
    """
    given = points_for(eps, points, metric)
    eps = real("eps", given.length("eps", eps))
    settings = eps, weights, min_samples, min_cluster_size, device, threads, progress
    space = metric, box_lengths(box, given), groups, on_nan, mask, time, time_eps
    return _cluster(given, None, *settings, *space, given.unit)


def dbscan_graph(
    offsets: ArrayLike,
    neighbors: ArrayLike,
    min_samples: int = 5,
    *,
    weights: ArrayLike | None = None,
    min_cluster_size: int = 1,
    device: str = "auto",
    threads: int | None = None,
    progress: Callable[[float], object] | None = None,
) -> Clustering:
    """DBSCAN of a ready graph, in which point i has neighbors[offsets[i] : offsets[i + 1]].

    A point counts itself once, stored or not, and every other entry of its own row. A link that is
    stored either way joins. The result's `eps` is NaN, and the other arguments are as for `dbscan`.
    """
    rows = Operand("offsets", offsets, if_empty="int64")
    entries = Operand("neighbors", neighbors, rows, if_empty="int64")
    return _cluster(
        rows, entries, nan, weights, min_samples, min_cluster_size, device, threads, progress
    )


def fof(
    points: ArrayLike,
    linking_length: float,
    *,
    min_cluster_size: int = 2,
    metric: str = "euclidean",
    box: Box | None = None,
    groups: ArrayLike | None = None,
    time: ArrayLike | None = None,
    time_eps: Any = None,
    mask: ArrayLike | None = None,
    on_nan: str = "error",
    device: str = "auto",
    threads: int | None = None,
    progress: Callable[[float], object] | None = None,
) -> Clustering:
    """Friends-of-friends: join all points within `linking_length` of each other.

    This is `dbscan` with eps = linking_length and min_samples = 1, so every point is core. Groups
    of fewer than `min_cluster_size` get the label -1.
    """
    given = points_for(linking_length, points, metric)
    eps = length("linking_length", given.length("linking_length", linking_length))
    settings = eps, None, 1, min_cluster_size, device, threads, progress
    space = metric, box_lengths(box, given), groups, on_nan, mask, time, time_eps
    return _cluster(given, None, *settings, *space, given.unit)

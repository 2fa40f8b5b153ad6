"""DBSCAN and friends-of-friends."""

from collections.abc import Callable
from dataclasses import dataclass
from math import nan

from shoal._arguments import integer, real
from shoal._arrays import Array, Operand, as_points
from shoal._context import borrowed


@dataclass(frozen=True, kw_only=True, eq=False)
class Clustering:
    """The clusters of some points. The arrays are of the points' kind, on their device."""

    labels: Array
    """int32: each point's cluster, numbered from 0 by lowest core point, or -1 for noise."""
    core: Array
    """bool: whether a point has at least min_samples neighbours, itself included."""
    n_clusters: int
    eps: float
    min_samples: int
    min_cluster_size: int
    device: str
    """Where the work was done: "cpu" or "cuda:N"."""


def _cluster(
    given: Operand,
    neighbors: Operand | None,
    eps: float,
    min_samples: int,
    min_cluster_size: int,
    device: str,
    threads: int | None,
    progress: Callable[[float], object] | None,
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
            library.lend(labels),
            library.lend(core),
        )
        n_clusters, used = context.dbscan(*lent, eps, min_samples, min_cluster_size, progress)
    return Clustering(
        labels=library.deliver(labels),
        core=library.deliver(core),
        n_clusters=n_clusters,
        eps=eps,
        min_samples=min_samples,
        min_cluster_size=min_cluster_size,
        device=used,
    )


def dbscan(
    points: Array,
    eps: float,
    min_samples: int = 5,
    *,
    min_cluster_size: int = 1,
    device: str = "auto",
    threads: int | None = None,
    progress: Callable[[float], object] | None = None,
) -> Clustering:
    """Cluster points by density, with the labels of scikit-learn's DBSCAN.

    Args:
        points: shape (n, d), or (n,) for one dimension: a NumPy, PyTorch, CuPy or JAX array, or
            anything NumPy can read. float32 and float64 are used where they lie.
        eps: the greatest distance between neighbours, from 1e-150 to 1e150.
        min_samples: a point with this many neighbours, itself included, is core.
        min_cluster_size: smaller clusters become noise, and the rest are renumbered in order.
        device: "cpu", "cuda", "cuda:N", or "auto": the GPU for GPU arrays, and for host arrays
            where that is faster.
        threads: the most CPU threads to use; by default, all that the process may.
        progress: called with the fraction done, the last time with 1.0. If it raises, the call
            stops with that exception.
    """
    eps = real("eps", eps)
    settings = eps, min_samples, min_cluster_size
    return _cluster(as_points("points", points), None, *settings, device, threads, progress)


def dbscan_graph(
    offsets: Array,
    neighbors: Array,
    min_samples: int = 5,
    *,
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
    return _cluster(rows, entries, nan, min_samples, min_cluster_size, device, threads, progress)


def fof(
    points: Array,
    linking_length: float,
    *,
    min_cluster_size: int = 2,
    device: str = "auto",
    threads: int | None = None,
    progress: Callable[[float], object] | None = None,
) -> Clustering:
    """Friends-of-friends: join all points within `linking_length` of each other.

    This is `dbscan` with eps = linking_length and min_samples = 1, so every point is core. Groups
    of fewer than `min_cluster_size` get the label -1.
    """
    return dbscan(
        points,
        real("linking_length", linking_length),
        1,
        min_cluster_size=min_cluster_size,
        device=device,
        threads=threads,
        progress=progress,
    )

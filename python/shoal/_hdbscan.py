"""HDBSCAN."""

from collections.abc import Callable

from shoal import _native
from shoal._arguments import integer
from shoal._arrays import Array, ArrayLike, Library, Operand
from shoal._context import borrowed
from shoal._hierarchy import HDBSCANClustering, Hierarchy, Selection, Settings
from shoal._points import as_points
from shoal._space import Box, box_lengths, lend_space


def _min_samples(given: int | None, wanted: Selection) -> int:
    if given is None:
        return wanted.min_cluster_size
    if integer("min_samples", given) < 1:  # the library reads 0 as its default
        raise ValueError(f"min_samples is {given}; it must be at least 1")
    return integer("min_samples", given)


def _hierarchy(
    context: _native.Context, library: Library, made: "_native.Made", count: int, settings: Settings
) -> Hierarchy:
    hierarchy = Hierarchy.__new__(Hierarchy)
    hierarchy._take(made, count, settings, library.deliver(library.empty(context, (1,), "int32")))
    return hierarchy


def hdbscan(
    points: ArrayLike,
    min_cluster_size: int = 5,
    min_samples: int | None = None,
    *,
    method: str = "eom",
    epsilon: float = 0,
    max_cluster_size: int | None = None,
    allow_single_cluster: bool = False,
    metric: str = "euclidean",
    box: Box | None = None,
    groups: ArrayLike | None = None,
    mask: ArrayLike | None = None,
    on_nan: str = "error",
    device: str = "auto",
    threads: int | None = None,
    progress: Callable[[float], object] | None = None,
) -> HDBSCANClustering:
    """Cluster points of mixed density, with no eps. The order of the rows does not matter.

    Args:
        points: as for `dbscan`.
        min_cluster_size: the fewest points of a cluster, at least 2.
        min_samples: as for `dbscan`; more makes more points noise. By default it is
            `min_cluster_size`, and 1 gives single linkage.
        method: "eom" takes the most stable clusters, and "leaf" those that do not split.
        epsilon: splits below this distance are undone.
        max_cluster_size: "eom" takes no larger cluster.
        allow_single_cluster: whether all points, or a whole group, may be one cluster.
        metric, box, groups, mask, on_nan, device, threads, progress: as for `dbscan`. Each group
            is clustered as if it were alone.
    """
    given = as_points("points", points, metric)
    epsilon = given.length("epsilon", epsilon)
    wanted = Selection(min_cluster_size, method, epsilon, max_cluster_size, allow_single_cluster)
    library, count, lengths = given.library, given.shape[0], box_lengths(box, given)
    settings = Settings(
        _min_samples(min_samples, wanted),
        metric,
        lengths,
        groups,
        on_nan,
        mask is not None,
        given.unit,
    )
    space = lend_space(given, metric, lengths, groups, on_nan=on_nan, mask=mask)
    with borrowed(device, threads, library.stream) as context:
        outputs = wanted.lend_outputs(context, library, count)
        n_clusters, made = context.hdbscan(
            given.lend(), space, settings.min_samples, wanted.settings, outputs, progress
        )
        return wanted.result(n_clusters, _hierarchy(context, library, made, count, settings))


def hdbscan_of_distances(
    distances: ArrayLike,
    rows: tuple[Array, Array] | None,
    alpha: float,
    settings: Settings,
    wanted: Selection,
    threads: int | None,
) -> HDBSCANClustering:
    """Of a whole matrix, or of a graph whose `rows` are its offsets and its neighbours."""
    given = Operand("distances", distances)
    library, count = given.library, len(rows[0]) - 1 if rows else given.shape[0]
    offsets, neighbors = [Operand("rows", part).lend() for part in rows] if rows else (None, None)
    graph = offsets, neighbors, given.lend(), alpha
    with borrowed("auto", threads, library.stream) as context:
        outputs = wanted.lend_outputs(context, library, count)
        n_clusters, made = context.hdbscan_graph(
            *graph, settings.min_samples, wanted.settings, outputs, None
        )
        return wanted.result(n_clusters, _hierarchy(context, library, made, count, settings))

"""Labelling new points."""

from collections.abc import Callable
from math import isnan

from shoal._arrays import Array, ArrayLike, Operand
from shoal._context import borrowed
from shoal._dbscan import Clustering
from shoal._hierarchy import HDBSCANClustering, Settings
from shoal._index import Index
from shoal._points import Points, as_points
from shoal._space import lend_space, periods


def _settings_of(clustering: Clustering | HDBSCANClustering) -> Clustering | Settings:
    if isinstance(clustering, HDBSCANClustering):
        if clustering.hierarchy.metric == "precomputed":
            raise ValueError(
                "the clustering is of ready distances, so it has no metric to predict with"
            )
        return clustering.hierarchy._settings
    if not isinstance(clustering, Clustering):
        raise TypeError(
            "clustering must be the result of dbscan or fof, or of hdbscan, not only its labels"
        )
    if isnan(clustering.eps):
        raise ValueError("the clustering is of a graph, so it has no eps to predict with")
    if clustering.time_eps is not None:
        raise ValueError("the clustering was made with time, which predict cannot take for queries")
    return clustering


def _mask_of(clustering: Clustering | HDBSCANClustering) -> Array | None:
    """Read from the result, since the caller may have changed the mask since."""
    if isinstance(clustering, Clustering):
        return None if clustering.mask is None else clustering.core  # no other point gives a label
    return clustering.core_distances >= 0 if clustering.hierarchy._settings.has_mask else None


def _check_index(index: Index, count: int, settings: Clustering | Settings, device: str) -> None:
    for name, own, wanted in [
        ("number of points", len(index), count),
        ("metric", index.metric, settings.metric),
        ("box", periods(index.box), periods(settings.box)),
        ("use of groups", index.has_groups, settings.groups is not None),
    ]:
        if own != wanted:
            raise ValueError(
                f"the index and the clustering differ in their {name}, {own!r} and {wanted!r}; "
                "build the index from the points and settings that were clustered"
            )
    if settings._unit is not None and str(index._unit) != str(settings._unit):
        raise ValueError(f"the index is in {index._unit}, but the clustering in {settings._unit}")
    if isinstance(settings, Settings) and settings.has_mask:
        raise ValueError(
            "the clustering was made with a mask, but an index holds all points; pass the points"
        )
    if str(device) not in ("auto", index.device, index.device.partition(":")[0]):
        raise ValueError(f"device is {device!r}, but the index is on {index.device}; leave it out")


def predict(
    points: ArrayLike | Index,
    clustering: Clustering | HDBSCANClustering,
    queries: ArrayLike,
    *,
    groups: ArrayLike | None = None,
    device: str = "auto",
    threads: int | None = None,
    progress: Callable[[float], object] | None = None,
) -> Array:
    """Label new points, without changing the clusters.

    For DBSCAN a query is a border point: it gets the lowest label among the core points within eps
    that have one, or -1. For HDBSCAN it gets the label of the near point that it would join first,
    if that is before the cluster joins another; the points themselves get the labels of the fit.
    The result is int32, of the queries' kind and on their device.

    Args:
        points: those that were clustered, or an `Index` of them with the same metric, box and
            groups. Nothing is then built, and the work is done on the index's device.
        clustering: their result, which has the metric and the other settings. One made with
            `time` is refused.
        groups: the queries' groups, if the points had groups.
        device, threads, progress: as for `dbscan`.
    """
    settings = _settings_of(clustering)
    asking = Points("queries", queries, settings.metric, warns_of_unit=False)
    library = asking.library

    def lent(name: str, values: ArrayLike) -> object:
        return Operand(name, values, asking).lend()

    if isinstance(points, Index):
        _check_index(points, len(clustering.labels), settings, device)
        searched, space = points._lend(asking, groups)
    else:
        given = as_points("points", points, settings.metric, asking, settings._unit is None)
        if settings._unit is not None:
            given.convert_to(settings._unit)
        asking.align(
            given.unit if settings._unit is None else settings._unit, given.crs, given.origin
        )
        searched = given.lend()
        fitted = settings.metric, settings.box, settings.groups
        space = lend_space(asking, *fitted, groups, settings.on_nan, _mask_of(clustering))
    labels = lent("labels", clustering.labels)
    with borrowed(device, threads, library.stream) as context:
        predicted = library.empty(context, asking.shape[:1], "int32")
        asked = asking.lend(), library.lend(predicted), space
        if isinstance(clustering, Clustering):
            core = lent("core", clustering.core)
            context.predict(searched, labels, core, *asked, clustering.eps, progress)
        else:
            cores = lent("core_distances", clustering.core_distances)
            limits = lent("limits", clustering._limits)
            context.hdbscan_predict(
                searched, labels, cores, limits, *asked, settings.min_samples, progress
            )
    return library.deliver(predicted)

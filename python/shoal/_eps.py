"""Choosing eps."""

from collections.abc import Callable

from shoal._arguments import integer
from shoal._arrays import Array, ArrayLike
from shoal._context import borrowed
from shoal._points import as_points
from shoal._space import Box, box_lengths, lend_space


def k_distances(
    points: ArrayLike,
    k: int,
    *,
    metric: str = "euclidean",
    box: Box | None = None,
    groups: ArrayLike | None = None,
    mask: ArrayLike | None = None,
    on_nan: str = "error",
    device: str = "auto",
    threads: int | None = None,
    progress: Callable[[float], object] | None = None,
) -> Array:
    """Each point's distance to its k-th nearest, itself included, in float64.

    It is rounded up, to at least 1e-150, so that as eps it makes the point core at min_samples k.
    It is infinite if no eps would, as in a group of fewer than k, and NaN for a row that `mask` or
    `on_nan` leaves out. The other arguments are as for `dbscan`.
    """
    given = as_points("points", points, metric)
    library = given.library
    space = lend_space(given, metric, box_lengths(box, given), groups, on_nan=on_nan, mask=mask)
    with borrowed(device, threads, library.stream) as context:
        distances = library.empty(context, given.shape[:1], "float64")
        context.k_distances(given.lend(), library.lend(distances), space, integer("k", k), progress)
    return library.deliver(distances)


def knee_and_curve(
    points: ArrayLike,
    min_samples: int,
    metric: str,
    box: Box | None,
    groups: ArrayLike | None,
    on_nan: str,
    device: str,
    threads: int | None,
    progress: Callable[[float], object] | None,
    mask: ArrayLike | None = None,
) -> tuple[float, list[float], str]:
    """And the device that did the work."""
    given = as_points("points", points, metric)
    space = lend_space(given, metric, box_lengths(box, given), groups, on_nan=on_nan, mask=mask)
    with borrowed(device, threads, given.library.stream) as context:
        return context.suggest_eps(
            given.lend(), space, integer("min_samples", min_samples), progress
        )


def suggest_eps(
    points: ArrayLike,
    min_samples: int = 5,
    *,
    metric: str = "euclidean",
    box: Box | None = None,
    groups: ArrayLike | None = None,
    mask: ArrayLike | None = None,
    on_nan: str = "error",
    device: str = "auto",
    threads: int | None = None,
    progress: Callable[[float], object] | None = None,
) -> float:
    """A first eps to try: the knee of the sorted `k_distances`, for k = min_samples or 2.

    Above 16,384 points, a fixed sample of them is measured against all. The arguments are as for
    `dbscan`.
    """
    settings = metric, box, groups, on_nan
    return knee_and_curve(points, min_samples, *settings, device, threads, progress, mask)[0]

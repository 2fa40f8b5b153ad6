"""DBSCAN and friends-of-friends of a Dask array, as plain tasks."""

from typing import Any as _Any

from shoal import _arguments, _dbscan, _space

try:
    from shoal import _dask_graph
except ImportError as error:
    raise ImportError(f"shoal.dask needs Dask: pip install 'shoal[dask]' ({error})") from error

__all__ = ["dbscan", "fof"]


def dbscan(
    points: _Any,
    eps: float,
    min_samples: int = 5,
    *,
    metric: str = "euclidean",
    weights: _Any | None = None,
    box: _space.Box | None = None,
    groups: _Any | None = None,
    time: _Any | None = None,
    time_eps: _Any = None,
    mask: _Any | None = None,
    min_cluster_size: int = 1,
    on_nan: str = "error",
    parts: int | None = None,
    device: str = "auto",
    threads: int | None = 1,
) -> _dbscan.Clustering:
    """`shoal.dbscan` of a Dask array with 1 to 3 columns, on Dask's current scheduler or client.

    It returns when the work is done. `labels` and `core` are Dask arrays in the points' chunks, and
    stay on the workers. The labels are int32, or int64 from 2**31 points on.

    Args:
        weights, groups, time, mask: Dask arrays with a value for each point, in any chunks. Groups
            are integers.
        parts: how many boxes space is cut into, each of which is one task. By default, as many as
            the points have chunks.
        device: of each worker. "auto" takes its GPU where that is faster.
        threads: of each task. None is all that its worker may use.
    """
    given = {"points": points, "weights": weights, "groups": groups, "time": time, "mask": mask}
    arrays = _dask_graph.aligned(given)
    steps = _dask_graph.steps_for(
        arrays,
        box,
        time_eps,
        eps=_arguments.real("eps", eps),
        min_samples=_arguments.integer("min_samples", min_samples),
        min_cluster_size=_arguments.integer("min_cluster_size", min_cluster_size),
        metric=metric,
        on_nan=on_nan,
        device=device,
        threads=threads,
    )
    count = arrays["points"].numblocks[0] if parts is None else _arguments.integer("parts", parts)
    found = _dask_graph.compute(steps, arrays, time_eps, count)
    return _dbscan.Clustering(
        labels=found.labels,
        core=found.core,
        n_clusters=found.clusters,
        eps=steps.eps,
        min_samples=steps.min_samples,
        min_cluster_size=steps.min_cluster_size,
        device=found.device,
        metric=metric,
        box=steps.box,
        groups=groups,
        on_nan=on_nan,
        mask=mask,
        time_eps=time_eps,
    )


def fof(
    points: _Any,
    linking_length: float,
    *,
    min_cluster_size: int = 2,
    metric: str = "euclidean",
    box: _space.Box | None = None,
    groups: _Any | None = None,
    time: _Any | None = None,
    time_eps: _Any = None,
    mask: _Any | None = None,
    on_nan: str = "error",
    parts: int | None = None,
    device: str = "auto",
    threads: int | None = 1,
) -> _dbscan.Clustering:
    """`shoal.fof` of a Dask array. See `dbscan`."""
    return dbscan(
        points,
        _arguments.length("linking_length", linking_length),
        1,
        metric=metric,
        box=box,
        groups=groups,
        time=time,
        time_eps=time_eps,
        mask=mask,
        min_cluster_size=min_cluster_size,
        on_nan=on_nan,
        parts=parts,
        device=device,
        threads=threads,
    )

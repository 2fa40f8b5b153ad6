"""DBSCAN and friends-of-friends of points that are spread over the ranks of mpi4py."""

from collections.abc import Callable as _Callable
from collections.abc import Iterator as _Iterator
from contextlib import ExitStack as _ExitStack
from contextlib import contextmanager as _contextmanager
from typing import Any as _Any

from shoal import _arguments, _arrays, _context, _dbscan, _groups, _points, _space, _units

try:
    from mpi4py import MPI as _MPI

    from shoal import _native_mpi
except ImportError as error:
    raise ImportError(
        "shoal.mpi needs mpi4py, and a build with mpicc on the path: "
        f'pip install ".[mpi]" -C cmake.define.SHOAL_MPI=ON ({error})'
    ) from error

__all__ = ["dbscan", "fof"]


def _check_communicator(comm: _Any) -> None:
    if not isinstance(comm, _MPI.Intracomm) or comm == _MPI.COMM_NULL:
        raise TypeError("comm must be an intracommunicator of mpi4py, such as MPI.COMM_WORLD")
    if not _MPI.Is_initialized() or _MPI.Is_finalized():
        raise RuntimeError("MPI is not running")
    vendor = _MPI.get_vendor()[0]
    if (vendor == "Open MPI") != _native_mpi.IS_OPEN_MPI:
        raise RuntimeError(f"mpi4py runs on {vendor}; build shoal again with the mpicc of that MPI")


def _raise_together(comm: _Any, error: BaseException | None) -> None:
    """What one rank finds before the library is called must stop the others too."""
    culprit = comm.allreduce(comm.size if error is None else comm.rank, _MPI.MIN)
    if culprit == comm.size:
        return
    kinds = ValueError, TypeError, MemoryError
    own = next((kind for kind in kinds if isinstance(error, kind)), RuntimeError)
    kind, message = comm.bcast((own, str(error) or repr(error)), culprit)
    raise kind(f"on rank {culprit}: {message}") from error


@_contextmanager
def _failing_together(comm: _Any) -> _Iterator[None]:
    _check_communicator(comm)
    try:
        yield
    except BaseException as error:
        _raise_together(comm, error)
    _raise_together(comm, None)


def _lend_weights(weights: _arrays.ArrayLike | None, points: _arrays.Operand) -> object | None:
    """The binding would refuse an odd dtype too, but on this rank alone."""
    if weights is None:
        return None
    _units.refuse_unit("weights", weights, "it must be plain numbers; divide it by a unit")
    given = _arrays.Operand("weights", weights, points, widen_half=True)
    if not given.dtype.startswith(("bool", "int", "uint", "float32", "float64")):
        raise TypeError(f"weights has dtype {given.dtype}; convert it to float64")
    return given.lend()


def _agree_on_groups(comm: _Any, groups: _Any, points: _arrays.Operand) -> _Any:
    """Integers, which for text are the same on all ranks."""
    with _failing_together(comm):
        groups, own = _groups.number_groups(groups)
        if groups is not None:
            dtype = _arrays.Operand("groups", groups, points, if_empty="int64").dtype
            if not dtype.startswith(("bool", "int", "uint")):
                raise TypeError(f"groups has dtype {dtype}; it must be integers or text")
    if not comm.allreduce(bool(own), _MPI.LOR):
        return groups
    every = comm.allgather(own or {})
    with _failing_together(comm):
        if own is None and groups is not None and len(groups):
            raise TypeError("groups is numbers here, but text on another rank")
        return _groups.number_alike(groups, own, every) if own else groups


def dbscan(
    comm: _Any,
    points: _arrays.ArrayLike,
    eps: float,
    min_samples: int = 5,
    *,
    metric: str = "euclidean",
    weights: _arrays.ArrayLike | None = None,
    box: _space.Box | None = None,
    groups: _arrays.ArrayLike | None = None,
    mask: _arrays.ArrayLike | None = None,
    min_cluster_size: int = 1,
    on_nan: str = "error",
    device: str = "auto",
    threads: int | None = 1,
    progress: _Callable[[float], object] | None = None,
) -> _dbscan.Clustering:
    """`shoal.dbscan` of all ranks' points, laid end to end. Every rank of `comm` must call this.

    Each passes any share of the points, none included, with 1 to 3 columns, and gets int64 labels
    and the core flags for its own. `n_clusters` counts all. An error on one rank is raised on all.

    Args:
        device: this rank's, such as f"cuda:{rank % 4}". "auto" is where the points are.
        threads: of this rank. None is all that it may use.
    """
    with _ExitStack() as stack:
        with _failing_together(comm):
            eps = _arguments.real("eps", eps)
            min_samples = _arguments.integer("min_samples", min_samples)
            min_cluster_size = _arguments.integer("min_cluster_size", min_cluster_size)
            if progress is not None and not callable(progress):
                raise TypeError(f"progress is {progress!r}; it must be a function")
            given = _points.Points("points", points, metric)
            is_large = given.is_large()
        if comm.allreduce(is_large, _MPI.LOR):  # then all ranks need one origin
            given.move_to(_points.origin_for("points", comm.allgather(given.extents())))
        numbers = _agree_on_groups(comm, groups, given)
        with _failing_together(comm):
            library, lengths = given.library, _space.box_lengths(box, given)
            context = stack.enter_context(_context.borrowed(device, threads, library.stream))
            labels = library.empty(context, given.shape[:1], "int64")
            core = library.empty(context, given.shape[:1], "bool")
            lent = (
                given.lend(),
                None,
                _lend_weights(weights, given),
                library.lend(labels),
                library.lend(core),
                _space.lend_space(given, metric, lengths, numbers, on_nan=on_nan, mask=mask),
            )
        link = _native_mpi.Link()
        link.open(comm.py2f())
        stack.callback(link.close)
        settings = eps, min_samples, min_cluster_size
        n_clusters, used = context.dbscan(*lent, *settings, progress, link.capsule())
    return _dbscan.Clustering(
        labels=library.deliver(labels),
        core=library.deliver(core),
        n_clusters=n_clusters,
        eps=eps,
        min_samples=min_samples,
        min_cluster_size=min_cluster_size,
        device=used,
        metric=metric,
        box=lengths,
        groups=groups,
        mask=mask,
        on_nan=on_nan,
    )


def fof(
    comm: _Any,
    points: _arrays.ArrayLike,
    linking_length: float,
    *,
    min_cluster_size: int = 2,
    metric: str = "euclidean",
    box: _space.Box | None = None,
    groups: _arrays.ArrayLike | None = None,
    mask: _arrays.ArrayLike | None = None,
    on_nan: str = "error",
    device: str = "auto",
    threads: int | None = 1,
    progress: _Callable[[float], object] | None = None,
) -> _dbscan.Clustering:
    """`shoal.fof` of all ranks' points, laid end to end. See `dbscan`."""
    with _failing_together(comm):
        eps = _arguments.length("linking_length", linking_length)
    return dbscan(
        comm,
        points,
        eps,
        1,
        metric=metric,
        box=box,
        groups=groups,
        mask=mask,
        min_cluster_size=min_cluster_size,
        on_nan=on_nan,
        device=device,
        threads=threads,
        progress=progress,
    )

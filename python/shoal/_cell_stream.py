"""Clustering a detector's hits as they arrive."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from threading import Lock
from typing import Any

from shoal._arguments import check_format, real
from shoal._arrays import Array, ArrayLike, Library
from shoal._cell_arguments import Cells, Dtypes, column_names, layout_for, settings_of
from shoal._columns import allocate
from shoal._context import borrowed
from shoal._detector import Detector

_FORMAT = 1


@dataclass(frozen=True, kw_only=True, eq=False)
class StreamClusters:
    """Clusters that can no longer grow. The arrays are of channel0's kind, on its device."""

    n_clusters: int
    first_cluster: int
    """The running number of the first. The others follow, in the order of their first hits."""
    measurements: dict[str, Array]
    """The columns that were asked for, with a row for each cluster."""
    hits: Array | None
    """int64, with `labels=True`: the running numbers of their hits, and of those just dropped."""
    labels: Array | None
    """int64: the running number of each of those hits' cluster, or -1 if it was dropped."""
    device: str
    """Where the work was done: "cpu" or "cuda:N"."""
    _format: int = field(default=_FORMAT, repr=False)

    def __setstate__(self, state: dict[str, Any]) -> None:
        check_format("StreamClusters", state["_format"], _FORMAT)
        self.__dict__.update(state)


class CellStream:
    """Clusters hits that come in chunks, roughly in order of time.

    However they are cut, the clusters are those of one call of `cluster_cells`.

    Args:
        time_window: hits join only if their times differ by less than this.
        lateness: how far a hit may lie behind the latest time of the earlier chunks. Memory
            grows with it and with the rate, but not with the stream's length.
        labels: also return each hit's cluster. An open cluster then costs memory for each hit.
        device: the first chunk with hits settles what "auto" is.
        connectivity, threshold, detector, diameter, columns, threads: as for `cluster_cells`.
    """

    def __init__(
        self,
        time_window: float,
        lateness: float,
        *,
        connectivity: int = 8,
        threshold: float | None = None,
        detector: Detector | None = None,
        diameter: str = "channel1",
        columns: Iterable[str] | None = None,
        labels: bool = False,
        device: str = "auto",
        threads: int | None = None,
    ) -> None:
        settings = settings_of(detector, connectivity, diameter, threshold, time_window)
        self._detector, self._columns, self._labels = detector, column_names(columns), bool(labels)
        self._where, self._lock = (device, threads), Lock()
        # Those of the last chunk with hits, for a call that has none.
        self._library = Library()
        self._dtypes: Dtypes = ((detector and detector._id_dtype) or "int64", "float64", None)
        self._has_hits = False
        layout_for(self._columns, self._dtypes, self._library.sharing)  # refuses a wrong name now
        with borrowed(device, threads, 0) as context:
            self._stream = context.create_stream(settings, real("lateness", lateness), self._labels)

    def __reduce__(self) -> str:
        raise TypeError("a CellStream cannot be pickled or copied")

    @property
    def n_open_clusters(self) -> int:
        """Those that a later hit could still join."""
        return self._stream.open_clusters

    @property
    def n_held_hits(self) -> int:
        """The hits that it keeps in memory for those."""
        return self._stream.held_cells

    def push(
        self,
        module: ArrayLike | None,
        channel0: ArrayLike,
        channel1: ArrayLike | None,
        activation: ArrayLike | None,
        time: ArrayLike,
        *,
        progress: Callable[[float], object] | None = None,
    ) -> StreamClusters:
        """Take more hits, as `cluster_cells` does, and return the clusters that are complete.

        The times have one dtype in all chunks. A hit that is too late raises ValueError, which
        gives the lateness that it needs. A chunk that is refused leaves the stream as it was.
        """
        return self._call(Cells(module, channel0, channel1, activation, time), progress)

    def finish(self, *, progress: Callable[[float], object] | None = None) -> StreamClusters:
        """Return the clusters that are still open. The stream then takes no more hits."""
        return self._call(None, progress)

    def _call(
        self, cells: Cells | None, progress: Callable[[float], object] | None
    ) -> StreamClusters:
        if not self._lock.acquire(blocking=False):
            raise RuntimeError("the stream is in use; it takes one call at a time, in order")
        try:
            return self._advance(cells, progress)
        finally:
            self._lock.release()

    def _advance(
        self, cells: Cells | None, progress: Callable[[float], object] | None
    ) -> StreamClusters:
        count, library = (cells.count, cells.library) if cells else (0, self._library)
        is_typed = cells and (count or not self._has_hits)
        dtypes = cells.dtypes(self._detector) if cells and is_typed else self._dtypes
        layout = layout_for(self._columns, dtypes, library.sharing)
        with borrowed(*self._where, library.stream) as context:
            blocks, room = allocate(library, context, layout, count + self.n_open_clusters)
            shape = (count + self.n_held_hits,)
            lists = [library.empty(context, shape, "int64") for _ in range(2 * self._labels)]
            first, clusters, labelled, used = context.push_cells(
                self._stream,
                cells.lend() if cells else None,
                [*map(library.lend, lists)] or [None, None],
                [*map(library.lend, blocks)],
                layout.native,
                room,
                progress,
            )
        if is_typed:
            self._library, self._dtypes, self._has_hits = library, dtypes, count > 0
        hits, labels = [library.deliver(own, labelled) for own in lists] or [None, None]
        return StreamClusters(
            n_clusters=clusters,
            first_cluster=first,
            measurements=library.carve(blocks, layout.columns, room, clusters),
            hits=hits,
            labels=labels,
            device=used,
        )

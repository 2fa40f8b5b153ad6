"""From a detector's hit cells to clusters and measurements."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from shoal._arguments import warn
from shoal._arrays import Array, ArrayLike
from shoal._cell_arguments import Cells, column_names, layout_for, settings_of
from shoal._columns import allocate
from shoal._context import borrowed
from shoal._detector import Detector


@dataclass(frozen=True, kw_only=True, eq=False)
class CellClusters:
    """Clusters of cells. The arrays are of channel0's kind, on its device."""

    labels: Array
    """int32: each cell's cluster, numbered from 0 by first cell, or -1 if it was dropped."""
    n_clusters: int
    measurements: dict[str, Array]
    """The columns that were asked for, with a row for each cluster."""
    offsets: Array | None
    """int64, with `members`: cluster k is members[offsets[k] : offsets[k + 1]]."""
    members: Array | None
    """int32, on request: each cluster's cells, ascending."""
    device: str
    """Where the work was done: "cpu" or "cuda:N"."""


def cluster_cells(
    module: ArrayLike | None,
    channel0: ArrayLike,
    channel1: ArrayLike | None,
    activation: ArrayLike | None = None,
    *,
    time: ArrayLike | None = None,
    time_window: float | None = None,
    events: ArrayLike | None = None,
    connectivity: int = 8,
    threshold: float | None = None,
    detector: Detector | None = None,
    diameter: str = "channel1",
    columns: Iterable[str] | None = None,
    members: bool = False,
    device: str = "auto",
    threads: int | None = None,
    progress: Callable[[float], object] | None = None,
) -> CellClusters:
    """Join the cells of a module that touch or are the same, and measure each cluster.

    Cells may come in any order. It is fastest if each module's lie together, ascending by channel1
    and then by channel0.

    Args:
        module: an integer id of up to 64 bits for each cell, or None for a single module.
        channel0, channel1: integers. For strips, channel1 is 0 or None.
        activation: each cell's weight, at least 0 unless the threshold drops it. By default 1.
        time: integers or floats. A cluster's time is its earliest.
        time_window: cells join only if their times differ by less than this. Times without it
            get a warning, since cells of all times then join.
        events: an integer for each cell. Cells of different events never join.
        connectivity: 8, or 4 to join no corners.
        threshold: cells whose activation is at most this get the label -1.
        detector: where the channels lie. Without one, channel c spans c to c + 1.
        diameter: the width along "channel0" or "channel1", their "maximum", or the "diagonal".
        columns: the measurements wanted, by default all: geometry_id, local0, local1, var_local0,
            var_local1, diameter, dimensions, subspace, charge, size, time, min_channel0,
            min_channel1, max_channel0, max_channel1, event.
        members: also list each cluster's cells.
        device, threads, progress: as for `dbscan`.
    """
    settings = settings_of(detector, connectivity, diameter, threshold, time_window)
    cells = Cells(module, channel0, channel1, activation, time, events)
    if time is not None and time_window is None:
        warn("cells of all times are joined; time_window keeps them apart, unless it is inf")
    library, count = cells.library, cells.count
    layout = layout_for(column_names(columns), cells.dtypes(detector), library.sharing)
    lend = library.lend
    with borrowed(device, threads, library.stream) as context:
        labels = library.empty(context, (count,), "int32")
        offsets = library.empty(context, (count + 1,), "int64") if members else None
        listed = library.empty(context, (count,), "int32") if members else None
        blocks, room = allocate(library, context, layout, count)
        clusters, in_clusters, used = context.cluster_cells(
            cells.lend(),
            [lend(labels), lend(offsets), lend(listed)] if members else [lend(labels), None, None],
            [*map(lend, blocks)],
            layout.native,
            room,
            settings,
            progress,
        )
    return CellClusters(
        labels=library.deliver(labels),
        n_clusters=clusters,
        measurements=library.carve(blocks, layout.columns, room, clusters),
        offsets=library.deliver(offsets, clusters + 1) if members else None,
        members=library.deliver(listed, in_clusters) if members else None,
        device=used,
    )

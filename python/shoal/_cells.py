"""From a detector's hit cells to clusters and measurements."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache
from math import inf

from shoal._arguments import choice, real, warn
from shoal._arrays import Array, Operand, Sharing
from shoal._choices import DIAMETERS
from shoal._columns import Layout, allocate, lay_out
from shoal._context import borrowed
from shoal._detector import Detector, as_ids

# In the order of shoal_measurements. Two take their dtype from the input.
_COLUMNS = {
    "geometry_id": "",
    **dict.fromkeys(["local0", "local1", "var_local0", "var_local1", "diameter"], "float32"),
    "dimensions": "uint8",
    "subspace": "uint8",
    "charge": "float32",
    "size": "int32",
    "time": "",
    **dict.fromkeys(["min_channel0", "min_channel1", "max_channel0", "max_channel1"], "int32"),
}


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


@lru_cache(maxsize=64)
def _layout(
    names: tuple[str, ...] | None, id_dtype: str, time_dtype: str | None, sharing: Sharing
) -> Layout:
    if names is None:
        names = tuple(name for name in _COLUMNS if time_dtype or name != "time")
    dtypes = _COLUMNS | {"geometry_id": id_dtype, "time": time_dtype or "float64"}
    wanted = [
        (name, choice("a column", name, [*_COLUMNS]), dtypes[name], 2 if name == "subspace" else 1)
        for name in dict.fromkeys(names)
    ]
    return lay_out(wanted, sharing)


def cluster_cells(
    module: Array | None,
    channel0: Array,
    channel1: Array | None,
    activation: Array | None = None,
    *,
    time: Array | None = None,
    time_window: float | None = None,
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
        activation: each cell's weight, at least 0. By default 1.
        time: integers or floats. A cluster's time is its earliest.
        time_window: cells join only if their times differ by less than this. Times without it
            get a warning, since cells of all times then join.
        connectivity: 8, or 4 to join no corners.
        threshold: cells whose activation is at most this get the label -1.
        detector: where the channels lie. Without one, channel c spans c to c + 1.
        diameter: the width along "channel0" or "channel1", their "maximum", or the "diagonal".
        columns: the measurements wanted, by default all: geometry_id, local0, local1, var_local0,
            var_local1, diameter, dimensions, subspace, charge, size, time, min_channel0,
            min_channel1, max_channel0, max_channel1.
        members: also list each cluster's cells.
        device, threads, progress: as for `dbscan`.
    """
    if detector is not None and not isinstance(detector, Detector):
        raise TypeError(f"detector is {detector!r}; it must be a shoal.Detector")
    settings = (
        detector._tables if detector else None,
        (4, 8)[choice("connectivity", connectivity, (4, 8))],
        choice("diameter", diameter, DIAMETERS),
        -inf if threshold is None else real("threshold", threshold),
        inf if time_window is None else real("time_window", time_window),
    )
    main = Operand("channel0", channel0, if_empty="int64")
    modules, rows, activations, times = [
        None if values is None else Operand(name, values, main, "int64", True)
        for name, values in [
            ("module", as_ids(module)),
            ("channel1", channel1),
            ("activation", activation),
            ("time", time),
        ]
    ]
    if times and time_window is None:
        warn("cells of all times are joined; time_window keeps them apart, unless it is inf")
    library, count = main.library, sum(main.shape[:1])
    layout = _layout(
        None if columns is None else (columns,) if isinstance(columns, str) else tuple(columns),
        (detector and detector._id_dtype)
        or ("uint64" if modules and modules.dtype[0] == "u" else "int64"),
        times and times.dtype,
        library.sharing,
    )
    lend = library.lend
    with borrowed(device, threads, library.stream) as context:
        labels = library.empty(context, (count,), "int32")
        offsets = library.empty(context, (count + 1,), "int64") if members else None
        listed = library.empty(context, (count,), "int32") if members else None
        blocks, room = allocate(library, context, layout, count)
        clusters, in_clusters, used = context.cluster_cells(
            [own and own.lend() for own in (modules, main, rows, activations, times)],
            [lend(labels), lend(offsets), lend(listed)] if members else [lend(labels), None, None],
            [*map(lend, blocks)],
            layout.native,
            room,
            *settings,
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

"""What makes points neighbours, as the library takes it."""

from typing import Any

from shoal import _native
from shoal._arguments import choice, real, warn
from shoal._arrays import Array, ArrayLike, HostArray, Operand, library_of
from shoal._choices import METRICS, NAN_RULES
from shoal._groups import number_groups, number_query_groups
from shoal._points import Points
from shoal._units import length_in, unit_of

Box = float | ArrayLike
Lengths = tuple[float, ...] | None


def box_lengths(box: Box | None, points: Points) -> Lengths:
    """In the points' unit. A single number is the length of every axis."""
    if box is None:
        return None
    parts = box if isinstance(box, (list, tuple)) else [box]
    plain = [length_in("box", part, "euclidean", points.unit) for part in parts]
    if points.unit is not None and all(unit_of(part) is None for part in parts):
        warn(f"box has no unit, and is taken to be in {points.unit}, as the points are")
    box = plain if parts is box else plain[0]
    library = library_of(box)
    lengths = library.on_host(library.adopt("box", box))
    if lengths.ndim > 1:
        raise ValueError(f"box has shape {lengths.shape}; it must be one length for each axis")
    axes = points.shape[1] if len(points.shape) == 2 else 1
    every = lengths.tolist() if lengths.ndim else [lengths.item()] * axes
    return tuple(real("a length of box", length) for length in every)


def periods(box: Lengths) -> Lengths:
    """For comparing boxes: one whose axes are all open is none."""
    return box if box and any(box) else None


def lend_integers(name: str, values: Any, main: Operand) -> object | None:
    return None if values is None else Operand(name, values, main, if_empty="int64").lend()


def _as_mask(mask: Any, points: Operand) -> Operand:
    given = Operand("mask", mask, points, if_empty="bool")
    if given.dtype != "bool":
        raise TypeError(f"mask has dtype {given.dtype}; it must be bool, with no missing values")
    return given


def _without(is_missing: HostArray, mask: Any, points: Operand, on_nan: str) -> Array:
    """The mask, less the rows whose time is missing, which the library cannot see in integers."""
    import numpy as np

    kept = np.ones(points.shape[:1], bool)
    if mask is not None:
        given = _as_mask(mask, points)
        kept = given.library.on_host(given.array)
    for name, column in ("time", is_missing), ("mask", kept):
        if column.shape != points.shape[:1]:
            raise ValueError(f"{name} has shape {column.shape}; it must be {points.shape[:1]}")
    if on_nan != "noise" and (rows := np.flatnonzero(is_missing & kept)).size:
        raise ValueError(f"time is NaT or missing in row {rows[0]}")
    return kept & ~is_missing


def lend_space(
    points: Operand,
    metric: str,
    box: Lengths,
    groups: ArrayLike | None = None,
    query_groups: ArrayLike | None = None,
    on_nan: str = "error",
    mask: ArrayLike | None = None,
    time: ArrayLike | None = None,
    time_eps: Any = None,
) -> "_native.Space":
    if groups is not None or query_groups is not None:
        groups, numbering = number_groups(groups)
        query_groups = number_query_groups(query_groups, numbering)
    lent_time, window = None, 0.0
    if time is not None or time_eps is not None:
        from shoal._times import read_times  # its imports would slow every start

        values, window, is_missing = read_times(time, time_eps)
        lent_time = Operand("time", values, points, widen_half=True).lend()
        if is_missing is not None and is_missing.any():
            mask = _without(is_missing, mask, points, on_nan)
    return (
        choice("metric", metric, METRICS),
        choice("on_nan", on_nan, NAN_RULES),
        box,
        lend_integers("groups", groups, points),
        lend_integers("the queries' groups", query_groups, points),
        None if mask is None else _as_mask(mask, points).lend(),
        lent_time,
        window,
    )

"""What makes points neighbours, as the library takes it."""

from collections.abc import Sequence
from typing import Any

from shoal import _native
from shoal._arguments import choice, real
from shoal._arrays import Array, Operand, library_of
from shoal._choices import METRICS, NAN_RULES

Box = float | Sequence[float] | Array


def box_lengths(box: Box | None, points: Operand) -> tuple[float, ...] | None:
    """A single number is the length of every axis."""
    if box is None:
        return None
    library = library_of(box)
    lengths = library.on_host(library.adopt("box", box))
    if lengths.ndim > 1:
        raise ValueError(f"box has shape {lengths.shape}; it must be one length for each axis")
    axes = points.shape[1] if len(points.shape) == 2 else 1
    every = lengths.tolist() if lengths.ndim else [lengths.item()] * axes
    return tuple(real("a length of box", length) for length in every)


def lend_integers(name: str, values: Any, main: Operand) -> object | None:
    return None if values is None else Operand(name, values, main, if_empty="int64").lend()


def lend_space(
    points: Operand,
    metric: str,
    box: Box | None,
    groups: Array | None = None,
    query_groups: Array | None = None,
    on_nan: str = "error",
) -> "_native.Space":
    return (
        choice("metric", metric, METRICS),
        choice("on_nan", on_nan, NAN_RULES),
        box_lengths(box, points),
        lend_integers("groups", groups, points),
        lend_integers("the queries' groups", query_groups, points),
    )

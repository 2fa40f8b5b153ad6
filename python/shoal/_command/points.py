"""A table's rows as points, for the subcommands dbscan, hdbscan, eps and neighbors."""

import argparse
from dataclasses import dataclass
from typing import Any

import numpy as np

from shoal._command.columns import find, find_all, find_usual, listing
from shoal._files.support import counted, tell
from shoal._files.tables import Table, Values, fold
from shoal._points import (
    LARGE,
    LATITUDES,
    LONGITUDES,
    ON_PLANE,
    ON_SPHERE,
    Origin,
    extents_of,
    is_longitude_first,
    measured_from,
    origin_for,
)

_ID_SAMPLE, _LEAST_ID_SAMPLE = 100, 8


@dataclass(frozen=True)
class Points:
    values: Values
    names: list[str]
    on_sphere: bool
    space: dict[str, Any]
    """The metric and the box, as shoal's calls take them."""
    origin: Origin
    """From which `values` are measured."""


def _id_column(table: Table, columns: list[int]) -> int | None:
    """One that counts the rows, or a first one of distinct whole numbers beside fractions."""
    if len(columns) < 2 or table.eps is not None:
        return None
    try:
        sample = table.numbers(columns, "noise", _ID_SAMPLE)
    except ValueError as error:
        raise ValueError(f"{error}; if that is no coordinate, give --columns, as in 2,3") from None
    is_whole = (np.floor(sample) == sample).all(axis=0)
    counts = (np.diff(sample, axis=0) == 1).all(axis=0) & is_whole
    if len(sample) > 2 and counts.any():
        return columns[int(counts.argmax())]
    is_distinct = len(np.unique(sample[:, 0])) == len(sample) >= _LEAST_ID_SAMPLE
    return columns[0] if is_whole[0] and is_distinct and not is_whole[1:].any() else None


def _evident(table: Table, on_sphere: bool, arguments: argparse.Namespace) -> list[int]:
    if not table.has_header:
        others = [getattr(arguments, flag, None) for flag in ("groups", "weights", "ids")]
        taken = [find(table, name) for name in others if name]
        columns = [column for column in range(len(table.names)) if column not in taken]
        if table.leads_with_axes():
            columns = columns[:3]
        if not columns:
            raise ValueError(f"no column is left for the coordinates; {listing(table)}")
        if (ids := _id_column(table, columns)) is not None:
            raise ValueError(
                f"column {ids + 1} of {table.path} numbers the rows, as an id would; "
                "choose the coordinates by number, as in --columns 2,3"
            )
        return columns
    angles = [
        k for k in (find_usual(table, LATITUDES), find_usual(table, LONGITUDES)) if k is not None
    ]
    axes = [find_usual(table, [axis]) for axis in "xyz"]
    if on_sphere and len(angles) == 2:
        return angles
    if not on_sphere and None not in axes[:2]:
        return [axis for axis in axes if axis is not None]
    hint = ", or give --metric geo for latitude and longitude" if len(angles) == 2 else ""
    raise ValueError(f"choose the coordinates with --columns{hint}; {listing(table)}")


def _with_exact_differences(
    table: Table, chosen: list[int], values: Values, origin: Origin | None
) -> tuple[Values, Origin]:
    """Integers too large for float64 are read again, and measured from an origin among them."""
    has_large = np.fmax.reduce(values, None, initial=0) >= LARGE or (
        np.fmin.reduce(values, None, initial=0) <= -LARGE
    )
    exact = {}
    for axis in np.flatnonzero((abs(values) >= LARGE).any(axis=0)) if has_large else []:
        if (
            len(chosen) == values.shape[1]
            and (found := table.filled_integers(chosen[axis])) is not None
        ):
            exact[int(axis)] = found
    origin = origin_for(str(table.path), [extents_of(exact)]) if origin is None else origin
    return measured_from(origin, values, exact) if origin else values, origin


def read_points(
    table: Table, arguments: argparse.Namespace, origin: Origin | None = None
) -> Points:
    """Queries take the origin of their points."""
    on_sphere = arguments.metric in ON_SPHERE
    chosen = (
        find_all(table, arguments.columns)
        if arguments.columns
        else _evident(table, on_sphere, arguments)
    )
    kinds = [fold(table.names[column]) for column in chosen]
    is_swapped = on_sphere and is_longitude_first(kinds)
    chosen = chosen[::-1] if is_swapped else chosen
    names = [table.names[column] for column in chosen]
    if not arguments.columns or is_swapped:
        tell(
            f"coordinates: {', '.join(names) if len(names) <= 8 else counted(len(names), 'column')}"
        )
    if on_sphere and kinds == ["x", "y"]:
        tell("warning: x is taken as the latitude; if it is the longitude, give --columns y,x")
    if not on_sphere and {*kinds} & {*LATITUDES} and {*kinds} & {*LONGITUDES}:
        tell(
            "warning: latitude and longitude are taken as a plane, where a degree east shrinks "
            "towards the poles; --metric geo measures in metres on the globe"
        )
    if arguments.columns:
        table.count_dates_in_seconds(chosen)
    values = table.numbers(chosen, getattr(arguments, "on_nan", None))
    if arguments.metric in ON_PLANE:
        values, origin = _with_exact_differences(table, chosen, values, origin)
    if values.shape[1] > len(names):  # a column of lists
        names = [f"{names[0]}_{k + 1}" for k in range(values.shape[1])]
    space = {"metric": arguments.metric, "box": arguments.box}
    return Points(values, names, on_sphere, space, origin or {})


def read_groups(table: Table, name: str | None) -> Values | None:
    return None if name is None else table.ids([find(table, name)])[0][0]

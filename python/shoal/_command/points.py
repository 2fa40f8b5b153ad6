"""A table's rows as points, for the subcommands dbscan, hdbscan, eps and neighbors."""

import argparse
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from shoal._command import geography
from shoal._command.columns import find, find_all, find_usual, listing
from shoal._coordinates import DECLINATIONS, RIGHT_ASCENSIONS
from shoal._files.fits import factor_between
from shoal._files.support import counted, tell
from shoal._files.tables import Crs, Table, Values, fold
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
    restored,
)

ANGLE_UNITS = {"geo": "deg", "haversine": "rad", "sky": "deg"}
"""Of the coordinates."""
_ID_SAMPLE, _LEAST_ID_SAMPLE = 100, 8


@dataclass(frozen=True)
class Points:
    values: Values
    names: list[str]
    space: dict[str, Any]
    """The metric and the box, as shoal's calls take them."""
    origin: Origin
    """From which `values` are measured."""
    unit: str | None
    """Of `values`, if the file states one."""
    find_crs: Callable[[], Crs | None]
    """Called only for a job that needs it, since that takes an extra."""

    def as_xy(self, places: Values | None = None) -> Values:
        """Themselves, or other rows of their coordinates, as a map has them: east comes first."""
        places = restored(self.origin, self.values) if places is None else places
        metric = self.space["metric"]
        if metric in ON_SPHERE or (fold(self.names[0]) in LATITUDES and len(self.names) > 1):
            places = places[:, [1, 0, *range(2, places.shape[1])]]
        return np.degrees(places) if metric == "haversine" else places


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


def _usual(table: Table, metric: str) -> list[int]:
    """The columns whose names say that they are the metric's coordinates, or none."""
    if metric == "sky":
        wanted: Sequence[Sequence[str]] = (RIGHT_ASCENSIONS, DECLINATIONS)
    else:
        wanted = (LATITUDES, LONGITUDES) if metric in ON_SPHERE else (["x"], ["y"], ["z"])
    found = [find_usual(table, names) for names in wanted]
    return [] if None in found[:2] else [column for column in found if column is not None]


def _evident(table: Table, arguments: argparse.Namespace) -> list[int]:
    if not table.has_header:
        others = [getattr(arguments, flag, None) for flag in ("groups", "weights", "ids", "time")]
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
    if usual := _usual(table, arguments.metric):
        return usual
    hint = ""
    if _usual(table, "geo"):
        hint = ", or give --metric geo for latitude and longitude"
    elif _usual(table, "sky"):
        hint = ", or give --metric sky for right ascension and declination"
    raise ValueError(f"choose the coordinates with --columns{hint}; {listing(table)}")


def with_exact_differences(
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


def _in_one_unit(
    table: Table, columns: list[int], values: Values, metric: str, wanted: str | None
) -> tuple[Values, str | None]:
    """In the metric's unit, or else in `wanted`, or else in that of the first that has one."""
    stated = [table.units.get(column) for column in columns]
    if not any(stated):
        return values, None
    wanted = ANGLE_UNITS.get(metric) or wanted or next(filter(None, stated))
    factors = []
    for column, unit in zip(columns, stated, strict=True):
        name = f"{table.path}: {table.names[column]}"
        if unit is None and metric not in ANGLE_UNITS:
            raise ValueError(f"{name} has no unit, but another coordinate is in {wanted}")
        if (factor := factor_between(unit or wanted, wanted)) is None:
            raise ValueError(f"{name} is in {unit}, which cannot be converted to {wanted}")
        factors.append(factor)
    return (values if set(factors) == {1} else values * np.array(factors)), wanted


def _check_present(
    table: Table, columns: list[int], values: Values, on_nan: str | None, kept: Values | None
) -> None:
    if on_nan == "noise":
        return
    bad = ~np.isfinite(values) if kept is None else ~np.isfinite(values) & kept[:, None]
    if bad.any():
        row, axis = divmod(int(bad.argmax()), values.shape[1])
        text = "" if np.isnan(values[row, axis]) else str(values[row, axis])
        table.refuse_number(row, columns[min(axis, len(columns) - 1)], text, on_nan)


def read_numbers(
    table: Table, columns: list[int], on_nan: str | None, kept: Values | None
) -> Values:
    """A row that is not kept may lack them."""
    if kept is None:
        return table.numbers(columns, on_nan)
    values = table.numbers(columns, "noise")
    _check_present(table, columns, values, on_nan, kept)
    return values


def _warn_of_names(kinds: list[str], metric: str) -> None:
    if metric in ON_SPHERE and kinds == ["x", "y"]:
        tell("warning: x is taken as the latitude; if it is the longitude, give --columns y,x")
    if metric in ANGLE_UNITS:
        return
    if {*kinds} & {*LATITUDES} and {*kinds} & {*LONGITUDES}:
        tell(
            "warning: latitude and longitude are taken as a plane, where a degree east shrinks "
            "towards the poles; --metric geo measures in metres on the globe"
        )
    if {*kinds} & {*RIGHT_ASCENSIONS} and {*kinds} & {*DECLINATIONS}:
        tell(
            "warning: right ascension and declination are taken as a plane; --metric sky measures "
            "angles on the sphere"
        )


def _is_swapped(kinds: list[str], metric: str) -> bool:
    if metric == "sky":
        return kinds[0] in DECLINATIONS + LATITUDES or kinds[-1] in RIGHT_ASCENSIONS + LONGITUDES
    return metric in ON_SPHERE and is_longitude_first(kinds)


def choose_columns(table: Table, arguments: argparse.Namespace) -> list[int]:
    """Those of the coordinates, in the metric's order."""
    metric = arguments.metric
    chosen = find_all(table, arguments.columns) if arguments.columns else _evident(table, arguments)
    kinds = [fold(table.names[column]) for column in chosen]
    is_swapped = _is_swapped(kinds, metric)
    chosen = chosen[::-1] if is_swapped else chosen
    names = [table.names[column] for column in chosen]
    if not arguments.columns or is_swapped:
        tell(
            f"coordinates: {', '.join(names) if len(names) <= 8 else counted(len(names), 'column')}"
        )
    if table.spatial and not arguments.columns:
        tell(f"--columns {table.names[table.spatial[0]]} would take the geometry, with its CRS")
    _warn_of_names(kinds, metric)
    return chosen


def read_coordinates(
    table: Table, chosen: list[int], arguments: argparse.Namespace, kept: Values | None
) -> Values:
    if arguments.columns:
        table.count_dates_in_seconds(chosen)
    return read_numbers(table, chosen, getattr(arguments, "on_nan", None), kept)


def points_in(
    table: Table,
    chosen: list[int],
    arguments: argparse.Namespace,
    kept: Values | None,
    like: Points | None = None,
) -> Points:
    metric, names = arguments.metric, [table.names[column] for column in chosen]
    kinds, values = [*map(fold, names)], read_coordinates(table, chosen, arguments, kept)
    values, unit = _in_one_unit(table, chosen, values, metric, like.unit if like else None)
    if unit and metric in ON_PLANE:
        tell(f"lengths are in {unit}")
    origin = like.origin if like else None
    if metric in ON_PLANE:
        is_scaled = any(table.units.get(column) != unit for column in chosen)
        values, origin = with_exact_differences(table, [] if is_scaled else chosen, values, origin)
    if values.shape[1] > len(names):  # a column of lists
        names = [f"{names[0]}_{k + 1}" for k in range(values.shape[1])]
    space = {"metric": metric, "box": arguments.box}
    find_crs = geography.crs_of_columns(table, kinds, arguments)
    return Points(values, names, space, origin or {}, unit, find_crs)


def geometry_axes(table: Table, arguments: argparse.Namespace) -> int | None:
    """The most axes to take of the table's geometry, if that is what gives the coordinates."""
    if not table.spatial:
        return None
    if not arguments.columns:
        # A Parquet file is a table first, which needs no extra.
        return None if table.prefers_columns and _usual(table, arguments.metric) else 3
    names = [*map(fold, arguments.columns.split(","))]
    if names in (["x", "y"], ["x", "y", "z"]) and find_usual(table, "xy") is None:
        return len(names)
    return 3 if find_all(table, arguments.columns) == [table.spatial[0]] else None


def read_points(
    table: Table,
    arguments: argparse.Namespace,
    kept: Values | None = None,
    like: Points | None = None,
) -> Points:
    """Queries are measured `like` their points."""
    if (axes := geometry_axes(table, arguments)) is None:
        points = points_in(table, choose_columns(table, arguments), arguments, kept, like)
    else:
        values, names, crs = geography.coordinates_of(table, arguments.metric, axes)
        _check_present(table, [table.spatial[0]], values, getattr(arguments, "on_nan", None), kept)
        space = {"metric": arguments.metric, "box": arguments.box}
        points = Points(values, names, space, {}, None, lambda: crs)
    if like and arguments.metric not in ANGLE_UNITS:
        if points.unit and not like.unit:
            raise ValueError(f"{table.path} is in {points.unit}, but the points have no unit")
        if axes is not None and (own := points.find_crs()) and (other := like.find_crs()):
            geography.check_same(table, own, other)
    return points


def read_groups(table: Table, name: str | None) -> Values | None:
    return None if name is None else table.ids([find(table, name)])[0][0]

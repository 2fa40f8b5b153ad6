"""--time and --time-eps, as shoal's calls take them."""

import argparse
from fractions import Fraction
from math import floor, isfinite
from typing import Any

import numpy as np

from shoal._command.columns import find
from shoal._durations import seconds_of, tick_of
from shoal._files.tables import Table, Values


def _span(text: str) -> tuple[Fraction, bool]:
    """Its number, and whether that is seconds."""
    try:
        number = float(text)
    except ValueError:
        seconds = seconds_of("--time-eps", text)
        assert seconds is not None
        return seconds, True
    if not isfinite(number) or number < 0:
        raise ValueError(f"--time-eps is {text}; it must be finite and at least 0")
    return Fraction(int(text) if text.isdecimal() else number), False


def check_time_flags(arguments: argparse.Namespace) -> None:
    if (arguments.time is None) != (arguments.time_eps is None):
        raise ValueError(
            "--time and --time-eps go together: a column, and how near neighbours are in it"
        )
    if arguments.time_eps is not None:
        _span(arguments.time_eps)


def _numbers(table: Table, column: int) -> tuple[Values, Values]:
    """Integers if all are, and which of them are missing."""
    try:
        values = table.stated_numbers(column)
    except ValueError as error:
        raise ValueError(f"{error}; a date must begin as 2020-05-01 does") from None
    is_missing = ~np.isfinite(values)
    exact = None if is_missing.all() else table.filled_integers(column)
    return (values if exact is None else exact), is_missing


def read_time(
    table: Table, arguments: argparse.Namespace, kept: Values | None = None
) -> dict[str, Any]:
    """The settings `time`, `time_eps` and `mask`, which also leaves out the rows with no time."""
    if arguments.time is None:
        return {"mask": kept}
    column, (span, has_unit) = find(table, arguments.time), _span(arguments.time_eps)
    name, dates = table.names[column], table.dates(column)
    if dates is None:
        (times, is_missing), tick = _numbers(table, column), table.seconds_in(column)
    elif has_unit:
        is_calendar = dates.dtype.kind == "M" and np.datetime_data(dates.dtype)[0] in "YM"
        dates = dates.astype("datetime64[D]") if is_calendar else dates
        times, is_missing, tick = (
            dates.astype(np.int64),
            np.isnat(dates),
            tick_of(name, dates.dtype),
        )
    else:
        raise ValueError(f"{name} holds dates or times, so --time-eps needs a unit, as in 15min")
    if has_unit and tick is None and not is_missing.all():
        raise ValueError(
            f"--time-eps is {arguments.time_eps}, but {name} holds numbers of no known unit of "
            "time; give a plain number in their unit"
        )
    span = span / tick if has_unit and tick else span
    if is_missing.any():
        needed = is_missing if kept is None else is_missing & kept
        if needed.any() and arguments.on_nan != "noise":
            table.refuse_number(int(needed.argmax()), column, "", arguments.on_nan)
        kept = ~is_missing if kept is None else kept & ~is_missing
    # Integers differ by whole numbers, so a fraction of one changes nothing.
    time_eps = float(span) if times.dtype.kind == "f" else floor(span)
    return {"time": times, "time_eps": time_eps, "mask": kept}

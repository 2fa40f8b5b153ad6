"""The points' times and time_eps, as numbers in one unit. Datetimes become integers."""

import sys
from datetime import date, datetime, timedelta, timezone
from fractions import Fraction
from math import floor, isfinite
from numbers import Integral
from typing import Any, NamedTuple

from shoal._arguments import real
from shoal._arrays import HostArray, Library, is_plain
from shoal._durations import seconds_of, tick_of
from shoal._foreign import Borrowed, read_foreign
from shoal._frames import as_arrow, is_from
from shoal._units import Unit, converted, length_in, split, unit_of


class Times(NamedTuple):
    values: HostArray | Borrowed
    eps: float
    is_missing: HostArray | None = None
    """For integers, which have no NaN."""


def _from_objects(moments: HostArray) -> HostArray:
    """Python's and pandas' datetimes, each to its last digit."""
    import numpy as np

    if len({own.tzinfo is None for own in moments if isinstance(own, datetime) and own == own}) > 1:
        raise ValueError("time has datetimes with and without a time zone")

    is_span = any(isinstance(own, (timedelta, np.timedelta64)) for own in moments)
    scalar = np.timedelta64 if is_span else np.datetime64

    def exact(own: Any) -> Any:
        if own is None or own != own:
            return scalar("NaT", "D")  # NumPy wants a unit, and a coarse one changes no other
        if is_from("pandas", own):
            return own.to_numpy()
        if isinstance(own, datetime) and own.tzinfo:
            return own.astimezone(timezone.utc).replace(tzinfo=None)
        if not isinstance(own, (date, timedelta, np.datetime64, np.timedelta64)):
            raise TypeError(f"time holds both datetimes and {own!r}")
        return own

    return np.array([scalar(exact(own)) for own in moments])


def _as_numpy(time: Any) -> tuple[HostArray, HostArray | None]:
    """And which are missing, of integers that NumPy would round to floats for that."""
    import numpy as np

    if (arrow := as_arrow(time)) is not None:
        if arrow.null_count and "int" in str(arrow.type):
            return np.asarray(arrow.fill_null(0)), np.asarray(arrow.is_null())
        time = arrow
    elif is_from("pandas", time) and hasattr(time, "dtype"):
        if hasattr(time.dtype, "tz"):
            return time.to_numpy(f"datetime64[{time.dtype.unit}]"), None
        if time.dtype.kind in "iu" and time.isna().any():
            return np.asarray(time.fillna(0)), np.asarray(time.isna())
    elif is_from("astropy", time) and hasattr(type(time), "jd1"):
        raise TypeError("time is of astropy.time; pass .tai.datetime64, or of a span .to('s')")
    if np.ma.is_masked(time):
        raise ValueError("time has masked values; remove them or fill them in")
    array = np.asarray(time)
    is_objects = array.dtype == object and array.ndim == 1
    temporal = date, timedelta, np.datetime64, np.timedelta64
    if is_objects and any(isinstance(own, temporal) for own in array):
        return _from_objects(array), None
    if is_objects and any(isinstance(own, str) for own in array):
        raise TypeError("time holds text; parse it into datetimes or numbers")
    return (time if is_objects else array), None


def _exactly(whole: int, time_eps: Any) -> float:
    if abs(whole) > sys.float_info.max or float(whole) != whole:
        raise ValueError(
            f"time_eps is {time_eps!r}, or {whole:,} steps of time, which a double cannot hold "
            "exactly; take a rounder one, or give time in a coarser unit"
        )
    return float(whole)


def _of_datetimes(time: HostArray, time_eps: Any) -> Times:
    import numpy as np

    seconds = seconds_of("time_eps", time_eps)
    if seconds is None and unit_of(time_eps) is not None:
        number = real("time_eps", length_in("time_eps", time_eps, "euclidean", "s"))
        if not isfinite(number):
            raise ValueError(f"time_eps is {time_eps}; it must be finite")
        seconds = Fraction(f"{number:.15g}")  # without the conversion's rounding
    if seconds is None:
        raise TypeError(
            f"time has dtype {time.dtype}, so time_eps needs a unit; instead of {time_eps!r}, "
            "give a timedelta or text such as '15min'"
        )
    if seconds < 0:
        raise ValueError(f"time_eps is {time_eps!r}; it must be at least 0")
    if time.dtype.kind == "M" and np.datetime_data(time.dtype)[0] in ("Y", "M", "generic"):
        time = time.astype("datetime64[D]")
    # Differences are whole ticks, so the fraction of one changes nothing.
    ticks = _exactly(floor(seconds / tick_of("time", time.dtype)), time_eps)
    native = time.astype(time.dtype.newbyteorder("="), copy=False)
    return Times(native.view(np.int64), ticks, np.isnat(time))


def _eps_for_numbers(time_eps: Any, unit: Unit | None) -> float:
    seconds = seconds_of("time_eps", time_eps)
    has_unit = seconds is not None or unit_of(time_eps) is not None
    if unit is None and has_unit:
        raise TypeError(
            f"time_eps is {time_eps!r}, but time holds numbers of no known unit; give time_eps as "
            "a number in their unit, or time as datetimes"
        )
    if unit is None:
        is_whole = isinstance(time_eps, Integral)
        return _exactly(int(time_eps), time_eps) if is_whole else real("time_eps", time_eps)
    if not has_unit:
        raise TypeError(f"time is in {unit}, so time_eps needs a unit too")
    if str(unit_of(time_eps)) == str(unit):
        return _eps_for_numbers(length_in("time_eps", time_eps, "euclidean", unit), None)
    if seconds is None:
        number = real("time_eps", length_in("time_eps", time_eps, "euclidean", unit))
    else:
        number = float(seconds) / float(converted("time", 1.0, unit, "s"))
    return float(f"{number:.15g}")  # or 1 us would be just short of 1000 ns


def read_times(time: Any, time_eps: Any) -> Times:
    if time is None or time_eps is None:
        given, absent = ("time_eps", "time") if time is None else ("time", "time_eps")
        raise ValueError(f"{given} is given without {absent}")
    if is_plain(time) and not is_from("numpy", time):  # it may be on a GPU, and holds numbers
        return Times(time, _eps_for_numbers(time_eps, None))
    numbers, unit = split("time", time)
    if isinstance(numbers := read_foreign("time", numbers), Borrowed):
        return Times(numbers, _eps_for_numbers(time_eps, unit))
    array, is_missing = _as_numpy(numbers)
    if getattr(getattr(array, "dtype", None), "kind", "O") in "mM":
        return _of_datetimes(array, time_eps)
    return Times(Library().adopt("time", array), _eps_for_numbers(time_eps, unit), is_missing)

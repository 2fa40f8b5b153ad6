"""Quantities of astropy, pint and unyt, which are converted by their own library or refused."""

import sys
from typing import Any

from shoal._frames import is_from

Unit = Any

COORDINATE_UNITS = {"geo": "degree", "haversine": "radian", "sky": "degree"}
_LENGTH_UNITS = {"geo": "m", "haversine": "radian", "sky": "degree"}
_NO_UNIT = ("", "dimensionless")


def unit_of(value: Any) -> Unit | None:
    kind = type(value)  # a data frame has its columns as attributes, but its type does not
    if kind is float or kind is int:
        return None
    for attribute in ("unit", "units"):
        if hasattr(kind, attribute) or (hasattr(kind, "to") and hasattr(value, attribute)):
            if is_from("pandas", value):  # its datetimes call their resolution a unit
                return None
            unit = getattr(value, attribute)
            return None if unit is None or str(unit) in _NO_UNIT else unit
    return None


def split(name: str, value: Any) -> tuple[Any, Unit | None]:
    """Its numbers, as something that NumPy reads, and its unit."""
    if isinstance(value, (list, tuple)):
        first = value[0] if value and isinstance(value[0], (list, tuple)) else ()
        samples = {type(part): part for part in (*value, *first)}
        if any(unit_of(part) is not None for part in samples.values()):
            raise TypeError(f"{name} is a list of quantities; make it one array with one unit")
        return value, None
    unit = unit_of(value)
    return (value if unit is None else getattr(value, "magnitude", value)), unit


def refuse_unit(name: str, value: Any, reason: str) -> None:
    if (unit := unit_of(value)) is not None:
        raise TypeError(f"{name} is in {unit}, but {reason}")


def with_unit(name: str, numbers: Any, unit: Unit | None) -> Any:
    if unit is None:
        return numbers
    maker = _maker(unit)
    if maker == "astropy":  # a product fails for the units that it cannot parse, such as Mpc/h
        return sys.modules["astropy.units"].Quantity(numbers, unit, subok=True)
    if maker in ("pint", "unyt"):
        return numbers * unit
    raise TypeError(f"{name} is in {unit}, which is no unit of astropy, pint or unyt")


def converted(name: str, numbers: Any, unit: Unit, wanted: Unit) -> Any:
    """`numbers` is a float or a NumPy array, and `wanted` may be a unit's name."""
    import numpy as np

    if str(unit) == str(wanted):
        return numbers
    try:
        if not isinstance(wanted, str) and _maker(unit) != _maker(wanted):
            raise TypeError("the two units are of different libraries")
        quantity = with_unit(name, np.asarray(numbers, np.float64), unit).to(wanted)
    except Exception as error:  # each library has its own, with no common base
        raise ValueError(
            f"{name} is in {unit}, which cannot be converted to {wanted}: {error}"
        ) from None
    return np.asarray(getattr(quantity, "magnitude", quantity))


def _maker(unit: Unit) -> str:
    return type(unit).__module__.partition(".")[0]


def length_in(name: str, value: Any, metric: str, unit: Unit | None) -> Any:
    """A distance as a plain number, for points that are in `unit`."""
    if (own := unit_of(value)) is None:
        return value
    wanted = _LENGTH_UNITS.get(metric, unit)
    if wanted is None:
        reason = "a cosine distance has" if metric == "cosine" else "the points have"
        raise TypeError(f"{name} is in {own}, but {reason} no unit to convert it to")
    import numpy as np

    return converted(name, np.asarray(split(name, value)[0]), own, wanted)[()]

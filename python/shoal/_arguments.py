"""Python's numbers as C's. The library checks the values of those that it takes."""

import math
import operator
import sys
import warnings
from collections.abc import Sequence
from typing import Any

from shoal._units import refuse_unit

_INT64_MAX = 2**63 - 1


def warn(message: str) -> None:
    """Names the first line outside shoal as its place."""
    level, frame = 2, sys._getframe(1)
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("shoal."):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, stacklevel=level)


def integer(name: str, value: Any) -> int:
    try:
        whole = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} is {value!r}; it must be an integer") from None
    return max(-_INT64_MAX, min(whole, _INT64_MAX))


def choice(name: str, value: Any, names: Sequence[object]) -> int:
    """The number of an enumerator, where `names` has them in order."""
    if value not in names:
        raise ValueError(f"{name} is {value!r}; it must be one of {', '.join(map(repr, names))}")
    return names.index(value)


def real(name: str, value: Any) -> float:
    if type(value) is float:
        return value
    if not hasattr(value, "__float__"):
        raise TypeError(f"{name} is {value!r}; it must be a number")
    refuse_unit(name, value, "it must be a plain number here")
    return float(value)


def length(name: str, value: Any) -> float:
    """For an eps by another name, which the library's own message would not give."""
    number = real(name, value)
    if not 0 < number < math.inf:
        raise ValueError(f"{name} is {number:g}; it must be finite and above 0")
    return number


def check_format(name: str, stored: int, known: int) -> None:
    """For the version number of a pickle."""
    if stored > known:
        raise ValueError(
            f"this {name} was pickled in format {stored}, by a later release of shoal; "
            f"this one reads up to format {known}, so upgrade it"
        )

"""Python's numbers as C's. The library checks their values."""

import operator
from typing import Any

_INT64_MAX = 2**63 - 1


def integer(name: str, value: Any) -> int:
    try:
        whole = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} is {value!r}; it must be an integer") from None
    return max(-_INT64_MAX, min(whole, _INT64_MAX))


def real(name: str, value: Any) -> float:
    if not hasattr(value, "__float__"):
        raise TypeError(f"{name} is {value!r}; it must be a number")
    return float(value)

"""Spans of time, as exact numbers of seconds."""

import re
from datetime import timedelta
from fractions import Fraction
from typing import Any

_SECONDS = {  # by NumPy's names. Months and years have no fixed length.
    "W": Fraction(7 * 86400),
    "D": Fraction(86400),
    "h": Fraction(3600),
    "m": Fraction(60),
    **{
        unit: Fraction(1, 1000**k)
        for k, unit in enumerate(["s", "ms", "us", "ns", "ps", "fs", "as"])
    },
}
_SPELLINGS = {  # "m" is left out, since it may be minutes, months or metres
    "W": "W w week weeks",
    "D": "D d day days",
    "h": "h hr hour hours",
    "m": "min minute minutes",
    "s": "s sec second seconds",
    "ms": "ms",
    "us": "us \N{MICRO SIGN}s \N{GREEK SMALL LETTER MU}s",
    "ns": "ns",
    "ps": "ps",
}
_WORDS = {word: _SECONDS[unit] for unit, words in _SPELLINGS.items() for word in words.split()}
_TERM = r"(\d+(?:\.\d*)?|\.\d+)\s*([^\W\d]+)\s*"


def tick_of(name: str, dtype: Any) -> Fraction:
    """The step of a datetime64 or a timedelta64."""
    import numpy as np

    unit, count = np.datetime_data(dtype)
    if unit not in _SECONDS:
        raise ValueError(f"{name} has dtype {dtype}, whose unit has no fixed length")
    return _SECONDS[unit] * count


def _parse(name: str, text: str) -> Fraction:
    terms = re.findall(_TERM, text) if re.fullmatch(f"(?:{_TERM})+", text.strip()) else []
    if not terms or any(word not in _WORDS for _, word in terms):
        raise ValueError(
            f"{name} is {text!r}; as text it must be like '15min' or '1h30min', in ps, ns, us, "
            "ms, s, min, h, d or w"
        )
    return sum((Fraction(number) * _WORDS[word] for number, word in terms), Fraction())


def seconds_of(name: str, span: Any) -> Fraction | None:
    """Of text, or of a timedelta of Python, NumPy or pandas. None for anything else."""
    import numpy as np

    if isinstance(span, str):
        return _parse(name, span)
    if hasattr(span, "to_timedelta64"):  # pandas' has nanoseconds that its base class lacks
        span = span.to_timedelta64()
    if isinstance(span, timedelta):
        return span // timedelta(microseconds=1) * _SECONDS["us"]
    if not isinstance(span, np.timedelta64):
        return None
    if np.isnat(span):
        raise ValueError(f"{name} is NaT; it must be a span of time")
    return int(span.astype(np.int64)) * tick_of(name, span.dtype)

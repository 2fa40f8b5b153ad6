"""Distances as they are typed, such as 2.5, 50m or 1arcsec."""

import argparse
import re
from fractions import Fraction
from math import pi
from typing import NamedTuple

METRES = {
    "mm": Fraction(1, 1000),
    "cm": Fraction(1, 100),
    "m": Fraction(1),
    "km": Fraction(1000),
    "ft": Fraction("0.3048"),
    "mi": Fraction("1609.344"),
    "nmi": Fraction(1852),
}
DEGREES = {
    "mas": Fraction(1, 3_600_000),
    "arcsec": Fraction(1, 3600),
    "arcmin": Fraction(1, 60),
    "deg": Fraction(1),
    "rad": 180 / Fraction(pi),
}
_WITH_UNIT = r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,2})?)\s*([^\W\d].*?)\s*"


class Length(NamedTuple):
    number: Fraction
    unit: str

    def __str__(self) -> str:
        return f"{float(self.number):g}{self.unit}"


def parse_length(text: str) -> float | Length:
    try:
        return float(text)
    except ValueError:
        if found := re.fullmatch(_WITH_UNIT, text):
            return Length(Fraction(found[1]), found[2])
        raise argparse.ArgumentTypeError(
            f"{text!r} is not a number, or one with a unit such as 50m"
        ) from None

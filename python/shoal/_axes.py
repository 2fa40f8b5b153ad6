"""The axes of a detector's designs."""

from typing import NamedTuple


class UniformAxis(NamedTuple):
    """Channels of one pitch, from `low` to `high`."""

    channels: int
    low: float
    high: float

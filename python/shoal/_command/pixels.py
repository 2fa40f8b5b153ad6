"""The pixels of `shoal cells`: the columns that name them, and those that --mask leaves out."""

from pathlib import Path

import numpy as np

from shoal import _native
from shoal._command.columns import find_usual, listing
from shoal._command.job import Job
from shoal._files.support import counted, tell
from shoal._files.tables import Table, Values

USUAL_MODULES = ["geometry_id", "module", "module_id", "module_index"]
_USUAL_CHANNELS = [
    ("channel0", "channel1"),
    ("ch0", "ch1"),
    ("col", "row"),
    ("column", "row"),
    ("x", "y"),
]
_NARROWEST_IMAGE = 16  # a list of pixels has a few columns
_LOWEST = np.finfo(np.float32).min


def usual_channels(table: Table) -> list[int]:
    """Two columns, or channel0 alone, or none."""
    for first, second in _USUAL_CHANNELS:
        found = [
            k for k in (find_usual(table, [first]), find_usual(table, [second])) if k is not None
        ]
        if len(found) == 2 or (found and find_usual(table, ["channel0"]) in found):
            return found
    return []


def threshold_for_dropping(threshold: float | None) -> float:
    """One that drops what `with_dropped` marks, and no more than was asked for."""
    return float(_LOWEST) if threshold is None else max(threshold, float(_LOWEST))


def with_dropped(activation: Values | None, dropped: Values) -> Values:
    """Such cells keep their rows, and get the label -1 as any under the threshold does."""
    return np.where(dropped, _LOWEST, np.float32(1) if activation is None else activation)


def _as_int64(values: Values) -> Values:
    return np.ascontiguousarray(values, np.int64)


def _listed_pixels(table: Table) -> tuple[Values | None, Values, Values]:
    channels = usual_channels(table) if table.has_header else [*range(len(table.names))]
    if len(channels) > 2 or not channels:
        raise ValueError(
            f"--mask needs an image, or the columns x and y and perhaps chip; {listing(table)}"
        )
    module = find_usual(table, ["chip", *USUAL_MODULES])
    x, *y = map(table.integers, channels)
    return None if module is None else table.integers(module), x, y[0] if y else np.zeros_like(x)


def _pixels_of_image(table: Table) -> tuple[None, Values, Values]:
    image = table.numbers([*range(len(table.names))])
    y, x = image.nonzero()
    if 2 * len(x) > image.size:
        raise ValueError(
            f"{table.path} would mask {len(x):,} of {image.size:,} pixels; "
            "the image of --mask must be 0 at those that are kept"
        )
    return None, x, y


class Mask:
    def __init__(self, job: Job, path: Path) -> None:
        table = job.read(path)
        is_image = not table.has_header and len(table.names) >= _NARROWEST_IMAGE
        module, x, y = _pixels_of_image(table) if is_image else _listed_pixels(table)
        self._pixels = _native.PixelSet(
            None if module is None else _as_int64(module), _as_int64(x), _as_int64(y)
        )
        self.has_modules = module is not None
        tell(f"mask: {counted(len(x), 'pixel')}")

    def covers(self, module: Values | None, x: Values, y: Values | None) -> Values:
        found = np.empty(len(x), bool)
        modules = _as_int64(module) if self.has_modules and module is not None else None
        rows = np.zeros(len(x), np.int64) if y is None else _as_int64(y)
        self._pixels.find(modules, _as_int64(x), rows, found)
        return found

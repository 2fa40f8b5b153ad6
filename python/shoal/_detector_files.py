"""Reading detector descriptions: ACTS's JSON and TrackML's table."""

import csv
import gzip
import json
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from shoal._arrays import Array
from shoal._axes import UniformAxis

Built = TypeVar("Built")  # what a reader's `build` makes of the arguments of a Detector
FilePath = str | PathLike[str]
Levels = tuple[int, ...]  # volume, layer and sensitive, without the zeros at the end

# The lowest bit and the width of each level in ACTS's geometry id.
_LEVELS = {"volume": (56, 8), "layer": (36, 12), "sensitive": (8, 20)}
_TRACKML_COLUMNS = [
    "volume_id",
    "layer_id",
    "module_id",
    "module_maxhu",
    "module_hv",
    "pitch_u",
    "pitch_v",
]
# Along u in mm, by volume: fitted to the hits of one event.
_TRACKML_SHIFTS = {8: 0.0181, 13: -0.0301, 17: -0.0281}
_CONTENT_ERRORS = (
    *(AttributeError, EOFError, OverflowError, RecursionError, TypeError, ValueError),
    *(csv.Error, gzip.BadGzipFile, zlib.error),
)


@contextmanager
def _blamed_on(problem: str) -> Iterator[None]:
    """All that a file's content can cause becomes a ValueError that names the file."""
    try:
        yield
    except KeyError as error:
        raise ValueError(f"{problem}: it lacks {error}") from None
    except _CONTENT_ERRORS as error:
        raise ValueError(f"{problem}: {error}") from None


def pack_levels(*levels: Any) -> Array:
    packed: Any = np.uint64(0)
    for level, (name, (shift, bits)) in zip(levels, _LEVELS.items(), strict=False):
        values = np.asarray(level)
        if values.size and (values.dtype.kind not in "iu" or (values.astype(int) >> bits).any()):
            raise ValueError(f"a {name} id must be an integer from 0 to {2**bits - 1}")
        packed = packed | values.astype(np.uint64) << np.uint64(shift)
    return packed


def _mask_of(levels: Levels) -> int:
    return int(pack_levels(*[2**bits - 1 for _, bits in _LEVELS.values()][: len(levels)]))


def _read_hierarchy(path: FilePath, read: Callable[[Any], Any]) -> dict[Levels, Any]:
    """What `read` makes of each entry's binning, or None for an entry that has none."""
    found: dict[Levels, Any] = {}
    with _blamed_on(f"{path} is not an ACTS digitization file"):
        for entry in json.loads(Path(path).read_bytes())["entries"]:
            levels = tuple(entry.get(name, 0) for name in _LEVELS)
            while levels and not levels[-1]:
                levels = levels[:-1]
            if levels in found:
                raise ValueError(f"two entries are for {dict(zip(_LEVELS, levels, strict=False))}")
            segmentation = (entry["value"].get("geometric") or {}).get("segmentation")
            found[levels] = read(segmentation["binningdata"]) if segmentation else None
    return found


def _acts_design(binning: Any) -> tuple[Any, Any]:
    first, second = (
        UniformAxis(axis["bins"], axis["min"], axis["max"])
        if axis["type"] == "equidistant"
        else axis.get("edges") or axis["boundaries"]
        for axis in binning
    )
    return first, second


def _acts_shift(binning: Any) -> tuple[float, float]:
    along0, along1 = binning.get("shift", (0, 0)) if isinstance(binning, dict) else (0, 0)
    return float(along0), float(along1)


def _most_specific(entries: dict[Levels, Any], levels: Levels) -> Any:
    while levels and levels not in entries:
        levels = levels[:-1]
    return entries.get(levels)


def read_acts(
    build: Callable[..., Built], digitization: FilePath, conditions: FilePath | None
) -> Built:
    designs = _read_hierarchy(digitization, _acts_design)
    shifts = {} if conditions is None else _read_hierarchy(conditions, _acts_shift)
    rows = [levels for levels in designs | shifts if _most_specific(designs, levels)]
    if not rows:
        raise ValueError(f"{digitization} has no entry with a geometric segmentation")
    for levels, design in designs.items():
        if design is None and levels and _most_specific(designs, levels[:-1]):
            raise ValueError(f"in {digitization}, the entry for {levels} has no segmentation")
    files = " with ".join(str(path) for path in (digitization, conditions) if path)
    with _blamed_on(f"{files} does not describe a detector"):
        return build(
            [int(pack_levels(*levels)) for levels in rows],
            [_most_specific(designs, levels) for levels in rows],
            np.arange(len(rows)),
            shift=[_most_specific(shifts, levels) or (0, 0) for levels in rows],
            mask=[_mask_of(levels) for levels in rows],
        )


def _trackml_axis(half_length: float, pitch: float) -> UniformAxis:
    channels = round(2 * half_length / pitch)
    return UniformAxis(channels, -half_length, channels * pitch - half_length)


def _trackml_detector(
    build: Callable[..., Built], rows: list[list[float]], lorentz_shift: bool
) -> Built:
    if not rows or not all(0 < value < np.inf for row in rows for value in row[3:]):
        raise ValueError("it must list modules whose sizes and pitches are above 0")
    if not all(value.is_integer() for row in rows for value in row[:3]):
        raise ValueError("its ids must be whole numbers")
    sizes, design = np.unique(np.array(rows)[:, 3:], axis=0, return_inverse=True)
    return build(
        pack_levels(*([int(row[level]) for row in rows] for level in range(3))),
        [
            (_trackml_axis(half_u, pitch_u), _trackml_axis(half_v, pitch_v))
            for half_u, half_v, pitch_u, pitch_v in sizes.tolist()
        ],
        design.ravel(),
        shift=[(_TRACKML_SHIFTS.get(int(row[0]), 0) * lorentz_shift, 0) for row in rows],
    )


def read_trackml(build: Callable[..., Built], path: FilePath, lorentz_shift: bool) -> Built:
    opener = gzip.open if Path(path).suffix == ".gz" else open
    with (
        _blamed_on(f"{path} is not TrackML's detectors.csv"),
        opener(path, "rt", encoding="utf-8-sig", newline="") as file,
    ):
        rows = [[float(row[name]) for name in _TRACKML_COLUMNS] for row in csv.DictReader(file)]
        return _trackml_detector(build, rows, lorentz_shift)

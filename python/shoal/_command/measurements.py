"""What `shoal cells` does alike for a table and for a raw file: its settings and measurements."""

import argparse
from pathlib import Path
from typing import Any

import numpy as np

import shoal
from shoal._files.support import tell
from shoal._files.tables import Values

_TIMEPIX_WINDOW = 200.0  # ns: above the spread of one particle's hits by drift and time walk
PLOTTED = ["local0", "local1", "size"]


def timepix_window(arguments: argparse.Namespace) -> float:
    if arguments.time_window is not None:
        return float(arguments.time_window)
    tell(f"time window: {_TIMEPIX_WINDOW:g} ns; --time-window changes it")
    return _TIMEPIX_WINDOW


def _detector(arguments: argparse.Namespace) -> shoal.Detector | None:
    path = arguments.detector
    if path and path.suffix.lower() == ".json":
        return shoal.Detector.from_acts_json(path, arguments.conditions)
    if arguments.conditions:
        raise ValueError("--conditions goes with the digitization JSON of --detector")
    if not path and (arguments.measurements or arguments.clusters):
        tell("positions are in channels; --detector gives them in its lengths")
    return shoal.Detector.from_trackml(path) if path else None


def settings_of(arguments: argparse.Namespace) -> dict[str, Any]:
    """The keywords that cluster_cells and CellStream share."""
    needs_all = arguments.measurements or arguments.clusters
    return {
        "connectivity": arguments.connectivity,
        "threshold": arguments.threshold,
        "detector": _detector(arguments),
        "diameter": arguments.diameter,
        "columns": None if needs_all else PLOTTED if arguments.plot else [],
    }


def as_acts_measurements(
    measured: dict[str, Values], path: Path, first: int = 0
) -> dict[str, Values]:
    """Bit j + 1 of the local key says that parameter j is measured."""
    along, across = (2 << measured["subspace"].astype(np.int32)).T
    keys = np.where(measured["dimensions"] == 2, along | across, along)
    zeros, unknown = np.zeros(len(keys), np.int32), np.full(len(keys), np.nan, np.float32)
    if ".csv" in path.suffixes[-2:]:  # ACTS reads the key as one character, and no empty cell
        keys, unknown = keys.astype(np.uint8).view("S1"), unknown.astype(str)
    names = ["local0", "local1", "phi", "theta", "time"]
    return {
        "measurement_id": np.arange(first, first + len(keys)),
        "geometry_id": measured["geometry_id"],
        "local_key": keys,
        **{name: measured.get(name, zeros) for name in [*names, *(f"var_{own}" for own in names)]},
        **{f"global_{axis}": unknown for axis in "xyz"},
    }

"""shoal cells"""

import argparse
from pathlib import Path
from typing import Any, cast

import numpy as np

import shoal
from shoal._command.columns import find, find_all, find_usual, listing
from shoal._command.job import Job
from shoal._files.array_table import ArrayTable
from shoal._files.support import counted, tell
from shoal._files.tables import Table, Values, positions_in

_TIMEPIX_COLUMNS = 256
_TIMEPIX_TICK, _TIMEPIX_FINE_TICK = 25.0, 1.5625  # ns
_TIMEPIX_WINDOW = 200.0  # ns: above the spread of one particle's hits by drift and time walk
_USUAL_CHANNELS = [
    ("channel0", "channel1"),
    ("ch0", "ch1"),
    ("col", "row"),
    ("column", "row"),
    ("x", "y"),
]

_Cells = dict[str, Any]  # arguments of cluster_cells


def _timepix_cells(table: Table, arguments: argparse.Namespace) -> _Cells:
    if arguments.columns or arguments.value or arguments.time:
        raise ValueError("Timepix3's columns are fixed; leave out --columns, --value and --time")
    pixel, coarse, fine, charge = (
        table.integers(find(table, name)) for name in ("Matrix Index", "ToA", "FToA", "ToT")
    )
    if arguments.time_window is None:
        arguments.time_window = _TIMEPIX_WINDOW
        tell(f"time window: {_TIMEPIX_WINDOW:g} ns; --time-window changes it")
    # With several chips the column numbers them. Any other value marks a row that is no hit.
    overflow = find_usual(table, ["Overflow"])
    if overflow is not None and (marks := table.integers(overflow) != pixel >> 16).any():
        place = table.place(int(marks.argmax()))
        tell(f"warning: {place} marks an overflow, but is read as a hit; remove such rows")
    rows, columns = np.divmod(pixel, _TIMEPIX_COLUMNS)
    time = _TIMEPIX_TICK * coarse - _TIMEPIX_FINE_TICK * fine
    return {
        "module": table.integers(find(table, arguments.module)) if arguments.module else None,
        "channel0": columns,
        "channel1": rows,
        "activation": charge,
        "time": time,
    }


def _trackml_modules(job: Job, cells: Table) -> Values:
    path = job.arguments.hits or cells.path.with_name(
        "hits".join(cells.path.name.rsplit("cells", 1))
    )
    if path == cells.path or not (job.arguments.hits or path.exists()):
        raise ValueError("TrackML's cells have their modules in the hits file; name it with --hits")
    tell(f"modules: from {path}")
    hits, column = job.read(path), find(cells, "hit_id")
    known, *levels = (
        hits.integers(find(hits, name)) for name in ("hit_id", "volume_id", "layer_id", "module_id")
    )
    rows = positions_in(known, cells.integers(column))
    if (rows < 0).any():
        cells.refuse(int(rows.argmin()), column, f"that hit is not in {path}")
    return np.asarray(shoal.Detector.trackml_id(*levels)[rows])


def _channels(table: Table, names: str | None) -> list[int]:
    if names:
        chosen = find_all(table, names)
        if len(chosen) > 2:
            raise ValueError(f"--columns {names} must name one channel or two")
        return chosen
    for first, second in _USUAL_CHANNELS:
        found = [
            k for k in (find_usual(table, [first]), find_usual(table, [second])) if k is not None
        ]
        if len(found) == 2 or (found and find_usual(table, ["channel0"]) in found):
            return found
    raise ValueError(f"choose the channels with --columns; {listing(table)}")


def _modules(
    table: Table, column: int, arguments: argparse.Namespace
) -> tuple[Values, Values | None]:
    """Their numbers, and if they have names in place of those, the name of each number."""
    try:
        return table.integers(column), None
    except ValueError:
        (numbers,), names = table.ids([column])
        if names is None or arguments.detector or arguments.measurements:  # these need numbers
            raise
        return numbers, names


def _read_cells(job: Job, table: Table) -> _Cells:
    arguments = job.arguments
    if find_usual(table, ["Matrix Index"]) is not None:
        return _timepix_cells(table, arguments)
    channels = _channels(table, arguments.columns)
    module = find_usual(
        table, ["geometry_id", "module", "module_id", "module_index"], arguments.module
    )
    value = find_usual(table, ["value", "activation", "charge"], arguments.value)
    time = find_usual(table, ["timestamp", "time"], arguments.time)
    used = [k for k in (module, *channels, value, time) if k is not None]
    tell(f"columns: {', '.join(table.names[column] for column in used)}")
    cells: _Cells = {"module": None, "channel1": None}
    cells |= {f"channel{axis}": table.integers(column) for axis, column in enumerate(channels)}
    if module is not None:
        cells["module"], cells["module_names"] = _modules(table, module, arguments)
    elif find_usual(table, ["hit_id"]) is not None and find_usual(table, ["ch0"]) is not None:
        cells["module"] = _trackml_modules(job, table)
    if value is not None:
        cells["activation"] = table.numbers([value])[:, 0]
    if time is not None:
        cells["time"] = table.exact_numbers(time)
    return cells


def _window(arguments: argparse.Namespace, cells: _Cells) -> float | None:
    if arguments.time_window is not None or "time" not in cells:
        return cast("float | None", arguments.time_window)
    if (cells["time"] != cells["time"][:1]).any():
        tell("warning: cells of all times are joined; --time-window keeps them apart")
    return np.inf


def _detector(arguments: argparse.Namespace) -> shoal.Detector | None:
    path = arguments.detector
    if path and path.suffix.lower() == ".json":
        return shoal.Detector.from_acts_json(path, arguments.conditions)
    if arguments.conditions:
        raise ValueError("--conditions goes with the digitization JSON of --detector")
    if not path and (arguments.measurements or arguments.clusters):
        tell("positions are in channels; --detector gives them in its lengths")
    return shoal.Detector.from_trackml(path) if path else None


def _as_acts_measurements(measured: dict[str, Values], path: Path) -> dict[str, Values]:
    """Bit j + 1 of the local key says that parameter j is measured."""
    first, second = (2 << measured["subspace"].astype(np.int32)).T
    keys = np.where(measured["dimensions"] == 2, first | second, first)
    zeros, unknown = np.zeros(len(keys), np.int32), np.full(len(keys), np.nan, np.float32)
    if ".csv" in path.suffixes[-2:]:  # ACTS reads the key as one character, and no empty cell
        keys, unknown = keys.astype(np.uint8).view("S1"), unknown.astype(str)
    names = ["local0", "local1", "phi", "theta", "time"]
    return {
        "measurement_id": np.arange(len(keys)),
        "geometry_id": measured["geometry_id"],
        "local_key": keys,
        **{name: measured.get(name, zeros) for name in [*names, *(f"var_{own}" for own in names)]},
        **{f"global_{axis}": unknown for axis in "xyz"},
    }


def run(job: Job) -> None:
    arguments = job.arguments
    outputs = job.plan_outputs(arguments.measurements, arguments.clusters)
    detector, table = _detector(arguments), job.read(arguments.file)
    cells = _read_cells(job, table)
    module_names = cells.pop("module_names", None)
    found = job.compute(
        shoal.cluster_cells,
        **cells,
        time_window=_window(arguments, cells),
        connectivity=arguments.connectivity,
        threshold=arguments.threshold,
        detector=detector,
        diameter=arguments.diameter,
        columns=None if arguments.measurements or arguments.clusters else [],
    )
    dropped = f"{np.count_nonzero(found.labels < 0):,} dropped"
    job.sum_up(
        counted(len(found.labels), "cell"),
        f"{counted(found.n_clusters, 'cluster')}, {dropped}",
        found.device,
    )
    if len(found.labels) and not found.n_clusters:
        tell("warning: every cell is dropped; lower --threshold")
    outputs.write(arguments.output, table, {"cluster": found.labels})
    if arguments.measurements:
        measurements = _as_acts_measurements(found.measurements, arguments.measurements)
        outputs.write(arguments.measurements, ArrayTable(Path(), measurements))
    if arguments.clusters:
        columns = {"cluster": np.arange(found.n_clusters), **found.measurements}
        if module_names is not None:
            columns["geometry_id"] = module_names[columns["geometry_id"]]
        outputs.write(arguments.clusters, ArrayTable(Path(), columns))

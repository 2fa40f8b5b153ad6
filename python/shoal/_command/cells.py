"""shoal cells"""

import argparse
from pathlib import Path
from typing import Any, cast

import numpy as np

import shoal
from shoal._command.columns import find, find_all, find_usual, listing
from shoal._command.job import Job
from shoal._command.measurements import as_acts_measurements, settings_of, timepix_window
from shoal._command.pixels import (
    USUAL_MODULES,
    Mask,
    threshold_for_dropping,
    usual_channels,
    with_dropped,
)
from shoal._files.array_table import ArrayTable
from shoal._files.outputs import Outputs
from shoal._files.support import counted, tell
from shoal._files.tables import Table, Values, fold, positions_in

_TIMEPIX_COLUMNS = 256
_TIMEPIX_TICK, _TIMEPIX_FINE_TICK = 25.0, 1.5625  # ns
_USUAL_EVENTS = ("event", "event_id")
_FOR_RAW_FILES = ("layout", "lateness", "trigger")

# Arguments of cluster_cells. A reader may add "dropped", and "module_names" for modules with names.
_Cells = dict[str, Any]


def _overflow_rows(table: Table, pixel: Values, module: int | None) -> Values | None:
    """With several chips the column numbers them. Any other value marks a row that is no hit."""
    column = find_usual(table, ["Overflow"])
    if column is None or column == module:
        return None
    marks: Values = table.integers(column) != pixel >> 16
    if not marks.any():
        return None
    others = int(marks.sum()) - 1
    too = f", as is the case for {counted(others, 'other row')}" if others else ""
    tell(f"warning: {table.place(int(marks.argmax()))} marks an overflow and is no hit{too}")
    return marks


def _timepix_cells(table: Table, arguments: argparse.Namespace) -> _Cells:
    if arguments.columns or arguments.value or arguments.time:
        raise ValueError("Timepix3's columns are fixed; leave out --columns, --value and --time")
    pixel, coarse, fine, charge = (
        table.integers(find(table, name)) for name in ("Matrix Index", "ToA", "FToA", "ToT")
    )
    arguments.time_window = timepix_window(arguments)
    module = find_usual(table, [], arguments.module)
    rows, columns = np.divmod(pixel, _TIMEPIX_COLUMNS)
    return {
        "module": None if module is None else table.integers(module),
        "channel0": columns,
        "channel1": rows,
        "activation": charge,
        "time": _TIMEPIX_TICK * coarse - _TIMEPIX_FINE_TICK * fine,
        "dropped": _overflow_rows(table, pixel, module),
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
    if found := usual_channels(table):
        return found
    raise ValueError(f"choose the channels with --columns; {listing(table)}")


def _numbered(table: Table, column: int, may_have_names: bool) -> tuple[Values, Values | None]:
    """Modules or events as numbers, and if they have names in place of those, each number's."""
    try:
        return table.integers(column), None
    except ValueError:
        (numbers,), names = table.ids([column])
        if names is None or not may_have_names:
            raise
        return numbers, names


def _read_cells(job: Job, table: Table) -> _Cells:
    arguments = job.arguments
    if find_usual(table, ["Matrix Index"]) is not None:
        return _timepix_cells(table, arguments)
    channels = _channels(table, arguments.columns)
    module = find_usual(table, USUAL_MODULES, arguments.module)
    value = find_usual(table, ["value", "activation", "charge", "tot"], arguments.value)
    time = find_usual(table, ["timestamp", "time", "toa"], arguments.time)
    used = [k for k in (module, *channels, value, time) if k is not None]
    tell(f"columns: {', '.join(table.names[column] for column in used)}")
    cells: _Cells = {"module": None, "channel1": None}
    cells |= {f"channel{axis}": table.integers(column) for axis, column in enumerate(channels)}
    if module is not None:
        needs_numbers = arguments.detector or arguments.measurements
        cells["module"], cells["module_names"] = _numbered(table, module, not needs_numbers)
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


def _events(table: Table, name: str | None) -> tuple[Values | None, Values | None]:
    if name:
        return _numbered(table, find(table, name), True)
    if usual := next((own for own in table.names if fold(own) in _USUAL_EVENTS), None):
        tell(f"cells of all events are joined; --events {usual} keeps them apart")
    return None, None


def _drop(job: Job, cells: _Cells, settings: dict[str, Any]) -> None:
    """Has the threshold drop the rows that are no hits, and those that are masked."""
    dropped = cells.pop("dropped", None)
    if job.arguments.mask:
        mask = Mask(job, job.arguments.mask)
        if mask.has_modules and (cells["module"] is None or cells.get("module_names") is not None):
            raise ValueError(f"{job.arguments.mask} numbers its modules, but the cells do not")
        masked = mask.covers(cells["module"], cells["channel0"], cells["channel1"])
        dropped = masked if dropped is None else masked | dropped
    if dropped is not None:
        cells["activation"] = with_dropped(cells.get("activation"), dropped)
        settings["threshold"] = threshold_for_dropping(settings["threshold"])


def _draw(job: Job, path: Path, cells: _Cells, found: shoal.CellClusters, title: str) -> None:
    from shoal._command.plot_cells import draw_cells

    job.begin("drawing")
    modules = cells["module"]
    draw_cells(
        path,
        lambda: [found.measurements],
        found.n_clusters,
        title,
        in_channels=not job.arguments.detector,
        overlaid="modules" if modules is not None and (modules != modules[:1]).any() else None,
    )


def _run_on_table(job: Job, outputs: Outputs) -> None:
    arguments = job.arguments
    for flag in _FOR_RAW_FILES:
        if getattr(arguments, flag) is not None:
            raise ValueError(f"--{flag} is for raw Timepix3 files, whose names end in .tpx3")
    settings, table = settings_of(arguments), job.read(arguments.file)
    cells = _read_cells(job, table)
    cells["events"], event_names = _events(table, arguments.events)
    _drop(job, cells, settings)
    names = {"geometry_id": cells.pop("module_names", None), "event": event_names}
    found = job.compute(
        shoal.cluster_cells, **cells, **settings, time_window=_window(arguments, cells)
    )
    given, clusters = counted(len(found.labels), "cell"), counted(found.n_clusters, "cluster")
    job.sum_up(given, f"{clusters}, {np.count_nonzero(found.labels < 0):,} dropped", found.device)
    if len(found.labels) and not found.n_clusters:
        tell("warning: every cell is dropped; lower --threshold")
    outputs.write(arguments.output, table, {"cluster": found.labels})
    if arguments.measurements:
        measurements = as_acts_measurements(found.measurements, arguments.measurements)
        outputs.write(arguments.measurements, ArrayTable(Path(), measurements))
    if arguments.clusters:
        columns = {"cluster": np.arange(found.n_clusters), **found.measurements}
        columns |= {name: own[columns[name]] for name, own in names.items() if own is not None}
        outputs.write(arguments.clusters, ArrayTable(Path(), columns))
    if arguments.plot:
        title = f"{arguments.file.name}: {given}, {clusters}"
        _draw(job, outputs.draft(arguments.plot), cells, found, title)


def run(job: Job) -> None:
    arguments = job.arguments
    outputs = job.plan_outputs(
        arguments.measurements, arguments.clusters, pictures=[arguments.plot]
    )
    if arguments.file.suffix.lower() == ".tpx3":
        from shoal._command import timepix

        timepix.run(job, outputs)
    else:
        _run_on_table(job, outputs)

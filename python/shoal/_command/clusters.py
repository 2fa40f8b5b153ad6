"""What dbscan and hdbscan write of their clusters: --clusters and --outlines."""

from copy import copy
from dataclasses import replace
from pathlib import Path

import numpy as np

import shoal
from shoal._command import places
from shoal._command.columns import find, find_all
from shoal._command.job import Job
from shoal._command.points import Points, read_numbers
from shoal._command.units import LENGTH_UNITS
from shoal._files.array_table import ArrayTable
from shoal._files.outputs import Outputs, is_map
from shoal._files.support import tell
from shoal._files.tables import Table, Values
from shoal._points import ON_PLANE, restored

_PLACES = ("centroid", "lower", "upper", "box_centre")
_MEMBER_LISTS = ("offsets", "members")


def plan_outputs(job: Job, *pictures: Path | None) -> Outputs:
    given = job.arguments
    for flag in ("summarize", "oriented"):
        if getattr(given, flag) and not (given.clusters or given.outlines):
            raise ValueError(f"--{flag} is for the table of --clusters or --outlines; give one")
    return job.plan_outputs(given.clusters, pictures=pictures, has_places=True)


class ClusterTable:
    def __init__(self, job: Job, table: Table, points: Points, kept: Values | None) -> None:
        """Reads and checks before the work whatever the table will need."""
        self._job, self._points, given = job, points, job.arguments
        if given.oriented and (given.metric not in ON_PLANE or points.values.shape[1] > 3):
            raise ValueError(f"--oriented is for up to 3 coordinates, and {', '.join(ON_PLANE)}")
        if is_map(given.clusters):
            places.check_places(given.clusters, points)
        if given.outlines:
            places.check_outlines(given.outlines, points)
        self.weights: Values | None = None
        self.values: dict[str, Values] = {}
        self._incomplete: set[str] = set()
        self._units: dict[str, str | None] = {"weight": None}
        if name := getattr(given, "weights", None):
            column = find(table, name)
            self.weights = read_numbers(table, [column], None, kept)[:, 0]
            if kept is not None:
                self.weights = np.where(kept, self.weights, 0)
            self._units["weight"] = table.units.get(column)
        for column in find_all(table, given.summarize, "--summarize") if given.summarize else ():
            self._read_values(table, column)

    def _read_values(self, table: Table, column: int) -> None:
        matrix, name = table.numbers([column], "noise"), table.names[column]
        unit, weight_unit = table.units.get(column), self._units["weight"]
        for k, values in enumerate(matrix.T):
            own = name if matrix.shape[1] == 1 else f"{name}_{k + 1}"
            if own in self.values:
                raise ValueError(f"--summarize has two columns named {own}")
            self.values[own] = values
            self._units |= {
                f"{own}_sum": " ".join(filter(None, (weight_unit, unit))),
                f"{own}_mean": unit,
                f"{own}_std": unit,
            }

    def of_rows(
        self, places: Values, weights: Values | None, values: dict[str, Values]
    ) -> "ClusterTable":
        """The same for other rows of the file."""
        other = copy(self)
        other._points = replace(self._points, values=places)
        other.weights, other.values = weights, values
        return other

    def summary(self, labels: Values) -> dict[str, Values]:
        points, given = self._points, self._job.arguments
        for name, values in self.values.items():
            if name not in self._incomplete and (~np.isfinite(values) & (labels >= 0)).any():
                self._incomplete.add(name)
                tell(f"warning: {name} is missing in some members, and so in their clusters")
        # A centroid is wrapped into the box, which a new origin would move.
        origin = {} if points.space["box"] is not None else points.origin
        summary = self._job.compute(
            shoal.summarize,
            points.values if origin else restored(points.origin, points.values),
            labels,
            weights=self.weights,
            values=self.values or None,
            oriented=given.oriented,
            members=bool(given.outlines),
            **points.space,
        )
        return summary | {own: restored(origin, summary[own]) for own in _PLACES if own in summary}

    def as_table(self, summary: dict[str, Values]) -> Table:
        points = self._points
        radius_unit = points.unit and LENGTH_UNITS.get(points.space["metric"], points.unit)
        units = self._units | dict.fromkeys((*_PLACES, "extents"), points.unit)
        units["radius"] = None if points.space["metric"] == "cosine" else radius_unit
        columns, stated = {}, {}
        for name, values in summary.items():
            for place in np.ndindex(values.shape[1:]) if name not in _MEMBER_LISTS else ():
                parts = [*map(str, place)]
                if place and name != "extents":  # which go by length, and not by coordinate
                    parts[-1] = points.names[place[-1]]
                own = "_".join([name, *parts])
                columns[own], stated[own] = values[(slice(None), *place)], units.get(name)
        table = ArrayTable(Path(), columns)
        table.units = {k: unit for k, unit in enumerate(stated.values()) if unit}
        return table

    def write(self, outputs: Outputs, labels: Values, eps: float | None = None) -> None:
        """Where there is no eps, the clusters' usual radius sets the scale of the outlines."""
        given, points = self._job.arguments, self._points
        if not (given.clusters or given.outlines):
            return
        summary = self.summary(labels)
        table = self.as_table(summary)
        if is_map(given.clusters):
            outputs.write_map(
                given.clusters, table, places.point_layer(points, summary["centroid"])
            )
        elif given.clusters:
            outputs.write(given.clusters, table)
        if given.outlines:
            radii = summary["radius"][summary["radius"] > 0]
            scale = eps or (float(np.median(radii)) if len(radii) else 0.0)
            outputs.write_map(given.outlines, table, places.outline_layer(points, summary, scale))

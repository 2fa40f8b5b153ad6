"""Rows and clusters as maps: their shapes, and the coordinate system of those."""

from pathlib import Path

import numpy as np

from shoal._command import outlines
from shoal._command.points import ANGLE_UNITS, Points
from shoal._files.layers import as_shapes
from shoal._files.maps import check_crs
from shoal._files.outputs import Outputs, is_map
from shoal._files.support import library
from shoal._files.tables import Layer, Table, Values

_EARTH_METRES = 6_371_008.8
_DEGREES_IN = {"geo": np.degrees(1 / _EARTH_METRES), "haversine": np.degrees(1), "sky": 1.0}
_MARGIN = 0.1  # of eps, around a cluster with no area


def check_places(path: Path, points: Points) -> None:
    if points.values.shape[1] not in (2, 3):
        raise ValueError(
            f"cannot write {path}: a map needs 2 or 3 coordinates, not {points.values.shape[1]}"
        )
    check_crs(path, points.find_crs())


def check_rows(path: Path | None, table: Table, points: Points) -> None:
    if path and is_map(path):
        if table.spatial:
            check_crs(path, table.layer().crs)
        else:
            check_places(path, points)


def check_outlines(path: Path, points: Points) -> None:
    if points.space["metric"] == "cosine" or np.any(points.space["box"] or 0):
        raise ValueError(
            f"cannot write {path}: clusters have no outline with --box or --metric cosine"
        )
    check_places(path, points)


def point_layer(points: Points, places: Values | None = None) -> Layer:
    return Layer(as_shapes(points.as_xy(places), "a map"), points.find_crs())


def write_rows(
    outputs: Outputs, path: Path | None, table: Table, points: Points, added: dict[str, Values]
) -> None:
    """For a map, a table with no geometry gets that of its points."""
    if path and is_map(path):
        outputs.write_map(
            path, table, table.layer() if table.spatial else point_layer(points), added
        )
    else:
        outputs.write(path, table, added)


def outline_layer(points: Points, summary: dict[str, Values], eps: float) -> Layer:
    """From a summary with members. All are multipolygons, since a layer has one type."""
    shapely, metric, crs = (
        library("shapely", "--outlines"),
        points.space["metric"],
        points.find_crs(),
    )
    crs = crs and (crs.to_2d() if len(crs.axis_info) > 2 else crs)
    rows = np.arange(len(summary["size"])).repeat(summary["size"])
    if not len(rows):
        return Layer(np.empty(0, object), crs)
    places = points.as_xy()[summary["members"], :2].astype(np.float64)
    if metric in ANGLE_UNITS:
        middle = np.array([180.0 if metric == "sky" else 0.0, 0])  # the sky's seam is at 0
        centres = points.as_xy(summary["centroid"]) - middle
        # Weights may cancel, and leave a cluster with no centroid.
        centres = np.where(
            np.isfinite(centres), centres, (places - middle)[summary["offsets"][:-1]]
        )
        shapes = outlines.on_sphere(
            places - middle, rows, centres, _MARGIN * eps * _DEGREES_IN[metric]
        )
        shapes = shapely.transform(shapes, lambda corners: corners + middle)
    else:
        shapes = outlines.on_plane(places, rows, _MARGIN * eps)
    parts, owners = shapely.get_parts(shapes, return_index=True)
    return Layer(shapely.multipolygons(shapely.orient_polygons(parts), indices=owners), crs)

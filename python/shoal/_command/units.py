"""Lengths in the unit that the metric, the file or its CRS measures in."""

from fractions import Fraction

import numpy as np

from shoal._command.lengths import DEGREES, METRES, Length
from shoal._command.points import Points
from shoal._files.fits import factor_between
from shoal._files.support import library, tell
from shoal._files.tables import Crs

LENGTH_UNITS = {"geo": "m", "haversine": "rad", "sky": "deg"}
_TOLERATED_SCALE = 0.02  # well over that of a national grid, within its country


def _warn_of_scale(points: Points, crs: Crs) -> None:
    """Web Mercator's metre is half a metre in Oslo."""
    places = points.as_xy()[:: max(len(points.values) // 100, 1), :2]
    places = places[np.isfinite(places).all(axis=1)]
    if not crs.is_projected or not len(places):
        return
    pyproj = library("pyproj", "a CRS")
    try:
        projection = pyproj.Proj(crs)
        factors = projection.get_factors(*projection(*places.T, inverse=True))
    except pyproj.exceptions.ProjError:
        return
    scales = np.r_[factors.meridional_scale, factors.parallel_scale]
    scales = scales[np.isfinite(scales)]
    if (abs(scales - 1) > _TOLERATED_SCALE).any():
        tell(
            f"warning: {crs.name} stretches lengths here by up to {abs(scales - 1).max():.0%}; "
            "--metric geo measures point geometry on the globe"
        )


def _in_crs(given: Length, points: Points, crs: Crs) -> float:
    axes = crs.axis_info[: points.values.shape[1]]
    size = Fraction(repr(axes[0].unit_conversion_factor))  # in metres or radians
    if crs.is_geographic and given.unit in METRES:
        raise ValueError(
            f"{crs.name} is in degrees, whose length varies; --metric geo measures in metres"
        )
    if crs.is_geographic:
        return float(f"{float(given.number * DEGREES[given.unit] / DEGREES['rad'] / size):.15g}")
    if given.unit in DEGREES:
        raise ValueError(f"the unit of {crs.name} is the {axes[0].unit_name}, no angle")
    if axes[-1].unit_name != axes[0].unit_name:
        raise ValueError(
            f"{crs.name} measures the plane by the {axes[0].unit_name}, and heights by the "
            f"{axes[-1].unit_name}; give --columns x,y"
        )
    _warn_of_scale(points, crs)
    return float(given.number * METRES[given.unit] / size)


def _converted(given: Length, points: Points) -> float:
    metric = points.space["metric"]
    if metric == "cosine":
        raise ValueError("a cosine distance has no unit")
    wanted = LENGTH_UNITS.get(metric, points.unit)
    for sizes in (METRES, DEGREES):
        if given.unit in sizes and wanted in sizes:
            return float(given.number * sizes[given.unit] / sizes[wanted])
    if wanted and metric not in LENGTH_UNITS:
        if (factor := factor_between(given.unit, wanted)) is None:
            raise ValueError(f"it cannot be converted to {wanted}, the unit of the coordinates")
        return float(f"{float(given.number) * factor:.15g}")  # without the factor's rounding
    if wanted:
        known = ", ".join(METRES if wanted in METRES else DEGREES)
        raise ValueError(f"--metric {metric} measures in {wanted}, and takes {known}")
    if given.unit not in METRES | DEGREES:
        raise ValueError(
            f"the coordinates state no unit, and a CRS takes {', '.join(METRES | DEGREES)}"
        )
    if (crs := points.find_crs()) is None:
        raise ValueError(
            "the coordinates have no unit or CRS to convert it to; give a plain number, --crs, or "
            "--metric geo or sky"
        )
    return _in_crs(given, points, crs)


def length_for(flag: str, given: float | Length, points: Points) -> float:
    """As shoal's calls take it for these points."""
    if not isinstance(given, Length):
        return given
    try:
        return _converted(given, points)
    except ValueError as error:
        raise ValueError(f"{flag} is {given}, but {error}") from None

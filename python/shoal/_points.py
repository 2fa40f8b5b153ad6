"""Arrays and data frames as points, with what their units and large integers mean."""

from collections.abc import Iterable
from typing import Any

from shoal._arguments import warn
from shoal._arrays import Array, HostArray, Operand, is_plain
from shoal._coordinates import LATITUDES as LATITUDES
from shoal._coordinates import LONGITUDES as LONGITUDES
from shoal._coordinates import ON_SPHERE as ON_SPHERE
from shoal._coordinates import is_longitude_first as is_longitude_first
from shoal._coordinates import read_coordinates
from shoal._foreign import read_foreign
from shoal._frames import names_of
from shoal._units import Unit, converted, length_in, unit_of

ON_PLANE = ("euclidean", "manhattan", "chebyshev")  # in these only differences count
LARGE = 2**52
"""Integers from here on are measured from an origin, since float64 ends at twice this."""

Origin = dict[int, float]
"""Whole numbers, for those axes that have large integers."""
Extents = dict[int, tuple[int, int]]


def extents_of(columns: dict[int, HostArray]) -> Extents:
    return {k: (int(own.min()), int(own.max())) for k, own in columns.items() if own.size}


def origin_for(name: str, parts: Iterable[Extents]) -> Origin:
    """The middle of each large axis, from which all its integers are exact in float64."""
    ends: dict[int, list[int]] = {}
    for extents in parts:
        for axis, pair in extents.items():
            ends.setdefault(axis, []).extend(pair)
    origin = {}
    for axis, own in ends.items():
        if max(own) - min(own) > 2 * LARGE:
            raise ValueError(
                f"the integers of {name} span {max(own) - min(own):,} on axis {axis}, over the "
                "2**53 that can be measured exactly; take a coarser unit, or give floats"
            )
        if max(map(abs, own)) >= LARGE:
            origin[axis] = float((min(own) + max(own)) // 2)
    return origin


def measured_from(origin: Origin, rounded: HostArray, columns: dict[int, HostArray]) -> HostArray:
    """NumPy points less the origin. `columns` has the exact values of those that are integers."""
    import numpy as np

    moved = np.array(rounded, np.float64)
    by_axis = np.atleast_2d(moved.T)
    for axis, middle in origin.items():
        if axis in columns:  # by halves, which neither overflow nor round
            (high, low), (own_high, own_low) = (
                divmod(int(middle), 2**32),
                divmod(columns[axis], 2**32),
            )
            exact = (own_high - float(high)) * 2.0**32 + (own_low - float(low))
            by_axis[axis] = np.where(np.isnan(by_axis[axis]), np.nan, exact)
        elif axis < len(by_axis):
            by_axis[axis] -= middle
    return moved


def restored(origin: Origin, moved: HostArray) -> HostArray:
    back = {axis: -middle for axis, middle in origin.items()}
    return measured_from(back, moved, {}) if origin else moved


class Points(Operand):
    """A float32 or float64 array with a row for each point, converted only if it is neither."""

    origin: Origin
    is_swapped = False
    """Whether the caller's two columns are the other way round."""
    unit: Unit | None = None
    crs: Any | None = None

    def __init__(
        self,
        name: str,
        values: Any,
        metric: str,
        main: Operand | None = None,
        warns_of_unit: bool = True,
    ) -> None:
        """A call warns of a unit if it takes or returns lengths that have none."""
        if not is_plain(values) or getattr(values.dtype, "kind", None) == "O":
            values = read_foreign(name, values)
            values, self.unit, self.crs, self.is_swapped = read_coordinates(name, values, metric)
            if warns_of_unit and self.unit is not None:
                warn(f"{name} is in {self.unit}, and so is every length that has no unit")
        super().__init__(name, values, main)
        self.metric = metric
        self.origin, self._values, self._main = {}, values, main
        dtype, self._unconverted = self.dtype, self.array
        if dtype.startswith("complex"):
            raise TypeError(
                f"{name} has dtype {dtype}; give the real and imaginary parts as columns"
            )
        if len(self.shape) not in (1, 2):
            raise ValueError(f"{name} has shape {self.shape}; it must have shape (n, d)")
        if dtype not in ("float32", "float64"):
            wanted = "float32" if dtype.endswith("float16") else "float64"
            self._replace(self.library.convert(self.array, wanted))
        if self.is_swapped:
            self.array = self.array[:, ::-1]
        self._may_be_large = metric in ON_PLANE and (
            dtype.endswith("int64") or not hasattr(values, "dtype")
        )

    def _replace(self, array: Array) -> None:
        self.array, self.dtype = array, self.library.dtype_of(array)
        if self._main and self._main.library.stream != self.library.stream:
            self.library.wait()

    def length(self, name: str, value: Any) -> Any:
        """A distance between them, as a plain number."""
        return length_in(name, value, self.metric, self.unit)

    def convert_to(self, unit: Unit | None) -> "Points":
        """To the unit of other points."""
        if self.unit is None and unit is not None:
            warn(f"{self.name} has no unit, and is taken to be in {unit}")
        elif self.unit is not None and unit is None:
            raise TypeError(f"{self.name} is in {self.unit}, but the points have no unit")
        elif str(self.unit) != str(unit):
            whole = restored(self.origin, self.array)
            self._replace(converted(self.name, whole, self.unit, unit))
            self.unit, self.origin, self._may_be_large = unit, {}, False
        return self

    def align(self, unit: Unit | None, crs: Any | None, origin: Origin) -> "Points":
        """Queries, as the points that they ask about are measured."""
        if crs is not None and self.crs is not None and crs != self.crs:
            raise ValueError(
                f"{self.name} has the CRS {self.crs.name}, but the points have {crs.name}; "
                "convert it with to_crs"
            )
        if unit is not None or self.unit is not None:
            self.convert_to(unit)
        return self.move_to(origin)

    def is_large(self) -> bool:
        return self._may_be_large and self.library.reaches(self.array, float(LARGE))

    def _integer_columns(self) -> dict[int, HostArray]:
        """As NumPy arrays. A missing value, which is NaN in the points, is some other here."""
        import numpy as np

        values = self._values
        if not self._may_be_large:
            return {}
        if hasattr(type(values), "iloc") and len(self.shape) == 2:
            columns = [column.ffill().bfill() for _, column in values.items()]
        elif names := names_of(values):
            columns = [values[name] for name in names]
        elif isinstance(values, (list, tuple)) and len(self.shape) == 2:
            columns = list(zip(*values, strict=True))
        else:
            columns = list(np.atleast_2d(self.library.on_host(self._unconverted).T))
        arrays = enumerate(map(np.asarray, columns))
        return {axis: own for axis, own in arrays if own.dtype.name.endswith("int64")}

    def extents(self) -> Extents:
        return extents_of(self._integer_columns())

    def move_to(self, origin: Origin) -> "Points":
        if origin:
            rounded = self.library.on_host(self.array)
            moved = measured_from(origin, rounded, self._integer_columns())
            self._replace(self.library.from_host(moved))
        self.origin = origin
        return self

    def restore(self, places: Array) -> Array:
        """Results that are rows of coordinates, as the caller's are."""
        if self.origin:
            return self.library.from_host(restored(self.origin, self.library.on_host(places)))
        return places[:, ::-1] if self.is_swapped else places


def as_points(
    name: str, values: Any, metric: str, main: Operand | None = None, warns_of_unit: bool = True
) -> Points:
    """From an origin of their own, if they need one. Queries then `align` with that."""
    given = Points(name, values, metric, main, warns_of_unit)
    return given.move_to(origin_for(name, [given.extents()])) if given.is_large() else given


def points_for(length: Any, values: Any, metric: str) -> Points:
    """For a call whose only length is the one given."""
    return as_points("points", values, metric, None, unit_of(length) is None)

"""What `cluster_cells` and `CellStream` share: their settings, cells and columns."""

from collections.abc import Iterable
from functools import lru_cache
from math import inf

from shoal import _native
from shoal._arguments import choice, real
from shoal._arrays import ArrayLike, Operand, Sharing
from shoal._choices import DIAMETERS
from shoal._columns import Layout, lay_out
from shoal._detector import Detector, as_ids

# In the order of shoal_measurements. Three take their dtype from the input.
_COLUMNS = {
    "geometry_id": "",
    **dict.fromkeys(["local0", "local1", "var_local0", "var_local1", "diameter"], "float32"),
    "dimensions": "uint8",
    "subspace": "uint8",
    "charge": "float32",
    "size": "int32",
    "time": "",
    **dict.fromkeys(["min_channel0", "min_channel1", "max_channel0", "max_channel1"], "int32"),
    "event": "",
}

Dtypes = tuple[str, str | None, str | None]
"""Of the columns geometry_id, time and event. None is for cells that have none."""


def settings_of(
    detector: Detector | None,
    connectivity: int,
    diameter: str,
    threshold: float | None,
    time_window: float | None,
) -> tuple[_native.Detector | None, int, int, float, float]:
    if detector is not None and not isinstance(detector, Detector):
        raise TypeError(f"detector is {detector!r}; it must be a shoal.Detector")
    return (
        detector._tables if detector else None,
        (4, 8)[choice("connectivity", connectivity, (4, 8))],
        choice("diameter", diameter, DIAMETERS),
        -inf if threshold is None else real("threshold", threshold),
        inf if time_window is None else real("time_window", time_window),
    )


def _id_dtype(ids: Operand | None) -> str:
    return "uint64" if ids and ids.dtype[0] == "u" else "int64"


class Cells:
    """The columns of one call, for channel0's library."""

    __slots__ = ("_operands", "count", "library")

    def __init__(
        self,
        module: ArrayLike | None,
        channel0: ArrayLike,
        channel1: ArrayLike | None,
        activation: ArrayLike | None,
        time: ArrayLike | None,
        events: ArrayLike | None = None,
    ) -> None:
        main = Operand("channel0", channel0, if_empty="int64")
        self._operands = [
            None if values is None else Operand(name, values, main, "int64", True)
            for name, values in [
                ("module", as_ids(module)),
                ("channel1", channel1),
                ("activation", activation),
                ("time", time),
                ("events", None if events is None else as_ids(events)),
            ]
        ]
        self._operands.insert(1, main)
        self.library, self.count = main.library, sum(main.shape[:1])

    def dtypes(self, detector: Detector | None) -> Dtypes:
        modules, _, _, _, times, events = self._operands
        ids = (detector and detector._id_dtype) or _id_dtype(modules)
        return ids, times.dtype if times else None, _id_dtype(events) if events else None

    def lend(self) -> list[object | None]:
        return [own and own.lend() for own in self._operands]


def column_names(columns: Iterable[str] | None) -> tuple[str, ...] | None:
    return None if columns is None else (columns,) if isinstance(columns, str) else tuple(columns)


@lru_cache(maxsize=64)
def layout_for(names: tuple[str, ...] | None, given: Dtypes, sharing: Sharing) -> Layout:
    dtypes = _COLUMNS | dict(zip(("geometry_id", "time", "event"), given, strict=True))
    if names is None:
        names = tuple(name for name in _COLUMNS if dtypes[name])
    wanted = [  # the library says why a column cannot be had
        (name, choice("a column", name, [*_COLUMNS]), dtypes[name] or "int64", width)
        for name in dict.fromkeys(names)
        for width in [2 if name == "subspace" else 1]
    ]
    return lay_out(wanted, sharing)

"""Where a detector's channels lie."""

from __future__ import annotations

from collections.abc import Iterable, Sequence, Sized
from os import PathLike
from typing import Any

from shoal._arguments import integer, real
from shoal._arrays import Array, ArrayLike, HostArray, Operand
from shoal._axes import UniformAxis  # pickles of release 0.1 look for it here
from shoal._context import borrowed

_Axis = tuple[int, float, float, list[float]]  # as shoal_axis
_State = tuple[list[_Axis], list[HostArray | None], str | None]


def as_ids(values: Any) -> Any:
    """NumPy would make floats of a list that has integers on both sides of 2^63."""
    is_listed = (
        isinstance(values, (list, tuple))
        or getattr(getattr(values, "dtype", None), "kind", "") == "O"
    )
    if is_listed and all(isinstance(value, int) for value in values):
        import numpy as np

        try:
            return np.array(
                list(values), np.uint64 if max(values, default=0) >= 2**63 else np.int64
            )
        except OverflowError:
            raise ValueError("the ids must all fit int64, or all fit uint64") from None
    return values


def _axis(axis: Any) -> _Axis:
    if isinstance(axis, UniformAxis):
        return (
            integer("channels", axis.channels),
            real("low", axis.low),
            real("high", axis.high),
            [],
        )
    if not isinstance(axis, Iterable):
        raise TypeError(f"an axis is {axis!r}; it must be a UniformAxis or an array of edges")
    edges = [real("an edge", edge) for edge in axis]
    return len(edges) - 1, 0.0, 0.0, edges


class Detector:
    """The modules of a detector and their designs. It is built once, and a GPU keeps its copy.

    Args:
        modules: distinct integer ids. The other arrays have a row for each.
        designs: pairs of axes, for channel0 and channel1. An axis is a `UniformAxis`, or the
            ascending edges of its channels, one more than there are channels.
        design: each module's index in `designs`. By default 0.
        shift: shape (m, 2), added to positions, as for the Lorentz drift.
        geometry_id: the surface that measurements name. By default the cells' module id.
        dimensions: 1 or 2. By default 1 if an axis has a single channel.
        subspace: shape (m, 2): (0, 1), the default, or (1, 0).
        mask: a row stands for every module whose id, under its mask, is the row's. Of several such
            rows, the one with the greatest mask counts.
    """

    def __init__(
        self,
        modules: ArrayLike,
        designs: Sequence[tuple[Any, Any]],
        design: ArrayLike | None = None,
        *,
        shift: ArrayLike | None = None,
        geometry_id: ArrayLike | None = None,
        dimensions: ArrayLike | None = None,
        subspace: ArrayLike | None = None,
        mask: ArrayLike | None = None,
    ) -> None:
        if any(
            isinstance(pair, UniformAxis) or not isinstance(pair, Sized) or len(pair) != 2
            for pair in designs
        ):
            raise ValueError("designs must be a list of pairs of axes")
        main = Operand("modules", as_ids(modules), if_empty="int64")
        columns = {
            "design": design,
            "shift": shift,
            "geometry_id": as_ids(geometry_id),
            "dimensions": dimensions,
            "subspace": subspace,
            "mask": as_ids(mask),
        }
        given = {
            name: None if values is None else Operand(name, values, main, "int64", widen_half=True)
            for name, values in columns.items()
        }
        surfaces = given["geometry_id"]
        id_dtype = ("uint64" if surfaces.dtype.startswith("u") else "int64") if surfaces else None
        arrays = [
            None if part is None else part.library.on_host(part.array).copy()
            for part in (main, *given.values())
        ]
        self.__setstate__(([_axis(axis) for pair in designs for axis in pair], arrays, id_dtype))

    def __getstate__(self) -> _State:
        return self._state

    def __setstate__(self, state: _State) -> None:
        axes, arrays, self._id_dtype = self._state = state
        with borrowed("cpu", None, 0) as context:
            self._tables = context.create_detector(axes, arrays)

    @staticmethod
    def from_acts_json(
        digitization: str | PathLike[str], conditions: str | PathLike[str] | None = None
    ) -> Detector:
        """From ACTS's digitization file, and shifts from a conditions file of the same layout.

        Module ids are ACTS's geometry ids, and each takes the most specific entry that matches it.
        """
        from shoal._detector_files import read_acts

        return read_acts(Detector, digitization, conditions)

    @staticmethod
    def from_trackml(detectors: str | PathLike[str], *, lorentz_shift: bool = True) -> Detector:
        """From TrackML's detectors.csv, which may be gzipped. Module ids are from `trackml_id`.

        The file lacks the barrels' Lorentz shifts. With them, positions are those of the hits file.
        """
        from shoal._detector_files import read_trackml

        return read_trackml(Detector, detectors, lorentz_shift)

    @staticmethod
    def trackml_id(
        volume_id: ArrayLike | int, layer_id: ArrayLike | int, module_id: ArrayLike | int
    ) -> Array:
        """TrackML's three numbers as one id, packed as in ACTS: a NumPy array of uint64."""
        from shoal._detector_files import pack_levels

        return pack_levels(volume_id, layer_id, module_id)

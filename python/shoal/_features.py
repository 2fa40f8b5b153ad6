"""Arrays of any dtype, whose rows follow a graph's nodes or edges."""

from math import prod
from typing import Any

from shoal import _native
from shoal._arrays import Array, HostArray, Library, Operand, library_of
from shoal._foreign import read_foreign

_MAX_AXES = 4
_ORDINARY = ("bool", "int", "uint", "float32", "float64", "complex64", "complex128")


class Feature:
    """One array. Where the library has no such dtype, it moves integers of the same bytes."""

    def __init__(self, name: str, values: Any, main: Operand) -> None:
        self._library = library_of(values)
        self._objects: HostArray | None = None
        if type(self._library) is Library:
            values = self._from_numpy(name, values)
        else:
            values = self._library.adopt(name, values)
            self._dtype, self._shape = values.dtype, tuple(values.shape)
            if not self._library.dtype_of(values).startswith(_ORDINARY):
                values = self._library.reinterpret(values, f"int{8 * values.dtype.itemsize}")
        if not self._shape:
            raise ValueError(f"{name} is a single value; it must be an array")
        if values.ndim > _MAX_AXES:
            values = values.reshape(len(values), prod(values.shape[1:]))
        self.given = Operand(name, values, main)

    def _from_numpy(self, name: str, values: Any) -> Array:
        import numpy as np

        array = np.asanyarray(read_foreign(name, values))
        self._dtype, self._shape = array.dtype, array.shape
        if array.dtype.hasobject or np.ma.isMaskedArray(array):  # only NumPy may copy these
            self._objects = array
            return np.arange(len(array) if array.ndim else 0)
        if array.dtype.isnative and array.dtype.name.startswith(_ORDINARY):
            return np.asarray(array)
        return np.asarray(array)[..., None].view(np.uint8)

    def empty(self, context: _native.Context, rows: int) -> object:
        """Makes the output, and lends it."""
        self._kept = self._library.empty(context, (rows, *self.given.shape[1:]), self.given.dtype)
        return self._library.lend(self._kept)

    def deliver(self, rows: int) -> Array:
        kept = self._library.deliver(self._kept, rows)
        if self._objects is not None:
            return self._objects[kept]
        if kept.dtype != self._dtype:
            kept = self._library.reinterpret(kept, self._dtype)
        shape = (rows, *self._shape[1:])
        return kept if tuple(kept.shape) == shape else kept.reshape(shape)


class Features:
    """The argument `features`: None, one array, or a list of arrays."""

    def __init__(self, features: Any, main: Operand) -> None:
        self._form = type(features) if type(features) in (list, tuple) else None
        arrays = features if self._form else [] if features is None else [features]
        self.each = [Feature(f"feature {k}", array, main) for k, array in enumerate(arrays)]

    def deliver(self, rows: int) -> Any:
        """In the form that they came in."""
        kept = [feature.deliver(rows) for feature in self.each]
        return self._form(kept) if self._form else kept[0] if kept else None

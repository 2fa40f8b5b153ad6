"""Arrays of other libraries, which shoal knows only by DLPack or the CUDA array interface.

Those on the host become NumPy's views of them. Those on a GPU are read where they lie. shoal has
no way to make an array of such a library, so the results are NumPy arrays.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from math import prod
from typing import TYPE_CHECKING, Any

from shoal import _native
from shoal._context import borrowed
from shoal._frames import is_from

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import DTypeLike, NDArray

# DLPack's numbers for devices and for kinds of number.
_ON_HOST = (1, 3, 11)  # plain, or pinned by CUDA or ROCm
_ON_CUDA = (2, 13)  # plain, or managed
_OTHER_DEVICES = {4: "OpenCL", 7: "Vulkan", 8: "Metal", 10: "ROCm", 14: "oneAPI", 15: "WebGPU"}
_KINDS = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex"}
_BOOL = 6, 8, 1
_DTYPES = frozenset(
    {"bool", "float16", "float32", "float64", "complex64", "complex128"}
    | {f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)}
)
_DEFAULT_STREAM = 1  # as DLPack and CUDA both spell it


@dataclass(frozen=True, eq=False)
class Borrowed:
    """Another library's memory, with as much of a NumPy array's manners as a call needs."""

    address: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    """In elements."""
    dtype: np.dtype[Any]
    device: str
    owner: object

    def __dlpack__(self, **_: object) -> object:
        return self._capsule(self.dtype.name)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return self.on_host() if dtype is None else self.astype(dtype)

    def __getitem__(self, column: tuple[slice, int]) -> Borrowed:
        """Only as `matrix[:, k]`."""
        address = self.address + column[1] * self.strides[1] * self.dtype.itemsize
        return replace(self, address=address, shape=self.shape[:1], strides=self.strides[:1])

    def astype(self, dtype: DTypeLike) -> NDArray[Any]:
        return self.on_host().astype(dtype, copy=False)

    def on_host(self, stream: int = 0) -> NDArray[Any]:
        """A copy, which is made behind the work on `stream`."""
        import numpy as np

        vector = self if self.shape else replace(self, shape=(1,), strides=(1,))
        moved_as = "uint16" if self.dtype.name == "float16" else self.dtype.name
        with borrowed("auto", None, stream) as context:
            copy = context.copy_to_host(vector._capsule(moved_as))
        return np.asarray(copy.numpy()).view(self.dtype).reshape(self.shape)

    def wait_for(self, stream: int) -> None:
        """A call is complete when it returns, so copying one element waits for the stream."""
        if prod(self.shape):
            replace(self, shape=(), strides=()).on_host(stream)

    def _capsule(self, dtype: str) -> object:
        return _native.capsule_of(self.address, self.shape, self.strides, dtype, self.device, self)


def _check_dtype(name: str, dtype: str) -> None:
    if dtype not in _DTYPES:
        raise TypeError(f"{name} has dtype {dtype}; convert it to float32, float64 or integers")


def _from_capsule(name: str, capsule: object) -> Borrowed:
    import numpy as np

    try:
        imported = _native.Imported(capsule)
    except TypeError as error:
        raise TypeError(f"{name} cannot be read by DLPack: {error}") from None
    address, shape, strides, (code, bits, lanes), device = imported.describe()
    dtype = "bool" if (code, bits, lanes) == _BOOL else f"{_KINDS.get(code, 'other')}{bits}"
    _check_dtype(name, dtype if lanes == 1 else f"{dtype}x{lanes}")
    return Borrowed(address, tuple(shape), tuple(strides), np.dtype(dtype), device, imported)


def _from_dlpack(name: str, values: Any, device_type: int | None) -> Borrowed | NDArray[Any]:
    import numpy as np

    if device_type not in (None, *_ON_HOST, *_ON_CUDA):
        device = _OTHER_DEVICES.get(device_type or 0, f"DLPack type {device_type}")
        raise TypeError(f"{name} is on a device of {device}; copy it to the host or a CUDA GPU")
    try:
        if device_type in _ON_HOST:
            return np.from_dlpack(values)
        capsule = values.__dlpack__(stream=_DEFAULT_STREAM) if device_type else values.__dlpack__()
    except (BufferError, RuntimeError) as error:
        raise TypeError(f"{name} cannot be read by DLPack: {error}") from None
    array = _from_capsule(name, capsule)
    array.wait_for(_DEFAULT_STREAM)  # the call may run on another argument's
    return array


def _gpu_of(name: str, address: int) -> str:
    """The interface does not say."""
    if (device := _native.device_of(address)) == "cpu":
        gpus, why_none = _native.find_gpus()
        why = "its memory is not CUDA's" if gpus else why_none
        raise TypeError(f"{name} is on no GPU that shoal can use: {why}; copy it to the host")
    return device


def _from_interface(name: str, values: Any, given: Mapping[str, Any]) -> Borrowed | NDArray[Any]:
    import numpy as np

    if lacking := [key for key in ("shape", "typestr", "data") if key not in given]:
        raise TypeError(f"the __cuda_array_interface__ of {name} has no {lacking[0]}")
    shape, dtype, (address, _) = tuple(given["shape"]), np.dtype(given["typestr"]), given["data"]
    _check_dtype(name, dtype.name if dtype.isnative else dtype.str)
    if given.get("mask") is not None:
        raise ValueError(f"{name} has masked values; remove them or fill them in")
    if given.get("stream") == 0:
        raise ValueError(f"{name} names the stream 0, which __cuda_array_interface__ forbids")
    if min(shape, default=1) <= 0:  # it need have no address
        return np.empty(shape, dtype)
    packed = [dtype.itemsize * prod(shape[axis + 1 :]) for axis in range(len(shape))]
    steps = given.get("strides") or packed
    if len(steps) != len(shape) or any(step % dtype.itemsize for step in steps):
        raise ValueError(f"{name} has the strides {steps}; each axis must step by whole elements")
    strides = tuple(step // dtype.itemsize for step in steps)
    array = Borrowed(address, shape, strides, dtype, _gpu_of(name, address), values)
    if given.get("stream") is not None:
        array.wait_for(given["stream"])
    return array


def _device_type_of(values: Any) -> int | None:
    return int(values.__dlpack_device__()[0]) if hasattr(values, "__dlpack_device__") else None


def read_foreign(name: str, values: Any) -> Any:
    """What has one of the two protocols as `Borrowed` or a NumPy array, and the rest as it is."""
    if isinstance(values, Borrowed) or is_from("pyarrow", values):
        return values  # Arrow's __dlpack_device__ raises for most of its types
    has_dlpack = hasattr(values, "__dlpack__")
    device_type = _device_type_of(values) if has_dlpack else None
    interface = None if device_type else getattr(values, "__cuda_array_interface__", None)
    if hasattr(values, "__array__"):  # its own copy serves wherever shoal cannot reach
        is_on_cuda = interface is not None or device_type in _ON_CUDA
        if not (is_on_cuda and _native.find_gpus()[0]):
            return values
    if interface is not None:
        return _from_interface(name, values, interface)
    return _from_dlpack(name, values, device_type) if has_dlpack else values

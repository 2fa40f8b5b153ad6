"""Lending NumPy, PyTorch, CuPy and JAX arrays to the library, and making results of their kind.

Nothing is copied but to change a dtype. A call is queued behind whatever produced its input, and
is complete when it returns, so its results are safe on any stream.
"""

from __future__ import annotations

import sys
from contextlib import AbstractContextManager, nullcontext
from functools import lru_cache
from math import gcd
from typing import Any, Literal, NamedTuple, cast

from shoal import _native
from shoal._context import borrowed
from shoal._foreign import Borrowed, read_foreign
from shoal._types import Array as Array
from shoal._types import ArrayLike as ArrayLike
from shoal._types import HostArray as HostArray
from shoal._units import split

Own = Any  # an array of one `Library`, which is not imported unless it is in use

_DLPACK_CPU, _DLPACK_CUDA = 1, 2
_DLPACK_NO_ORDERING = -1

Sharing = Literal["all", "dtype", "none"]
"""Which of a result's columns lie in one block of memory."""


class Column(NamedTuple):
    name: str
    block: int
    offset: int
    """In its block, for each row that there is room for."""
    width: int
    dtype: Any


def _can_lend(array: Own) -> bool:
    """DLPack has no byte order, and counts strides in elements."""
    return bool(array.dtype.isnative) and gcd(*array.strides) % array.itemsize == 0


@lru_cache(maxsize=64)
def _name_of(dtype: Any) -> str:
    """NumPy takes microseconds to spell it."""
    return str(dtype.name)


@lru_cache(maxsize=64)
def _torch_name_of(dtype: Any) -> str:
    return str(dtype).removeprefix("torch.")


@lru_cache(maxsize=64)
def _is_array_type(kind: type) -> bool:
    package = kind.__module__.partition(".")[0]
    return package in ("numpy", "torch", "cupy", "jax", "jaxlib") and hasattr(kind, "dtype")


def is_plain(values: Any) -> bool:
    """Whether it is an array of the four libraries, which has neither names nor a unit."""
    kind: type = type(values)
    return _is_array_type(kind)


class Library:
    """NumPy, for whatever no other library claims. Subclasses override what differs."""

    stream = 0
    device_type = "cpu"
    sharing: Sharing = "dtype"  # PyTorch cannot save views of one block that differ in dtype

    def holds(self, array: Own) -> bool:
        """Whether another array of its type is on its device. False is always safe."""
        return False

    def adopt(self, name: str, values: Any) -> Own:
        """`values` as an array that can be lent."""
        import numpy as np

        if type(values) is not np.ndarray:
            values = read_foreign(name, values)
            if isinstance(values, Borrowed):
                return values
        if hasattr(values, "mask") and np.ma.is_masked(values):
            raise ValueError(f"{name} has masked values; remove them or fill them in")
        if hasattr(values, "toarray"):
            raise TypeError(f"{name} is sparse; pass .toarray(), or use shoal.sklearn.DBSCAN")
        try:
            array = np.asarray(values)
            if array.dtype == object:
                if hasattr(values, "isna"):  # pandas' NA is no float
                    array = np.where(values.isna(), np.nan, array)
                array = array.astype(np.float64)
        except (TypeError, ValueError) as error:
            kind = TypeError if isinstance(error, TypeError) else ValueError
            raise kind(f"{name} is not a rectangular array of numbers: {error}") from None
        if array.dtype.kind not in "biufc":
            raise TypeError(f"{name} has dtype {array.dtype}; it must hold numbers")
        return array if _can_lend(array) else array.astype(array.dtype.newbyteorder("="))

    def check_writable(self, name: str, array: Own) -> None:
        import numpy as np

        if not isinstance(array, np.ndarray):
            raise TypeError(f"{name} must be a NumPy, PyTorch or CuPy array")
        if not (array.flags.writeable and _can_lend(array)):
            raise ValueError(f"{name} must be writable, aligned and in the machine's byte order")

    def note_change(self, array: Own) -> None:
        """After the library has written to a caller's array."""

    def wait(self) -> None:
        """Until the work on this library's stream is done."""

    def keeping_64_bits(self) -> AbstractContextManager[object]:
        """For a `with` block that indexes arrays."""
        return nullcontext()

    def dtype_of(self, array: Own) -> str:
        return _name_of(array.dtype)

    def convert(self, array: Own, dtype: str) -> Own:
        return array.astype(dtype)

    def lend(self, array: Own) -> object:
        return array

    def empty(self, context: _native.Context, shape: tuple[int, ...], dtype: str) -> Own:
        """An array to lend as an output, and then to pass to `deliver`."""
        import numpy as np

        return np.empty(shape, dtype)

    def deliver(self, output: Own, rows: int | None = None) -> Array:
        """The output, or its first rows."""
        return output if rows is None else output[:rows]

    def carve(
        self, blocks: list[Own], columns: list[Column], room: int, rows: int
    ) -> dict[str, Own]:
        """The first rows of each column, from outputs."""
        table = {}
        for name, block, offset, width, _ in columns:
            values = blocks[block][offset * room : offset * room + width * rows]
            table[name] = values if width == 1 else values.reshape(rows, width)
        return table

    def uncut(self, name: str, result: Own) -> Array:
        """A delivered result, unless this library would cut its values when they are used."""
        return result

    def take_over(self, buffer: _native.Buffer) -> Array:
        """A result that the library allocated, on the device of the call's arrays."""
        if not buffer.is_on_host():  # they were `Borrowed`
            with borrowed("auto", None, 0) as context:
                buffer = context.copy_to_host(buffer.capsule())
        return buffer.numpy()

    def on_host(self, array: Own) -> HostArray:
        """As a NumPy array."""
        import numpy as np

        return np.asarray(read_foreign("an array", array))

    def from_host(self, array: Own) -> Own:
        """A NumPy array as one of this library's, on its device."""
        return array

    def reaches(self, array: Own, size: float) -> bool:
        """Whether any value is so far from zero."""
        return bool(((array >= size) | (array <= -size)).any())

    def reinterpret(self, array: Own, dtype: Any) -> Own:
        """The same bytes as another dtype of the same size, or the name of one."""
        return array.view(dtype)


class _Torch(Library):
    def __init__(self, tensor: Own) -> None:
        self._torch, self._device = sys.modules["torch"], tensor.device
        if tensor.is_cuda:
            self.device_type = "cuda"
            self.stream = self._torch.cuda.current_stream(self._device.index).cuda_stream

    def holds(self, array: Own) -> bool:
        return bool(array.device == self._device)

    def adopt(self, name: str, values: Any) -> Own:
        if values.device.type not in ("cpu", "cuda") or values.layout != self._torch.strided:
            raise TypeError(f"{name} must be a dense tensor on the CPU or a CUDA device")
        is_ready = not (values.requires_grad or values.is_conj() or values.is_neg())
        return values if is_ready else values.detach().resolve_conj().resolve_neg()

    def check_writable(self, name: str, array: Own) -> None:
        self.adopt(name, array)
        if array.requires_grad or array.is_conj() or array.is_neg():
            raise ValueError(f"{name} must be a plain tensor that needs no gradient")

    def note_change(self, array: Own) -> None:
        array[..., :0].zero_()  # raises its version, by which autograd finds a stale value

    def wait(self) -> None:
        if self._device.type == "cuda":
            self._torch.cuda.current_stream(self._device).synchronize()

    def dtype_of(self, array: Own) -> str:
        return _torch_name_of(array.dtype)

    def convert(self, array: Own, dtype: str) -> Own:
        return array.to(getattr(self._torch, dtype))

    def reinterpret(self, array: Own, dtype: Any) -> Own:
        return array.view(getattr(self._torch, dtype) if isinstance(dtype, str) else dtype)

    def take_over(self, buffer: _native.Buffer) -> Array:
        return self._torch.utils.dlpack.from_dlpack(buffer.capsule())

    def on_host(self, array: Own) -> HostArray:
        return cast("HostArray", array.cpu().numpy())

    def from_host(self, array: Own) -> Own:
        return self._torch.as_tensor(array, device=self._device)

    def lend(self, array: Own) -> object:
        return self._torch.utils.dlpack.to_dlpack(array)  # the call runs on the tensor's stream

    def empty(self, context: _native.Context, shape: tuple[int, ...], dtype: str) -> Own:
        try:
            return self._torch.empty(shape, dtype=getattr(self._torch, dtype), device=self._device)
        except self._torch.cuda.OutOfMemoryError as error:  # which is no MemoryError
            raise MemoryError(str(error)) from None


class _CuPy(Library):
    device_type = "cuda"
    sharing = "all"

    def __init__(self, array: Own) -> None:
        self._cupy = cupy = sys.modules["cupy"]
        self._device = device = array.device
        self.stream = cupy.cuda.get_current_stream(device.id).ptr

    def holds(self, array: Own) -> bool:
        return bool(array.data.device_id == self._device.id)

    def adopt(self, name: str, values: Any) -> Own:
        return values

    def check_writable(self, name: str, array: Own) -> None:
        pass

    def wait(self) -> None:
        self._cupy.cuda.get_current_stream(self._device.id).synchronize()

    def convert(self, array: Own, dtype: str) -> Own:
        with self._device:
            return array.astype(dtype)

    def lend(self, array: Own) -> object:
        return array.__dlpack__(stream=_DLPACK_NO_ORDERING)  # the call runs on the array's stream

    def empty(self, context: _native.Context, shape: tuple[int, ...], dtype: str) -> Own:
        if self._cupy.cuda.runtime.getDevice() == self._device.id:  # spares a switch, and one back
            return self._cupy.ndarray(shape, dtype)
        with self._device:
            return self._cupy.ndarray(shape, dtype)

    def carve(
        self, blocks: list[Own], columns: list[Column], room: int, rows: int
    ) -> dict[str, Own]:
        if not columns:
            return {}
        view, start, shape = self._cupy.ndarray, blocks[0].data, (rows,)
        return {  # in half the time of slices
            name: view(shape if width == 1 else (rows, width), dtype, start + offset * room)
            for name, _, offset, width, dtype in columns
        }

    def take_over(self, buffer: _native.Buffer) -> Array:
        with self._device:
            return self._cupy.from_dlpack(_Owned(buffer, (_DLPACK_CUDA, self._device.id)))

    def on_host(self, array: Own) -> HostArray:
        return cast("HostArray", array.get())

    def from_host(self, array: Own) -> Own:
        with self._device:
            return self._cupy.asarray(array)

    def reaches(self, array: Own, size: float) -> bool:
        with self._device:
            return super().reaches(array, size)


class _Owned:
    """The library's own memory, for a DLPack consumer."""

    def __init__(self, buffer: _native.Buffer, device: tuple[int, int]) -> None:
        self._buffer, self._device = buffer, device

    def __dlpack__(self, **_: object) -> object:
        return self._buffer.capsule()

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._device


class _Jax(Library):
    """JAX arrays must not be written to, so results are made in buffers that JAX then takes."""

    sharing = "none"  # its slices are copies

    def __init__(self, array: Own) -> None:
        self._jax = sys.modules["jax"]
        if isinstance(array, self._jax.core.Tracer):
            raise TypeError("shoal cannot be traced; call it outside jit, grad and vmap")
        if len(array.devices()) != 1:
            raise ValueError("the array is spread over several devices; put it on one")
        home = (
            self._jax if hasattr(self._jax, "enable_x64") else self._jax.experimental
        )  # before 0.8
        self._enable_x64 = home.enable_x64
        (self._home,) = array.devices()
        kind, index = array.__dlpack_device__()
        self._device = (_DLPACK_CUDA, index) if kind == _DLPACK_CUDA else (_DLPACK_CPU, 0)
        self.device_type = "cuda" if kind == _DLPACK_CUDA else "cpu"

    def adopt(self, name: str, values: Any) -> Own:
        return values

    def check_writable(self, name: str, array: Own) -> None:
        raise TypeError(f"{name} is a JAX array, which cannot be written to")

    def keeping_64_bits(self) -> AbstractContextManager[object]:
        manager: AbstractContextManager[object] = self._enable_x64(True)
        return manager

    def convert(self, array: Own, dtype: str) -> Own:
        with self._enable_x64(True):  # or float64 would quietly be float32
            return array.astype(dtype)

    def from_host(self, array: Own) -> Own:
        with self._enable_x64(True):
            return self._jax.device_put(array, self._home)

    def reaches(self, array: Own, size: float) -> bool:
        with self._enable_x64(True):
            return super().reaches(array, size)

    def lend(self, array: Own) -> object:
        if not isinstance(array, _Owned):
            array.block_until_ready()
        return array.__dlpack__()

    def empty(self, context: _native.Context, shape: tuple[int, ...], dtype: str) -> Own:
        kind, index = self._device
        device = f"cuda:{index}" if kind == _DLPACK_CUDA else "cpu"
        return _Owned(context.allocate(shape, dtype, device), self._device)

    def deliver(self, output: Own, rows: int | None = None) -> Array:
        with self._enable_x64(True):  # or 64-bit results would quietly be cut
            return super().deliver(self._jax.numpy.from_dlpack(output), rows)

    def carve(
        self, blocks: list[Own], columns: list[Column], room: int, rows: int
    ) -> dict[str, Own]:
        with self._enable_x64(True):
            table = super().carve([*map(self.deliver, blocks)], columns, room, rows)
        return {name: self.uncut(name, values) for name, values in table.items()}

    def uncut(self, name: str, result: Own) -> Array:
        narrow = {"int64": "int32", "uint64": "uint32"}.get(result.dtype.name)
        if narrow and not self._jax.config.jax_enable_x64:
            with self._enable_x64(True):
                if (result.astype(narrow) != result).any():
                    raise ValueError(f"{name} needs 64 bits, which JAX cuts; set jax_enable_x64")
        return result

    def take_over(self, buffer: _native.Buffer) -> Array:
        return self.deliver(_Owned(buffer, self._device))


_LIBRARIES = (("torch", "Tensor", _Torch), ("cupy", "ndarray", _CuPy), ("jax", "Array", _Jax))


_NUMPY = Library()


def library_of(values: Any) -> Library:
    for module, array_type, library in _LIBRARIES:
        if module in sys.modules and isinstance(
            values, getattr(sys.modules[module], array_type, ())
        ):
            return library(values)
    return _NUMPY


class Operand:
    """An argument of any library, for a call on the stream of `main`'s."""

    library: Library
    array: Any

    def __init__(
        self,
        name: str,
        values: Any,
        main: Operand | None = None,
        if_empty: str = "float64",
        widen_half: bool = False,
    ) -> None:
        is_alike = main and type(values) is type(main.array) and main.library.holds(values)
        library = main.library if main and is_alike else library_of(values)
        array = library.adopt(name, values)
        if array is not values and isinstance(values, (list, tuple)) and array.size == 0:
            array = array.astype(if_empty)  # it has no dtype of its own
        dtype = library.dtype_of(array)
        if widen_half and dtype.endswith("float16"):
            array, dtype = library.convert(array, "float32"), "float32"
        self.name, self.library, self.array, self.dtype = name, library, array, dtype
        if main and main.library.stream != library.stream:
            library.wait()

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.array.shape)

    def lend(self) -> object:
        if self.dtype in ("float128", "complex256"):  # DLPack has neither
            raise TypeError(f"{self.name} has dtype {self.dtype}; convert it to double precision")
        return self.library.lend(self.array)


def lend_column(name: str, values: Any, main: Operand) -> object | None:
    """An optional vector of real numbers."""
    if values is None:
        return None
    if not is_plain(values) and (unit := split(name, values)[1]) is not None:
        raise TypeError(f"{name} is in {unit}, but it must be plain numbers; divide it by a unit")
    return Operand(name, values, main, widen_half=True).lend()

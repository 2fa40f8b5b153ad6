"""The types of arguments and results. No array library is imported for them."""

from typing import TYPE_CHECKING, Any, Protocol, TypeAlias


class _Shaped(Protocol):
    @property
    def shape(self) -> Any: ...


class _ForNumPy(Protocol):
    def __array__(self) -> Any: ...


class _ForDLPack(Protocol):
    def __dlpack__(self) -> Any: ...


class _ForCuda(Protocol):
    @property
    def __cuda_array_interface__(self) -> Any: ...


class _Rows(Protocol):
    """A list or the like. A str is none, since it can contain only text."""

    def __getitem__(self, index: int, /) -> Any: ...
    def __contains__(self, value: object, /) -> bool: ...


ArrayLike: TypeAlias = _Shaped | _ForNumPy | _ForDLPack | _ForCuda | _Rows
"""An argument: an array, a table, a list, or an object with DLPack or the CUDA array interface."""

if TYPE_CHECKING:
    from numpy.typing import NDArray

    # To name the other libraries' types would put false errors into every program that uses only
    # NumPy, since a result would have to pass for each of them.
    _OfAnotherLibrary: TypeAlias = Any

    HostArray: TypeAlias = NDArray[Any]
    Array: TypeAlias = HostArray | _OfAnotherLibrary
    """A result: a NumPy array, or one of PyTorch, CuPy or JAX if the input was.

    It is checked as a NumPy array. To use what only another library has, narrow it with
    `isinstance` or `typing.cast`.
    """
else:
    HostArray = Array = _Shaped

"""Scans and keyed reductions."""

from collections.abc import Callable
from typing import Any, NamedTuple

from shoal import _native
from shoal._arguments import choice, integer
from shoal._arrays import Array, ArrayLike, Operand, library_of
from shoal._choices import OPERATORS
from shoal._context import borrowed

_KEY_DTYPES = ("int32", "uint32", "int64", "uint64")
_RESULT_DTYPES = (*_KEY_DTYPES, "float32", "float64", "complex64", "complex128")
_MAX_RANK = 4


class Reduction(NamedTuple):
    """A key and a result for each run."""

    keys: Array
    values: Array


def _axis(axis: int, values: Operand) -> int:
    axis, rank = integer("axis", axis), len(values.shape)
    if rank > _MAX_RANK:
        raise ValueError(f"values has {rank} axes; it may have at most {_MAX_RANK}")
    if not -rank <= axis < rank:
        from numpy.exceptions import AxisError

        raise AxisError(axis, rank)
    return axis % rank


def _result_dtype(values: Operand) -> str:
    try:
        return _native.scan_dtype(values.dtype)
    except TypeError as error:
        raise TypeError(f"values has dtype {values.dtype}; {error}") from None


def _converted(values: ArrayLike, dtype: Any) -> Operand:
    import numpy as np

    name = str(dtype).removeprefix("torch.") if str(dtype).startswith("torch.") else dtype
    if (name := np.dtype(name).name) not in _RESULT_DTYPES:
        raise TypeError(f"dtype is {name}; it must be one of {', '.join(_RESULT_DTYPES)}")
    given = Operand("values", values)
    if given.dtype.startswith("complex") and not name.startswith("complex"):
        raise TypeError(f"dtype is {name}, which cannot hold values of {given.dtype}")
    if given.dtype == name:
        return given
    return Operand("values", given.library.convert(given.array, name))


def _keys(keys: ArrayLike, values: Operand) -> Operand:
    operand = Operand("keys", keys, values, if_empty="int64")
    if operand.dtype not in _KEY_DTYPES:
        raise TypeError(
            f"keys has dtype {operand.dtype}; it must be one of {', '.join(_KEY_DTYPES)}"
        )
    return operand


def scan(
    values: ArrayLike,
    op: str = "add",
    *,
    axis: int = 0,
    keys: ArrayLike | None = None,
    exclusive: bool = False,
    reverse: bool = False,
    dtype: Any = None,
    out: Array | None = None,
    device: str = "auto",
    threads: int | None = None,
    progress: Callable[[float], object] | None = None,
) -> Array:
    """The running sum, product, minimum or maximum along one axis.

    Args:
        values: up to four axes. Bool and 8-bit or 16-bit integers give 32-bit results.
        op: "add", "mul", "min" or "max".
        keys: 32-bit or 64-bit integers, of the values' shape or one vector along the axis. The scan
            begins again wherever the key changes.
        exclusive: leave each element out of its own result, so a line begins with the identity.
        reverse: scan from the end of the axis to its start.
        dtype: of the results, by name or as the values' library has it. The values are converted
            to it first. It has at least 32 bits.
        out: the array to fill and return. It may be `values` itself.
        device, threads, progress: as for `dbscan`.
    """
    given = Operand("values", values) if dtype is None else _converted(values, dtype)
    settings = choice("op", op, OPERATORS), _axis(axis, given), bool(exclusive), bool(reverse)
    own_dtype, library = _result_dtype(given), given.library
    lent_keys = None if keys is None else _keys(keys, given).lend()
    with borrowed(device, threads, library.stream) as context:
        if out is None:
            result = library.empty(context, given.shape, own_dtype)
            context.scan(given.lend(), lent_keys, library.lend(result), *settings, progress)
            return library.deliver(result)
        library_of(out).check_writable("out", out)
        context.scan(
            given.lend(), lent_keys, Operand("out", out, given).lend(), *settings, progress
        )
        library_of(out).note_change(out)
        return out


def reduce_by_key(
    keys: ArrayLike,
    values: ArrayLike,
    op: str = "add",
    *,
    axis: int = 0,
    device: str = "auto",
    threads: int | None = None,
    progress: Callable[[float], object] | None = None,
) -> Reduction:
    """Reduce each run, a stretch of equal neighbouring keys, to one key and one result.

    `keys` is one vector along `axis`. The operators and result types are those of `scan`. Both
    results are arrays of the values' kind, on their device.
    """
    given = Operand("values", values)
    run_keys, axis = _keys(keys, given), _axis(axis, given)
    operator, dtype, library = choice("op", op, OPERATORS), _result_dtype(given), given.library
    with borrowed(device, threads, library.stream) as context:
        runs = context.count_runs(run_keys.lend())
        kept = library.empty(context, (runs,), run_keys.dtype)
        results = library.empty(
            context, (*given.shape[:axis], runs, *given.shape[axis + 1 :]), dtype
        )
        lent = run_keys.lend(), given.lend(), library.lend(kept), library.lend(results)
        context.reduce_by_key(*lent, operator, axis, progress)
    return Reduction(library.deliver(kept), library.deliver(results))

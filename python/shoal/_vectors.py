"""Columns that hold a vector in each row, as matrices. A missing vector is a row of NaN."""

from typing import Any

from shoal._arrays import HostArray, Library
from shoal._frames import as_arrow, is_from


def _width_of(name: str, lengths: HostArray, is_present: HostArray) -> int:
    rows = is_present.nonzero()[0]
    odd = rows[lengths[rows] != lengths[rows[:1]]]
    if odd.size:
        raise ValueError(
            f"the vectors of {name} differ in length: row {rows[0]} has {lengths[rows[0]]} "
            f"numbers, and row {odd[0]} has {lengths[odd[0]]}"
        )
    return int(lengths[rows[0]]) if rows.size else 1


def _with_gaps(present: HostArray, is_present: HostArray) -> HostArray:
    import numpy as np

    if len(present) == len(is_present):
        return present
    dtype = np.result_type(present, np.float32)
    whole = np.full((len(is_present), *present.shape[1:]), np.nan, dtype)
    whole[is_present] = present
    return whole


def _from_arrow(name: str, column: Any) -> HostArray | None:
    import numpy as np

    column = getattr(column, "storage", column)  # of a tensor
    if not hasattr(column, "value_lengths"):
        return None
    is_present = np.asarray(column.is_valid())
    width = getattr(column.type, "list_size", None)
    if width is None:
        width = _width_of(name, np.asarray(column.value_lengths().fill_null(0)), is_present)
    numbers = Library().adopt(name, column.flatten())  # which heeds a slice, and skips the gaps
    return _with_gaps(numbers.reshape(len(column) - column.null_count, width), is_present)


def _is_vector(value: Any) -> bool:
    return isinstance(value, (list, tuple)) or getattr(value, "ndim", 0) == 1


def _from_objects(name: str, rows: HostArray) -> HostArray | None:
    import numpy as np

    if not any(map(_is_vector, rows)):
        return None
    is_present = np.fromiter(map(_is_vector, rows), bool, len(rows))
    for row in np.flatnonzero(~is_present):
        gap = rows[row]
        if not (gap is None or is_from("pandas", gap) or (isinstance(gap, float) and gap != gap)):
            raise ValueError(f"{name} holds vectors, but row {row} is {gap!r}")
    lengths = np.zeros(len(rows), np.int64)
    lengths[is_present] = [len(row) for row in rows[is_present]]
    _width_of(name, lengths, is_present)
    return _with_gaps(Library().adopt(name, rows[is_present].tolist()), is_present)


def as_matrix(name: str, column: Any) -> HostArray | None:
    """A NumPy array, on the column's own memory if that is packed. None if it has no vectors."""
    import numpy as np

    if is_from("polars", column) and not (hasattr(column, "dtype") and column.dtype.is_nested()):
        return None
    if (arrow := as_arrow(column)) is not None:
        return _from_arrow(name, arrow)
    if str(getattr(column, "dtype", None)) == "object" and column.ndim == 1:
        return _from_objects(name, np.asarray(column))
    return None

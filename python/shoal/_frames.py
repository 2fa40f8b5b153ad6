"""The columns of pandas, polars, Arrow and astropy tables. None of them is imported here."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any


@lru_cache(maxsize=64)
def _packages_of(kind: type) -> frozenset[str]:
    return frozenset(base.__module__.partition(".")[0] for base in kind.__mro__)


def is_from(package: str, value: Any) -> bool:
    """Whether its type, or a base of that, is the package's."""
    kind: type = type(value)
    return package in _packages_of(kind)


def names_of(table: Any) -> list[Any]:
    """Empty for what is not a table."""
    for attribute in ("column_names", "colnames", "columns"):
        if hasattr(type(table), attribute):
            return list(getattr(table, attribute))
    return []


def columns_of(table: Any) -> list[tuple[Any, Any]]:
    """The names and columns of a table or a mapping. Names may repeat."""
    if isinstance(table, Mapping):
        return list(table.items())
    names = names_of(table)
    if not names:
        return []
    if is_from("pandas", table):
        return list(table.items())
    if is_from("pyarrow", table):
        return list(zip(names, table.columns, strict=True))
    return [(name, table[name]) for name in names]


def as_arrow(column: Any) -> Any | None:
    """One Arrow array, if that is how the column is stored. Only several chunks are copied."""
    if names_of(column):
        return None
    if is_from("polars", column):
        column = column.to_arrow()
    elif is_from("pandas", column) and hasattr(getattr(column, "dtype", None), "pyarrow_dtype"):
        column = getattr(column, "array", column).__arrow_array__()
    if not is_from("pyarrow", column):
        return None
    if hasattr(column, "chunks"):
        return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    return column

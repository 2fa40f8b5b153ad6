"""Finding a table's columns by the user's names, or by their usual ones."""

import re
from collections.abc import Iterable

from shoal._coordinates import DECLINATIONS, RIGHT_ASCENSIONS
from shoal._files.support import shortened
from shoal._files.tables import Table, fold
from shoal._points import LATITUDES, LONGITUDES

USUAL_AXES = (*"xyz", *LATITUDES, *LONGITUDES, *RIGHT_ASCENSIONS, *DECLINATIONS)
_RANGE = r"\s*(\d+)-(\d+)\s*"
_LONGEST_LISTING = 1000


def names_given(columns: str | None) -> list[str]:
    """Those of --columns that are not numbers."""
    names = map(fold, (columns or "").split(","))
    return [name for name in names if not re.fullmatch(rf"\d*|{_RANGE}", name)]


def _matches(table: Table, name: str) -> list[int]:
    exact = [column for column, own in enumerate(table.names) if own == name]
    return exact or [column for column, own in enumerate(table.names) if fold(own) == fold(name)]


def listing(table: Table) -> str:
    return f"the columns of {table.path} are: {shortened(', '.join(table.names), _LONGEST_LISTING)}"


def find(table: Table, name: str) -> int:
    found = _matches(table, name)
    if len(found) > 1:
        raise ValueError(f"several columns are named {name!r}; give their numbers, from 1")
    if found:
        return found[0]
    if name.strip().isdecimal() and 1 <= int(name) <= len(table.names):
        return int(name) - 1
    raise ValueError(f"there is no column {name!r}; {listing(table)}")


def _parts_of(table: Table, name: str) -> list[int]:
    """The columns name_1, name_2 and so on, which a matrix of that name gives, or a range."""
    if (ends := re.fullmatch(_RANGE, name)) and not _matches(table, name):
        if not 1 <= int(ends[1]) <= int(ends[2]) <= len(table.names):
            raise ValueError(
                f"{name} is no range of the {len(table.names)} columns of {table.path}"
            )
        return list(range(int(ends[1]) - 1, int(ends[2])))
    numbers = {fold(own): column for column, own in enumerate(table.names)}
    parts: list[int] = []
    while (part := f"{fold(name)}_{len(parts) + 1}") in numbers:
        parts.append(numbers[part])
    return [] if _matches(table, name) else parts


def find_all(table: Table, names: str, flag: str = "--columns") -> list[int]:
    chosen = [k for name in names.split(",") for k in _parts_of(table, name) or [find(table, name)]]
    if len(set(chosen)) < len(chosen):
        raise ValueError(f"{flag} {names} names one column twice")
    return chosen


def find_usual(table: Table, usual: Iterable[str], given: str | None = None) -> int | None:
    """The column that is given, or else the first of the usual ones that is there."""
    name = given or next((name for name in usual if _matches(table, name)), None)
    return None if name is None else find(table, name)

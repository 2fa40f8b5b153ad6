"""Finding a table's columns by the user's names, or by their usual ones."""

from collections.abc import Iterable

from shoal._files.tables import Table, fold

LATITUDES = ("latitude", "lat", "decimallatitude")
LONGITUDES = ("longitude", "lon", "lng", "long", "decimallongitude")
USUAL_AXES = (*"xyz", *LATITUDES, *LONGITUDES)


def names_given(columns: str | None) -> list[str]:
    """Those of --columns that are not numbers."""
    return [name for name in map(fold, (columns or "").split(",")) if name and not name.isdecimal()]


def _matches(table: Table, name: str) -> list[int]:
    exact = [column for column, own in enumerate(table.names) if own == name]
    return exact or [column for column, own in enumerate(table.names) if fold(own) == fold(name)]


def listing(table: Table) -> str:
    return f"the columns of {table.path} are: {', '.join(table.names)}"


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
    """The columns name_1, name_2 and so on, which a matrix of that name gives."""
    numbers = {fold(own): column for column, own in enumerate(table.names)}
    parts: list[int] = []
    while (part := f"{fold(name)}_{len(parts) + 1}") in numbers:
        parts.append(numbers[part])
    return [] if _matches(table, name) else parts


def find_all(table: Table, names: str) -> list[int]:
    chosen = [k for name in names.split(",") for k in _parts_of(table, name) or [find(table, name)]]
    if len(set(chosen)) < len(chosen):
        raise ValueError(f"--columns {names} names one column twice")
    return chosen


def find_usual(table: Table, usual: Iterable[str], given: str | None = None) -> int | None:
    """The column that is given, or else the first of the usual ones that is there."""
    name = given or next((name for name in usual if _matches(table, name)), None)
    return None if name is None else find(table, name)

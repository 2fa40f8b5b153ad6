"""Which columns of a table are the coordinates."""

from shoal._command.tables import Table


def _fold(name: str) -> str:
    return " ".join(name.split()).casefold()


def _matches(table: Table, name: str) -> list[int]:
    exact = [column for column, own in enumerate(table.names) if own == name]
    return exact or [column for column, own in enumerate(table.names) if _fold(own) == _fold(name)]


def _listing(table: Table) -> str:
    return f"the columns of {table.path} are: {', '.join(table.names)}"


def _find(table: Table, name: str) -> int:
    found = _matches(table, name)
    if len(found) > 1:
        raise ValueError(f"several columns are named {name!r}; give --columns numbers, from 1")
    if found:
        return found[0]
    if name.strip().isdecimal() and 1 <= int(name) <= len(table.names):
        return int(name) - 1
    raise ValueError(f"there is no column {name!r}; {_listing(table)}")


def choose_coordinates(table: Table, requested: str | None) -> list[int]:
    """The requested columns, or else the evident ones: x, y and z, or all if none has a name."""
    if requested is not None:
        chosen = [_find(table, name) for name in requested.split(",")]
        if len(set(chosen)) < len(chosen):
            raise ValueError(f"--columns {requested} names one column twice")
        return chosen
    if not table.has_header:
        counter = table.row_counter()
        if counter is not None:
            raise ValueError(
                f"column {counter + 1} of {table.path} counts the rows, as an id would; "
                "choose the coordinates by number, as in --columns 2,3"
            )
        return list(range(len(table.names)))
    if _matches(table, "x") and _matches(table, "y"):
        return [_find(table, axis) for axis in "xyz" if _matches(table, axis)]
    raise ValueError(f"choose the coordinates with --columns; {_listing(table)}")

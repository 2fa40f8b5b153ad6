"""Tables as files, in the format that the name's end asks for."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from shoal import _native
from shoal._files import fits, hdf5, las, pcd, ply
from shoal._files.array_table import as_native, as_records
from shoal._files.records import write_parts
from shoal._files.support import blamed_on, literal
from shoal._files.tables import Table, Values, unused_name
from shoal._files.text import WRITE_BYTES

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

SEPARATORS = {".csv": ",", ".tsv": "\t", ".txt": "\t"}
_FEW_COLUMNS = 64
_SIGNED_NUMBER = r" *[-+]([\d.,]+([eE][-+]?\d+|[dD][-+]\d+)?|inf|nan)\s*"


def _as_plain_text(value: str) -> str:
    """SQL that puts an apostrophe before text that a spreadsheet would run as a formula."""
    text = f"({value})::VARCHAR"
    return (
        f"CASE WHEN {text} >= 'A' OR ({text} >= '.' AND {text} < '=') THEN {text} "
        f"WHEN regexp_matches({text}, '^([\\t\\r]|\\s*([=@]|[-+].))') AND "
        f"NOT regexp_full_match({text}, '{_SIGNED_NUMBER}') THEN '''' || {text} ELSE {text} END"
    )


def _guarded(values: list[str], source: str) -> str:
    """A query of the values as plain text. DuckDB is slow to plan a guard for each of many."""
    if len(values) <= _FEW_COLUMNS:
        return f"SELECT {', '.join(map(_as_plain_text, values))} FROM {source}"
    texts = ", ".join(f"({value})::VARCHAR" for value in values)
    row = f"list_transform([{texts}], lambda cell: {_as_plain_text('cell')})"
    cells = ", ".join(f"line[{k + 1}]" for k in range(len(values)))
    return f"SELECT {cells} FROM (SELECT {row} AS line FROM {source})"


def _as_sql(table: Table, added: dict[str, Values]) -> tuple["DuckDBPyConnection", list[str], str]:
    """A database, a value for each column, and what to select them from."""
    database, values = table.as_sql()
    if not added:
        return database, values, "cells"
    columns = {f"a{k}": as_native(column) for k, column in enumerate(added.values())}
    database.register("added", columns)
    return (
        database,
        [*values, *(f"added.{name}" for name in columns)],
        "cells POSITIONAL JOIN added",
    )


def _append_labels(lines: Iterator[bytes], labels: Values, path: Path) -> bool:
    """The short cut for text that needs no change. It gives up at what may be a formula."""
    with path.open("ab", WRITE_BYTES) as file:
        for chunk in lines:
            labelled, rows = _native.append_labels(chunk, labels)
            if not labelled:
                return False
            file.write(labelled)
            labels = labels[rows:]
    return True


def write_text(table: Table, added: dict[str, Values], path: Path, has_header: bool = True) -> None:
    database, values, source = _as_sql(table, added)
    names = [*table.names, *added]
    separator = SEPARATORS[Path(path.name.removesuffix(".gz")).suffix]
    # The header is the first row of values, so names are never SQL and may repeat.
    header = _guarded([literal(name) for name in names], "(VALUES (0))")

    def copy(query: str) -> None:
        options = f"FORMAT csv, HEADER false, DELIMITER '{separator}'"
        database.execute(f"COPY ({query}) TO {literal(path)} ({options})")

    if not has_header:
        copy(_guarded(values, source))
        return
    labels = next(iter(added.values()), None)
    if (
        path.suffix == ".csv"
        and len(added) == 1
        and labels is not None
        and labels.dtype == np.int32
    ):
        lines = table.plain_lines(len(labels))
        if lines:
            copy(header)
            if _append_labels(lines, labels, path):
                return
    copy(f"{header} UNION ALL {_guarded(values, source)}")


def _write_parquet(table: Table, added: dict[str, Values], path: Path) -> None:
    from shoal._files.parquet import write_chunks

    write_chunks([(table, added)], path)


def _write_npy(table: Table, added: dict[str, Values], path: Path) -> None:
    """What was added, alone. A table of results becomes records."""
    columns = list(added.values())
    if not added:
        plain = [
            values.astype(str) if values.dtype == object else values for values in table.as_arrays()
        ]
        array = as_records(table.names, plain)
    else:
        array = columns[0] if len(columns) == 1 else np.column_stack(columns)
    np.save(stored := io.BytesIO(), array)
    write_parts(path, [stored.getvalue()])


WRITERS = {
    **{suffix + packing: write_text for packing in ("", ".gz") for suffix in SEPARATORS},
    ".parquet": _write_parquet,
    ".npy": _write_npy,
    **dict.fromkeys(hdf5.SUFFIXES, hdf5.write_hdf5),
    **dict.fromkeys(las.SUFFIXES, las.write_las),
    **dict.fromkeys(fits.SUFFIXES, fits.write_fits),
    ".pcd": pcd.write_pcd,
    ".ply": ply.write_ply,
}


def write_table(table: Table, added: dict[str, Values], draft: Path, name: object) -> None:
    """`draft` has the suffix of the file that it will be, and `name` is that file's."""
    named = {unused_name(wanted, table.names): values for wanted, values in added.items()}
    with blamed_on(f"cannot write {name}"):
        WRITERS["".join(draft.suffixes)](table, named, draft)

"""Writing results. A file is written beside its place and renamed, so it is whole or as it was."""

import shutil
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from numpy.typing import NDArray

from shoal._command.tables import Table

TABLE_SUFFIXES = (".csv", ".npy")

_FORMULA = r"^([=@\t\r]|[-+].)"
_SIGNED_NUMBER = r"[-+]([\d.,]+([eE][-+]?\d+)?|inf|nan)\s*"


def check_destination(path: Path | None, suffixes: Collection[str]) -> None:
    """Finds before the work what would fail after it."""
    if path is None:
        return
    if path.suffix.lower() not in suffixes:
        raise ValueError(f"cannot write {path}: the name must end in {' or '.join(suffixes)}")
    if not path.resolve().parent.is_dir():
        raise ValueError(f"cannot write {path}: there is no folder {path.parent}")
    if path.exists() and not path.is_file():
        raise ValueError(f"cannot write {path}: it is not an ordinary file")


@contextmanager
def drafted(path: Path | None) -> Iterator[Path]:
    """Where to write what then replaces `path`, or with None goes to standard output."""
    with TemporaryDirectory(prefix=".shoal-", dir=path and path.resolve().parent) as folder:
        draft = Path(folder, f"draft{path.suffix.lower() if path else ''}")
        yield draft
        if path is None:
            with draft.open("rb") as file:
                shutil.copyfileobj(file, sys.stdout.buffer)
            return
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path.resolve())


def _as_plain_text(value: str) -> str:
    """SQL that puts an apostrophe before text that a spreadsheet would run as a formula."""
    text = f"({value})::VARCHAR"
    return (
        f"if(regexp_matches({text}, '{_FORMULA}') AND "
        f"NOT regexp_full_match({text}, '{_SIGNED_NUMBER}'), '''' || {text}, {text})"
    )


def _label_column(names: list[str]) -> str:
    taken = {name.casefold() for name in names}
    name, copy = "cluster", 1
    while name in taken:
        copy += 1
        name = f"cluster_{copy}"
    if copy > 1:
        print(f"the table has a cluster column already; the new one is {name}", file=sys.stderr)
    return name


def _write_csv(table: Table, labels: NDArray[np.int32], path: Path) -> None:
    import duckdb

    database, values = table.for_output()
    names = [*table.names, _label_column(table.names)]
    database.register("labels", {"label": labels})
    # The header is the first row of values, so names are never SQL and may repeat.
    header = ", ".join(_as_plain_text(f"${k}") for k in range(1, len(names) + 1))
    rows = ", ".join([*map(_as_plain_text, values), "label::VARCHAR"])
    query = f"SELECT {header} UNION ALL SELECT {rows} FROM cells POSITIONAL JOIN labels"
    try:
        database.execute(
            f"COPY ({query}) TO ${len(names) + 1} (FORMAT csv, HEADER false)", [*names, str(path)]
        )
    except duckdb.Error as error:
        raise OSError(f"cannot write the table: {error}") from None


def write_labelled(table: Table, labels: NDArray[np.int32], path: Path | None) -> None:
    """As CSV, the table with a column added. As .npy, the labels alone."""
    with drafted(path) as draft:
        if draft.suffix == ".npy":
            np.save(draft, labels)
        else:
            _write_csv(table, labels, draft)

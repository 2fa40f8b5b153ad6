"""A CSV file as a table. DuckDB finds its dialect; this finds the header and the numbers."""

import csv
import gzip
import re
import shutil
import weakref
import zlib
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

import duckdb
import numpy as np
from numpy.typing import NDArray

from shoal._command.tables import Table, TextOptions, connect, unnamed

_HEAD_ROWS = 200  # the header and the kinds of the columns are judged from these
_LAST_LINE = "END"  # added, since an open quote drops the rest without an error

_NUMBER = r"\s*[-+]?(\d[\d.,]*|[.,]\d+)([eE][-+]?\d+)?\s*"
_WITH_COMMA = r"\s*[-+]?\d*,\d+([eE][-+]?\d+)?\s*"
_MAYBE_THOUSANDS = r"\s*[-+]?[1-9]\d?\d?,\d\d\d\s*"

_Row = tuple[int, list[str]]  # its number in the table, from 0, and its cells


def _is_number(cell: str) -> bool:
    return re.fullmatch(_NUMBER, cell) is not None


def _copy_text(path: Path, encoding: str, copy: IO[str]) -> None:
    """Plain UTF-8 with one kind of line end, in a file that can be read twice."""
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding=encoding) as file:
            shutil.copyfileobj(file, copy)
    except (UnicodeError, LookupError) as error:
        raise ValueError(
            f"{path} cannot be read as {encoding} ({error}); name its --encoding, "
            "such as cp1252 or utf-16"
        ) from None
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise ValueError(f"{path} is not a whole gzip file: {error}") from None
    if copy.tell() == 0:
        raise ValueError(f"{path} is empty")
    copy.write(f"\n{_LAST_LINE}\n")


class CsvTable(Table):
    def __init__(self, path: Path, options: TextOptions) -> None:
        self.path, self._decimal, self._separator = path, options.decimal, options.separator
        self._database = connect()
        folder = TemporaryDirectory()
        weakref.finalize(self, folder.cleanup)
        self._text = Path(folder.name, "table.csv")
        with self._text.open("w", encoding="utf-8") as copy:
            _copy_text(path, options.encoding, copy)
        self._load(str(self._text))
        self._cells = self._database.table("raw").columns
        filled = " OR ".join(f"trim({cell}) <> ''" for cell in self._cells)
        head = [
            (number, [(cell or "").strip() for cell in cells])
            for number, *cells in self._query(
                f"SELECT rowid, * FROM raw WHERE {filled} LIMIT {_HEAD_ROWS}"
            )
        ]
        if not head:
            raise ValueError(f"{path} is empty")
        body = [cells for _, cells in head[len(head) // 2 :]]
        self._numeric = [
            column
            for column in range(len(self._cells))
            if 2 * sum(bool(cells[column]) for cells in body) > len(body)
            and any(_is_number(cells[column]) for cells in body)
        ]
        self._first_row, names = self._find_header(head, options.header)
        self._database.execute(
            f"CREATE VIEW cells AS SELECT rowid AS number, * FROM raw "
            f"WHERE rowid >= {self._first_row} AND ({filled})"
        )
        self._name_columns(names)
        self.titles = sum(number < self._first_row for number, _ in head) - self.has_header

    def _query(self, sql: str, *parameters: object) -> list[Any]:
        return self._database.execute(sql, parameters).fetchall()

    def _place(self, number: int) -> str:
        """A row as a spreadsheet numbers it: from 1, with the blank lines that DuckDB skips."""
        csv.field_size_limit(self._text.stat().st_size)
        with self._text.open(encoding="utf-8") as file:
            rows = enumerate(csv.reader(file, delimiter=self._separator or ","), 1)
            filled = (place for place, cells in rows if cells)
            return f"row {next(islice(filled, number, None), number + 1)}"

    def _load(self, source: str) -> None:
        """Reads every row. A short one is padded, and a spare column catches a long one."""
        reading = "header = false, comment = '', null_padding = true"
        given = ", delim = $2" if self._separator else ""
        try:
            self._separator, width = self._query(
                f'SELECT Delimiter, len("Columns") FROM sniff_csv($1, {reading}{given}, '
                "all_varchar = true, ignore_errors = true)",
                *filter(None, [source, self._separator]),
            )[0]
            self._query(
                f"CREATE TABLE raw AS FROM read_csv(?, {reading}, auto_detect = false, "
                "quote = '\"', escape = '\"', "
                "parallel = false, delim = ?, columns = ?)",  # padding must see quoted line ends
                source,
                self._separator,
                {f"c{column}": "VARCHAR" for column in range(width + 1)},
            )
        except duckdb.Error as error:
            cause = "; ".join(str(error).split("\n\n")[0].splitlines()[:3])
            raise ValueError(f"{self.path} is not a CSV table: {cause}") from None
        rows = self._query("SELECT count(*) FROM raw")[0][0]
        if not self._query(
            "DELETE FROM raw WHERE rowid = ? AND c0 = ? RETURNING 1", rows - 1, _LAST_LINE
        ):
            raise ValueError(f"{self.path}: a quote in {self._place(rows)} is never closed")

    def _find_header(self, head: list[_Row], header: bool | None) -> tuple[int, list[str] | None]:
        """The number of the first row of data, and the header if there is one.

        Above the first number, a row that names the numeric columns is the header, and shorter
        rows are titles. The first name may be missing, as it is above an index.
        """
        judged = self._numeric or [0]
        to_name = [column for column in judged if column > 0] or [0]
        for number, cells in head:
            has_number = any(_is_number(cells[column]) for column in judged)
            if has_number and header is None:
                self._refuse_numbered_header(number, cells)
            if has_number and not header:
                return number, None
            if header is not False and all(cells[column] for column in to_name):
                return number + 1, cells
        raise ValueError(f"{self.path} has no rows of numbers under one header")

    def _refuse_numbered_header(self, number: int, cells: list[str]) -> None:
        given = [cell for cell in cells if cell]
        if len(given) > 1 and given == [str(k) for k in range(len(given))]:
            raise ValueError(
                f"{self.path}: {self._place(number)} ({','.join(given)}) may be a header or "
                "a point; say which with --header or --no-header"
            )

    def _name_columns(self, names: list[str] | None) -> None:
        """Drops the unnamed, empty columns that separators at the ends of the lines make."""
        while len(self._cells) > 1 and not (names and names[len(self._cells) - 1]):
            used = self._query(
                f"SELECT number FROM cells WHERE trim({self._cells[-1]}) <> '' LIMIT 1"
            )
            if used and names:
                raise ValueError(
                    f"{self.path}: {self._place(used[0][0])} has more cells than the header"
                )
            if used:
                break
            self._cells.pop()
        self.has_header = names is not None
        defaults = unnamed(len(self._cells))
        self.names = [
            name or default for name, default in zip(names or defaults, defaults, strict=False)
        ]

    def _first_match(self, cell: str, pattern: str, but_not: str = "") -> tuple[int, str] | None:
        found = self._query(
            f"SELECT number, {cell} FROM cells WHERE contains({cell}, ',') AND "
            f"regexp_full_match({cell}, ?) AND NOT regexp_full_match({cell}, ?) LIMIT 1",
            pattern,
            but_not,
        )
        return found[0] if found else None

    def _has_decimal_commas(self, columns: list[int]) -> bool:
        if self._decimal:
            return self._decimal == "comma"
        cells = [self._cells[column] for column in columns]
        example = next(filter(None, (self._first_match(cell, _WITH_COMMA) for cell in cells)), None)
        if not example or self._separator == ";":
            return bool(example)
        if any(self._first_match(cell, _WITH_COMMA, _MAYBE_THOUSANDS) for cell in cells):
            return True
        raise ValueError(
            f"{self.path}: in {self._place(example[0])}, the comma of {example[1]!r} may mark "
            "decimals or thousands; give --decimal comma, or save it without thousands separators"
        )

    def points(self, columns: list[int], limit: int | None = None) -> NDArray[Any]:
        commas = self._has_decimal_commas(columns)
        self._decimal = "comma" if commas else "point"
        # With decimal commas a point marks thousands, so swapping the two gets that refused.
        text = "translate({}, ',.', '.,')" if commas else "{}"
        values = [
            f"coalesce(try_cast({text.format(self._cells[column])} AS DOUBLE), 'nan') AS v{column}"
            for column in columns
        ]
        found = self._database.execute(f"SELECT {', '.join(values)} FROM cells LIMIT ?", [limit])
        points = np.column_stack(list(found.fetchnumpy().values()))
        if not (finite := np.isfinite(points)).all():
            row, axis = divmod(int(finite.argmin()), len(columns))
            self._refuse_cell(row, columns[axis])
        return points

    def _refuse_cell(self, row: int, column: int) -> None:
        number, text = self._query(
            f"SELECT number, trim({self._cells[column]}) FROM cells LIMIT 1 OFFSET {row}"
        )[0]
        problem = f"{text!r} is not a finite number" if text else "the value is missing"
        if text and self._decimal == "comma" and "." in text:
            problem += " with a decimal comma, as the others have"
        raise ValueError(
            f"{self.path}: {self._place(number)}, column {self.names[column]}: {problem}"
        )

    def for_output(self) -> tuple[duckdb.DuckDBPyConnection, list[str]]:
        return self._database, [
            f"if(regexp_full_match({cell}, '{_WITH_COMMA}'), replace({cell}, ',', '.'), {cell})"
            if self._decimal == "comma" and column in self._numeric
            else cell
            for column, cell in enumerate(self._cells)
        ]

"""The header and rows of delimited text. DuckDB finds its dialect and splits its cells."""

import csv
import re
from collections.abc import Iterator
from itertools import islice
from mmap import ACCESS_READ, mmap
from pathlib import Path
from typing import IO

from shoal._files.sql_table import SqlTable
from shoal._files.support import counted, leave_out, literal, tell
from shoal._files.tables import ReadOptions, unnamed
from shoal._files.text import (
    HEAD_ROWS,
    ROW_NAMES,
    find_header,
    is_number,
    names_rows,
    numeric_columns,
    whole_lines,
)

_LAST_LINE = "\x04"  # added, since an open quote drops the rest without an error
_TOTALS = rb"(?i)\n\W*(grand )?(totals?|sum)\b[^\n]*\W*\Z"
_TAIL_BYTES = 4096
_LONGEST_LINE = 1 << 21
_READING = f"header = false, comment = '', null_padding = true, max_line_size = {_LONGEST_LINE + 2}"


class DelimitedText(SqlTable):
    """The view `cells` has the data rows, as text in the columns c0, c1 and so on."""

    _kind = "a CSV table"

    def __init__(self, path: Path, text: Path, options: ReadOptions) -> None:
        """`text` is a copy of the file, which this changes."""
        super().__init__(path)
        self._file = text
        self._start = self._rows_above = 0  # of the data, in bytes and in rows
        csv.field_size_limit(max(text.stat().st_size, csv.field_size_limit()))
        self._refuse_long_lines()
        self._sniff(options.separator)
        names = self._read_head(options)
        self._warn_of_totals()
        self._survey()
        self._name_columns(names)

    def _refuse_long_lines(self) -> None:
        """Such a line covers one of the places that are looked at."""
        if self._file.stat().st_size <= _LONGEST_LINE:
            return
        with self._file.open("rb") as file, mmap(file.fileno(), 0, access=ACCESS_READ) as text:
            for at in range(0, len(text), _LONGEST_LINE // 2):
                start = text.rfind(b"\n", 0, at) + 1
                if text.find(b"\n", at) - start > _LONGEST_LINE:
                    row = text[:start].count(b"\n") + 1
                    raise ValueError(
                        f"{self.path}: line {row} has over {_LONGEST_LINE:,} bytes, which is the "
                        "limit for text; save the table as Parquet or .npy"
                    )

    def _sniff(self, separator: str | None) -> None:
        given = f", delim = {literal(separator)}" if separator else ""
        self._separator, width = self._query(
            f'SELECT Delimiter, len("Columns") FROM sniff_csv(?, {_READING}{given}, '
            "all_varchar = true, ignore_errors = true)",
            str(self._file),
        )[0]
        self._cells = [f"c{column}" for column in range(width + 1)]

    def _rows(self, parallel: bool) -> str:
        """SQL for the rows. A short one is padded, and a spare column catches a long one."""
        return (
            f"read_csv({literal(self._file)}, {_READING}, auto_detect = false, quote = '\"', "
            f"escape = '\"', parallel = {parallel}, delim = {literal(self._separator)}, "
            f"columns = {dict.fromkeys(self._cells, 'VARCHAR')})"
        )

    def _filled(self) -> str:
        """SQL for whether a row is not empty. The first test settles most rows."""
        return "(c0 >= '!' OR " + " OR ".join(f"trim({c}) <> ''" for c in self._cells) + ")"

    def _places(self, file: IO[str]) -> Iterator[int]:
        """The rows that are not empty, as a spreadsheet numbers them."""
        rows = csv.reader(iter(file.readline, ""), delimiter=self._separator)
        for place, cells in enumerate(rows, self._rows_above + 1):
            if any(cell.strip(" ") for cell in cells):
                yield place

    def place(self, row: int) -> str:
        with self._file.open(encoding="utf-8") as file:
            file.seek(self._start)
            return f"row {next(islice(self._places(file), row, None), row + 1)}"

    def _read_head(self, options: ReadOptions) -> list[str] | None:
        """Returns the header, if any, and blanks all that is above the data."""
        found = self._query(f"FROM {self._rows(False)} WHERE {self._filled()} LIMIT {HEAD_ROWS}")
        head = [[(cell or "").strip() for cell in cells] for cells in found]
        widths = [max(k for k, cell in enumerate(cells, 1) if cell or k == 1) for cells in head]
        is_short = len(head) > 1 and widths[0] + 1 == min(widths[1:]) == max(widths)
        if is_short and names_rows(head[0][: widths[0]], head[1:], options):
            tell(ROW_NAMES)
            head[0] = ["", *head[0][:-1]]
        self._numeric = numeric_columns(head, options) if head else []
        first = find_header(head, options) if head else None
        if first is None:
            raise ValueError(f"{self.path} has no rows of numbers under one header")
        titles, self.has_header = first
        given = [cell for cell in head[titles] if cell]
        numbers = [cell for cell in given if is_number(cell) or self.has_header]
        least = 2 if numbers == given else 3  # beside a text, it takes more to raise a doubt
        counts = len(numbers) >= least and numbers == [str(k) for k in range(len(numbers))]
        if counts and options.header is None and not options.id_names:
            raise ValueError(
                f"{self.path}: {self.place(titles)} ({','.join(given)[:60]}) may be a header or "
                "a point; say which with --header or --no-header"
            )
        if titles:
            leave_out(self.path, f"{counted(titles, 'title row')} above the table")
        rows = [",".join(filter(None, cells)) for cells in head[titles:]]
        may_be_named = titles and not (self.has_header or options.separator or options.id_names)
        if (
            may_be_named
            and self._separator == ","
            and all(re.fullmatch(r"-?\d+(,\d+)?", row) for row in rows)
        ):
            tell("warning: read as two columns; if the commas mark decimals, give --decimal comma")
        self._width = 1 + max(
            k for cells in head[titles:] for k, cell in enumerate(cells) if cell or not k
        )
        with self._file.open("r+", encoding="utf-8", newline="\n") as file:
            self._rows_above = max(islice(self._places(file), titles + self.has_header), default=0)
            self._start = file.tell()
            file.seek(0)
            file.write("\n" * self._start)
        return head[titles] if self.has_header else None

    def _body(self) -> Iterator[bytes]:
        with self._file.open("rb") as file:
            file.seek(self._start)
            yield from whole_lines(file)

    def _warn_of_totals(self) -> None:
        with self._file.open("rb") as file:
            file.seek(max(self._start, self._file.stat().st_size - _TAIL_BYTES))
            if re.search(_TOTALS, file.read()):
                tell("warning: the last row looks like totals, but is read as any other")

    def _survey(self) -> None:
        """One look at the punctuation spares most files several passes, and makes the view."""
        separator = self._separator.encode()
        others = bytes(set(range(256)) - set(b',"\n' + separator))
        usual = separator * (self._width - 1) + b"\n"
        self._is_regular, self._has_commas, has_open_quote, self._lines = True, False, False, 0
        self._has_odd_marks = False  # such as DuckDB would not read rightly in a number
        for chunk in self._body():
            self._has_odd_marks |= b"_" in chunk or b"D" in chunk or b"d" in chunk
            marks = chunk.translate(None, others)
            lines = len(marks) // len(usual)
            if marks == usual * lines:
                self._lines += lines
                continue
            self._is_regular = False
            self._has_commas |= b"," in marks and (separator != b"," or b'"' in marks)
            has_open_quote |= b'"' in marks.translate(None, b"," + separator).replace(b'""', b"")
        rows = self._rows(parallel=not has_open_quote)  # padding must see quoted line ends
        if has_open_quote:
            with self._file.open("a", encoding="utf-8", newline="\n") as file:
                file.write(f"{_LAST_LINE}\n")
            whole, is_closed = self._query(
                f"SELECT count(*), bool_or(c0 = '{_LAST_LINE}') FROM {rows} WHERE {self._filled()}"
            )[0]
            if not is_closed:
                raise ValueError(f"{self.path}: a quote in {self.place(whole)} is never closed")
            rows = f"(FROM {rows} WHERE c0 IS DISTINCT FROM '{_LAST_LINE}')"
        self._query(f"CREATE VIEW cells AS FROM {rows} WHERE {self._filled()}")

    def _first_row(self, condition: str) -> int | None:
        if not self._query(f"FROM cells WHERE {condition} LIMIT 1"):
            return None
        return int(self._fetch([f"coalesce({condition}, false)"])[0].argmax())

    def _name_columns(self, names: list[str] | None) -> None:
        """Drops the unnamed, empty columns that separators at the ends of the lines make."""
        while len(self._cells) > 1 and not (names and names[len(self._cells) - 1]):
            is_empty = self._is_regular and len(self._cells) > self._width
            used = None if is_empty else self._first_row(f"trim({self._cells[-1]}) <> ''")
            if used is not None and names:
                raise ValueError(f"{self.path}: {self.place(used)} has more cells than the header")
            if used is not None:
                break
            self._cells.pop()
        defaults = unnamed(len(self._cells))
        self.names = [
            name or default for name, default in zip(names or defaults, defaults, strict=False)
        ]

    def _is_plain(self) -> bool:
        return self._is_regular and self._separator == "," and self._width == len(self._cells)

    def plain_lines(self, rows: int) -> Iterator[bytes] | None:
        return self._body() if self._is_plain() and self._lines == rows else None

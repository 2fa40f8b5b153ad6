"""Text with white space between its cells, read by NumPy: tables, G-DBSCAN and Matrix Market."""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

import numpy as np

from shoal._files.array_table import ArrayTable
from shoal._files.csv_table import CsvTable
from shoal._files.support import blamed_on, counted, leave_out, tell, temporary_copy
from shoal._files.tables import DATE, ReadOptions, Table, Values
from shoal._files.text import (
    HEAD_ROWS,
    ROW_NAMES,
    find_header,
    is_missing,
    is_number,
    named_row,
    names_rows,
    whole_lines,
)

G_DBSCAN_HEADER = r"#\s*(\d+)\s+(\d+)\s+([\d.]+(?:[eE][-+]?\d+)?)\s+(\d+)\s*"

_BATCH_LINES = 20_000
_DATE_AND_TIME = rf'"?{DATE}([ T]\d\d:[\d:.+Z-]+)?"?'  # one cell, unless a header names two
_REAL = [("value", "f8")]
_MATRIX_VALUES = {
    "pattern": [],
    "integer": [("value", "i8")],
    "complex": [("real", "f8"), ("imaginary", "f8")],
}


def is_spaced(head: list[str]) -> bool:
    """Whether white space, and no one character, separates the cells of these lines."""
    body = head[len(head) // 2 :]
    if all(re.fullmatch(_DATE_AND_TIME, line.strip()) for line in body[-1:] + head[1:]):
        return len(head[0].split()) > 1 and not re.fullmatch(_DATE_AND_TIME, head[0].strip())
    text, words = "".join(body), [line.split() for line in body]
    are_numbers = all(map(is_number, chain(*words))) and not re.search(r",\s|,\d*[.,]", text)
    if "\t" not in text:
        has_spaces = 2 * sum(len(row) > 1 for row in words) > len(words)
        return has_spaces and (are_numbers or not re.search("[,;|]", text))
    # Tabs only align if spaces separate too, or if several stand for one.
    width, by_tabs = len(words[0]), min(len(line.rstrip().split("\t")) for line in body)
    is_even = all(len(row) == width for row in words) and not any(row[0] == "\t" for row in body)
    return is_even and are_numbers and (by_tabs < width or by_tabs > width == len(head[0].split()))


def _split(lines: Iterable[str]) -> Values:
    return np.loadtxt(lines, object, comments=None, quotechar='"', ndmin=2)


class SpacedTable(CsvTable):
    """The cells are written out with commas, and read again as any other table."""

    def __init__(self, path: Path, text: Path, options: ReadOptions) -> None:
        self.path, self._spaced, self._lines_above = path, text, 0
        self._no_data = ("",) if options.id_names else ("", "#")  # edges have lost their comments
        header, width = self._find_top(options)
        with temporary_copy(path) as copy, copy.open("w", encoding="utf-8", newline="\n") as file:
            writer = csv.writer(file, lineterminator="\n")
            writer.writerows([header] if header else [])
            rows = self._data_lines()
            while batch := list(islice(rows, _BATCH_LINES)):
                writer.writerows(self._split_evenly(batch, width).tolist())
        if self._comments:
            leave_out(self.path, f"{counted(self._comments, 'comment line')}")
        super().__init__(path, copy, replace(options, separator=",", header=bool(header)))

    def _numbered_lines(self) -> Iterator[tuple[int, str]]:
        with self._spaced.open(encoding="utf-8") as file:
            yield from islice(enumerate(file, 1), self._lines_above, None)

    def _data_lines(self) -> Iterator[tuple[int, str]]:
        self._comments = 0
        for row in self._numbered_lines():
            if (start := row[1].lstrip()[:1]) not in self._no_data:
                yield row
            elif start:
                self._comments += 1

    def place(self, row: int) -> str:
        return f"row {next(islice(self._data_lines(), row, None))[0]}"

    def _find_top(self, options: ReadOptions) -> tuple[list[str] | None, int]:
        """Titles have cells too here, so the header is the line above the data, if it fits."""
        lines = list(islice((row for row in self._numbered_lines() if row[1].strip()), HEAD_ROWS))
        bare = [line if options.id_names else line.lstrip("#/ \t") for _, line in lines]
        head: list[list[str]] = [
            _split([line])[0].tolist() if line.strip() else [] for line in bare
        ]
        body = head[len(head) // 2 :]
        width = max({*map(len, body)}, key=[*map(len, body)].count)
        body = [cells for cells in body if len(cells) == width]
        numeric = [
            k for k in range(width) if 2 * sum(is_number(cells[k]) for cells in body) > len(body)
        ]

        def is_data(row: int) -> bool:
            cells = head[row]
            if lines[row][1].lstrip().startswith("#") or not cells:
                return False
            if len(cells) != width:
                return all(map(is_number, cells))
            given = [is_number(cells[k]) or is_missing(cells[k]) for k in numeric]
            return not numeric or 2 * sum(given) > len(numeric) or given[0]

        first = next(filter(is_data, range(len(head))), len(head))
        above = head[first - 1] if first and options.header is not False else []
        if len(above) == width - 1 and names_rows(above, head[first:], options):
            tell(ROW_NAMES)
            above.insert(0, "")
        full = [cells if len(cells) == width else [""] * width for cells in head]
        has_header = len(above) == width and not all(map(is_number, above))
        judged = numeric if numeric or options.id_names else list(range(width))
        if (named := named_row(full, judged, options)) is not None:
            first, has_header = named + 1, True
        elif options.id_names:  # any text may be an id, so a full row is no title
            top, has_header = find_header(full, options) or (0, False)
            is_uneven = first < top and all(map(is_number, head[first]))  # to be refused
            first, has_header = (first, False) if is_uneven else (top + has_header, has_header)
        elif options.header and not has_header:
            first, has_header = first + 1, True
        if first > has_header:
            leave_out(self.path, f"{counted(first - has_header, 'title row')} above the table")
        self._lines_above = lines[first - 1][0] if first else 0
        return head[first - 1] if has_header else None, width

    def _split_evenly(self, batch: list[tuple[int, str]], width: int) -> Values:
        try:
            cells = _split(line for _, line in batch)
            if cells.shape == (len(batch), width):
                return cells
        except ValueError:
            pass
        number, line = next((row for row in batch if _split([row[1]]).shape[1] != width), batch[0])
        raise ValueError(
            f"{self.path}: row {number} ({line.strip()[:60]!r}) does not have the {width} cells of "
            "the others; between spaces, a missing value must be written as nan"
        )


def read_g_dbscan(path: Path, text: Path) -> Table:
    """`# n d eps minPts`, then the coordinates column by column, all as float32."""
    with text.open(encoding="utf-8") as file, blamed_on(f"{path} is not a whole G-DBSCAN file"):
        count, axes, eps, min_samples = re.findall(G_DBSCAN_HEADER, file.readline())[0]
        words = (chunk.split() for chunk in whole_lines(file))
        parts = [np.loadtxt(own, np.float32, comments=None, ndmin=1) for own in words if own]
        values = np.concatenate([np.empty(0, np.float32), *parts])
        if len(values) != int(count) * int(axes):
            raise ValueError(f"it has {len(values)} numbers, not {count} x {axes}")
        table = ArrayTable(path, values.reshape(int(axes), -1).T)
        table.eps, table.min_samples = float(np.float32(eps)), int(min_samples)
    return table


def read_matrix_market(path: Path, text: Path) -> Table:
    """The stored entries, which count from 1."""
    with text.open(encoding="utf-8") as file, blamed_on(f"{path} is not a Matrix Market graph"):
        banner = next(filter(str.strip, file)).lower().split()
        if banner[1:3] != ["matrix", "coordinate"]:
            raise ValueError("it must be a matrix in coordinate form")
        rows, columns, count = map(
            int, next(line for line in file if line.strip()[:1] not in "%").split()
        )
        if rows != columns:
            raise ValueError(f"it has {rows} rows and {columns} columns, but must be square")
        dtype = np.dtype([("row", "i8"), ("column", "i8"), *_MATRIX_VALUES.get(banner[3], _REAL)])
        parts = [
            np.loadtxt(chunk.splitlines(), dtype, comments="%", ndmin=1)
            for chunk in whole_lines(file)
            if chunk.strip()
        ]
        entries = np.concatenate([np.empty(0, dtype), *parts])
        if len(entries) != count:
            raise ValueError(f"it has {len(entries)} entries, not the {count} that it states")
    table = ArrayTable(path, entries)
    table.n_nodes = rows
    return table

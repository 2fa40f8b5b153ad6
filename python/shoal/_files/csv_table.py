"""Delimited text as a table: which of its cells are numbers, decimal commas included."""

from collections.abc import Iterable
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import duckdb

from shoal._files.delimited_text import DelimitedText
from shoal._files.sql_table import as_double
from shoal._files.support import blamed_on
from shoal._files.tables import MISSING, ReadOptions, Values
from shoal._files.text import WITH_COMMA

if TYPE_CHECKING:
    import pyarrow as pa

_MAYBE_THOUSANDS = r"\s*[-+]?[1-9]\d?\d?,\d\d\d\s*"
_GROUPED = r"\s*[-+]?[1-9]\d?\d?(\.\d\d\d)+(,\d+)?\s*"  # thousands, beside decimal commas


class CsvTable(DelimitedText):
    def __init__(self, path: Path, text: Path, options: ReadOptions) -> None:
        self._decimal = options.decimal
        self._parsed: dict[int, Values] = {}  # columns that `numbers` has read whole
        super().__init__(path, text, options)

    def _has_decimal_commas(self, columns: list[int]) -> bool:
        if self._decimal or not self._has_commas:
            return self._decimal == "comma"

        def with_comma(cells: list[str], but_not: str = "") -> str:
            rule = (
                f"regexp_full_match(cell, '{WITH_COMMA}') "
                f"AND NOT regexp_full_match(cell, '{but_not}')"
            )
            return (
                f"CASE WHEN contains(concat({', '.join(cells)}), ',') "
                f"THEN len(list_filter([{', '.join(cells)}], lambda cell: {rule})) > 0 END"
            )

        cells = [self._cells[column] for column in columns]
        found = self._query(
            f"SELECT {', '.join(cells)} FROM cells WHERE {with_comma(cells)} LIMIT 1"
        )
        if not found and self._separator == ";":
            self._refuse_thousands(columns, with_comma(self._cells))
        if not found or self._separator == ";":
            return bool(found)
        if self._query(f"FROM cells WHERE {with_comma(cells, _MAYBE_THOUSANDS)} LIMIT 1"):
            return True
        example = next(cell for cell in found[0] if "," in (cell or ""))
        raise ValueError(
            f"{self.path}: in {self.place(self._first_row(with_comma(cells)) or 0)}, the comma of "
            f"{example!r} may mark decimals or thousands; give --decimal comma, or save it without "
            "thousands separators"
        )

    def _refuse_thousands(self, columns: list[int], has_comma: str) -> None:
        """Where other columns have decimal commas, 1.500 is hardly one and a half."""
        for column in columns:
            cell = self._cells[column]
            ((is_grouped, is_beside_commas),) = self._query(
                f"SELECT bool_and(regexp_full_match({cell}, '{_GROUPED}')) "
                f"FILTER (contains({cell}, '.')), bool_or({has_comma}) FROM cells"
            )
            if is_grouped and is_beside_commas:
                row = self._first_row(f"contains({cell}, '.')") or 0
                self.refuse(
                    row,
                    column,
                    f"the point of {self._text_at(row, column)!r} may mark decimals or thousands; "
                    "give --decimal point, or save it without thousands separators",
                )

    def _as_numbers(self, columns: list[int]) -> list[str]:
        if self._has_decimal_commas(columns):
            self._decimal = "comma"
        # With decimal commas a point marks thousands, so swapping the two gets that refused.
        text = "translate({}, ',.', '.,')" if self._decimal == "comma" else "{}"
        cast = as_double if self._has_odd_marks else "try_cast({} AS DOUBLE)".format
        return [cast(text.format(self._cells[column])) for column in columns]

    def numbers(
        self, columns: list[int], on_nan: str | None = None, limit: int | None = None
    ) -> Values:
        if self._is_plain() and self._lines and limit is None and self._decimal != "comma":
            from shoal._files.typed_text import finite_numbers

            points = finite_numbers(self._file, self._start, self._width, columns)
            if points is not None:
                self._parsed |= dict(zip(columns, points.T, strict=True))
                return points
        return super().numbers(columns, on_nan, limit)

    def refuse_number(self, row: int, column: int, text: str, on_nan: str | None) -> NoReturn:
        if self._decimal == "comma" and "." in text:
            self.refuse(
                row, column, f"{text!r} is not a number with a decimal comma, as the others are"
            )
        super().refuse_number(row, column, text, on_nan)

    def _with_points(self) -> tuple[list[str], list[str]]:
        """SQL for the cells with decimal points, and those that must stay text."""
        has_commas = self._decimal == "comma" or (not self._decimal and self._separator == ";")
        numeric, grouped = self._comma_columns() if has_commas and self._has_commas else ([], [])
        values = [
            f"if(regexp_full_match({cell}, '{WITH_COMMA}'), replace({cell}, ',', '.'), {cell})"
            if cell in numeric
            else cell
            for cell in self._cells
        ]
        return values, grouped

    def as_sql(self) -> tuple[duckdb.DuckDBPyConnection, list[str]]:
        return self._database, self._with_points()[0]

    def _comma_columns(self) -> tuple[list[str], list[str]]:
        """Those to give points, and those that stay text because their points mark thousands."""
        tests = [
            f"bool_or(regexp_full_match({cell}, '{WITH_COMMA}')), "
            f"bool_and(regexp_full_match({cell}, '{_GROUPED}')) FILTER (contains({cell}, '.')), "
            + (
                "true"
                if column in self._numeric
                else f"bool_and(try_cast(replace({cell}, ',', '.') AS DOUBLE) IS NOT NULL "
                f"OR lower({self._text(column)}) IN {MISSING})"
            )
            for column, cell in enumerate(self._cells)
        ]
        found = self._query(f"SELECT {', '.join(tests)} FROM cells")[0]
        grouped = list(compress(self._cells, found[1::3])) if any(found[::3]) else []
        return [cell for cell in compress(self._cells, found[2::3]) if cell not in grouped], grouped

    def _typed(self) -> "pa.Table":
        from shoal._files import typed_text

        if self._is_plain() and self._lines:
            kinds = typed_text.kinds_in_lines(self._file, self._start, len(self._cells))
            if typed_text.TEXT not in kinds:
                return typed_text.parse_lines(self._file, self._start, kinds, self._parsed)
        values, grouped = self._with_points()
        listed = ", ".join(f"{value} AS v{k}" for k, value in enumerate(values))
        with blamed_on(f"{self.path} is not {self._kind}"):
            texts = self._database.sql(f"SELECT {listed} FROM cells").to_arrow_table()
        return typed_text.parse_cells(texts, [cell in grouped for cell in self._cells])

    def as_arrow(self) -> Iterable["pa.Table"]:
        return [self._typed()]

    def as_arrays(self) -> list[Values]:
        from shoal._files.typed_text import as_arrays

        return as_arrays(self._typed())

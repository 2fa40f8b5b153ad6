"""Delimited text as a table: which of its cells are numbers, decimal commas included."""

from itertools import compress
from pathlib import Path
from typing import NoReturn

import duckdb

from shoal._files.delimited_text import DelimitedText
from shoal._files.tables import MISSING, ReadOptions
from shoal._files.text import WITH_COMMA

_MAYBE_THOUSANDS = r"\s*[-+]?[1-9]\d?\d?,\d\d\d\s*"
_GROUPED = r"\s*[-+]?[1-9]\d?\d?(\.\d\d\d)+(,\d+)?\s*"  # thousands, beside decimal commas
# Numbers whose type loses nothing: no leading zeros or bare plus, and no more digits than it holds.
_TYPES = {
    "BIGINT": r"0|-?[1-9]\d{0,18}",
    "UBIGINT": r"0|[1-9]\d{0,19}",
    "DOUBLE": r"(?i)-?(0|[1-9]\d{0,14})|"
    r"[-+]?(((0|[1-9]\d{0,14})\.\d*|\.\d+)(e[-+]?\d+)?|\de[-+]\d+|nan|inf)",
}


class CsvTable(DelimitedText):
    def __init__(self, path: Path, text: Path, options: ReadOptions) -> None:
        self._decimal = options.decimal
        super().__init__(path, text, options)

    def _has_decimal_commas(self, columns: list[int]) -> bool:
        if self._decimal or not self._has_commas:
            return self._decimal == "comma"

        def with_comma(cells: list[str], but_not: str = "") -> str:
            return " OR ".join(
                f"(contains({cell}, ',') AND regexp_full_match({cell}, '{WITH_COMMA}') "
                f"AND NOT regexp_full_match({cell}, '{but_not}'))"
                for cell in cells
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
        return [f"try_cast({text.format(self._cells[column])} AS DOUBLE)" for column in columns]

    def refuse_number(self, row: int, column: int, text: str, on_nan: str | None) -> NoReturn:
        if self._decimal == "comma" and "." in text:
            self.refuse(
                row, column, f"{text!r} is not a number with a decimal comma, as the others are"
            )
        super().refuse_number(row, column, text, on_nan)

    def as_sql(self, typed: bool) -> tuple[duckdb.DuckDBPyConnection, list[str]]:
        has_commas = self._decimal == "comma" or (not self._decimal and self._separator == ";")
        numeric, grouped = self._comma_columns() if has_commas and self._has_commas else ([], [])
        values = [
            f"if(regexp_full_match({cell}, '{WITH_COMMA}'), replace({cell}, ',', '.'), {cell})"
            if cell in numeric
            else cell
            for cell in self._cells
        ]
        if typed:
            pairs = zip(values, self._typed(values), strict=True)
            values = [value if value in grouped else cast for value, cast in pairs]
        return self._database, values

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

    def _typed(self, values: list[str]) -> list[str]:
        tests = [
            f"bool_and(regexp_full_match(trim({value}), '{pattern}') AND "
            f"try_cast({value} AS {kind}) IS NOT NULL) FILTER (trim({value}) <> '')"
            for value in values
            for kind, pattern in _TYPES.items()
        ]
        passed = iter(self._query(f"SELECT {', '.join(tests)} FROM cells")[0])
        fitting = [[kind for kind in _TYPES if next(passed)] for _ in values]
        return [
            f"try_cast({value} AS {kinds[0]})" if kinds else value
            for value, kinds in zip(values, fitting, strict=True)
        ]

"""Tables that DuckDB reads as they are needed."""

from abc import abstractmethod
from pathlib import Path
from re import match
from typing import TYPE_CHECKING, Any

import numpy as np

from shoal._files.dates import parse_dates
from shoal._files.support import blamed_on, connect
from shoal._files.tables import DATE, MISSING, Table, Values

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_WITH_EXPONENT = r"-?\d(\.\d+)?e\+(0\d|1[0-4])"  # as R and numpy.savetxt write integers
_TOP_ROWS = 100


class SqlTable(Table):
    """Its rows are the view `cells`, and `_cells` has an SQL value for each column."""

    _cells: list[str]
    _kind: str

    def __init__(self, path: Path) -> None:
        self.path, self._database = path, connect()
        self._seconds: dict[int, str] = {}

    def _query(self, sql: str, *parameters: object) -> list[Any]:
        with blamed_on(f"{self.path} is not {self._kind}"):
            return self._database.execute(sql, parameters).fetchall()

    def _fetch(self, values: list[str], limit: int | None = None) -> list[Values]:
        listed = ", ".join(f"{value} AS v{k}" for k, value in enumerate(values))
        sql = f"SELECT {listed} FROM cells" + ("" if limit is None else f" LIMIT {limit}")
        with blamed_on(f"{self.path} is not {self._kind}"):
            return list(self._database.execute(sql).fetchnumpy().values())

    def _text(self, column: int) -> str:
        return f"coalesce(trim({self._cells[column]}::VARCHAR), '')"

    @abstractmethod
    def _as_numbers(self, columns: list[int]) -> list[str]:
        """SQL for each as DOUBLE, or NULL."""

    def _first_texts(self, columns: list[int]) -> list[str]:
        """Of each column, the first of its top cells that is not missing."""
        listed = ", ".join(f"{self._cells[column]}::VARCHAR" for column in columns)
        rows = self._query(f"SELECT {listed} FROM cells LIMIT {_TOP_ROWS}")
        filled = [
            [cell for cell in cells if (cell or "").strip().lower() not in MISSING]
            for cells in zip(*rows, strict=True)
        ]
        return [next(iter(cells), "") for cells in filled] or [""] * len(columns)

    def count_dates_in_seconds(self, columns: list[int]) -> None:
        for column, text in zip(columns, self._first_texts(columns), strict=True):
            if match(rf"\s*{DATE}", text):
                self._query("SET TimeZone = 'UTC'")  # for those that name none
                self._seconds[column] = f"epoch(try_cast({self._cells[column]} AS TIMESTAMPTZ))"

    def column_as_sql(self, column: int) -> tuple["DuckDBPyConnection", str]:
        return self._database, self._text(column)

    def dates(self, column: int) -> Values | None:
        return parse_dates(self, column)

    def _lists(self, column: int, on_nan: str | None, limit: int | None) -> Values:
        """One column of lists, as embeddings are kept, is a whole matrix."""
        numbers = f"try_cast({self._cells[column]} AS DOUBLE[])"
        (lengths,) = self._fetch([f"coalesce(len({numbers}), 0)"], limit)
        if (ragged := (lengths != lengths[:1]) | (lengths == 0)).any():
            self.refuse(int(ragged.argmax()), column, "the list is not as long as the first")
        (values,) = self._fetch([f"coalesce(unnest({numbers}), 'nan')"])
        points = values.reshape(-1, lengths.max(initial=1))[:limit]
        if on_nan != "noise" and not (finite := np.isfinite(points)).all():
            row, axis = divmod(int(finite.argmin()), points.shape[1])
            if self._is_text(column):
                self.refuse(row, column, "the list must have finite numbers between commas")
            self.refuse_number(row, column, str(points[row, axis]), on_nan)
        return points

    def _is_text(self, column: int) -> bool:
        return True

    def _is_list(self, column: int) -> bool:
        return self._first_texts([column])[0].lstrip().startswith("[")

    def _text_at(self, row: int, column: int) -> str:
        return str(
            self._query(f"SELECT {self._text(column)} FROM cells LIMIT 1 OFFSET {row}")[0][0]
        )

    def numbers(
        self, columns: list[int], on_nan: str | None = None, limit: int | None = None
    ) -> Values:
        if len(columns) == 1 and self._is_list(columns[0]):
            return self._lists(columns[0], on_nan, limit)
        pairs = zip(columns, self._as_numbers(columns), strict=True)
        values = [self._seconds.get(column, value) for column, value in pairs]
        points = np.column_stack(self._fetch([f"coalesce({v}, 'nan')" for v in values], limit))
        if not (good := np.isfinite(points)).all() and on_nan == "noise":
            excused = [
                f"({value} IS NOT NULL OR lower({self._text(column)}) IN {MISSING})"
                for column, value in zip(columns, values, strict=True)
            ]
            good = np.column_stack(self._fetch(excused, limit))
        if not good.all():
            row, axis = divmod(int(good.argmin()), len(columns))
            self.refuse_number(row, columns[axis], self._text_at(row, columns[axis]), on_nan)
        return points

    def _exact_integers(self, texts: list[str], pattern: str) -> list[Values] | None:
        for kind in ("BIGINT", "UBIGINT"):
            values = [
                f"CASE WHEN regexp_full_match({text}, '{pattern}') THEN try_cast({text} AS {kind}) "
                f"WHEN regexp_full_match({text}, '{_WITH_EXPONENT}') "
                f"AND try_cast({text} AS DOUBLE) % 1 = 0 "
                f"THEN try_cast(try_cast({text} AS DOUBLE) AS {kind}) END"
                for text in texts
            ]
            if not any(map(np.ma.is_masked, self._fetch(values, limit=100))):
                found = self._fetch(values)
                if not any(map(np.ma.is_masked, found)):
                    return [np.asarray(column) for column in found]
        return None

    def try_integers(self, column: int) -> Values | None:
        found = self._exact_integers([self._text(column)], r"[-+]?\d+")
        return None if found is None else found[0]

    def filled_integers(self, column: int) -> Values | None:
        text = self._text(column)
        is_given = f"lower({text}) NOT IN {MISSING}"
        some = self._query(f"SELECT {text} FROM cells WHERE {is_given} LIMIT 1")[0][0]
        if not match(r"[-+]?\d+$", some):
            return None
        found = self._exact_integers([f"if({is_given}, {text}, '{some}')"], r"[-+]?\d+")
        return None if found is None else found[0]

    def ids(self, columns: list[int]) -> tuple[Values, Values | None]:
        """007 and 7 are different ids, but 7.0, as pandas may write it, is 7."""
        if found := self._exact_integers([*map(self._text, columns)], r"(0|-?[1-9]\d*)(\.0)?"):
            return np.stack(found), None
        return self._text_ids(columns)

    def _text_ids(self, columns: list[int]) -> tuple[Values, Values]:
        listed = ", ".join(map(self._text, columns))
        distinct = f"SELECT DISTINCT unnest([{listed}]) FROM cells ORDER BY 1"
        self._query(f"CREATE OR REPLACE TYPE ids AS ENUM ({distinct})")
        texts = np.array(self._query("SELECT enum_range(NULL::ids)")[0][0], object)
        codes = np.stack(self._fetch([f"enum_code({self._text(c)}::ids)::BIGINT" for c in columns]))
        if texts[0] == "":
            row, axis = divmod(int((codes.T == 0).argmax()), len(columns))
            self.refuse(row, columns[axis], "the value is missing")
        return codes, texts


def with_nan(values: Values) -> Values:
    """A missing number is NaN, and anything else that is missing is empty text."""
    if not np.ma.is_masked(values):
        return np.asarray(values)
    is_exact = values.dtype.kind == "f" or (values.dtype.kind in "iu" and abs(values).max() < 2**53)
    if is_exact:
        return np.asarray(np.ma.filled(values.astype(np.float64), np.nan))
    return np.asarray(np.ma.filled(values.astype(object), ""))


def as_double(text: str) -> str:
    """SQL that reads Fortran's 1.0D+00 too, and not 1_0, which DuckDB takes for 10."""
    fortran = f"replace(replace(upper({text}), 'D+', 'E+'), 'D-', 'E-')"
    return (
        f"CASE WHEN NOT contains({text}, '_') THEN "
        f"coalesce(try_cast({text} AS DOUBLE), try_cast({fortran} AS DOUBLE)) END"
    )

"""Tables that DuckDB reads as they are needed, and Parquet, the plainest of them."""

from pathlib import Path
from typing import Any

import duckdb
import numpy as np

from shoal._files.support import blamed_on, connect, temporary_folder
from shoal._files.tables import MISSING, Table, Values

_WITH_EXPONENT = r"-?\d(\.\d+)?e\+(0\d|1[0-4])"  # as R and numpy.savetxt write integers


class SqlTable(Table):
    """Its rows are the view `cells`, and `_cells` has an SQL value for each column."""

    _cells: list[str]
    _kind: str

    def __init__(self, path: Path) -> None:
        self.path, self._database = path, connect()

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

    def _as_numbers(self, columns: list[int]) -> list[str]:
        return [f"try_cast({self._cells[column]} AS DOUBLE)" for column in columns]

    def _text_at(self, row: int, column: int) -> str:
        return str(
            self._query(f"SELECT {self._text(column)} FROM cells LIMIT 1 OFFSET {row}")[0][0]
        )

    def numbers(
        self, columns: list[int], on_nan: str | None = None, limit: int | None = None
    ) -> Values:
        values = self._as_numbers(columns)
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

    def _exact_integers(self, columns: list[int], pattern: str) -> list[Values] | None:
        for kind in ("BIGINT", "UBIGINT"):
            values = [
                f"CASE WHEN regexp_full_match({text}, '{pattern}') THEN try_cast({text} AS {kind}) "
                f"WHEN regexp_full_match({text}, '{_WITH_EXPONENT}') "
                f"AND try_cast({text} AS DOUBLE) % 1 = 0 "
                f"THEN try_cast(try_cast({text} AS DOUBLE) AS {kind}) END"
                for text in map(self._text, columns)
            ]
            if not any(map(np.ma.is_masked, self._fetch(values, limit=100))):
                found = self._fetch(values)
                if not any(map(np.ma.is_masked, found)):
                    return [np.asarray(column) for column in found]
        return None

    def try_integers(self, column: int) -> Values | None:
        found = self._exact_integers([column], r"[-+]?\d+")
        return None if found is None else found[0]

    def ids(self, columns: list[int]) -> tuple[Values, Values | None]:
        """007 and 7 are different ids, but 7.0, as pandas may write it, is 7."""
        if found := self._exact_integers(columns, r"(0|-?[1-9]\d*)(\.0)?"):
            return np.stack(found), None
        listed = ", ".join(map(self._text, columns))
        distinct = f"SELECT DISTINCT unnest([{listed}]) FROM cells ORDER BY 1"
        self._query(f"CREATE OR REPLACE TYPE ids AS ENUM ({distinct})")
        texts = np.array(self._query("SELECT enum_range(NULL::ids)")[0][0], object)
        codes = np.stack(self._fetch([f"enum_code({self._text(c)}::ids)::BIGINT" for c in columns]))
        if texts[0] == "":
            row, axis = divmod(int((codes.T == 0).argmax()), len(columns))
            self.refuse(row, columns[axis], "the value is missing")
        return codes, texts

    def as_arrays(self) -> list[Values]:
        return [_filled(values) for values in self._fetch(self.as_sql(typed=True)[1])]


def _filled(values: Values) -> Values:
    """A missing number is NaN, and anything else that is missing is empty text."""
    if not np.ma.is_masked(values):
        return np.asarray(values)
    is_exact = values.dtype.kind == "f" or (values.dtype.kind in "iu" and abs(values).max() < 2**53)
    if is_exact:
        return np.asarray(np.ma.filled(values.astype(np.float64), np.nan))
    return np.asarray(np.ma.filled(values.astype(object), ""))


class ParquetTable(SqlTable):
    _kind = "a whole Parquet file"

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.link = temporary_folder() / "table.parquet"  # DuckDB would take * and [ as a pattern
        self.link.symlink_to(path.resolve())
        with blamed_on(f"{path} is not {self._kind}"):
            rows = self._database.read_parquet(str(self.link))
        rows.create_view("cells")
        self.names, self.has_header = rows.columns, True
        self._cells = [f"cells.{quoted(name)}" for name in self.names]
        self._is_list = [kind.id in ("list", "array") for kind in rows.types]

    def numbers(
        self, columns: list[int], on_nan: str | None = None, limit: int | None = None
    ) -> Values:
        """One column of lists, as embeddings are kept, is a whole matrix."""
        if len(columns) > 1 or not self._is_list[columns[0]]:
            return super().numbers(columns, on_nan, limit)
        cell = self._cells[columns[0]]
        (lengths,) = self._fetch([f"coalesce(len({cell}), 0)"], limit)
        if (ragged := lengths != lengths[:1]).any():
            self.refuse(int(ragged.argmax()), columns[0], "the list is not as long as the first")
        (values,) = self._fetch([f"coalesce(unnest({cell}::DOUBLE[]), 'nan')"])
        points = values.reshape(-1, lengths.max(initial=1))[:limit]
        if on_nan != "noise" and not (finite := np.isfinite(points)).all():
            row, axis = divmod(int(finite.argmin()), points.shape[1])
            self.refuse_number(row, columns[0], str(points[row, axis]), on_nan)
        return points

    def place(self, row: int) -> str:
        return f"row {row} (from 0)"

    def as_sql(self, typed: bool) -> tuple[duckdb.DuckDBPyConnection, list[str]]:
        return self._database, self._cells


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'

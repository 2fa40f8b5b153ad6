"""A file as a table. Cells stay as they were, so that they can be written back unchanged."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

import numpy as np
from numpy.typing import NDArray

from shoal._files.support import shortened, tell

if TYPE_CHECKING:
    import pyarrow as pa
    from duckdb import DuckDBPyConnection

Values = NDArray[Any]
Crs = Any
"""Of pyproj. Whatever its order of axes, x is the easting or the longitude."""

DATE = r"\d{4}-\d\d-\d\d"
MISSING = ("", "na", "n/a", "#n/a", "nan", "-nan", "null", "none", "inf", "-inf", "infinity")


@dataclass(frozen=True)
class ReadOptions:
    """What the user said about a file. What is None is found from it."""

    encoding: str = "utf-8"
    header: bool | None = None
    separator: str | None = None
    decimal: str | None = None
    dataset: str | None = None
    id_names: frozenset[str] = frozenset()
    """For an edge list, which may have comments and no numbers: the names that make a header."""
    number_names: frozenset[str] = frozenset()
    """The names that make a header where they stand above numbers."""
    skip: int = 0
    floats: int | None = None
    max_columns: int | None = None
    crs: str | None = None


class Layer(NamedTuple):
    shapes: Values
    """Of shapely, or None, for each row."""
    crs: Crs | None


class Table(ABC):
    path: Path
    names: list[str]
    has_header: bool
    first_row = 0
    """Of its file, if it is only a chunk of that."""
    original: Any = None
    """What the format's library read, for writing the same format back."""
    extras: Sequence[str] = ()
    """What the file has besides its table, which only its own format can hold."""
    units: Mapping[int, str] = {}
    """Of the columns that state one."""
    spatial: Sequence[int] = ()
    """The column of geometry, if there is one, and then any that only index it."""
    prefers_columns = True
    """Whether columns named x and y, or the like, are more evident than its geometry."""
    eps: float | None = None
    min_samples: int | None = None
    n_nodes: int | None = None
    """These three, if the file states them. Its nodes then count from 1."""

    @abstractmethod
    def numbers(
        self, columns: list[int], on_nan: str | None = None, limit: int | None = None
    ) -> Values:
        """A matrix of the first `limit` rows or of all. `on_nan` is that flag, where it applies."""

    @abstractmethod
    def try_integers(self, column: int) -> Values | None:
        """Exactly, in 64 bits, if every cell is written as an integer."""

    @abstractmethod
    def ids(self, columns: list[int]) -> tuple[Values, Values | None]:
        """A row of integers for each column, and the texts that they stand for, if they do."""

    @abstractmethod
    def place(self, row: int) -> str:
        """A row, as the file's user would count it."""

    @abstractmethod
    def as_sql(self) -> tuple["DuckDBPyConnection", list[str]]:
        """A database whose `cells` are the rows, in order, and SQL for each column as text."""

    @abstractmethod
    def as_arrays(self) -> list[Values]:
        """The columns, in the types that hold them whole."""

    @abstractmethod
    def as_arrow(self) -> Iterable["pa.Table"]:
        """The same, with what is missing, in at least one group of rows."""

    @abstractmethod
    def count_dates_in_seconds(self, columns: list[int]) -> None:
        """From now on, those of these that hold dates or times are numbers."""

    @abstractmethod
    def column_as_sql(self, column: int) -> tuple["DuckDBPyConnection", str]:
        """As `as_sql`, for one column, trimmed and empty where it is missing."""

    @abstractmethod
    def dates(self, column: int) -> Values | None:
        """Exactly, as datetime64 or timedelta64, if it holds dates or times."""

    def seconds_in(self, column: int) -> Fraction | None:
        """The unit of a column of numbers, if the file says that they are times."""
        return None

    def layer(self) -> Layer:
        raise ValueError(f"{self.path} has no geometry")

    def crs_of_axes(self) -> Crs | None:
        """Of its columns x, y and z, if the file states one."""
        return None

    def stated_numbers(self, column: int) -> Values:
        """To compare with what a user types, with NaN for what is missing."""
        values = self.numbers([column], "noise")
        if values.shape[1] > 1:
            raise ValueError(f"{self.path}: {self.names[column]} holds lists, not single numbers")
        return values[:, 0]

    def filled_integers(self, column: int) -> Values | None:
        """As `try_integers`, with one of the others in place of a missing value."""
        return self.try_integers(column)

    def plain_lines(self, rows: int) -> Iterator[bytes] | None:
        """The file's data as it is, if that is just so many lines of cells between commas."""
        return None

    def leads_with_axes(self) -> bool:
        """Whether its format says that the first of its unnamed columns are x, y and z."""
        suffix = Path(self.path.name.lower().removesuffix(".gz")).suffix
        return not self.has_header and len(self.names) >= 3 and suffix in (".pts", ".xyz")

    def integers(self, column: int) -> Values:
        """Also takes whole numbers such as 3.0, as far as floats are exact."""
        found = self.try_integers(column)
        if found is not None:
            return found
        values = self.numbers([column])[:, 0]
        if (bad := (values % 1 != 0) | (abs(values) >= 2**53)).any():
            row = int(bad.argmax())
            self.refuse(row, column, f"{values[row]} is not an exact integer")
        return values.astype("int64")

    def exact_numbers(self, column: int) -> Values:
        """Integers if all are, or else floats."""
        found = self.try_integers(column)
        return self.numbers([column])[:, 0] if found is None else found

    def id_values(self, column: int) -> Values:
        (ids,), texts = self.ids([column])
        return np.asarray(ids if texts is None else texts[ids])

    def refuse(self, row: int, column: int, problem: str) -> NoReturn:
        raise ValueError(f"{self.path}: {self.place(row)}, column {self.names[column]}: {problem}")

    def refuse_number(self, row: int, column: int, text: str, on_nan: str | None) -> NoReturn:
        problem = f"{shortened(text)!r} is not a finite number" if text else "the value is missing"
        if on_nan and text.lower() in MISSING:
            problem += "; --on-nan noise makes noise of such rows"
        self.refuse(row, column, problem)


def unnamed(count: int) -> list[str]:
    return [f"column{number}" for number in range(1, count + 1)]


def fold(name: str) -> str:
    """A column's name without its case, spare spaces, or the mark of a comment."""
    return " ".join(name.lstrip("#/ ").split()).casefold()


def unused_name(wanted: str, names: list[str]) -> str:
    taken = {name.casefold() for name in names}
    name, copy = wanted, 1
    while name.casefold() in taken:
        copy += 1
        name = f"{wanted}_{copy}"
    if copy > 1:
        tell(f"the table has a {wanted} column already; the new one is {name}")
    return name


def positions_in(known: Values, wanted: Values) -> Values:
    """Where each wanted id is among the known ones, or -1."""
    if known.dtype != wanted.dtype or known.dtype.kind not in "iu":
        known, wanted = known.astype(str), wanted.astype(str)
    if not len(known):
        return np.full(len(wanted), -1)
    order = np.argsort(known, kind="stable")
    rows = order[np.searchsorted(known, wanted, sorter=order).clip(max=len(known) - 1)]
    return np.where(known[rows] == wanted, rows, -1)

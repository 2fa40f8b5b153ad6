"""--keep and --drop: which rows take part."""

import argparse
from collections import Counter
from decimal import Decimal, InvalidOperation
from math import ceil, floor

import numpy as np

from shoal._command.columns import find
from shoal._files.support import blamed_on, counted, tell
from shoal._files.tables import Table, Values
from shoal._points import LARGE

_TRUTHS = {"true": "1", "false": "0"}
_ENDLESS = Decimal("Infinity")


def _number(text: str) -> Decimal | None:
    try:
        number = Decimal(_TRUTHS.get(text.lower(), text))
    except InvalidOperation:
        return None
    return None if number.is_nan() or "_" in text else number


def _bounds(text: str) -> tuple[Decimal, Decimal] | None:
    """Of LOW:HIGH, where either may be left out, or of a single number."""
    first, colon, last = (part.strip() for part in text.partition(":"))
    low = _number(first) if first or not colon else -_ENDLESS
    high = low if not colon else _number(last) if last else _ENDLESS
    return None if low is None or high is None or text == ":" else (low, high)


def _within(table: Table, column: int, values: Values, low: Decimal, high: Decimal) -> Values:
    is_large = (abs(values[np.isfinite(values)]) >= LARGE).any()
    if is_large and (exact := table.filled_integers(column)) is not None:
        limits = np.iinfo(exact.dtype)
        if low > limits.max or high < limits.min:
            return np.zeros(len(exact), bool)
        first, last = ceil(max(low, Decimal(limits.min))), floor(min(high, Decimal(limits.max)))
        return np.asarray((exact >= first) & (exact <= last) & ~np.isnan(values))
    # In the column's own precision, or 0.1 would equal no float32.
    with np.errstate(over="ignore"):
        ends = np.array(
            [float(low), float(high)], values.dtype if values.dtype.kind == "f" else float
        )
    return np.asarray((values >= ends[0]) & (values <= ends[1]))


def _equal_to(table: Table, column: int, text: str) -> tuple[Values, int]:
    """And how many rows have it in another case."""
    database, cell = table.column_as_sql(column)
    if text.lower() in _TRUTHS:
        cell, text = f"lower({cell})", text.lower()
    query = f"SELECT {cell} = $1 AS is_equal, lower({cell}) = lower($1) AS is_like FROM cells"
    with blamed_on(f"cannot read {table.path}"):
        found = database.execute(query, [text]).fetchnumpy()
    others = int(np.count_nonzero(found["is_like"] & ~found["is_equal"]))
    return np.asarray(found["is_equal"], bool), others


class _Rule:
    def __init__(self, flag: str, rule: str) -> None:
        self.name, _, wanted = rule.partition("=")
        self._texts = [text.strip() for text in wanted.split(",")]
        if not self.name or not all(self._texts) or self.name[-1] in "<>!" or wanted[0] == "=":
            raise ValueError(f"{flag} is {rule!r}; it must be like COLUMN=A,B or COLUMN=LOW:HIGH")
        self.keeps, self._typed = flag == "--keep", f"{flag} {rule}"
        self._matched: set[str] = set()
        self._in_another_case: Counter[str] = Counter()
        self._why_no_numbers: str | None = None

    def matching(self, table: Table) -> Values:
        column = find(table, self.name)
        try:
            values = table.stated_numbers(column)
        except ValueError as error:
            values, self._why_no_numbers = None, str(error)
        parts = [self._matching_text(table, column, values, text) for text in self._texts]
        self._matched |= {text for text, part in zip(self._texts, parts, strict=True) if part.any()}
        return np.asarray(np.any(parts, axis=0))

    def _matching_text(self, table: Table, column: int, values: Values | None, text: str) -> Values:
        bounds = _bounds(text)
        if values is None or (bounds is None and np.isnan(values).all()):
            part, others = _equal_to(table, column, text)
            self._in_another_case[text] += others
            return part
        if bounds is None:
            raise ValueError(
                f"{self._typed}: {self.name} holds numbers, and {text!r} is no number or range"
            )
        if bounds[0] > bounds[1]:
            raise ValueError(f"{self._typed}: the low end of {text} is above its high end")
        return _within(table, column, values, *bounds)

    def report(self) -> None:
        unmatched = [text for text in self._texts if text not in self._matched]
        for text, others in self._in_another_case.items():  # those that were compared as text
            if others:
                rows = counted(others, "row")
                tell(f"warning: {text} does not match {rows} with it in another case")
            if ":" in text and text in unmatched:
                why_not = self._why_no_numbers or "has none"
                raise ValueError(f"{self._typed}: a range needs numbers, but {why_not}")
        # A text that no row has may be mistyped, but a list of classes often names absent ones.
        for text in unmatched if self._why_no_numbers or not self._matched else ():
            tell(f"warning: no row has {self.name}={text}")


class Filters:
    """For a table, or for each of its chunks in turn."""

    def __init__(self, arguments: argparse.Namespace) -> None:
        self._rules = [_Rule("--keep", rule) for rule in arguments.keep]
        self._rules += [_Rule("--drop", rule) for rule in arguments.drop]
        self.names = [rule.name for rule in self._rules]
        self._rows = self._kept = 0

    def kept_in(self, table: Table) -> Values | None:
        """The rows that match every --keep and no --drop, or None if there is neither."""
        if not self._rules:
            return None
        kept = np.all([rule.matching(table) == rule.keeps for rule in self._rules], axis=0)
        self._rows += len(kept)
        self._kept += int(np.count_nonzero(kept))
        return np.asarray(kept)

    def report(self) -> None:
        for rule in self._rules:
            rule.report()
        if self._rules:
            tell(f"kept {self._kept:,} of {counted(self._rows, 'row')}")


def read_kept(table: Table, arguments: argparse.Namespace) -> Values | None:
    filters = Filters(arguments)
    kept = filters.kept_in(table)
    filters.report()
    return kept

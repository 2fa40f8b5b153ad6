"""--keep and --drop: which rows take part."""

import argparse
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


def _equal_to(table: Table, column: int, text: str) -> Values:
    database, cell = table.column_as_sql(column)
    if text.lower() in _TRUTHS:
        cell, text = f"lower({cell})", text.lower()
    query = f"SELECT {cell} = $1 AS is_equal, lower({cell}) = lower($1) AS is_like FROM cells"
    with blamed_on(f"cannot read {table.path}"):
        found = database.execute(query, [text]).fetchnumpy()
    if others := int(np.count_nonzero(found["is_like"] & ~found["is_equal"])):
        tell(f"warning: {text} does not match {counted(others, 'row')} with it in another case")
    return np.asarray(found["is_equal"], bool)


def _matching(table: Table, flag: str, rule: str) -> Values:
    name, _, wanted = rule.partition("=")
    texts = [text.strip() for text in wanted.split(",")]
    if not name or not all(texts) or name[-1] in "<>!" or wanted.startswith("="):
        raise ValueError(f"{flag} is {rule!r}; it must be like COLUMN=A,B or COLUMN=LOW:HIGH")
    column = find(table, name)
    values: Values | None
    try:
        values, why_not = table.stated_numbers(column), None
    except ValueError as error:
        values, why_not = None, error
    parts = []
    for text in texts:
        bounds = _bounds(text)
        if values is None or (bounds is None and np.isnan(values).all()):
            part = _equal_to(table, column, text)
            if ":" in text and not part.any():
                raise ValueError(
                    f"{flag} {rule}: a range needs numbers, but {why_not or 'has none'}"
                )
        elif bounds is None:
            raise ValueError(
                f"{flag} {rule}: {name} holds numbers, and {text!r} is no number or range"
            )
        elif bounds[0] > bounds[1]:
            raise ValueError(f"{flag} {rule}: the low end of {text} is above its high end")
        else:
            part = _within(table, column, values, *bounds)
        parts.append(part)
    matching = np.asarray(np.any(parts, axis=0))
    # A text that no row has may be mistyped, but a list of classes often names absent ones.
    if values is None or not matching.any():
        for text in (text for text, part in zip(texts, parts, strict=True) if not part.any()):
            tell(f"warning: no row has {name}={text}")
    return matching


def read_kept(table: Table, arguments: argparse.Namespace) -> Values | None:
    """The rows that match every --keep and no --drop, or None if there is neither."""
    parts = [_matching(table, "--keep", rule) for rule in arguments.keep]
    parts += [~_matching(table, "--drop", rule) for rule in arguments.drop]
    if not parts:
        return None
    kept = np.asarray(np.all(parts, axis=0))
    tell(f"kept {np.count_nonzero(kept):,} of {counted(len(kept), 'row')}")
    return kept

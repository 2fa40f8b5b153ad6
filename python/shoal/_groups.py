"""Groups that are text, numbered for the library."""

from typing import Any

from shoal._arrays import HostArray, is_plain
from shoal._frames import as_arrow, is_from

Numbering = dict[str, int]
_NO_GROUP = -1  # of a query whose text no point has


def _factorize(values: Any) -> tuple[HostArray, list[Any]] | None:
    """Each row's place among the distinct values, and those. None for what cannot be text."""
    import numpy as np

    if is_from("polars", values) and hasattr(values, "dtype") and values.dtype.is_numeric():
        return None
    if (arrow := as_arrow(values)) is not None:
        kind = str(arrow.type)
        if arrow.type.num_fields or not ("string" in kind or "binary" in kind):
            return None
        plain = arrow.dictionary_decode() if hasattr(arrow, "dictionary") else arrow
        encoded = plain.dictionary_encode(null_encoding="encode")
        return np.asarray(encoded.indices), encoded.dictionary.to_pylist()
    if is_from("pandas", values) and hasattr(values, "factorize"):
        if values.dtype.kind not in "OSU":
            return None
        codes, distinct = values.factorize(use_na_sentinel=False)
        return codes, list(distinct)
    if isinstance(values, (list, tuple)):
        if not any(issubclass(kind, (str, bytes)) for kind in set(map(type, values))):
            return None
    elif isinstance(values, np.ndarray) and values.dtype.kind in "OSTU" and values.ndim == 1:
        values = values.tolist()
    else:
        return None
    places = {own: place for place, own in enumerate(dict.fromkeys(values))}
    return np.fromiter(map(places.__getitem__, values), np.int64, len(values)), list(places)


def _as_text(name: str, values: Any) -> tuple[HostArray, list[str]] | None:
    if is_plain(values) and getattr(values.dtype, "kind", "i") in "iu":
        return None
    if (factors := _factorize(values)) is None:
        return None
    codes, distinct = factors
    is_text = [isinstance(own, (str, bytes)) for own in distinct]
    if is_text and not any(is_text):
        return None
    if not all(is_text):
        odd = is_text.index(False)
        row = (codes == odd).argmax()
        raise ValueError(f"{name} is text, but row {row} is {distinct[odd]!r}; give it a group")
    return codes, [
        own.decode(errors="surrogateescape") if isinstance(own, bytes) else str(own)
        for own in distinct
    ]


def _numbered(codes: HostArray, distinct: list[str], numbering: Numbering) -> HostArray:
    import numpy as np

    return np.array([numbering.get(own, _NO_GROUP) for own in distinct], np.int32)[codes]


def number_groups(groups: Any) -> tuple[Any, Numbering | None]:
    """Integers are returned as they are, without a numbering."""
    text = None if groups is None else _as_text("groups", groups)
    if text is None:
        return groups, None
    numbering = {own: number for number, own in enumerate(text[1])}
    return _numbered(*text, numbering), numbering


def number_alike(numbers: HostArray, own: Numbering, every: list[Numbering]) -> HostArray:
    """One share's numbers, changed so that a text has the same one in every share."""
    texts = dict.fromkeys(text for numbering in every for text in numbering)
    return _numbered(numbers, list(own), {text: number for number, text in enumerate(texts)})


def number_query_groups(groups: Any, numbering: Numbering | None) -> Any:
    """By the points' numbering."""
    if groups is None:
        return None
    text = _as_text("the queries' groups", groups)
    if text is not None and numbering is not None:
        return _numbered(*text, numbering)
    if text is not None and not text[1]:
        return []
    if text is not None:
        raise TypeError("the queries' groups are text, but the points have no groups of text")
    if numbering is not None and len(groups):
        raise TypeError("the points' groups are text, so the queries' must be too")
    return groups if numbering is None else []

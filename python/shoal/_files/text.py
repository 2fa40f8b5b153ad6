"""Text files as plain UTF-8, and which of their rows is the header."""

import gzip
import io
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import IO, AnyStr

from shoal._files.support import counted, tell, temporary_folder
from shoal._files.tables import ReadOptions, fold

STANDARD_INPUT = Path("-")
HEAD_ROWS = 200  # the header and the kinds of the columns are judged from these
WRITE_BYTES = 1 << 20
WITH_COMMA = r"\s*[-+]?\d*,\d+([eE][-+]?\d+)?\s*"

_NUMBER = r"\s*[-+]?(\d[\d.,]*|[.,]\d+)([eE][-+]?\d+)?\s*"
_FEW_ROWS = 4  # too few to show that a column has only numbers
_GZIP_MARK = b"\x1f\x8b"
_CHUNK = 1 << 16  # stays in a cache, and malloc reuses its memory


def is_number(cell: str) -> bool:
    return re.fullmatch(_NUMBER, cell) is not None


def whole_lines(file: IO[AnyStr]) -> Iterator[AnyStr]:
    while chunk := file.read(_CHUNK) + file.readline():
        yield chunk


def copy_text(path: Path, options: ReadOptions) -> Path:
    """With one kind of line end, in a file that can be read twice. Edge lists lose comments."""
    text, comments, last = temporary_folder() / "table", 0, ""
    with (
        nullcontext(sys.stdin.buffer) if path == STANDARD_INPUT else path.open("rb") as raw,
        text.open("wb", WRITE_BYTES) as copy,
    ):
        is_packed = raw.peek(2)[:2] == _GZIP_MARK  # type: ignore[union-attr]
        try:
            file = io.TextIOWrapper(gzip.open(raw) if is_packed else raw, options.encoding)  # noqa: SIM115
            for chunk in whole_lines(file):
                last = chunk if last else chunk.removeprefix("\ufeff")
                if "\0" in last:
                    raise UnicodeError("it has zero bytes")
                if options.id_names and ("#" in last or "%" in last):
                    last, found = re.subn(r"(?m)^ *(#|%(?!%MatrixMarket)).*", "", last)
                    comments += found
                copy.write(last.encode())
            file.detach()
        except (UnicodeError, LookupError) as error:
            raise ValueError(
                f"{path} cannot be read as {options.encoding} ({error}); name its --encoding, "
                "such as cp1252 or utf-16"
            ) from None
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise ValueError(f"{path} is not a whole gzip file: {error}") from None
        copy.write(b"" if last.endswith("\n") else b"\n")
    if comments:
        tell(f"left out {counted(comments, 'comment line')}")
    return text


def numeric_columns(head: list[list[str]], options: ReadOptions) -> list[int]:
    """Those that are mostly filled and have numbers; only numbers, where any text may be an id."""
    body, judge = head[len(head) // 2 :], all if options.id_names else any
    return [
        column
        for column in range(len(head[0]))
        if 2 * sum(bool(cells[column]) for cells in body) > len(body)
        and judge(is_number(cells[column]) for cells in body if cells[column])
    ]


def names_ids(cells: list[str], options: ReadOptions) -> bool:
    return sum(fold(cell) in options.id_names for cell in cells) > 1


def find_header(head: list[list[str]], options: ReadOptions) -> tuple[int, bool] | None:
    """The first of these rows that belongs to the table, and whether it is the header.

    Above the first number, a row that names the numeric columns is the header, and shorter rows
    and comments are titles. The first name may be missing, as it is above an index.
    """
    numeric = numeric_columns(head, options)
    judged = numeric or [0]
    to_name = [column for column in judged if column > 0] or [0]
    if options.id_names and len(head[0]) > 1:
        to_name = [max(*to_name, 1)]

    def has_number(cells: list[str]) -> bool:
        return any(is_number(cells[column]) for column in judged)

    # Ids that are text look like names, so above those only the usual names make a header.
    has_text_ids = not numeric or (len(head) < _FEW_ROWS and numeric in ([0], [1]))
    for row, cells in enumerate(head):
        is_full = all(cells[column] for column in to_name)
        if options.id_names and is_full and not options.header:
            if options.header is None and names_ids(cells, options):
                return row, True
            if options.header is False or has_text_ids:
                return row, False
        if has_number(cells) and not options.header:
            return row, False
        is_comment = cells[0].startswith("#") and not any(map(has_number, head[row + 1 : row + 2]))
        if options.header is not False and is_full and (not is_comment or row == len(head) - 1):
            return row, True
    return None

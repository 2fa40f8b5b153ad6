"""Text files as plain UTF-8, and which of their rows is the header."""

import gzip
import io
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import nullcontext
from itertools import islice
from pathlib import Path
from typing import IO, AnyStr

from shoal._files.support import counted, leave_out, temporary_copy
from shoal._files.tables import DATE, MISSING, ReadOptions, fold

STANDARD_INPUT = Path("-")
HEAD_ROWS = 200  # the header and the kinds of the columns are judged from these
WRITE_BYTES = 1 << 20
ROW_NAMES = "the header is one name short, so the first column is taken for row names"
WITH_COMMA = r"\s*[-+]?\d*,\d+([eE][-+]?\d+)?\s*"

_NUMBER = r"\s*[-+]?(\d[\d.,]*|[.,]\d+)([eE][-+]?\d+|[dD][-+]\d+)?\s*"
_DATE_OR_LIST = re.compile(rf"\s*({DATE}|\[\s*[-+.\d])")
_COUNT = re.compile(r"\s*\d{1,19}\s*")
_COMMENT = r"(?m)^ *(#|%(?!%?MatrixMarket)).*"
_SPACED_COMMENT = r"(?m)^ *[#%](?!\w).*"
_FEW_ROWS = 4  # too few to show that a column has only numbers
_QUOTED_CELL = r'(?<![^,;|\t\r\n\ufeff])"[^"]*(?:""[^"]*)*"(?![^,;|\t\r\n])'
_LONGEST_QUOTED = 1 << 22  # that is looked for; beyond it, a quote counts as a stray one
_GZIP_MARK = b"\x1f\x8b"
_CHUNK = 1 << 16  # stays in a cache, and malloc reuses its memory


def is_number(cell: str) -> bool:
    return re.fullmatch(_NUMBER, cell) is not None


def whole_lines(file: IO[AnyStr]) -> Iterator[AnyStr]:
    while chunk := file.read(_CHUNK) + file.readline():
        yield chunk


def _with_one_line_end(file: IO[str]) -> Iterator[str]:
    """Whole lines that end in a line feed. Those within a quoted cell stay as they are."""
    for chunk in whole_lines(file):
        lines, quotes, length = [chunk], chunk.count('"'), 0
        while quotes % 2 and length < _LONGEST_QUOTED and (line := file.readline()):
            lines.append(line)
            quotes, length = quotes + line.count('"'), length + len(line)
        chunk = "".join(lines)
        if "\r" not in chunk:
            yield chunk
        elif "\r" in "".join(chunk.split('"')[1::2]):
            yield re.sub(rf"({_QUOTED_CELL})|\r\n?", lambda found: found[1] or "\n", chunk)
        else:
            yield chunk.replace("\r\n", "\n").replace("\r", "\n")


def _edge_comments(top: str, options: ReadOptions) -> tuple[str, str]:
    """An edge list's first lines, with a header freed of its mark, and what a comment is there."""
    above = ""
    for line in filter(str.strip, top.split("\n")):
        if re.match(_COMMENT, line):
            above = line
        elif names_ids(re.findall(r"\w+", line), options):  # under this header, #tag is an id
            return top, _SPACED_COMMENT
        else:
            break
    words = re.split(r"[\s,;]+", fold(above))
    is_prose = "to" in words and "from" not in words[: words.index("to")][-1:]
    if len(words) > 1 and {*words} <= options.id_names and not is_prose and options.header is None:
        top = top.replace(f"{above}\n", above.lstrip("# ") + "\n", 1)
    return top, _COMMENT


def copy_text(path: Path, options: ReadOptions) -> Path:
    """With one kind of line end, in a file that can be read twice. Edge lists lose comments."""
    comments, comment, last = 0, "", ""
    with (
        temporary_copy(path) as text,
        nullcontext(sys.stdin.buffer) if path == STANDARD_INPUT else path.open("rb") as raw,
        text.open("wb", WRITE_BYTES) as copy,
    ):
        is_packed = raw.peek(2)[:2] == _GZIP_MARK  # type: ignore[union-attr]
        try:
            source = gzip.open(raw) if is_packed else raw  # noqa: SIM115
            file = io.TextIOWrapper(source, options.encoding, newline="")
            # Empty lines stand in for them, so that the rows keep their numbers.
            copy.write(b"\n" * sum(1 for _ in islice(iter(file.readline, ""), options.skip)))
            for chunk in _with_one_line_end(file):
                last = chunk if last else chunk.removeprefix("\ufeff")
                if "\0" in last:
                    raise UnicodeError("it has zero bytes")
                if options.id_names and not comment:
                    last, comment = _edge_comments(last, options)
                if comment and ("#" in last or "%" in last):
                    last, found = re.subn(comment, "", last)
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
    if options.skip:
        leave_out(path, f"the first {counted(options.skip, 'line')}")
    if comments:
        leave_out(path, f"{counted(comments, 'comment line')}")
    return text


def read_head(text: Path) -> list[str]:
    with text.open(encoding="utf-8") as file:
        return list(islice(filter(str.strip, file), HEAD_ROWS))


def drop_counts(text: Path, head: list[str]) -> int:
    """Blanks the lines that only count the points under them, as in .pts and CloudCompare's."""
    row = int(not _COUNT.fullmatch(head[0]))
    if len(head) < row + 2 or not _COUNT.fullmatch(head[row]):
        return 0
    places: list[tuple[int, int]] = []
    with text.open("r+b") as file:
        lines = filter(bytes.strip, iter(file.readline, b""))
        for line in islice(lines, row, None):
            if not _COUNT.fullmatch(line.decode()):
                return 0
            places.append((file.tell() - len(line), len(line) - 1))
            top = list(islice(lines, min(int(line), HEAD_ROWS)))
            rest = sum(1 for _ in islice(lines, min(int(line), sys.maxsize) - len(top)))
            is_one_cell = any(re.fullmatch(rb"[^\s,;|]+", own.strip()) for own in top)
            if len(top) + rest != int(line) or is_one_cell or not (top or len(places) > 1):
                return 0
        for at, length in places:
            file.seek(at)
            file.write(b" " * length)
    return len(places)


def check_width(path: Path, width: int, options: ReadOptions) -> None:
    if options.max_columns and width > options.max_columns:
        raise ValueError(
            f"{path} has {width:,} columns, over the limit of {options.max_columns:,} for text; "
            "raise --max-columns, or save it as .npy, which is read far faster"
        )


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


def is_missing(cell: str) -> bool:
    """Whether it says that there is no number. Na is sodium."""
    return cell.lower() in MISSING and cell not in ("", "Na")


def named_row(head: list[list[str]], numeric: list[int], options: ReadOptions) -> int | None:
    """A row above the data with names that are looked for, which no title can then displace."""
    for row, cells in enumerate(head if options.header is not False else []):
        above_numbers = [cells[column] for column in numeric]
        if sum(fold(cell) in options.number_names for cell in above_numbers) > 1:
            return row
        if numeric and all(map(is_number, above_numbers)):
            break
        if options.id_names and row < _FEW_ROWS and {"source", "target"} <= {*map(fold, cells)}:
            return row
    return None


def names_rows(header: list[str], body: list[list[str]], options: ReadOptions) -> bool:
    """Whether a header that is one cell short stands above row names, as R's write.table has it."""
    firsts = [cells[0] for cells in body if cells]
    counts = firsts == [str(k + 1) for k in range(len(firsts))]
    are_texts = not any(map(is_number, firsts)) and len(set(firsts)) == len(firsts)
    are_names = len(header) > 1 and all(header) and not any(map(is_number, header))
    is_known = sum(fold(cell) in options.number_names for cell in header) > 1
    is_wanted = is_known if options.header is None else options.header
    if not (are_names and firsts and is_wanted and (counts or are_texts)):
        return False
    return not re.search(r"(id|name|index)$", fold(header[0]))  # that would be their own name


def find_header(head: list[list[str]], options: ReadOptions) -> tuple[int, bool] | None:
    """The first of these rows that belongs to the table, and whether it is the header.

    Above the first number, a row that names the numeric columns is the header, and shorter rows
    and comments are titles. The first name may be missing, as it is above an index.
    """
    numeric = numeric_columns(head, options)
    if (named := named_row(head, numeric, options)) is not None:
        return named, True
    judged = numeric or [0]
    to_name = [column for column in judged if column > 0] or [0]
    if options.id_names and len(head[0]) > 1:
        to_name = [max(*to_name, 1)]

    def has_number(cells: list[str]) -> bool:
        own = [cells[column] for column in judged]
        if not numeric and not options.id_names and any(map(_DATE_OR_LIST.match, cells)):
            return True
        return any(map(is_number, own)) or all(map(is_missing, own))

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

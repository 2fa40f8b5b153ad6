"""What readers and writers share: notes, temporary folders, optional libraries and the database."""

import errno
import os
import shutil
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from tempfile import gettempdir
from typing import TYPE_CHECKING, Any

from shoal._system import new_folder

if TYPE_CHECKING:
    from subprocess import Popen

    from duckdb import DuckDBPyConnection

_EXTRAS = {
    "astropy": "fits",
    "h5py": "hdf5",
    "laspy": "las",
    "lazrs": "las",
    "lzf": "pcd",
    "matplotlib": "plot",
    "pyogrio": "geo",
    "pyproj": "geo",
    "shapely": "geo",
}
_LONGEST_CAUSE = 200
_MOST_WARNINGS = 20
_SWEEPER = """
import shutil, sys
for folder in sys.stdin.buffer.read().split(b"\\0")[:-1]:
    shutil.rmtree(folder, ignore_errors=True)
"""
_folders: list[str] = []
_sweepers: list["Popen[bytes]"] = []
partly_read: dict[Path, str] = {}


def tell(message: str) -> None:
    print(message, file=sys.stderr)


def leave_out(path: Path, what: str) -> None:
    """Says that a file has more than its table, so that the table may not replace it."""
    tell(f"left out {what}")
    partly_read[path.resolve()] = what


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def shortened(text: str, length: int = 60) -> str:
    return text if len(text) <= length else f"{text[:length]}..."


def temporary_folder(inside: Path | None = None) -> Path:
    """It lasts until `remove_temporary_folders`, which another thread may call."""
    _folders.append(new_folder(".shoal-", inside))
    for sweeper in _sweepers:
        assert sweeper.stdin
        with suppress(BrokenPipeError):  # the work can do without it
            sweeper.stdin.write(os.fsencode(_folders[-1]) + b"\0")
    return Path(_folders[-1])


def sweep_up_after_a_kill() -> None:
    """Starts a small process that removes the later temporary folders if this one cannot."""
    from subprocess import DEVNULL, PIPE, Popen

    line = [sys.executable, "-I", "-S", "-c", _SWEEPER]
    _sweepers.append(Popen(line, 0, stdin=PIPE, stdout=DEVNULL, start_new_session=True))


def remove_temporary_folders() -> None:
    while _folders:
        shutil.rmtree(_folders.pop(), ignore_errors=True)
    while _sweepers:
        _sweepers.pop().communicate()


@contextmanager
def temporary_copy(of: Path) -> Iterator[Path]:
    """A name to write it under. A write that fails says where, which the system does not."""
    try:
        yield temporary_folder() / "table"
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise OSError(
            f"cannot copy {of} to {gettempdir()}: {os.strerror(error.errno)}; "
            "set TMPDIR to a folder with room"
        ) from None


def require(module: str, purpose: object) -> None:
    if find_spec(module) is None:
        raise RuntimeError(f"{purpose} needs {module}: pip install 'shoal[{_EXTRAS[module]}]'")


def library(module: str, purpose: object) -> Any:
    require(module.partition(".")[0], purpose)
    return import_module(module)


@contextmanager
def blamed_on(problem: str) -> Iterator[None]:
    """Libraries raise all kinds of errors for a damaged file."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:
        lines = str(error).split("\n\n")[0].splitlines()[:3]
        cause = "; ".join(shortened(line, _LONGEST_CAUSE) for line in lines)
        if type(error).__name__ == "OutOfMemoryException":  # DuckDB's, which may not be imported
            raise MemoryError(lines[0]) from None
        raise ValueError(f"{problem}: {cause or type(error).__name__}") from None


@contextmanager
def telling_warnings(about: object) -> Iterator[None]:
    """A library's, such as of a name that it shortens, each once and without Python's frame."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        warnings.simplefilter("ignore", DeprecationWarning)
        warnings.simplefilter("ignore", ResourceWarning)
        warnings.filterwarnings("ignore", "'crs' was not provided")  # the command says so itself
        yield
    for message in [*dict.fromkeys(str(own.message) for own in caught)][:_MOST_WARNINGS]:
        tell(f"warning: {about}: {shortened(message, _LONGEST_CAUSE)}")


def literal(text: object) -> str:
    """As a string of SQL."""
    return "'" + str(text).replace("'", "''").replace("\0", "' || chr(0) || '") + "'"


def connect() -> "DuckDBPyConnection":
    """In memory, silent, and never fetching an extension."""
    import duckdb

    database = duckdb.connect(config={"autoinstall_known_extensions": False, "temp_directory": ""})
    database.execute("SET enable_progress_bar = false")
    # It would make a join of a long IN, and then return a file's row groups in any order.
    database.execute("SET disabled_optimizers = 'in_clause'")
    # Or what it has freed would still be held while the points are clustered.
    database.execute("SET allocator_bulk_deallocation_flush_threshold = '16MB'")
    return database

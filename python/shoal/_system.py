"""What differs on Windows, for the command."""

import errno
import os
import shutil
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import gettempdir, mkdtemp

SIGPIPE = 13  # for the status after a closed pipe, also where there is no such signal

if sys.platform == "win32":
    ENDING_SIGNALS = (signal.SIGTERM, signal.SIGBREAK)

    def new_folder(prefix: str, inside: Path | None) -> str:
        """Not by mkdtemp: a file that is moved out of its folder stays closed to other users."""
        folder = os.path.join(inside or gettempdir(), prefix + os.urandom(8).hex())
        os.mkdir(folder)
        return folder

    def link_file(link: Path, source: Path) -> None:
        """A symbolic link needs a privilege. A hard one cannot lead to another drive, and could
        not be removed if the file is read-only."""
        with suppress(OSError):
            if os.access(source, os.W_OK):
                return link.hardlink_to(source.resolve())
        shutil.copyfile(source, link)

else:
    ENDING_SIGNALS = (signal.SIGTERM, signal.SIGHUP)

    def new_folder(prefix: str, inside: Path | None) -> str:
        return mkdtemp(prefix=prefix, dir=inside)

    def link_file(link: Path, source: Path) -> None:
        """Gives a file a second name, to read it by."""
        link.symlink_to(source.resolve())


@contextmanager
def writing_to_a_pipe() -> Iterator[None]:
    """Windows calls a write to a closed pipe invalid."""
    try:
        yield
    except OSError as error:
        if sys.platform == "win32" and error.errno == errno.EINVAL:
            raise BrokenPipeError from None
        raise

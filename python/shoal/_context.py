"""The library's contexts. Each running call has its own, and idle ones keep their scratch."""

import sys
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from shoal import _native
from shoal._arguments import integer

_MAX_THREADS = 1024
_NO_LIMIT = 2 * sys.maxsize + 1

_idle: deque[_native.Context] = deque()  # pop and append are atomic, and there is no lock to fork
_limits = {"cpu": _NO_LIMIT, "cuda": _NO_LIMIT}


@contextmanager
def borrowed(device: str, threads: int | None, stream: int) -> Iterator[_native.Context]:
    if threads is not None and not 1 <= integer("threads", threads) <= _MAX_THREADS:
        raise ValueError(f"threads is {threads}; it must be from 1 to {_MAX_THREADS}, or None")
    try:
        context = _idle.pop()
    except IndexError:
        context = _native.Context()
    try:
        context.configure(str(device), threads or 0, stream)
        context.set_memory_limits(_limits["cpu"], _limits["cuda"])
        yield context
    finally:
        _idle.append(context)


def release_memory() -> None:
    """Free the scratch memory and threads that shoal keeps between calls."""
    with suppress(IndexError):
        while True:
            _idle.pop()


def set_memory_limit(bytes: int | None, device: str = "auto") -> None:
    """Limit each call's scratch on "cpu", on "cuda", or with "auto" on both. None is no limit.

    A call that needs more raises MemoryError, and the message says how much.
    """
    if device not in ("auto", *_limits):
        raise ValueError(f"device is {device!r}; a limit is for cpu, cuda or auto (both)")
    limit = _NO_LIMIT if bytes is None else integer("bytes", bytes)
    if limit < 0:
        raise ValueError(f"bytes is {limit}; it must be at least 0, or None")
    _limits.update(dict.fromkeys(_limits if device == "auto" else [device], limit))
    release_memory()

"""The library's contexts. Each running call has its own, and idle ones keep their scratch."""

import sys
from collections import deque
from contextlib import suppress
from threading import get_ident, main_thread

from shoal import _native
from shoal._arguments import integer

_MAX_THREADS = 1024
_NO_LIMIT = 2 * sys.maxsize + 1
# A host would grant more than it has, and end the process when that is used. A GPU refuses.
_MEMORY = {"cpu": _native.physical_memory(), "cuda": sys.maxsize}

_idle: deque[_native.Context] = deque()  # pop and append are atomic, and there is no lock to fork
_limits = {"cpu": _NO_LIMIT, "cuda": _NO_LIMIT}


class borrowed:
    """A context for one `with` block. As a generator, this would cost as much as a small call."""

    __slots__ = ("_context",)

    def __init__(self, device: str, threads: int | None, stream: int) -> None:
        if threads is not None and not 1 <= integer("threads", threads) <= _MAX_THREADS:
            raise ValueError(f"threads is {threads}; it must be from 1 to {_MAX_THREADS}, or None")
        try:
            context = _idle.pop()
        except IndexError:
            context = _native.Context()
        self._context = context
        try:
            is_main = get_ident() == main_thread().ident
            context.configure(
                str(device), threads or 0, stream, _limits["cpu"], _limits["cuda"], is_main
            )
        except BaseException:
            _idle.append(context)
            raise

    def __enter__(self) -> _native.Context:
        return self._context

    def __exit__(self, *_: object) -> None:
        _idle.append(self._context)


def present_device(stored: str) -> str:
    """For the device that a pickle names: itself, or "auto" if there is no such GPU here."""
    is_here = stored == "cpu" or int(stored.removeprefix("cuda:")) < len(_native.find_gpus()[0])
    return stored if is_here else "auto"


def could_hold(device_type: str, size: int) -> bool:
    """Whether a result of so many bytes is within the memory of "cpu" or "cuda", and its limit."""
    return size <= _limits[device_type] and size <= _MEMORY[device_type]


def release_memory() -> None:
    """Free the scratch memory and threads that shoal keeps between calls."""
    with suppress(IndexError):
        while True:
            _idle.pop()


def set_memory_limit(bytes: int | None, device: str = "auto") -> None:
    """Limit each call's scratch on "cpu", on "cuda", or with "auto" on both. None is no limit.

    `dbscan` and `fof` of up to three columns then work in parts, with the same labels. Any other
    call that needs more raises MemoryError, and the message says how much.
    """
    if device not in ("auto", *_limits):
        raise ValueError(f"device is {device!r}; a limit is for cpu, cuda or auto (both)")
    limit = _NO_LIMIT if bytes is None else integer("bytes", bytes)
    if limit < 0:
        raise ValueError(f"bytes is {limit}; it must be at least 0, or None")
    _limits.update(dict.fromkeys(_limits if device == "auto" else [device], limit))
    release_memory()

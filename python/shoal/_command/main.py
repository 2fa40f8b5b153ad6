"""The command. What does the work is imported only once the arguments are known."""

import errno
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module

from shoal._command.arguments import parser
from shoal._system import SIGPIPE, writing_to_a_pipe

_KILLED_BY_SIGNAL = 128


def _describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    if isinstance(error, MemoryError) or getattr(error, "errno", None) == errno.ENOMEM:
        return (
            f"there is too little memory ({error})" if str(error) else "there is too little memory"
        )
    return str(error) or type(error).__name__


def main(argv: Sequence[str] | None = None) -> int:
    arguments = parser().parse_args(argv)
    try:
        from shoal._command.job import Job

        Job(arguments).supervise(
            lambda job: import_module(f"shoal._command.{arguments.command}").run(job)
        )
        with writing_to_a_pipe():
            sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # for the flush at exit
        return _KILLED_BY_SIGNAL + SIGPIPE
    except KeyboardInterrupt:
        return _KILLED_BY_SIGNAL + signal.SIGINT
    except (ValueError, TypeError, OSError, MemoryError, RuntimeError) as error:
        print(f"shoal: {_describe(error)}", file=sys.stderr)
        return 1
    return 0

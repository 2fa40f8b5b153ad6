"""One run of a subcommand: its arguments, its progress and its summary.

The work has a thread of its own. The main one draws the progress bar, and is free to end the
process at Ctrl-C whatever library the work is in.
"""

import argparse
import os
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from shoal._files.support import remove_temporary_folders, tell
from shoal._system import ENDING_SIGNALS

if TYPE_CHECKING:
    from shoal._files.outputs import Outputs
    from shoal._files.tables import Table

_QUIET_SECONDS = 1.0
_FRAME_SECONDS = 0.1
_STOPPED = 128 + signal.SIGINT

_Result = TypeVar("_Result")


class Job:
    def __init__(self, arguments: argparse.Namespace) -> None:
        self.arguments = arguments
        self._stage: tuple[str, float | None] = "starting", None
        self._seconds = 0.0
        self._has_warned = False
        self._outputs: Outputs | None = None

    def plan_outputs(
        self,
        *tables: Path | None,
        pictures: Sequence[Path | None] = (),
        replaces_rows: bool = False,
        has_places: bool = False,
    ) -> "Outputs":
        """Those of -o and these. They are delivered together, if the work succeeds."""
        from shoal._files.outputs import Outputs

        given = self.arguments
        paths = (None, given.output) if replaces_rows else (given.output,)
        self._outputs = Outputs(
            given.file,
            *paths,
            *tables,
            pictures=pictures,
            outlines=getattr(given, "outlines", None),
            has_places=has_places,
        )
        for flag in ("queries", "hits", "detector", "conditions", "mask"):
            self._outputs.spare(getattr(given, flag, None))
        return self._outputs

    def begin(self, stage: str, done: float | None = None) -> None:
        """Again for the same stage, it moves the bar on."""
        self._stage = stage, done

    def read(self, path: Path, id_names: frozenset[str] = frozenset()) -> "Table":
        from shoal._command.columns import USUAL_AXES, names_given
        from shoal._files.reading import read_table
        from shoal._files.tables import ReadOptions

        given = self.arguments
        self.begin("reading")
        names = frozenset([*USUAL_AXES, *names_given(given.columns)])
        options = ReadOptions(
            given.encoding,
            given.header,
            given.separator,
            given.decimal,
            given.dataset,
            id_names,
            names,
            given.skip,
            given.floats,
            given.max_columns,
            getattr(given, "crs", None),
        )
        if path not in (given.file, getattr(given, "queries", None)):  # hits are another table
            options = replace(options, header=None, separator=None, decimal=None, skip=0)
        table = read_table(path, options)
        if self._outputs:
            self._outputs.check_against(table)
        return table

    @contextmanager
    def timed(self) -> Iterator[None]:
        """Around one of shoal's calls: counts its time and tells its warning."""
        began = time.perf_counter()
        with warnings.catch_warnings(record=True) as caught:
            warnings.filterwarnings("always", category=RuntimeWarning)
            yield
        self._seconds += time.perf_counter() - began
        if caught and not self._has_warned:  # a GPU that is full for one call is so for the next
            tell(f"warning: {caught[0].message}")
            self._has_warned = True

    def compute(self, call: Callable[..., _Result], *values: Any, **settings: Any) -> _Result:
        """Makes one of shoal's calls on the chosen device, shows its progress and times it."""

        def report(fraction: float) -> None:
            self._stage = "computing", fraction

        where = {"device": self.arguments.device, "threads": self.arguments.threads}
        with self.timed():
            result = call(*values, **settings, **where, progress=report)
        self.begin("writing")
        return result

    def sum_up(self, given: str, found: str, device: str) -> None:
        tell(f"{given}: {found} ({device}, {self._seconds:.3f} s)")

    def supervise(self, work: Callable[["Job"], None]) -> None:
        errors: list[BaseException] = []

        def attempt() -> None:
            try:
                work(self)
            except BaseException as error:
                errors.append(error)

        worker = threading.Thread(target=attempt, daemon=True)
        stopped_by = [int(signal.SIGINT)]

        def stop(number: int, _: object) -> None:
            stopped_by[0] = number
            raise KeyboardInterrupt

        # One that is ignored, as under nohup, stays so.
        is_main = threading.current_thread() is threading.main_thread()
        caught = [
            own for own in ENDING_SIGNALS if is_main and signal.getsignal(own) == signal.SIG_DFL
        ]
        try:
            for own in caught:
                signal.signal(own, stop)
            worker.start()
            while worker.is_alive():  # on Windows, Ctrl-C is heard only between waits
                worker.join(_QUIET_SECONDS)
                if worker.is_alive() and sys.stderr.isatty():
                    self._show_progress(worker)
            if errors:
                raise errors[0]
            if self._outputs:
                self._outputs.deliver()
        except KeyboardInterrupt:
            for own in (signal.SIGINT, *caught):
                signal.signal(own, signal.SIG_IGN)
            remove_temporary_folders()
            if stopped_by[0] in caught:  # the parent sees the signal, as it would have
                signal.signal(stopped_by[0], signal.SIG_DFL)
                signal.raise_signal(stopped_by[0])
            os._exit(_STOPPED)
        finally:
            remove_temporary_folders()
            for own in caught:
                signal.signal(own, signal.SIG_DFL)

    def _show_progress(self, worker: threading.Thread) -> None:
        from rich.console import Console
        from rich.progress import Progress

        with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
            shown, task = "", None
            while worker.is_alive():
                stage, fraction = self._stage
                if stage != shown or task is None:
                    if task is not None:
                        bar.remove_task(task)
                    shown, task = stage, bar.add_task(stage, total=None if fraction is None else 1)
                bar.update(task, completed=fraction or 0)
                worker.join(_FRAME_SECONDS)

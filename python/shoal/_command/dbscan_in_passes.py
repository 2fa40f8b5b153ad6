"""shoal dbscan --memory, and shoal dbscan of a folder of tiles"""

import argparse
import os
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from typing import Any

import numpy as np

import shoal
from shoal import _native
from shoal._arguments import integer, real
from shoal._arrays import Operand
from shoal._command import cluster_batches
from shoal._command.clusters import ClusterTable, plan_outputs
from shoal._command.columns import find, find_all
from shoal._command.dbscan_settings import Outcome, check_eps_given, settings_for, sum_up
from shoal._command.filters import Filters
from shoal._command.job import Job
from shoal._command.passes import Passes, megabytes
from shoal._command.points import (
    choose_columns,
    geometry_axes,
    points_in,
    read_coordinates,
    with_exact_differences,
)
from shoal._command.times import read_time
from shoal._files.chunk_writing import AddedRows
from shoal._files.chunks import ChunkedFile
from shoal._files.outputs import is_map
from shoal._files.reading import open_chunks
from shoal._files.spill import Spill
from shoal._files.support import counted, sweep_up_after_a_kill
from shoal._files.tables import Table, Values
from shoal._points import ON_PLANE, Points
from shoal._space import box_lengths
from shoal._steps import Columns, Steps
from shoal._times import read_times

_MOST_AXES = 3
_LEAST_MEMORY = 100_000
_MACHINE_SHARE = 4  # without --memory, a folder of tiles takes a quarter of the machine's
# A library holds a chunk in several forms at once. Longer chunks than the most are no faster.
_FORMS, _LEAST_CHUNK, _MOST_CHUNK = 12, 1 << 10, 1 << 20


def _check_flags(arguments: argparse.Namespace) -> None:
    whole = {"--plot": arguments.plot, "--outlines": arguments.outlines}
    whole["--clusters as a map"] = is_map(arguments.clusters)
    for flag in filter(whole.get, whole):
        raise ValueError(f"{flag} needs all points at once, but {arguments.file} is read in passes")
    if arguments.memory is not None and arguments.memory < _LEAST_MEMORY:
        raise ValueError(f"--memory must be at least {megabytes(_LEAST_MEMORY)}")


class _Reader:
    """Takes from each chunk of the file what the clustering and the table of clusters need."""

    def __init__(self, job: Job, head: Table) -> None:
        self._job, self._arguments = job, job.arguments
        given, none = job.arguments, np.zeros(1, bool)
        if geometry_axes(head, given) is not None:
            raise ValueError(
                f"the geometry of {head.path} cannot be read in passes; name columns of numbers "
                "with --columns"
            )
        self._filters, self._chosen = Filters(given), choose_columns(head, given)
        self.points = points_in(head, self._chosen, given, none)
        if (axes := self.points.values.shape[1]) > _MOST_AXES:
            raise ValueError(
                f"the points have {axes} coordinates, and space can be cut into parts with up to "
                f"{_MOST_AXES}; leave out --memory, or choose fewer with --columns"
            )
        self.clusters = ClusterTable(job, head, self.points, none)
        named = filter(None, [given.time, given.groups, given.weights, *self._filters.names])
        summed = find_all(head, given.summarize, "--summarize") if given.summarize else []
        self._columns = {*self._chosen, *summed, *(find(head, name) for name in named)}
        self._group_numbers: dict[str, int] = {}
        self._time_kind: tuple[Any, float] | None = None
        self.used = 0

    @property
    def time_eps(self) -> float:
        return self._time_kind[1] if self._time_kind else 0.0

    def _coordinates(self, table: Table, kept: Values | None) -> Values:
        values = read_coordinates(table, self._chosen, self._arguments, kept)
        metric = self._arguments.metric
        may_be_rounded = metric in ON_PLANE and values.dtype.itemsize > 4
        if may_be_rounded and with_exact_differences(table, self._chosen, values, None)[1]:
            raise ValueError(
                f"{table.path} has integers from 2**52 on, which keep their differences only when "
                "all are read at once; subtract their least, or leave out --memory"
            )
        return np.asarray(Points("points", values, metric).array)

    def _groups(self, table: Table) -> Values:
        (ids,), texts = table.ids([find(table, self._arguments.groups)])
        if texts is None:
            return np.asarray(ids, np.int64)
        known = self._group_numbers
        numbers = np.array([known.setdefault(own, len(known)) for own in texts], np.int64)
        return np.asarray(numbers[ids])

    def _times(self, table: Table, timing: dict[str, Any]) -> Columns:
        """None, if no row of the chunk takes part: its cells then say nothing of their type."""
        if timing["mask"] is not None and not timing["mask"].any():
            return {}
        values, eps, _ = read_times(timing["time"], timing["time_eps"])
        times = Operand("time", values, widen_half=True).array
        self._time_kind = self._time_kind or (times.dtype, eps)
        if self._time_kind != (times.dtype, eps):
            raise ValueError(
                f"{table.path}: from {table.place(0)}, {self._arguments.time} has times of another "
                "kind or precision, which only a read of all rows can match; leave out --memory"
            )
        return {"time": times}

    def _columns_of(self, table: Table) -> Columns:
        given = self._arguments
        timing = read_time(table, given, self._filters.kept_in(table))
        kept = timing["mask"]
        columns = {"points": self._coordinates(table, kept)}
        count = len(columns["points"])
        self.used += count if kept is None else int(np.count_nonzero(kept))
        if given.time or self._filters.names:
            columns["mask"] = np.ones(count, bool) if kept is None else kept
        if given.time:
            columns |= self._times(table, timing)
        if given.groups:
            columns["groups"] = self._groups(table)
        described = ClusterTable(self._job, table, self.points, kept)
        if described.weights is not None and given.linking_length is None:
            columns["weights"] = Operand("weights", described.weights, widen_half=True).array
        return columns | (cluster_batches.columns_of(described) if given.clusters else {})

    def spool(self, source: ChunkedFile, chunk_rows: int, spooled: Spill) -> None:
        first = 0
        for table in source.chunks(chunk_rows, self._columns):
            self._job.begin("reading", first / max(source.rows, 1))
            spooled.write(first, columns := self._columns_of(table))
            first += len(columns["points"])
        source.check_unchanged()
        spooled.extend_to(source.rows)
        self._filters.report()


class _Labels:
    """The added columns, in chunks of whatever length a writer has."""

    def __init__(self, chunks: Iterator[tuple[range, Columns]], with_core: bool) -> None:
        self._chunks, self._with_core = chunks, with_core
        self._left = self._next()

    def _next(self) -> list[Values]:
        _, found = next(self._chunks)
        return [found["labels"], *[found["core"].view(np.uint8)] * self._with_core]

    def take(self, count: int) -> list[Values]:
        pieces = []
        while True:
            pieces.append([own[:count] for own in self._left])
            self._left = [own[count:] for own in self._left]
            if (count := count - len(pieces[-1][0])) == 0:
                return [np.concatenate(column) for column in zip(*pieces, strict=True)]
            self._left = self._next()


def _steps_for(head: Table, reader: _Reader, arguments: argparse.Namespace) -> Steps:
    eps, min_samples, min_cluster_size = settings_for(head, reader.points, arguments)
    steps = Steps(
        eps=real("eps", eps),
        min_samples=integer("min_samples", min_samples),
        min_cluster_size=integer("min_cluster_size", min_cluster_size),
        metric=arguments.metric,
        box=box_lengths(arguments.box, Points("points", reader.points.values, arguments.metric)),
        on_nan=arguments.on_nan,
        time_eps=0.0,
        device=arguments.device,
        threads=arguments.threads,
    )
    steps.check(np.empty((0, reader.points.values.shape[1])))
    shoal.fof([0.0], 1, device=steps.device)  # one that is absent would show only after the passes
    return steps


def run(job: Job) -> None:
    arguments = job.arguments
    _check_flags(arguments)
    machine = _native.physical_memory()
    memory = min(arguments.memory or machine // _MACHINE_SHARE, machine)
    # Before pyarrow is imported. Its own pool keeps what it has freed, beyond any limit.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    outputs = plan_outputs(job)
    job.begin("reading")
    source = open_chunks(arguments.file, arguments.dataset)
    outputs.check_for_chunks(source, arguments.clusters)
    check_eps_given(source.head, arguments)
    reader = _Reader(job, source.head)
    steps = _steps_for(source.head, reader, arguments)
    chunk_rows = min(max(memory // (_FORMS * source.row_bytes), _LEAST_CHUNK), _MOST_CHUNK)
    sweep_up_after_a_kill()

    with closing(Spill()) as spooled:
        reader.spool(source, chunk_rows, spooled)
        steps = replace(steps, time_eps=reader.time_eps)
        with Passes(steps, spooled, source.rows, memory, job.begin) as passes:
            with job.timed():
                passes.run(reader.used)
            found = passes.clusters, source.rows - passes.members, passes.largest, passes.has_core
            outcome = Outcome(source.rows, source.rows - reader.used, *found)
            parts = counted(passes.parts, "part")
            sum_up(job, outcome, steps.min_samples, f"{passes.device}, {parts}")
            if arguments.clusters:
                cluster_batches.write(outputs, arguments.clusters, reader.clusters, passes, spooled)
            spooled.close()
            labels = _Labels(passes.labelled("writing"), arguments.core)
            names = ["cluster", *["core"] * arguments.core]
            outputs.write_chunks(source, chunk_rows, AddedRows(names, labels.take))

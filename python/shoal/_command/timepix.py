"""shoal cells, for a raw Timepix3 file of any size.

The file is read once, in blocks. What the outputs need goes to disk as it is found, and they are
written from there: a hit's label, and a cluster's trigger, may be known only much later.
"""

import argparse
from collections.abc import Iterable, Iterator
from itertools import repeat
from pathlib import Path

import numpy as np

import shoal
from shoal import _native
from shoal._command.arguments import TRIGGERS
from shoal._command.columns import find, find_usual
from shoal._command.job import Job
from shoal._command.measurements import PLOTTED, as_acts_measurements, settings_of, timepix_window
from shoal._command.pixels import Mask, threshold_for_dropping, with_dropped
from shoal._files.outputs import Outputs
from shoal._files.spool import Batch, Spool
from shoal._files.support import counted, tell
from shoal._timepix import BLOCK_BYTES, Reader
from shoal._timepix_layouts import NAMED_LAYOUTS, Layout

_LATENESS = 1e7  # ns: over twenty times what a busy chip was seen to need
_FOR_TABLES = ("columns", "module", "value", "time", "events", "hits")
_TOO_LATE = "lateness must be at least"


def _layout(job: Job, outputs: Outputs) -> Layout | None:
    given: str | None = job.arguments.layout
    if given == "quad260":
        tell("quad260 has a gap between the chips, which no cluster crosses; quad has none")
    if given is None or given in NAMED_LAYOUTS:
        return given
    if not Path(given).exists():
        raise ValueError(f"--layout {given} is not {', '.join(NAMED_LAYOUTS)} or a file")
    outputs.spare(Path(given))
    table = job.read(Path(given))
    chips, x, y = (table.integers(find(table, name)).tolist() for name in ("chip", "x", "y"))
    rotations, mirrored = (
        [0] * len(chips) if column is None else table.integers(column).tolist()
        for column in (find_usual(table, [name]) for name in ("rotation", "mirrored"))
    )
    if len(set(chips)) < len(chips):
        raise ValueError(f"{given} has two rows for one chip")
    return dict(zip(chips, zip(x, y, rotations, mirrored, strict=True), strict=True))


class _Findings:
    """The counts of a run, and on disk whatever its outputs need."""

    def __init__(self, arguments: argparse.Namespace) -> None:
        beside = arguments.clusters or arguments.measurements or arguments.plot
        output = arguments.output
        only_labels = output and output.suffix.lower() == ".npy"  # which has only what is added
        self.labels = Spool(output) if output or not beside else None
        self.hits = Spool(output) if self.labels and not only_labels else None
        self.clusters = Spool(beside) if beside else None
        self.triggers = {name: Spool(beside) for name in TRIGGERS if arguments.clusters}
        self.n_hits = self.n_clusters = self.n_clustered = 0
        self.first_chip: int | None = None
        self.has_several_chips = False
        self.device = "cpu"

    def add_block(self, hits: Batch, triggers: Batch) -> None:
        chips = hits["chip"]
        self.n_hits += len(chips)
        if len(chips) and not self.has_several_chips:
            self.first_chip = int(chips[0]) if self.first_chip is None else self.first_chip
            self.has_several_chips = bool((chips != self.first_chip).any())
        if self.hits:
            self.hits.append(hits)
        if self.labels:
            self.labels.append({"cluster": np.full(len(chips), -1)})
        for name, spool in self.triggers.items():
            source, is_rising = TRIGGERS[name]
            is_own = (triggers["input"] == source) & (triggers["rising"] == is_rising)
            spool.append({"time": triggers["time"][is_own & ~triggers["repeated"]]})

    def add_clusters(self, found: shoal.StreamClusters) -> None:
        self.n_clusters += found.n_clusters
        self.n_clustered += int(found.measurements["size"].sum(dtype=np.int64))
        self.device = found.device if found.n_clusters else self.device
        if self.clusters:
            self.clusters.append(found.measurements)
        if self.labels:
            self.labels.mapped("cluster")[found.hits] = found.labels


def _push(
    job: Job, stream: shoal.CellStream, hits: Batch, mask: Mask | None
) -> shoal.StreamClusters:
    chip, x, y, activation = hits["chip"], hits["x"], hits["y"], hits["tot"]
    if mask:
        activation = with_dropped(activation, mask.covers(chip, x, y))
    module = None if job.arguments.layout else chip
    try:
        with job.timed():
            return stream.push(module, x, y, activation, hits["time"])
    except ValueError as error:
        if _TOO_LATE not in str(error):
            raise
        needed = str(error).partition(_TOO_LATE)[2].split()[0].rstrip(".,;")
        raise ValueError(
            f"{job.arguments.file} has a hit that comes later than the others by more than the "
            f"lateness; --lateness must be at least {needed} (ns)"
        ) from None


def _cluster(job: Job, layout: Layout | None) -> _Findings:
    arguments = job.arguments
    reader = Reader(layout, BLOCK_BYTES, lambda warning: tell(f"warning: {warning}"))
    size, findings = arguments.file.stat().st_size, _Findings(arguments)
    settings, mask = settings_of(arguments), arguments.mask and Mask(job, arguments.mask)
    if mask:
        settings["threshold"] = threshold_for_dropping(arguments.threshold)
    if settings["columns"] == []:
        settings["columns"] = ["size"]  # for the number of hits that were dropped
    stream = shoal.CellStream(
        timepix_window(arguments),
        _LATENESS if arguments.lateness is None else arguments.lateness,
        **settings,
        labels=findings.labels is not None,
        device=arguments.device,
        threads=arguments.threads,
    )
    for hits, triggers in reader.blocks(arguments.file):
        findings.add_block(hits, triggers)
        findings.add_clusters(_push(job, stream, hits, mask))
        job.begin("clustering", reader.bytes_read / size if size else None)
    with job.timed():
        last = stream.finish()
    findings.add_clusters(last)
    return findings


def _chosen_triggers(arguments: argparse.Namespace, triggers: dict[str, Spool]) -> Spool:
    present = [name for name, spool in triggers.items() if spool.rows]
    name = arguments.trigger or next(iter(present), next(iter(triggers)))
    others = ", ".join(own for own in present if own != name)
    hint = f"; --trigger also finds {others}" if others else ""
    if triggers[name].rows:
        tell(f"triggers: {triggers[name].rows:,} of {name}{hint}")
    else:
        tell(f"warning: there is no trigger {name}, so time_since_trigger is empty{hint}")
    return triggers[name]


def _numbered(job: Job, spool: Spool, what: str) -> Iterator[tuple[int, Batch]]:
    """Each batch with the number of its first row, under a progress bar."""
    first = 0
    for batch in spool.batches():
        job.begin(f"writing the {what}", first / (spool.rows or 1))
        yield first, batch
        first += len(next(iter(batch.values())))


def _cluster_rows(job: Job, clusters: Spool, triggers: Spool) -> Iterator[Batch]:
    for first, batch in _numbered(job, clusters, "clusters"):
        elapsed = np.empty(len(batch["time"]))
        _native.time_since(triggers.mapped("time"), batch["time"], elapsed)
        numbers = np.arange(first, first + len(elapsed))
        yield {"cluster": numbers, **batch, "time_since_trigger": elapsed}


def _hit_rows(job: Job, hits: Spool | None, labels: Spool) -> Iterator[Batch]:
    columns: Iterable[Batch] = hits.batches() if hits else repeat({})
    for (_, added), own in zip(_numbered(job, labels, "hits"), columns, strict=False):
        yield own | added


def _write(job: Job, outputs: Outputs, findings: _Findings, title: str) -> None:
    arguments, clusters = job.arguments, findings.clusters
    if findings.labels:
        rows = _hit_rows(job, findings.hits, findings.labels)
        outputs.write_batches(arguments.output, rows, findings.n_hits)
    if clusters and arguments.measurements:
        rows = (
            as_acts_measurements(batch, arguments.measurements, first)
            for first, batch in _numbered(job, clusters, "measurements")
        )
        outputs.write_batches(arguments.measurements, rows, clusters.rows)
    if clusters and arguments.clusters:
        rows = _cluster_rows(job, clusters, _chosen_triggers(arguments, findings.triggers))
        outputs.write_batches(arguments.clusters, rows, clusters.rows)
    if clusters and arguments.plot:
        from shoal._command.plot_cells import draw_cells

        job.begin("drawing")
        draw_cells(
            outputs.draft(arguments.plot),
            lambda: clusters.batches(PLOTTED),
            clusters.rows,
            title,
            in_channels=not arguments.detector,
            overlaid="chips" if findings.has_several_chips and not arguments.layout else None,
        )


def run(job: Job, outputs: Outputs) -> None:
    arguments = job.arguments
    for flag in _FOR_TABLES:
        if getattr(arguments, flag):
            raise ValueError(f"--{flag} is for tables; a .tpx3 file's columns are fixed")
    if arguments.trigger and not arguments.clusters:
        raise ValueError("--trigger is for the time_since_trigger of --clusters")
    outputs.check_for_batches(arguments.output, arguments.measurements, arguments.clusters)
    findings = _cluster(job, _layout(job, outputs))
    if findings.has_several_chips and not arguments.layout:
        tell("each chip is clustered alone; --layout joins them")
    given, found = counted(findings.n_hits, "hit"), counted(findings.n_clusters, "cluster")
    dropped = findings.n_hits - findings.n_clustered
    job.sum_up(given, f"{found}, {dropped:,} dropped", findings.device)
    if findings.n_hits and not findings.n_clusters:
        tell("warning: every hit is dropped by --threshold or --mask")
    _write(job, outputs, findings, f"{arguments.file.name}: {given}, {found}")

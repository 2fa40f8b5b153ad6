"""DBSCAN of rows that wait on disk, a part at a time, within a limit on memory."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from itertools import pairwise
from math import ceil
from tempfile import gettempdir
from typing import TypeVar

import numpy as np

import shoal
from shoal import _steps
from shoal._files.spill import Exchange, Shelf, Spill
from shoal._steps import Columns, Plan, Steps, Values

_INPUTS = ["points", "weights", "groups", "time", "mask"]
_LEAST_PART = 256  # of smaller ones, most would be halo
_MOST_PARTS = 1 << 14
_LEAST_SPOTS_PER_PART, _COUNTED_PER_PART = 128, 1 << 13
_UNEVENNESS = 1.15  # a first guess at the largest part over the mean, halo included
_LEAST_GAIN, _MOST_STALLS = 0.97, 2  # cutting goes on while it makes the largest part smaller
_GROWTH = 1.5, 4  # of the number of parts, at each try
_FIXED_BYTES = 1 << 15  # that clustering takes whatever its part
_SMALL_BYTES = 1 << 23  # beside an interpreter, so much does not count
_COPY_BYTES = 13  # beside its columns: its role, and its row twice
_MEMBER_BYTES, _LINK_BYTES = 12, 72

_Spill = TypeVar("_Spill", bound=Spill)


def megabytes(size: float) -> str:
    return f"{ceil(size / 1e6)}MB" if size > 1e6 else f"{ceil(size / 1e3)}kB"


def too_little(needed: float, reason: str) -> MemoryError:
    return MemoryError(f"this needs about --memory {megabytes(needed)}, since {reason}")


class Passes(ExitStack):
    """Once it has run, it gives the labels of any chunk, until its `with` block ends."""

    def __init__(
        self,
        steps: Steps,
        spooled: Spill,
        rows: int,
        memory: int,
        begin: Callable[[str, float], None],
    ) -> None:
        super().__init__()
        self.steps, self.rows, self.memory, self.begin = steps, rows, memory, begin
        self._spooled, self._like = spooled, spooled.read(range(0), _INPUTS)
        self._row_bytes = spooled.row_bytes(_INPUTS)
        # A chunk and three copies of each row fit, as do a chunk's labels and a writer.
        self._chunk_rows = max(memory // (4 * (self._row_bytes + _COPY_BYTES) + 16), _LEAST_PART)
        self.chunks = _steps.bounds_of(rows, self._chunk_rows)
        self.device = "cpu"
        self.parts = self.clusters = self.members = self.largest = 0
        self.has_core = False
        self.callback(shoal.set_memory_limit, None, "cpu")

    def own(self, spill: _Spill) -> _Spill:
        return self.enter_context(closing(spill))

    def counting(self, stage: str, bounds: Values) -> Iterator[range]:
        for first, end in pairwise(bounds.tolist()):
            self.begin(stage, first / max(self.rows, 1))
            yield range(first, end)

    def _each_part(self, stage: str) -> Iterator[int]:
        for part in range(self.parts):
            self.begin(stage, part / self.parts)
            yield part

    def limit_scratch(self, size: int) -> None:
        """That also frees what the last pass held."""
        shoal.set_memory_limit(max(size, _FIXED_BYTES), "cpu")

    def _cut(self) -> Plan:
        fitting = self.memory // 4 // _steps.SPOT_BYTES // self.parts
        spots = max(min(fitting, _steps.SPOTS_PER_PART), _LEAST_SPOTS_PER_PART) * self.parts
        stride = max(self._used // spots, ceil(self.rows / spots / 2), 1)
        self.limit_scratch(self.memory + _SMALL_BYTES)
        samples = [
            self.steps.sample(self._spooled.read(rows, _INPUTS), stride)
            for rows in self.counting("sampling", self.chunks)
        ]
        return self.steps.cut(samples, self.parts)

    def _count(self, plan: Plan, is_exact: bool) -> None:
        """Counting every row takes half as long as dealing it, so a first try counts only some."""
        step = 1 if is_exact else self._used // (_COUNTED_PER_PART * self.parts) | 1
        self._sizes, self._fullest_chunk = np.zeros(self.parts, np.int64), 1
        for rows in self.counting("cutting", self.chunks):
            chunk = self._spooled.read(rows, _INPUTS)
            some = {name: own[rows.start % step :: step] for name, own in chunk.items()}
            try:
                sizes = self.steps.count(some, rows.start, plan).astype(np.int64) * step
            except ValueError:
                self.steps.count(chunk, rows.start, plan)  # which has the bad row's true number
                raise
            self._sizes += sizes
            self._fullest_chunk = max(self._fullest_chunk, int(sizes.sum()))

    def _cut_to_fit(self, copy_bytes: int, is_exact: bool) -> Plan:
        fitting = (self.memory - _FIXED_BYTES) / copy_bytes
        most = min(max(4 * self._used // _LEAST_PART, 1), _MOST_PARTS)
        wanted = 1 if self._used <= fitting else _UNEVENNESS * self._used / fitting
        least, stalls = self.rows + 1, 0
        while True:
            self.parts = min(ceil(wanted), most)
            self._check_tables()
            self._count(plan := self._cut(), is_exact)
            if (largest := int(self._sizes.max())) <= fitting:
                return plan
            stalls += largest > _LEAST_GAIN * least
            least = min(least, largest)
            if stalls == _MOST_STALLS or self.parts == most:
                raise too_little(
                    _UNEVENNESS * least * copy_bytes + _FIXED_BYTES,
                    f"one of {self.parts:,} parts still has {least:,} points, with those in reach",
                )
            wanted = self.parts * min(max(_UNEVENNESS * largest / fitting, _GROWTH[0]), _GROWTH[1])

    def _check_tables(self) -> None:
        """They grow with the rows, and with the square of the number of parts."""
        numbering = _steps.numbering_bytes(self.rows)
        offsets = 2 * 8 * self.parts * len(self.chunks)
        if numbering + offsets > self.memory / 2 + _SMALL_BYTES:
            raise too_little(
                max(4 * numbering, self.memory * (4 * offsets / self.memory) ** (1 / 3)),
                f"it must keep track of {self.rows:,} rows in {self.parts:,} parts",
            )

    def _check_room(self) -> None:
        needed = int(self._sizes.sum()) * (self._row_bytes + _COPY_BYTES)
        if needed > (free := shutil.disk_usage(gettempdir()).free):
            raise OSError(
                f"the parts need {megabytes(needed)} in {gettempdir()}, which has "
                f"{megabytes(free)}; set TMPDIR to a folder with room"
            )

    def _rows_with(self, copies: int) -> int:
        """So many rows have about these copies at most, but are no more than a chunk."""
        return max(min(self._chunk_rows * copies // self._fullest_chunk, self._chunk_rows), 1)

    def _deal(self, plan: Plan) -> Exchange:
        bounds = _steps.bounds_of(self.rows, self._rows_with(3 * self._chunk_rows))
        copies = self.own(Exchange(len(bounds) - 1, self.parts))
        for rows in self.counting("dealing", bounds):
            copies.put(*self.steps.deal(self._spooled.read(rows, _INPUTS), rows.start, plan))
        self._sizes = copies.sizes()
        return copies

    def _cluster(self, plan: Plan, copies: Exchange, owner: ExitStack) -> tuple[Shelf, Exchange]:
        links_at_once = max(self.memory // 2 // _LINK_BYTES, _LEAST_PART)
        self.stretches = _steps.stretches_of(self.rows, self._rows_with(links_at_once))
        held = int(self._sizes.max()) * (self._row_bytes + _COPY_BYTES + _MEMBER_BYTES)
        self.limit_scratch(self.memory - held)
        shelf = owner.enter_context(closing(Shelf()))
        links = owner.enter_context(closing(Exchange(self.parts, len(self.stretches) - 1)))
        for part in self._each_part("clustering"):
            done = self.steps.cluster(copies.take(part), plan, self.stretches)
            shelf.put(done.found)
            links.put(*done.links)
            self.device = self.device if done.device == "cpu" else done.device
            self.has_core |= len(done.found["names"]) + len(done.found["rows"]) > 0
            del done
        return shelf, links

    def _cluster_in_parts_that_fit(self) -> tuple[Shelf, Exchange]:
        """A count of some rows may mislead, and crowded points take more than the estimate."""
        copy_bytes = self.steps.cut([self.steps.sample(self._like, 1)], 1).copy_bytes
        is_exact = False
        while True:
            plan = self._cut_to_fit(copy_bytes, is_exact)
            is_exact = True
            self._check_room()
            with closing(self._deal(plan)) as copies, ExitStack() as attempt:
                largest = max(int(self._sizes.max()), 1)
                if largest * copy_bytes > _UNEVENNESS * self.memory:
                    continue
                try:
                    found = self._cluster(plan, copies, attempt)
                except MemoryError:
                    copy_bytes = ceil(_GROWTH[0] * max(copy_bytes, self.memory / largest))
                else:
                    self.push(attempt.pop_all())
                    return found

    def _join(self, links: Exchange) -> Columns:
        """Batches are folded whenever they have doubled, which keeps both time and memory low."""
        self.limit_scratch(self.memory // 2 + _SMALL_BYTES)
        joined: list[Columns] = []
        try:
            for number, _ in enumerate(self.counting("joining", self.stretches)):
                joined.append(self.steps.join(links.take(number)))
                counts = [len(own["names"]) for own in joined]
                if sum(counts[1:]) > counts[0]:
                    joined = [self.steps.join(_steps.concatenated(joined))]
            return self.steps.join(_steps.concatenated(joined))
        except MemoryError:
            raise too_little(2 * self.memory, "so many clusters cross the cuts") from None

    def _settle(self, shelf: Shelf, joined: Columns) -> Exchange:
        self.limit_scratch(self.memory + _SMALL_BYTES)
        self._members = self.own(Exchange(self.parts, len(self.chunks) - 1))
        tallies = self.own(Exchange(self.parts, len(self.stretches) - 1))
        for part in self._each_part("settling"):
            done = self.steps.settle(shelf.take(part), joined, self.chunks, self.stretches)
            self._members.put(*done.members)
            tallies.put(*done.tallies)
            del done
        return tallies

    def _number(self, tallies: Exchange) -> None:
        self.limit_scratch(self.memory + _SMALL_BYTES)
        self._numbering, self.sizes = _steps.new_numbering(self.rows), self.own(Shelf())
        for number, rows in enumerate(self.counting("numbering", self.stretches)):
            blocks = self._numbering[_steps.blocks_for(rows.start) : _steps.blocks_for(rows.stop)]
            sizes = self.steps.mark(tallies.take(number), rows.start, blocks)
            self.sizes.put({"sizes": sizes})
            self.clusters += len(sizes)
            self.members += int(sizes.sum())
            self.largest = max(self.largest, int(sizes.max(initial=0)))
        self.steps.rank(self._numbering)
        self.limit_scratch(self.memory)

    def run(self, used: int) -> None:
        """`used` of the rows are not masked."""
        self._used = used
        shelf, links = self._cluster_in_parts_that_fit()
        with closing(links):
            joined = self._join(links)
        with closing(shelf):
            tallies = self._settle(shelf, joined)
        del joined
        with closing(tallies):
            self._number(tallies)

    def labelled(self, stage: str) -> Iterator[tuple[range, Columns]]:
        """Each chunk's rows, with their "labels" and "core" flags."""
        dtype = _steps.label_dtype(self.rows)
        for number, rows in enumerate(self.counting(stage, self.chunks)):
            yield rows, self.steps.collect(self._members.take(number), self._numbering, rows, dtype)

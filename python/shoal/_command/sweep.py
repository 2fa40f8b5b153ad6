"""What DBSCAN would find at each eps, in words for shoal eps."""

from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from typing import NamedTuple

import numpy as np

from shoal._files.support import counted
from shoal._files.tables import Values

_DIGITS, _TABLE_DIGITS = 4, 3
_TABLE_ROWS = 7
_GIANT_SHARE = 0.9  # of the points that are in a cluster


def rounded(eps: float, up: bool = True, digits: int = _DIGITS) -> float:
    return float(Context(digits, ROUND_CEILING if up else ROUND_FLOOR).create_decimal(repr(eps)))


def is_giant(largest: int, noise: int, count: int) -> bool:
    return largest >= _GIANT_SHARE * (count - noise) and 2 * largest > count


class Cut(NamedTuple):
    eps: float
    n_clusters: int
    noise: int
    largest: int


class Sweep:
    def __init__(self, columns: dict[str, Values], count: int) -> None:
        self.columns, self.count = columns, count

    def at(self, eps: float) -> Cut:
        row = int(np.searchsorted(self.columns["eps"], eps, "right")) - 1
        if row < 0:
            return Cut(eps, 0, self.count, 0)
        return Cut(eps, *(int(self.columns[name][row]) for name in Cut._fields[1:]))

    def _outside_largest(self, cut: Cut) -> int:
        return self.count - cut.noise - cut.largest

    def better_than(self, knee: Cut) -> Cut | None:
        """The eps below a giant's at which the most points are in clusters beside the largest."""
        eps = self.columns["eps"]
        rows = int(np.searchsorted(eps, knee.eps, "right"))
        best = int((self.columns["noise"][:rows] + self.columns["largest"][:rows]).argmin())
        # Between two rows nothing changes, but there may be no short number there.
        below_next = np.nextafter(eps[min(best + 1, len(eps) - 1)], 0)
        cut = self.at(rounded(float(below_next), up=False))
        is_better = self._outside_largest(cut) > self._outside_largest(knee)
        return cut if is_better and cut.eps > 0 else None

    def table(self, named: dict[str, Cut]) -> list[str]:
        """Rows at even steps of the noise and, for single linkage, of the number of clusters."""
        eps = self.columns["eps"]
        steps = eps[np.linspace(0, len(eps) - 1, _TABLE_ROWS + 2).round().astype(int)[1:-1]]
        notes = {rounded(float(step), digits=_TABLE_DIGITS): "" for step in steps if step > 0}
        notes |= {cut.eps: name for name, cut in named.items()}
        lines = [f"{'eps':>11} {'clusters':>10} {'not core':>9} {'largest':>8}"]
        for cut in map(self.at, sorted(notes)):
            shares = f"{cut.noise / self.count:>9.1%} {cut.largest / self.count:>8.1%}"
            lines.append(
                f"{cut.eps:>11g} {cut.n_clusters:>10,} {shares}  {notes[cut.eps]}".rstrip()
            )
        return lines

    def describe_giant(self, knee: Cut, better: Cut | None) -> str:
        giant = (
            f"at eps {knee.eps:g}, one cluster has {knee.largest / self.count:.0%} of the points"
        )
        if better is None:
            return f"{giant}, and no lower eps splits it"
        return (
            f"{giant}; --eps {better.eps:g} gives {counted(better.n_clusters, 'cluster')}, of "
            f"which the largest has {better.largest / self.count:.0%}. shoal hdbscan needs no eps"
        )

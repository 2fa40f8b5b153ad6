"""What the benchmark suites share."""

import json
import statistics
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import workloads

LARGE = 1_000_000  # smaller workloads are never scaled
METRICS = ["euclidean", "manhattan", "chebyshev", "cosine", "geo"]  # as the library numbers them


@dataclass
class Bench:
    build: Path
    folder: Path
    device: str
    threads: int
    scale: float
    seed: int

    def workload(self, name):
        scale = self.scale if workloads.WORKLOADS[name][1] >= LARGE else 1
        return workloads.make(name, scale, self.seed)

    def embeddings(self, name):
        """These take quadratic time, so a CPU gets half as many."""
        scale = self.scale / 2 if self.device == "cpu" else self.scale
        return workloads.make(name, scale, self.seed)

    def native(self, program, items, *arguments, result=np.int32, threads=None, repeats=None):
        """Runs a native benchmark; arrays go to it as files. Returns its figures and its result."""
        repeats = repeats or (11 if items >= LARGE else 201)
        line = [self.build / "bench" / program, self.device, threads or self.threads, repeats]
        for number, argument in enumerate(arguments):
            if isinstance(argument, np.ndarray):
                argument.tofile(self.folder / f"input{number}")
                argument = self.folder / f"input{number}"
            line.append(argument)
        figures = json.loads(subprocess.check_output([*map(str, line), self.folder / "result"]))
        return figures, np.fromfile(self.folder / "result", result)


def timed(call, repeats=3):
    """The median seconds of a peer's call, and its result."""
    seconds = []
    for _ in range(repeats):
        began = time.perf_counter()
        result = call()
        seconds.append(time.perf_counter() - began)
    return statistics.median(seconds), result


def require_equal(found, expected, what):
    if not np.array_equal(found, expected):
        raise SystemExit(f"WRONG ANSWER: {what}")


def ms(seconds):
    return f"{float(f'{seconds * 1e3:.3g}'):,g}"


def queued(figures):
    return ms(figures["queued_seconds"]) if figures["queued_seconds"] else ""


def beside(peer_seconds, own_seconds):
    return "" if peer_seconds is None else f"{ms(peer_seconds)} ({peer_seconds / own_seconds:.1f}x)"


def print_header(*names):
    print_row(*names)
    print("|---" * len(names) + "|")


def print_row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)

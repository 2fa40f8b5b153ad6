"""MPI on one machine: ranks beside threads, a rank on a GPU, and strong and weak scaling."""

import json
import os
import subprocess

import numpy as np

import shoal
import workloads
from harness import ms, print_header, print_row, require_equal

# Open MPI must be told that it may run as root, on every hardware thread, and leave threads free.
PERMISSIONS = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    "PRTE_MCA_hwloc_default_binding_policy": "none",
}


class _Input:
    """halos3d at some scale, as a file."""

    def __init__(self, bench, scale):
        self.program = bench.build / "bench/bench_ranks"
        points, self.settings = workloads.make("halos3d", scale, bench.seed)
        self.count = len(points)
        self.source, self.result = bench.folder / f"{self.count}.npy", bench.folder / "labels.npy"
        np.save(self.source, points)
        self.labels = shoal.dbscan(points, **self.settings, device="cpu").labels

    def measure(self, ranks, threads=1, device="cpu", repeats=3):
        """Without ranks, it is one process and no MPI call."""
        self.result.write_bytes(b"")
        line = ["mpiexec", "-n", ranks or 1, self.program, device, threads, repeats, self.source]
        line += [self.settings["eps"], self.settings["min_samples"], self.result if ranks else "-"]
        printed = subprocess.check_output([*map(str, line)], env=os.environ | PERMISSIONS)
        if ranks:
            require_equal(np.load(self.result), self.labels, "the ranks' labels")
        times, costs = map(json.loads, printed.splitlines())
        return times | costs


def _has_mpi(bench):
    return (bench.build / "bench/bench_ranks").exists() or print("This build has no MPI.")


def _print_phases(name, figures):
    print(f"\n{name}:", ", ".join(f"{key} {ms(time)}" for key, time in figures["phases"].items()))


def run(bench):
    if not _has_mpi(bench):
        return
    given, ranks = _Input(bench, bench.scale), max(bench.threads, 2)
    alone, spread = given.measure(None, ranks), given.measure(ranks)
    print_header("halos3d", "Time, ms", "Peak of a process, MB", "Bytes sent a point", "Ghosts")
    print_row(f"{ranks} threads", ms(alone["seconds"]), f"{alone['peak_bytes'] / 1e6:.0f}", "", "")
    of_share = spread["peak_bytes"] * ranks / alone["peak_bytes"]
    print_row(
        f"{ranks} ranks",
        f"{ms(spread['seconds'])} ({spread['seconds'] / alone['seconds']:.2f}x)",
        f"{spread['peak_bytes'] / 1e6:.0f} ({of_share:.2f} of its share)",
        f"{spread['bytes_sent'] / given.count:.2f}",
        f"{spread['points_held'] / given.count - 1:.2%}",
    )
    _print_phases("The threads", alone)
    _print_phases("Rank 0", spread)
    if bench.device == "cuda":
        on_gpu = given.measure(1, ranks, "cuda")
        _print_phases(f"One rank on the GPU, in {ms(on_gpu['seconds'])}", on_gpu)


def run_scaling(bench):
    """Strong scaling is of a quarter of the points. In weak scaling the most ranks have half."""
    if not _has_mpi(bench):
        return
    counts = [2**k for k in range(max(bench.threads, 2).bit_length())]
    fixed = _Input(bench, bench.scale / 4)
    print_header("Ranks", f"{fixed.count:,} points, ms", "Points a rank", "Of that size, ms")
    for ranks in counts:
        grown = _Input(bench, bench.scale / 2 * ranks / counts[-1])
        strong, weak = (given.measure(ranks, repeats=1)["seconds"] for given in (fixed, grown))
        print_row(ranks, ms(strong), f"{grown.count // ranks:,}", ms(weak))

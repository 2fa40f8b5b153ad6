"""As many one-thread ranks as one process has threads, on the CPU."""

import json
import os
import subprocess

import numpy as np

import shoal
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


def _measure(program, ranks, threads, *arguments):
    line = ["mpiexec", "-n", ranks, program, "cpu", threads, 7, *arguments]
    printed = subprocess.check_output([*map(str, line)], env=os.environ | PERMISSIONS, text=True)
    times, costs = map(json.loads, printed.splitlines())
    return times | costs


def run(bench):
    program, ranks = bench.build / "bench/bench_ranks", max(bench.threads, 2)
    if not program.exists():
        print("This build has no MPI.")
        return
    points, settings = bench.workload("halos3d")
    source, result = bench.folder / "points.npy", bench.folder / "labels.npy"
    np.save(source, points)
    result.touch()
    arguments = source, settings["eps"], settings["min_samples"], result
    alone = _measure(program, 1, ranks, *arguments)
    spread = _measure(program, ranks, 1, *arguments)
    require_equal(np.load(result), shoal.dbscan(points, **settings).labels, "the ranks' labels")

    print_header("halos3d", "Time, ms", "Peak of a process, MB", "Bytes sent a point", "Ghosts")
    print_row(f"{ranks} threads", ms(alone["seconds"]), f"{alone['peak_bytes'] / 1e6:.0f}", "", "")
    of_share = spread["peak_bytes"] * ranks / alone["peak_bytes"]
    print_row(
        f"{ranks} ranks",
        f"{ms(spread['seconds'])} ({spread['seconds'] / alone['seconds']:.2f}x)",
        f"{spread['peak_bytes'] / 1e6:.0f} ({of_share:.2f} of its share)",
        f"{spread['bytes_sent'] / len(points):.2f}",
        f"{spread['points_held'] / len(points) - 1:.2%}",
    )
    print("\nRank 0:", ", ".join(f"{name} {ms(time)}" for name, time in spread["phases"].items()))

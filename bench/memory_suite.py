"""The command under a memory limit of a quarter of its file, beside the same with no limit."""

import os
import subprocess
import sys
import time

import numpy as np

import workloads
from command_suite import MEASURED, SHOAL
from harness import ms, print_header, print_row, require_equal

JOBS = [
    *((name, ".npy") for name in ("blobs2d", "uniform3d", "halos3d")),
    *(("uniform3d", suffix) for suffix in (".h5", ".parquet", ".las", ".laz")),
]
IDLE_ROWS = 1000


def _save(points, path):
    columns = dict(zip("xyz", points.T, strict=False))
    if path.suffix == ".npy":
        np.save(path, points)
    elif path.suffix == ".h5":
        import h5py

        with h5py.File(path, "w") as file:
            file["points"] = points
    elif path.suffix == ".parquet":
        import pyarrow.parquet

        pyarrow.parquet.write_table(pyarrow.table(columns), path)
    else:
        import laspy

        cloud = laspy.create(point_format=6)
        cloud.header.scales = [0.001] * 3
        cloud.xyz = points
        cloud.write(path)


def _labels_in(path):
    if path.suffix == ".npy":
        return np.load(path)
    if path.suffix == ".h5":
        import h5py

        with h5py.File(path) as file:
            return file["cluster"][()]
    if path.suffix == ".parquet":
        import pyarrow.parquet

        return pyarrow.parquet.read_table(path)["cluster"].to_numpy()
    import laspy

    return laspy.read(path)["cluster"]


def _processor_seconds():
    times = os.times()
    return times.children_user + times.children_system


def _run(bench, source, settings):
    """The median seconds with its CPU seconds and peak bytes, what the command said, and its labels."""
    result, runs = source.with_stem("out"), []
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in settings.items()]
    where = f"--device={bench.device}", f"--threads={bench.threads}"
    line = [sys.executable, "-c", MEASURED, *SHOAL, "dbscan", source, *flags, *where, "-o", result]
    for _ in range(3):
        result.unlink(missing_ok=True)
        began, used = time.perf_counter(), _processor_seconds()
        done = subprocess.run(line, check=True, capture_output=True, text=True)
        runs.append((time.perf_counter() - began, _processor_seconds() - used, int(done.stdout)))
    return *sorted(runs)[1], done.stderr, _labels_in(result)


def run(bench):
    """Workloads are at their full size. Idle is the peak for a thousand points."""
    print_header(
        *("Workload", "File, MB", "No limit, ms", "Peak, MB", "Limit, MB", "Parts"),
        *("Limited, ms", "CPU time", "Peak over idle, MB", "Idle, MB"),
    )
    for name, suffix in JOBS:
        points, settings = workloads.make(name, 1, bench.seed)
        source, small = bench.folder / f"in{suffix}", bench.folder / f"small{suffix}"
        _save(points, source)
        _save(points[:IDLE_ROWS], small)
        size = source.stat().st_size
        limited = settings | {"memory": f"{size // 4000}kB"}
        idle = _run(bench, small, limited)[2]
        free_seconds, free_cpu, free_peak, _, expected = _run(bench, source, settings)
        seconds, cpu, peak, said, labels = _run(bench, source, limited)
        require_equal(labels, expected, f"the labels of {name} in passes")
        parts = said.partition(" parts")[0].rpartition(" ")[2]
        megabytes = [f"{own / 1e6:,.0f}" for own in (size, free_peak, size / 4, peak - idle, idle)]
        print_row(
            *(name + suffix, megabytes[0], ms(free_seconds), *megabytes[1:3], parts),
            *(f"{ms(seconds)} ({seconds / free_seconds:.1f}x)", f"{cpu / free_cpu:.1f}x"),
            *megabytes[3:],
        )
        source.unlink()

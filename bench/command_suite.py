"""The command, from its start to its exit."""

import os
import subprocess
import sys
import time

import duckdb
import numpy as np
import pandas

import shoal
import workloads
from harness import beside, ms, print_header, print_row, require_equal, timed

SHOAL = [sys.executable, "-m", "shoal"]
# A child's peak memory starts from its parent's, so a small process stands between.
MEASURED = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024)"
)


def _label(bench, source, result, settings):
    """The seconds and the peak bytes."""
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in settings.items()]
    line = [*SHOAL, "dbscan", source, *flags, "--device", bench.device, "-o", result]
    result.unlink(missing_ok=True)
    os.sync()
    began = time.perf_counter()
    peak = subprocess.check_output([sys.executable, "-c", MEASURED, *line], stderr=subprocess.PIPE)
    return time.perf_counter() - began, int(peak)


def run(bench):
    started, _ = timed(lambda: subprocess.check_output([*SHOAL, "--help"]), 11)
    print(f"--help: {ms(started)} ms\n")
    points, settings = workloads.make("blobs2d", 1, bench.seed)
    table = pandas.DataFrame({"id": np.arange(len(points)), "x": points[:, 0], "y": points[:, 1]})
    source, result = bench.folder / "in.csv", bench.folder / "out.csv"
    print_header("Columns", "File, MB", "shoal, ms", "Peak, of the file", "pandas", "To Parquet")
    for columns in (["id", "x", "y"], ["x", "y"]):
        duckdb.from_df(table[columns]).write_csv(str(source))
        seconds, peak = sorted(_label(bench, source, result, settings) for _ in range(3))[1]
        found = pandas.read_csv(result, float_precision="round_trip")
        expected = shoal.dbscan(found[["x", "y"]].to_numpy(), **settings, device="cpu").labels
        require_equal(found["cluster"], expected, "the command's labels")
        peer, _ = timed(lambda: pandas.read_csv(source).to_csv(result, index=False), 1)
        size = source.stat().st_size
        cells = f"{size / 1e6:.0f}", ms(seconds), f"{peak / size:.1f}", beside(peer, seconds)
        typed = result.with_suffix(".parquet")
        to_parquet, _ = sorted(_label(bench, source, typed, settings) for _ in range(3))[1]
        require_equal(pandas.read_parquet(typed)["cluster"], expected, "the labels in Parquet")
        print_row(", ".join(columns), *cells, ms(to_parquet))

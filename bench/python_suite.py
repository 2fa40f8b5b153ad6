"""Calls from Python to a GPU: on NumPy arrays, copies included, and on small arrays of its own."""

from functools import partial
from importlib import import_module
from importlib.util import find_spec

import numpy as np

import shoal
import workloads
from harness import ms, print_header, print_row, require_equal, timed


def _row(job, name, call, repeats, expected, on_host=np.asarray):
    require_equal(on_host(call().labels), expected, name)
    print_row(job, name, ms(timed(lambda: call() and None, repeats)[0]))


def run(bench):
    if bench.device == "cpu":
        print("This suite is for a GPU.")
        return
    print_header("Job", "Workload", "shoal, ms")
    for name in ("blobs2d", "halos3d", "lidar3d"):
        points, settings = bench.workload(name)
        call = partial(shoal.dbscan, points, **settings, threads=bench.threads)
        _row("DBSCAN, NumPy", name, partial(call, device="cuda"), 11, call(device="cpu").labels)
    cells = np.ascontiguousarray(workloads.make("event_cells", 1, bench.seed)[0].T)
    expected = shoal.cluster_cells(*cells, device="cpu").labels
    for library in filter(find_spec, ("cupy", "torch")):
        where = {"device": "cuda"} if library == "torch" else {}
        columns = [import_module(library).asarray(own, **where) for own in cells]
        call = partial(shoal.cluster_cells, *columns)
        _row(f"Cells, {library}", "event_cells", call, 2001, expected, lambda own: own.tolist())

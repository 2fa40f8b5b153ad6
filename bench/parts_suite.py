"""DBSCAN in parts: arrays under a memory limit, and a billion points on a GPU."""

from contextlib import contextmanager
from functools import partial

import shoal
import workloads
from harness import beside, ms, print_header, print_row, require_equal, timed

SHARES = 4, 32  # of the scratch that a call takes at once
SCRATCH_BYTES = 56
BILLION, TILES_A_SIDE, GB = 10**9, 4, 10**9


@contextmanager
def _limited(size, device):
    shoal.set_memory_limit(size, device)
    try:
        yield
    finally:
        shoal.set_memory_limit(None)


def run(bench):
    print_header("NumPy", "At once, ms", *(f"With 1/{share} of the scratch" for share in SHARES))
    for name in ("blobs2d", "halos3d", "uniform3d"):
        points, settings = bench.workload(name)
        call = partial(shoal.dbscan, points, **settings, device=bench.device, threads=bench.threads)
        at_once, expected = timed(call)
        cells = []
        for share in SHARES:
            with _limited(len(points) * SCRATCH_BYTES // share, bench.device):
                seconds, found = timed(call)
            require_equal(found.labels, expected.labels, name)
            cells.append(beside(seconds, at_once))
        print_row(name, ms(at_once), *cells)


def _tiled_haloes(cupy, bench):
    """Copies of a smaller halos3d that fill a cube, with all rows shuffled."""
    tiles = TILES_A_SIDE**3
    scale = bench.scale * BILLION / tiles / workloads.WORKLOADS["halos3d"][1]
    tile, settings = workloads.make("halos3d", scale, bench.seed)
    tile, side = cupy.asarray(tile), len(tile) ** (1 / 3)
    points = cupy.empty((tiles * len(tile), 3), cupy.float32)
    rows = cupy.random.RandomState(bench.seed).permutation(len(points)).reshape(tiles, -1)
    corners = side * cupy.indices((TILES_A_SIDE,) * 3, cupy.float32).reshape(3, -1).T
    for own, corner in zip(rows, corners, strict=True):
        points[own] = tile + corner
    return points, settings["eps"]


def run_billion(bench):
    if bench.device == "cpu":
        print("This suite is for a GPU.")
        return
    import cupy

    points, length = _tiled_haloes(cupy, bench)
    call = partial(shoal.fof, linking_length=length, device="cuda", threads=bench.threads)
    expected = None
    print_header(f"Friends-of-friends of {len(points):,} points", "Limit on the GPU", "Time, ms")
    for where, limit in ("On the GPU", None), ("On the GPU", 16), ("On the host", 16):
        points = points if where == "On the GPU" else points.get()
        cupy.get_default_memory_pool().free_all_blocks()
        with _limited(limit and int(limit * GB * bench.scale), "cuda"):
            labels = cupy.asnumpy(call(points).labels)
            expected = labels if expected is None else expected
            require_equal(labels, expected, "the labels in parts")
            seconds = timed(lambda given=points: call(given) and None)[0]
        print_row(where, f"{limit * bench.scale:g} GB" if limit else "", ms(seconds))

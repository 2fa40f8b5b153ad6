"""Float32 sums in many shapes, beside a plain copy and NumPy or CUB. The CPU uses one thread."""

import numpy as np

from harness import ms, print_header, print_row, require_equal, timed

KEYED_TRAFFIC = 1.5  # keys, values and sums, against a copy's source and destination


def _cases(count):
    """Name, columns, axis and run length."""
    side = int(count**0.5)
    yield "plain", 1, 0, None
    for run in (4, 1000, count):
        yield f"int32 keys, {'one run' if run == count else f'runs of {run}'}", 1, 0, run
    yield "square, down the columns", side, 0, None
    yield "square, along the rows", side, 1, None
    yield "rows of 16", 16, 1, None
    yield "rows of 2", 2, 1, None
    yield "2 long columns", 2, 0, None
    yield "64 long columns", 64, 0, None
    yield "columns of 4", count // 4, 0, None


def _expected(values, axis, run):
    sums = np.cumsum(values, axis).ravel()
    if run:
        sums -= np.repeat(np.r_[np.float32(0), sums[run - 1 : -1 : run]], run)[: len(sums)]
    return sums


def _cub(bench, peer, values, keys="-"):
    return bench.native("bench_cub", values.size, peer, values, values.size, keys)[0]["seconds"]


def run(bench):
    on_gpu = bench.device == "cuda"
    count = 2 ** (28 if on_gpu else 26)
    # Small whole numbers: their sums are exact in any order, so the answers can be compared.
    flat = np.random.default_rng(bench.seed).integers(-8, 9, count, np.int8).astype(np.float32)
    target = flat.copy()
    copy = _cub(bench, "copy", flat) if on_gpu else timed(lambda: np.copyto(target, flat), 11)[0]
    print(f"{count:,} values. A copy of them takes {ms(copy)} ms.\n")
    print_header("Scan", "shoal, ms", "Share of a copy's speed", "CUB" if on_gpu else "NumPy")
    for name, columns, axis, run in _cases(count):
        values = flat.reshape(-1, columns)
        keys = np.arange(count, dtype=np.int32) // run if run else "-"
        figures, sums = bench.native(
            "bench_scan", count, values, *values.shape, axis, keys, result=np.float32, threads=1
        )
        numpy_seconds, expected = timed(lambda: _expected(values, axis, run), 1)  # noqa: B023
        require_equal(sums, expected, name)
        if on_gpu:
            peer = ms(_cub(bench, "sum", values, keys)) if columns == 1 else ""
        else:
            peer = "" if run else ms(numpy_seconds)
        share = copy * (KEYED_TRAFFIC if run else 1) / figures["seconds"]
        print_row(name, ms(figures["seconds"]), f"{share:.2f}", peer)

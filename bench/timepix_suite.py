"""From a raw Timepix3 file to clusters, on one thread, beside rustpix.

rustpix joins hits by another rule, so its clusters are not compared. The real file is taken from
the folder that SHOAL_TEST_DATA names.
"""

import os
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import numpy as np

import shoal
from harness import beside, ms, print_header, print_row, require_equal, timed

REAL_FILE = "Tantalum_IronPowder.tpx3"
WINDOW, LATENESS = 200, 1e7  # ns
REPEATS = 11
HITS, HITS_A_PARTICLE = 20_000_000, 5
# In ticks of 25 ns: 10 million hits a second, up to 0.1 ms late, with triggers at 60 Hz.
TICKS_A_HIT, LATEST, PULSE = 4, 4000, 666_667
CHUNK_WORDS = 1000


def _generate(path, count, seed):
    """One chip's particles, each a few hits around a pixel."""
    rng, particles = np.random.default_rng(seed), count // HITS_A_PARTICLE
    owner = rng.integers(0, particles, count)
    x, y = rng.integers(1, 255, (2, particles))[:, owner] + rng.integers(-1, 2, (2, count))
    ticks = rng.integers(1, count * TICKS_A_HIT, particles)[owner] + rng.integers(0, 4, count)
    address = x // 2 << 9 | y // 4 << 3 | x % 2 << 2 | y % 4
    fields = address << 44 | ticks % 2**14 << 30 | rng.integers(1 << 4, 200 << 4, count) << 16
    hits = (fields | ticks % 2**30 >> 14).astype(np.uint64) | np.uint64(0xB << 60)
    pulses = np.arange(0, count * TICKS_A_HIT, PULSE)
    triggers = (0x6F << 56 | pulses % 2**32 << 12 | 1 << 5).astype(np.uint64)
    arrival = np.concatenate([pulses, ticks + rng.integers(0, LATEST, count)])
    words = np.concatenate([triggers, hits])[arrival.argsort()].astype("<u8")
    with path.open("wb") as file:
        for begin in range(0, len(words), CHUNK_WORDS):
            part = words[begin : begin + CHUNK_WORDS].tobytes()
            file.write(b"TPX3\0\0" + len(part).to_bytes(2, "little") + part)


def _files(bench):
    folder = os.environ.get("SHOAL_TEST_DATA")
    if folder and (Path(folder) / REAL_FILE).exists():
        yield Path(folder) / REAL_FILE
    _generate(bench.folder / "generated.tpx3", int(HITS * bench.scale), bench.seed)
    yield bench.folder / "generated.tpx3"


def _whole(path, **where):
    chip, x, y, tot, time = shoal.read_tpx3(path)[0].values()
    return shoal.cluster_cells(chip, x, y, tot, time=time, time_window=WINDOW, **where).n_clusters


def _streamed(path, **where):
    stream = shoal.CellStream(WINDOW, LATENESS, **where)
    closed = sum(stream.push(*hits.values()).n_clusters for hits, _ in shoal.iter_tpx3(path))
    return closed + stream.finish().n_clusters


def _rustpix(path):
    """Its seconds, or None if it is not installed."""
    if not find_spec("rustpix"):
        return None
    os.environ["RAYON_NUM_THREADS"] = "1"
    rustpix = import_module("rustpix")
    rule = rustpix.ClusteringConfig(radius=1.5, temporal_window_ns=WINDOW, min_cluster_size=1)
    return timed(lambda: rustpix.cluster_hits(rustpix.read_tpx3_hits(str(path)), rule), REPEATS)[0]


def run(bench):
    print_header(
        "File", "Hits", "Clusters", "Reading, ms", "With clustering", "Streamed", "rustpix"
    )
    where = {"device": bench.device, "threads": 1}
    for path in _files(bench):
        reading, count = timed(lambda own=path: len(shoal.read_tpx3(own)[0]["time"]), REPEATS)
        whole, clusters = timed(partial(_whole, path, **where), REPEATS)
        streamed, also = timed(partial(_streamed, path, **where), REPEATS)
        require_equal(also, clusters, f"the clusters of {path.name}, streamed")
        times = ms(reading), ms(whole), ms(streamed), beside(_rustpix(path), whole)
        print_row(path.name, f"{count:,}", f"{clusters:,}", *times)

"""Raw Timepix3 files for the tests: a writer, and an independent reader and clustering."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import cKDTree

SECOND = 40_000_000  # ticks of 25 ns
PERIOD = 2**30
MARK = int.from_bytes(b"TPX3", "little")
EDGES = {(1, True): 0x6F, (1, False): 0x6A, (2, True): 0x6E, (2, False): 0x6B}


def _unsigned(*columns):
    return [np.atleast_1d(own).astype(np.uint64) for own in np.broadcast_arrays(*columns)]


def hit_words(ticks, x=0, y=0, tot=1, fine=0):
    clock, x, y, tot, fine = _unsigned(np.asarray(ticks) % PERIOD, x, y, tot, fine)
    address = x // 2 * 512 + y // 4 * 8 + x % 2 * 4 + y % 4
    low = clock % 16384 * 2**30 + tot * 2**20 + fine * 2**16 + clock // 16384
    return np.uint64(0xB << 60) + address * 2**44 + low


def trigger_words(ticks, source=1, rising=True):
    (clock,) = _unsigned(np.asarray(ticks) % 2**32)
    return np.uint64(EDGES[source, rising] << 56 | 1 << 5) + clock * 2**12


def clock_words(ticks):
    return np.array([0x44 << 56 | ticks % 2**32 << 16, 0x45 << 56 | ticks >> 32 << 16], np.uint64)


def chunk(chip, *parts):
    words = np.concatenate(parts).astype("<u8").tobytes()
    return (MARK | chip << 32 | len(words) << 48).to_bytes(8, "little") + words


def made_run(seed, particles=3000, seconds=120, slices=300):
    """The bytes of a quad's run, and its hits and triggers. Particles fall near the chips' corners
    at the middle, and on the wraps of the clock. Hits are up to 0.4 ms late."""
    rng = np.random.default_rng(seed)
    born = rng.integers(SECOND // 100, seconds * SECOND, particles)
    wraps = np.arange(PERIOD, seconds * SECOND, PERIOD).repeat(20)
    born[: len(wraps)] = wraps - 2
    owner = rng.integers(0, particles, 5 * particles)
    x, y = rng.integers(246, 266, (2, particles))[:, owner] + rng.integers(-1, 2, (2, len(owner)))
    ticks = born[owner] + rng.integers(0, 10, len(owner))
    arrival = ticks + rng.integers(0, SECOND // 2500, len(owner))
    chip = np.array([[3, 0], [2, 1]])[y // 256, x // 256]
    own_x, own_y = (np.where(y < 256, values % 256, 255 - values % 256) for values in (x, y))
    tot, fine = rng.integers(1, 1024, len(owner)), rng.integers(0, 16, len(owner))
    words = hit_words(ticks, own_x, own_y, tot, fine)
    # A chunk is written when its first hit has arrived, and spans no more than a millisecond.
    group = arrival // (SECOND // 1000) * 4 + chip
    order = np.lexsort([arrival, group])
    pulses = np.linspace(0.1 * SECOND, seconds * SECOND, slices).astype(np.int64)
    timed = [(own, chunk(k, trigger_words(own))) for own in pulses for k in range(4)]
    timed += [(own + 99, chunk(0, trigger_words(own + 99, 2, False))) for own in pulses[::7]]
    for rows in np.split(order, np.flatnonzero(np.diff(group[order])) + 1):
        timed.append(
            (group[rows[0]] // 4 * (SECOND // 1000), chunk(int(chip[rows[0]]), words[rows]))
        )
    hits = {"chip": chip, "x": own_x, "y": own_y, "tot": tot, "time": 25 * ticks - 1.5625 * fine}
    hits |= {"quad_x": x, "quad_y": y}
    data = b"".join(part for _, part in sorted(timed, key=lambda pair: pair[0]))
    return data, {name: values[order] for name, values in hits.items()}, 25.0 * pulses


def decoded(data):
    """The hits and the triggers of a whole file whose clocks do not wrap."""
    words = np.frombuffer(data, "<u8")
    chips, at = np.full(len(words), -1), 0
    while at < len(words):
        header = int(words[at])
        assert header % 2**32 == MARK
        chips[at + 1 : at + 1 + (header >> 51)] = header >> 32 & 255
        at += 1 + (header >> 51)

    def bits(lowest, highest):
        return (words // 2**lowest % 2 ** (highest - lowest + 1)).astype(np.int64)

    hits = {
        "chip": chips,
        "x": 2 * bits(53, 59) + bits(46, 46),
        "y": 4 * bits(47, 52) + bits(44, 45),
        "tot": bits(20, 29),
        "time": 1.5625 * (16 * (16384 * bits(0, 15) + bits(30, 43)) - bits(16, 19)),
    }
    kind = bits(56, 63)
    triggers = {
        "chip": chips,
        "input": np.where(np.isin(kind, [0x6F, 0x6A]), 1, 2),
        "rising": np.isin(kind, [0x6F, 0x6E]),
        "time": 3.125 * (bits(9, 43) + (bits(5, 8) - 1) / 12),
    }
    return [
        {name: values[chosen & (chips >= 0)] for name, values in columns.items()}
        for columns, chosen in [
            (hits, kind >> 4 == 0xB),
            (triggers, np.isin(kind, [*EDGES.values()])),
        ]
    ]


def expected_clusters(module, x, y, time, window=200):
    points = np.column_stack([2.0 * module, x, y, time / window])
    a, b = cKDTree(points).query_pairs(1.01, p=np.inf, output_type="ndarray").T
    joined = abs(time[a] - time[b]) < window
    graph = coo_array((np.ones(joined.sum()), (a[joined], b[joined])), (len(x), len(x)))
    return connected_components(graph, directed=False)[1]


def assert_same_clusters(found, expected):
    """Whatever their numbers."""
    pairs = len(np.unique(np.column_stack([found, expected]), axis=0))
    assert pairs == len(np.unique(found)) == len(np.unique(expected))


def write_example(path):
    """For the examples in the docs: a trigger, and one particle on chip 0."""
    path.write_bytes(chunk(0, trigger_words(100), hit_words([140, 141, 142], [7, 8, 8], [3, 3, 4])))

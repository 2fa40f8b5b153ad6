"""What DBSCAN's options cost, each beside the plain call on the same points."""

import numpy as np

import shoal
from dbscan_suite import NAMES, time_dbscan
from harness import METRICS, ms, print_header, print_row, require_equal

FRAMES = 10_000
TIME_SPAN = 20  # in units of time_eps
CPU_ROUNDS = 5
EARTH_RADIUS = 6_371_008.8


def _timer(bench, points, settings, option, value):
    """Times a native call, whose labels must be those of the CPU through Python."""
    native = METRICS.index(value) if option == "metric" else value
    keywords = {} if option in ("plain", "summarize") else {option: value}
    if option.endswith("time"):
        keywords = {
            "time": value,
            "time_eps": 1,
            "metric": "euclidean" if option == "time" else "geo",
        }
    expected = shoal.dbscan(points, **settings, **keywords, device="cpu").labels

    def seconds(repeats):
        figures, labels = time_dbscan(
            bench, points, **settings, option=option, value=native, repeats=repeats
        )
        require_equal(labels, expected, f"{option} on {len(points)} points")
        return figures["seconds"]

    return seconds


def _compare(bench, calls):
    """The first call's time and the others' ratios to it. A shared CPU's speed drifts, so there
    the calls take turns."""
    rounds, repeats = (CPU_ROUNDS, 1) if bench.device == "cpu" else (1, None)
    timers = [_timer(bench, *call) if call else lambda _: np.nan for call in calls]
    seconds = np.array([[timer(repeats) for timer in timers] for _ in range(rounds)])
    ratios = np.median(seconds[:, 1:] / seconds[:, :1], axis=0)
    return ms(np.median(seconds[:, 0])), *("" if np.isnan(r) else f"{r:.2f}" for r in ratios)


def _as_frames(points):
    """Equal tiles of a cloud, laid over each other as frames that come in order."""
    width = float(points[:, :2].max()) / FRAMES**0.5
    tiles = np.floor(points[:, :2] / width).clip(0, FRAMES**0.5 - 1)
    groups = (tiles[:, 0] * FRAMES**0.5 + tiles[:, 1]).astype(np.int32)
    framed = points.copy()
    framed[:, :2] %= width
    order = np.argsort(groups, kind="stable")
    return framed[order], groups[order]


def _on_earth(bench, rng, name):
    """A plane in metres as latitudes and longitudes, and as vectors from the Earth's centre."""
    points, settings = bench.workload(name)
    north, east = np.radians(rng.uniform(30, 60, 2))[:, None] + points.T / EARTH_RADIUS
    level = np.cos(north)
    vectors = EARTH_RADIUS * np.c_[level * np.cos(east), level * np.sin(east), np.sin(north)]
    geo = np.degrees(np.c_[north, east]), settings, "metric", "geo"
    in_time = geo[0], settings, "geo-time", rng.uniform(0, TIME_SPAN, len(points))
    print_row(name, *_compare(bench, [(vectors, settings, "plain", 0), geo, in_time]))


def run(bench):
    rng = np.random.default_rng(bench.seed)
    options = ["box", "weights", "groups", "time", "mask", "summarize", "manhattan", "chebyshev"]
    print_header("Workload", "Plain, ms", *options)
    for name in [*NAMES, "walks7d"]:
        points, settings = bench.workload(name)
        count, axes = points.shape
        side = count ** (1 / axes) * (10 if name == "roads2d" else 1)
        is_large_cloud = name not in ("lidar3d", "walks7d")
        framed, groups = _as_frames(points) if is_large_cloud else (points, None)
        calls = [
            (points, settings, "plain", 0),
            is_large_cloud and (points, settings, "box", side),
            (points, settings, "weights", rng.uniform(0.5, 1.5, count)),
            is_large_cloud and (framed, settings, "groups", groups),
            (points, settings, "time", rng.uniform(0, TIME_SPAN, count)),
            (points, settings, "mask", rng.random(count) < 0.9),
            (points, settings, "summarize", 0),
            (points, settings, "metric", "manhattan"),
            (points, settings, "metric", "chebyshev"),
        ]
        print_row(name, *_compare(bench, calls))
    print()
    print_header("Workload on the Earth", "Float64 in 3-D, ms", "geo", "geo with time")
    for name in ("blobs2d", "roads2d"):
        _on_earth(bench, rng, name)

"""What DBSCAN's options cost, each beside the plain call on the same points."""

import numpy as np

import shoal
from dbscan_suite import NAMES, time_dbscan
from harness import ms, print_header, print_row, require_equal

METRICS = ["euclidean", "manhattan", "chebyshev", "cosine", "geo"]
FRAMES = 10_000
EARTH_RADIUS = 6_371_008.8


def _checked(bench, points, settings, option, value):
    """The seconds of a native call, whose labels must be those of the CPU through Python."""
    native = METRICS.index(value) if option == "metric" else value
    figures, labels = time_dbscan(bench, points, **settings, option=option, value=native)
    keywords = {} if option in ("plain", "summarize") else {option: value}
    expected = shoal.dbscan(points, **settings, **keywords, device="cpu").labels
    require_equal(labels, expected, f"{option} on {len(points)} points")
    return figures["seconds"]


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
    plain = _checked(bench, vectors, settings, "plain", 0)
    geo = _checked(bench, np.degrees(np.c_[north, east]), settings, "metric", "geo")
    print_row(name, ms(plain), f"{geo / plain:.2f}")


def run(bench):
    rng = np.random.default_rng(bench.seed)
    options = ["box", "weights", "groups", "summarize", "manhattan", "chebyshev"]
    print_header("Workload", "Plain, ms", *options)
    for name in [*NAMES, "walks7d"]:
        points, settings = bench.workload(name)
        count, axes = points.shape
        plain = _checked(bench, points, settings, "plain", 0)
        side = count ** (1 / axes) * (10 if name == "roads2d" else 1)
        is_large_cloud = name not in ("lidar3d", "walks7d")
        framed, groups = _as_frames(points) if is_large_cloud else (points, None)
        calls = [
            is_large_cloud and (points, settings, "box", side),
            (points, settings, "weights", rng.uniform(0.5, 1.5, count)),
            is_large_cloud and (framed, settings, "groups", groups),
            (points, settings, "summarize", 0),
            (points, settings, "metric", "manhattan"),
            (points, settings, "metric", "chebyshev"),
        ]
        ratios = [f"{_checked(bench, *call) / plain:.2f}" if call else "" for call in calls]
        print_row(name, ms(plain), *ratios)
    print()
    print_header("Workload on the Earth", "Float64 in 3-D, ms", "geo")
    for name in ("blobs2d", "roads2d"):
        _on_earth(bench, rng, name)

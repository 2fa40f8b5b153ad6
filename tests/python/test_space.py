"""Metrics, boxes, groups, weights and holes, against scikit-learn and SciPy."""

import math
import runpy
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import cKDTree
from sklearn.cluster import DBSCAN
from sklearn.neighbors import NearestNeighbors

import shoal
from oracle import blobs

EARTH = 6_371_008.8
CASES = [(metric, d) for metric in ("manhattan", "chebyshev") for d in (1, 2, 3, 6)]


def places(n, seed=0):
    """Latitudes and longitudes, with crowds at a pole and on the date line."""
    rng = np.random.default_rng(seed)
    north, east = rng.uniform(-90, 90, n), rng.uniform(-180, 180, n)
    north[: n // 4] = rng.uniform(80, 90, n // 4)
    east[-n // 4 :] = (rng.normal(0, 4, n // 4) % 360) - 180
    return np.c_[north, east]


def assert_same(found, model):
    assert_array_equal(found.labels, model.labels_)
    assert_array_equal(np.flatnonzero(found.core), model.core_sample_indices_)
    assert found.n_clusters > 3


@pytest.mark.parametrize(("metric", "d"), CASES)
@pytest.mark.parametrize("on_lattice", [False, True])
def test_metrics_without_squares(device, metric, d, on_lattice):
    points = blobs(6000, d, dtype=np.float64)
    points = np.round(points * 2) / 2 if on_lattice else points
    eps = 2 if (metric, d) == ("manhattan", 6) else 1
    found = shoal.dbscan(points, eps, 6, metric=metric, device=device)
    assert_same(found, DBSCAN(eps, min_samples=6, metric=metric, algorithm="kd_tree").fit(points))


@pytest.mark.parametrize(("d", "eps"), [(3, 1e-4), (48, 2e-3)])
def test_cosine_at_any_length(device, d, eps):
    points = blobs(3000, d, dtype=np.float64)
    model = DBSCAN(eps, metric="cosine").fit(points)
    lengths = np.exp2(np.random.default_rng(0).integers(-900, 900, (len(points), 1)))
    assert_same(shoal.dbscan(points * lengths, eps, metric="cosine", device=device), model)


def test_a_zero_vector_neighbours_only_itself(device):
    points = [[0, 0], [1, 0], [0, 0], [-1, 0]]
    found = shoal.dbscan(points, 2, 1, metric="cosine", device=device)
    assert found.labels.tolist() == [0, 1, 2, 1]


def test_great_circles(device):
    points = places(6000)
    model = DBSCAN(2e5 / EARTH, metric="haversine").fit(np.radians(points))
    assert_same(shoal.dbscan(points, 2e5, metric="geo", device=device), model)
    assert_same(
        shoal.dbscan(np.radians(points), model.eps, metric="haversine", device=device), model
    )


def test_one_place_has_many_names(device):
    points = [[90, 0], [90, 77.7], [12.5, -180], [12.5, 180], [12.5, 900], [-90, 3]]
    assert shoal.fof(points, 1e-150, metric="geo", device=device).labels.tolist() == [
        0,
        0,
        1,
        1,
        1,
        -1,
    ]
    assert shoal.fof(points, 2.1e7, metric="geo", device=device).labels.tolist() == [0] * 6


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("box", [[300], [70, 70], [20.1, 0, 17], [9] * 5])
def test_a_periodic_box(device, box, dtype):
    points = blobs(8000, len(box), dtype=dtype) - dtype(5)
    periods = np.where(box, box, 1e6)
    tree = cKDTree(points.astype(np.float64) % periods, boxsize=periods)
    eps = 0.06 if len(box) == 1 else 0.6
    rows = tree.query_ball_point(tree.data, eps, return_sorted=True)
    graph = shoal.radius_graph(points, eps, box=box, include_self=True, device=device)
    assert_array_equal(graph.neighbors, np.concatenate(rows))
    model = DBSCAN(2, metric="precomputed").fit(graph.to_scipy())
    assert_same(shoal.dbscan(points, eps, box=box, device=device), model)


@pytest.mark.parametrize("d", [2, 3, 6])
@pytest.mark.parametrize("least", [-1, 0, 0.5])
def test_weights(device, d, least):
    points, rng = blobs(6000, d), np.random.default_rng(d)
    weights = rng.uniform(least, 2, len(points)) * (rng.random(len(points)) > 0.1 * (least == 0))
    model = DBSCAN(1, algorithm="kd_tree").fit(points.astype(np.float64), sample_weight=weights)
    assert_same(shoal.dbscan(points, 1, weights=weights, device=device), model)
    graph = shoal.radius_graph(points, 1)
    assert_same(
        shoal.dbscan_graph(graph.offsets, graph.neighbors, weights=weights, device=device), model
    )


@pytest.mark.parametrize("d", [2, 5])
@pytest.mark.parametrize(
    "weights",
    [
        [0.1] * 10,
        [1 - 2**-53, 2**-54],
        [1 - 2**-53, 2**-54, -(2**-90)],
        [1 - 2**-53, 2**-55, 2**-56],
        [1e20, 1, -1e20],
        [1e300, 0.5],
        [-1e300, 7, 7],
        [1 / 3] * 3,
        [0, 0],
        [1e-300] * 3,
    ],
)
def test_weights_are_added_exactly_and_rounded_once(device, weights, d):
    found = shoal.dbscan(np.zeros((len(weights), d)), 1, 1, weights=weights, device=device)
    assert found.core.tolist() == [math.fsum(weights) >= 1] * len(weights)


@pytest.mark.parametrize("d", [2, 3, 6])
@pytest.mark.parametrize("spread", [0, 1e7])
def test_groups_are_separate_calls(device, d, spread):
    groups = np.random.default_rng(0).choice([-(2**62), 0, 5, 2**62], 9000)
    points = blobs(len(groups), d, dtype=np.float64) / 2 + spread * (groups[:, None] == 5)
    found = shoal.dbscan(points, 0.6, groups=groups, device=device)
    apart = np.c_[points, np.unique(groups, return_inverse=True)[1]]
    assert_same(found, DBSCAN(0.6, algorithm="kd_tree").fit(apart))


def test_holes_are_noise(device):
    points = blobs(3000, 3)
    whole = np.arange(len(points)) % 7 > 0
    holed = np.where(whole[:, None], points, [0, np.nan, np.inf])
    found = shoal.fof(holed, 1, on_nan="noise", device=device)
    assert_array_equal(found.labels[whole], shoal.fof(points[whole], 1).labels)
    assert_array_equal(found.core, whole)
    assert (found.labels[~whole] == -1).all()
    assert shoal.dbscan([[np.nan]], 1, 1, on_nan="noise", device=device).labels.tolist() == [-1]


@pytest.mark.parametrize(
    "settings",
    [
        {"eps": 1},
        {"eps": 1, "metric": "manhattan", "box": 50},
        {"eps": 1e5, "metric": "geo", "groups": np.arange(4000) % 2},
    ],
)
def test_predict_gives_the_training_points_their_labels(device, settings):
    points = blobs(4000, 2) / 3
    points[7] = np.nan
    found = shoal.dbscan(points, **settings, min_samples=12, on_nan="noise")
    assert len(set(found.labels[~found.core])) > 3
    again = shoal.predict(points, found, points, groups=found.groups, device=device)
    assert_array_equal(again, found.labels)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev", "cosine", "haversine"])
@pytest.mark.parametrize("k", [1, 4, 70])
def test_k_distances(device, metric, k):
    points = np.radians(places(3000)) if metric == "haversine" else blobs(3000, 5, dtype=np.float64)
    found = shoal.k_distances(points, k, metric=metric, device=device)
    expected = NearestNeighbors(n_neighbors=k, metric=metric).fit(points).kneighbors(points)[0]
    assert_allclose(found, expected[:, -1], rtol=1e-11, atol=1e-14)
    assert found.min() >= 1e-150
    assert_array_equal(found, shoal.k_distances(points, k, metric=metric, device="cpu", threads=1))
    for i in range(0, len(points), 300):
        assert shoal.dbscan(points, found[i], k, metric=metric).core[i]


@pytest.mark.parametrize("n", [2000, 60_000])
def test_the_suggested_eps_finds_planted_clusters(device, n):
    rng = np.random.default_rng(0)
    centres = np.array([[0, 0], [30, 0], [0, 30], [30, 30]])
    noise = np.r_[rng.uniform(-100, 130, (n // 20, 2)), [[1e30, 0]]]
    points = np.r_[centres.repeat(n // 4, axis=0) + rng.standard_normal((n, 2)), noise]
    eps = shoal.suggest_eps(points, 8, device=device)
    labels = shoal.dbscan(points, eps, 8, min_cluster_size=50).labels
    assert labels.max() == 3
    assert np.mean(labels[:n] >= 0) > 0.97
    assert np.mean(labels[n:] < 0) > 0.9
    assert eps == shoal.suggest_eps(points, 8, device="cpu", threads=1)


@pytest.mark.parametrize("d", [1, 3, 20])
def test_summarize(device, d):
    rng = np.random.default_rng(0)
    points, weights = blobs(50_000, d, dtype=np.float64) + 1e6, rng.uniform(0, 3, 50_000)
    labels = rng.choice([-1, 0, 3, 2**40, 9], len(points), p=[0.2, 0.7, 0.09, 0.009, 0.001])
    points[labels < 0] = np.nan
    table = shoal.summarize(points, labels, weights=weights, device=device)
    assert table["cluster"].tolist() == [0, 3, 9, 2**40]
    for row, label in enumerate(table["cluster"]):
        members = np.flatnonzero(labels == label)
        own, weight = points[members], weights[members]
        centroid = np.average(own - 1e6, axis=0, weights=weight) + 1e6
        squares = ((own - centroid) ** 2).sum(axis=1)
        radius = np.average(squares, weights=weight) ** 0.5
        expected = [len(own), weight.sum(), centroid, own.min(0), own.max(0), radius]
        for column, value in zip(list(table)[1:-1], expected, strict=True):
            assert_allclose(table[column][row], value, rtol=1e-13, err_msg=column)
        assert table["representative"][row] == members[squares.argmin()]
    on_one_thread = shoal.summarize(points, labels, weights=weights, device="cpu", threads=1)
    assert_array_equal(table["centroid"], on_one_thread["centroid"])


def test_centroids_across_a_face(device):
    points = [[9.5, 1], [0.5, 2], [1.5, 3], [3, 5], [7, 5], [5, 5]]
    table = shoal.summarize(points, [0, 0, 0, 1, 1, 1], box=[10, 0], device=device)
    assert table["centroid"].tolist() == [[0.5, 2], [5, 5]]
    assert table["representative"].tolist() == [1, 5]
    assert_allclose(table["radius"], [(4 / 3) ** 0.5, (8 / 3) ** 0.5])
    filament = np.arange(7, 15, 0.25)  # longer than half the box
    table = shoal.summarize(filament, np.zeros(32, int), box=10, device=device)
    assert_allclose(table["centroid"], [[filament.mean() - 10]])


def test_centroids_on_the_sphere(device):
    points = [[0, 179], [0, -177], [89, 0], [89, 120], [89, -120]]
    table = shoal.summarize(points, [0, 0, 1, 1, 1], metric="geo", device=device)
    assert_allclose(table["centroid"][0], [0, -179], atol=1e-12)
    assert_allclose(table["centroid"][1, 0], 90)
    assert_allclose(table["radius"], np.radians([2, 1]) * EARTH)


def test_summaries_at_the_edges(device):
    assert shoal.summarize(np.ones((2, 3)), [-1, -1], device=device)["centroid"].shape == (0, 3)
    table = shoal.summarize(
        [1, 3, -1e308, 1e308], [0, 0, 1, 1], weights=[1, -1, 1, 1], device=device
    )
    assert_array_equal(table["centroid"], [[np.nan], [0]])
    assert table["representative"].tolist() == [0, 2]


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"metric": "geo"}, ValueError, "latitude beyond 90 degrees in row 1.*swapped"),
        ({"metric": "haversine"}, ValueError, "use the metric geo"),
        ({"metric": "l7"}, ValueError, "one of 'euclidean'"),
        ({"box": [1, 2, 3]}, ValueError, "box has 3 lengths"),
        ({"box": -1}, ValueError, "length -1"),
        ({"box": 5, "metric": "cosine"}, ValueError, "box is for"),
        ({"groups": [0.5, 1, 2]}, TypeError, "groups has dtype float64"),
        ({"groups": [1]}, ValueError, r"groups has shape \(1\)"),
        ({"weights": [1, np.nan, 1]}, ValueError, "weights has NaN or infinity in row 1"),
        ({"weights": [1e40, 1, -1e40]}, ValueError, "too wide a range"),
        ({"on_nan": "drop"}, ValueError, "one of 'error', 'noise'"),
    ],
)
def test_bad_settings(device, options, error, words):
    with pytest.raises(error, match=words):
        shoal.dbscan([[10, 20], [120, 20], [0, 0]], 1, **options, device=device)


def test_bad_uses_of_a_result():
    points = np.zeros((3, 2))
    grouped = shoal.dbscan(points, 1, 1, groups=[0, 0, 1])
    assert shoal.predict(points, grouped, points, groups=[1, 7, 0]).tolist() == [1, -1, 0]
    with pytest.raises(ValueError, match="the queries have none"):
        shoal.predict(points, grouped, points)
    with pytest.raises(ValueError, match="labels has shape"):
        shoal.predict(points[1:], shoal.dbscan(points, 1), points)
    with pytest.raises(ValueError, match="of a graph"):
        shoal.predict(points, shoal.dbscan_graph([0, 0, 0, 0], []), points)
    with pytest.raises(ValueError, match="only 3 points"):
        shoal.k_distances(points, 4)
    with pytest.raises(ValueError, match="too few points"):
        shoal.suggest_eps(points, 3, groups=[0, 0, 1])


@pytest.mark.parametrize("library", ["torch", "cupy", "jax.numpy"])
def test_results_are_of_the_points_kind(library):
    module = pytest.importorskip(library)
    points = blobs(500, 2)
    given = module.asarray(points)
    given = given.cuda() if library == "torch" and module.cuda.is_available() else given
    found = shoal.dbscan(given, 1, weights=given[:, 0] * 0 + 1, groups=np.zeros(500, int), box=1e3)
    table = shoal.summarize(given, found.labels)
    predicted = shoal.predict(given, found, given, groups=found.groups)
    for result in (predicted, shoal.k_distances(given, 3), *table.values()):
        assert type(result) is type(given)
    labels = shoal.dbscan(points, 1).labels
    assert predicted.tolist() == labels.tolist()
    assert table["size"].tolist() == np.bincount(labels + 1)[1:].tolist()


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("gps_hot_spots", ["-16.800, 180.000", "-16.790, 179.930E", "at spot 2"]),
        ("lidar_objects", ["3 objects a frame", "9.0 x 2.5 x 2.9 m"]),
        ("near_duplicates", ["300 duplicates; 3000 of 3300"]),
    ],
)
def test_examples(name, words, capsys):
    runpy.run_path(Path(__file__).parents[2] / "examples" / f"{name}.py")
    printed = capsys.readouterr().out
    assert all(word in printed for word in words), printed

"""Nearest neighbours and indexes. The C suite tries each method on hard inputs."""

import copy
import pickle
import runpy
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial import cKDTree
from sklearn.datasets import load_digits
from sklearn.metrics import pairwise_distances
from sklearn.metrics.pairwise import haversine_distances

import shoal
from oracle import blobs

POINTS, QUERIES = blobs(2000, 3), blobs(2000, 3, seed=1, dtype=np.float64)[:300]
GROUPS, QUERY_GROUPS = np.arange(2000) % 3 - 2**40, np.arange(300) % 4 - 2**40
SETTINGS = [
    {},
    {"metric": "manhattan", "box": [40, 0, 30]},
    {"metric": "cosine", "groups": GROUPS},
]


def equal(found, expected):
    np.testing.assert_array_equal(found, expected, strict=True)


def assert_same_rows(found, expected):
    assert found.indices.tolist() == expected.indices.tolist()
    assert found.distances.tolist() == expected.distances.tolist()


def groups_of_queries(settings):
    return {"query_groups": QUERY_GROUPS} if "groups" in settings else {}


@pytest.mark.parametrize("k", [1, 16, 100])
@pytest.mark.parametrize("dimensions", [1, 2, 3, 7, 40])
def test_against_scipy(device, dimensions, k):
    points, queries = np.split(np.random.default_rng(0).normal(size=(2300, dimensions)), [2000])
    tree, ranks = cKDTree(points), np.arange(1, k + 1)
    for found, (distances, indices) in [
        (shoal.knn(points, k, device=device), tree.query(points, ranks + 1)),
        (shoal.knn(points, k, include_self=True, device=device), tree.query(points, ranks)),
        (shoal.knn(points, k, queries=queries, device=device), tree.query(queries, ranks)),
    ]:
        equal(found.indices, indices.astype(np.int32))
        np.testing.assert_allclose(found.distances, distances, rtol=1e-14)
        assert found.distances.dtype == np.float64


@pytest.mark.parametrize("metric", ["manhattan", "chebyshev", "cosine", "haversine", "geo"])
def test_metrics_against_scikit_learn(device, metric):
    radians = np.random.default_rng(0).uniform(-1.5, 1.5, (500, 2))
    if metric == "geo":
        points, table = np.degrees(radians), haversine_distances(radians) * 6_371_008.8
    else:
        points, table = radians, pairwise_distances(radians, metric=metric)
    indices, distances = shoal.knn(points, 6, include_self=True, metric=metric, device=device)
    np.testing.assert_array_equal(indices, table.argsort()[:, :6])
    np.testing.assert_allclose(distances, np.sort(table)[:, :6], rtol=1e-9, atol=1e-14)


def test_a_periodic_box_against_scipy(device):
    points = np.random.default_rng(0).random((3000, 3))
    indices, _ = shoal.knn(points - [0, 1, -2], 9, include_self=True, box=1, device=device)
    np.testing.assert_array_equal(indices, cKDTree(points, boxsize=1).query(points, 9)[1])


def test_digits(device):
    """Its features are whole numbers, so the squares are exact and many are equal."""
    points = load_digits().data
    squares = pairwise_distances(points, metric="sqeuclidean")
    indices, _ = shoal.knn(points, 30, include_self=True, device=device)
    np.testing.assert_array_equal(indices, squares.argsort(kind="stable")[:, :30])


def test_ties_copies_and_short_rows(device):
    indices, distances = shoal.knn([1, 0, 1, 2], 4, device=device)
    assert indices.tolist() == [[2, 1, 3, -1], [0, 2, 3, -1], [0, 1, 3, -1], [0, 2, 1, -1]]
    assert distances[:2].tolist() == [[0, 1, 1, np.inf], [1, 1, 2, np.inf]]
    led = shoal.knn(np.zeros(3), 2, include_self=True, device=device)
    assert led.indices.tolist() == [[0, 1], [1, 0], [2, 0]]


def test_groups_and_missing_values(device):
    settings = {"groups": [7, 7, 8, 7], "on_nan": "noise", "device": device}
    points = [0, np.nan, 1, 5]
    assert shoal.knn(points, 1, **settings).indices.tolist() == [[3], [-1], [-1], [0]]
    asking = {"queries": [4, 4, 4, np.inf], "query_groups": [7, 8, 9, 7]}
    for found in (
        shoal.knn(points, 2, **asking, **settings),
        shoal.Index(points, **settings).knn(k=2, **asking),
    ):
        assert found.indices.tolist() == [[3, 0], [2, -1], [-1, -1], [-1, -1]]


def test_nothing_to_search(device):
    none = np.empty((0, 3))
    assert shoal.knn(none, 2, device=device).indices.shape == (0, 2)
    assert shoal.knn(POINTS, 2, queries=none, device=device).distances.shape == (0, 2)
    index = pickle.loads(pickle.dumps(shoal.Index(none, device=device)))
    assert index.knn([[1, 2, 3]], 2).indices.tolist() == [[-1, -1]]
    assert index.count([[1, 2, 3]], 1).tolist() == [0]


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine", "geo", "haversine"])
def test_every_distance_serves_as_eps(device, metric):
    points = np.random.default_rng(0).uniform(-1.5, 1.5, (40, 2)) * (60 if metric == "geo" else 1)
    index = shoal.Index(points[1:], metric=metric, device=device)
    indices, distances = index.knn(points[:1], 39)
    for rank, distance in enumerate(distances[0]):
        assert index.count(points[:1], distance) == rank + 1
        assert index.count(points[:1], np.nextafter(distance, 0)) == rank
    graph = index.radius(points[:1], distances.max(), distances=True)
    equal(graph.distances[indices[0]], distances[0])
    kth = shoal.k_distances(points, 7, metric=metric, device=device)
    equal(kth, shoal.knn(points, 6, metric=metric, device=device).distances[:, -1])


def test_a_capped_radius_may_be_infinite(device):
    graph = shoal.radius_graph(POINTS, np.inf, max_neighbors=4, device=device)
    equal(graph.neighbors.reshape(-1, 4), np.sort(shoal.knn(POINTS, 4, device=device).indices))
    with pytest.raises(ValueError, match="radius is inf"):
        shoal.radius_graph(POINTS, np.inf, device=device)


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"k": 0}, ValueError, "k is 0; it must be from 1"),
        ({"k": -3}, ValueError, "k is -3"),
        ({"k": 2**31}, ValueError, "k is 2147483648"),
        ({"k": 2.0}, TypeError, "k is 2.0; it must be an integer"),
        ({"queries": [[0, 0, 0]]}, ValueError, "queries has 3 columns"),
        ({"queries": [0, 0]}, ValueError, "queries has 1 column"),
        ({"queries": np.zeros((1, 1, 2))}, ValueError, r"queries has shape \(1, 1, 2\)"),
        ({"queries": [[0, 0], [0, np.nan]]}, ValueError, "queries has NaN or infinity in row 1"),
        ({"query_groups": [1, 2]}, ValueError, "query_groups is given without queries"),
        ({"queries": [[0, 0]], "query_groups": [1]}, ValueError, "the points have none"),
        ({"threads": 0}, ValueError, "threads is 0"),
    ],
)
def test_bad_input_is_refused_by_name(device, options, error, words):
    points, given = [[0, 0], [1, 1]], {"queries": None, "k": 1} | options
    with pytest.raises(error, match=words):
        shoal.knn(points, **given, device=device)
    with pytest.raises(error, match=words):
        shoal.Index(points, device=device).knn(**given)


def test_a_result_that_cannot_fit_is_refused_before_any_work(device):
    seen = []
    with pytest.raises(
        MemoryError, match="2000 rows of 2000000000 neighbours, whose 48000000000000"
    ):
        shoal.knn(POINTS, 2 * 10**9, device=device, progress=seen.append)
    index = shoal.Index(POINTS, device=device)
    shoal.set_memory_limit(20_000_000)
    tracemalloc.start()
    try:
        with pytest.raises(MemoryError, match="24000000 bytes do not fit the host's memory or its"):
            index.knn(None, 1000, progress=seen.append)
        assert tracemalloc.get_traced_memory()[1] < 100_000
        assert index.knn(None, 3).indices.shape == (2000, 3)
    finally:
        tracemalloc.stop()
        shoal.set_memory_limit(None)
    assert seen == []


@pytest.mark.usefixtures("gpu")
@pytest.mark.parametrize("library", ["torch", "cupy", "jax.numpy"])
def test_a_result_that_cannot_fit_the_gpu_is_refused(library):
    on_gpu = {"device": "cuda"} if library == "torch" else {}
    points = pytest.importorskip(library).asarray(POINTS, **on_gpu)
    with pytest.raises(MemoryError, match="48000000000000 bytes do not fit the GPU's"):
        shoal.knn(points, 2 * 10**9)


@pytest.mark.parametrize("library", ["torch", "cupy", "jax.numpy"])
def test_results_are_of_the_inputs_kind(device, library):
    module = pytest.importorskip(library)
    given = module.asarray(POINTS, **({"device": device} if library == "torch" else {}))
    expected, index = shoal.knn(POINTS, 4, include_self=True), shoal.Index(given)
    for found in (
        shoal.knn(given, 4, include_self=True),
        index.knn(None, 4, include_self=True),
        index.knn(given, 4),
        shoal.Index(POINTS, device=device).knn(given, 4),
    ):
        assert type(found.indices) is type(found.distances) is type(given)
        assert_same_rows(found, expected)
    assert type(index.count(given, 1)) is type(index.radius(None, 1).neighbors) is type(given)
    equal(index.knn(POINTS, 4).indices, expected.indices)
    equal(pickle.loads(pickle.dumps(index)).knn(None, 4, include_self=True)[0], expected.indices)


@pytest.mark.parametrize("settings", SETTINGS)
@pytest.mark.parametrize("queries", [None, QUERIES], ids=["itself", "queries"])
def test_an_index_answers_as_its_points_do(device, settings, queries):
    index = shoal.Index(POINTS, **settings, device=device)
    asking = {"include_self": True} if queries is None else groups_of_queries(settings)
    plain = {"queries": queries, "device": device, **asking, **settings}
    assert_same_rows(index.knn(queries, 9, **asking), shoal.knn(POINTS, 9, **plain))
    radius = 1e-3 if index.metric == "cosine" else 2
    for cap in (3, None):
        found = index.radius(queries, radius, max_neighbors=cap, distances=True, **asking)
        expected = shoal.radius_graph(POINTS, radius, max_neighbors=cap, distances=True, **plain)
        assert (found.shape, found.device) == (expected.shape, index.device)
        equal(found.edges(), expected.edges())
        equal(found.distances, expected.distances)
    equal(index.count(queries, radius, **asking), np.diff(expected.offsets).astype(np.int32))
    assert expected.offsets[-1] > 0


def test_an_index_describes_itself_and_keeps_its_own_points(device):
    points = POINTS.copy()
    index = shoal.Index(points, box=50, device=device)
    points[:] = 0
    shoal.release_memory()
    assert_same_rows(index.knn(QUERIES, 3), shoal.knn(POINTS, 3, queries=QUERIES, box=50))
    assert (len(index), index.shape, index.box) == (2000, (2000, 3), (50, 50, 50))
    assert index.device.startswith(device)
    assert index.nbytes >= POINTS.nbytes
    assert repr(index) == f"<shoal.Index of shape (2000, 3), euclidean, on {index.device}>"
    with pytest.raises(AttributeError):
        index.metric = "cosine"


def test_threads_share_an_index(device):
    index = shoal.Index(POINTS, device=device)
    with ThreadPoolExecutor(4) as pool:
        for k, found in enumerate(pool.map(lambda k: index.knn(QUERIES, k), range(1, 17)), 1):
            assert_same_rows(found, shoal.knn(POINTS, k, queries=QUERIES, device=device))


@pytest.mark.parametrize("settings", [*SETTINGS, {"on_nan": "noise"}])
def test_an_index_pickles(device, settings):
    points = POINTS.copy()
    points[5, 1] = np.nan if "on_nan" in settings else 100
    index, asking = shoal.Index(points, **settings, device=device), groups_of_queries(settings)
    for loaded in (pickle.loads(pickle.dumps(index)), copy.deepcopy(index)):
        assert (repr(loaded), loaded.box, loaded.on_nan) == (repr(index), index.box, index.on_nan)
        assert_same_rows(loaded.knn(QUERIES, 5, **asking), index.knn(QUERIES, 5, **asking))
        assert_same_rows(loaded.knn(None, 5), index.knn(None, 5))


def index_from(**changes):
    """As unpickling makes it."""
    state = shoal.Index(POINTS, device="cpu").__getstate__() | changes
    index = shoal.Index.__new__(shoal.Index)
    index.__setstate__(state)
    return index


def test_an_index_loads_without_the_gpu_that_it_was_on():
    assert_same_rows(index_from(device="cuda:99").knn(None, 2), shoal.knn(POINTS, 2))


def test_an_index_of_a_later_format_is_refused():
    with pytest.raises(ValueError, match="format 3, by a later release of shoal"):
        index_from(format=3, points=None)


@pytest.mark.parametrize("settings", SETTINGS)
def test_predict_takes_an_index(device, settings):
    eps = 1e-3 if settings.get("metric") == "cosine" else 2
    clustering = shoal.dbscan(POINTS, eps, **settings, device=device)
    options = {"groups": QUERY_GROUPS if "groups" in settings else None, "device": device}
    found = shoal.predict(
        shoal.Index(POINTS, **settings, device=device), clustering, QUERIES, **options
    )
    equal(found, shoal.predict(POINTS, clustering, QUERIES, **options))
    assert found.max() >= 0


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"points": POINTS[1:]}, "number of points, 1999 and 2000"),
        ({"metric": "chebyshev"}, "metric, 'chebyshev' and 'euclidean'"),
        ({"box": 9}, r"box, \(9.0, 9.0, 9.0\) and None"),
        ({"groups": GROUPS}, "use of groups"),
    ],
)
def test_predict_refuses_an_index_of_something_else(settings, words):
    index = shoal.Index(**({"points": POINTS} | settings))
    with pytest.raises(ValueError, match=words):
        shoal.predict(index, shoal.dbscan(POINTS, 1), QUERIES)


def test_predict_does_not_move_an_index():
    index, clustering = shoal.Index(POINTS, box=0, device="cpu"), shoal.dbscan(POINTS, 1)
    equal(shoal.predict(index, clustering, POINTS), clustering.labels)
    with pytest.raises(ValueError, match="the index is on cpu"):
        shoal.predict(index, clustering, QUERIES, device="cuda")


@pytest.mark.filterwarnings("ignore::UserWarning", "ignore::FutureWarning", "ignore::ImportWarning")
def test_the_umap_example(capsys):
    pytest.importorskip("umap")
    names = runpy.run_path(Path(__file__).parents[2] / "examples/umap_from_neighbors.py")
    assert names["agreement"] > 0.95
    assert "of the same digit" in capsys.readouterr().out

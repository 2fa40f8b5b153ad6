"""Radius graphs, DBSCAN of graphs, and DBSCAN in many dimensions. The C suite tries each method."""

import numpy as np
import pytest
from scipy.spatial import cKDTree
from sklearn.cluster import DBSCAN
from sklearn.datasets import load_digits

import shoal
from oracle import assert_matches, blobs


def equal(found, expected):
    np.testing.assert_array_equal(found, expected, strict=True)


def rows_of(graph):
    return [row.tolist() for row in np.split(graph.neighbors, graph.offsets[1:-1])]


@pytest.mark.parametrize(
    ("dimensions", "radius"), [(1, 0.002), (2, 0.1), (3, 0.3), (7, 1.5), (40, 7)]
)
def test_against_scipy(device, dimensions, radius):
    points = np.random.default_rng(0).normal(size=(5000, dimensions))
    graph = shoal.radius_graph(points, radius, include_self=True, distances=True, device=device)
    tree = cKDTree(points)
    assert rows_of(graph) == tree.query_ball_point(points, radius, return_sorted=True).tolist()
    assert (graph.offsets.dtype, graph.neighbors.dtype) == (np.int64, np.int32)
    rows, columns = graph.edges()
    equal(columns, graph.neighbors.astype(np.int64))
    np.testing.assert_allclose(
        graph.distances, np.linalg.norm(points[rows] - points[columns], axis=1)
    )
    pairs = tree.query_pairs(radius, output_type="ndarray")
    equal(graph.edges(each_pair_once=True), pairs[np.lexsort(pairs.T[::-1])].T)


def test_the_cap_keeps_the_nearest_and_then_the_lowest(device):
    points = [3, 1, 2, 2, 0, 10]
    graph = shoal.radius_graph(points, 2, max_neighbors=2, device=device)
    assert rows_of(graph) == [[2, 3], [2, 3], [0, 3], [0, 2], [1, 2], []]
    once = graph.edges(each_pair_once=True).T.tolist()
    assert once == [[0, 2], [0, 3], [1, 2], [1, 3], [1, 4], [2, 3], [2, 4]]


def test_a_point_comes_before_its_copies(device):
    graph = shoal.radius_graph(np.zeros(3), 1, max_neighbors=2, include_self=True, device=device)
    assert rows_of(graph) == [[0, 1], [0, 1], [0, 2]]


def test_a_cap_with_a_wide_radius_gives_the_nearest(device):
    points = np.random.default_rng(0).random((50_000, 3))
    graph = shoal.radius_graph(points, 2, max_neighbors=4, device=device)
    np.testing.assert_array_equal(
        graph.neighbors.reshape(-1, 4), np.sort(cKDTree(points).query(points, 5)[1][:, 1:])
    )


def test_queries(device):
    points, queries = blobs(4000, 5), blobs(700, 5, dtype=np.float64)
    graph = shoal.radius_graph(points, 1.5, queries=queries, device=device)
    assert (
        rows_of(graph)
        == cKDTree(points).query_ball_point(queries, 1.5, return_sorted=True).tolist()
    )
    assert graph.to_scipy().shape == graph.shape == (700, 4000)
    with pytest.raises(ValueError, match="without queries"):
        graph.edges(each_pair_once=True)


def test_scikit_learn_takes_the_sparse_array(device):
    points = np.round(blobs(3000, 2), 1)  # with copies, whose distance of zero must stay stored
    graph = shoal.radius_graph(points, 0.25, distances=True, device=device)
    expected = DBSCAN(0.25, metric="precomputed").fit(graph.to_scipy()).labels_
    found = shoal.dbscan_graph(graph.offsets, graph.neighbors, device=device)
    np.testing.assert_array_equal(found.labels, expected)
    assert_matches(found, points, 0.25, 5)


def test_nothing_to_search(device):
    assert shoal.radius_graph(np.empty((0, 3)), 1, device=device).offsets.tolist() == [0]
    graph = shoal.radius_graph(
        np.empty((0, 3)), 1, queries=np.ones((2, 3)), distances=True, device=device
    )
    assert (graph.offsets.tolist(), graph.distances.shape, graph.edges().shape) == (
        [0] * 3,
        (0,),
        (2, 0),
    )
    assert shoal.dbscan_graph([0], [], device=device).n_clusters == 0


def test_links_stored_one_way(device):
    """0, 1 and 5 are core by their own rows. 2 and 3 are stored by 0, and 4 stores 1."""
    rows = [[2, 3], [1, 0, 6], [], [3], [1], [7, 8], [], [], [], []]
    offsets, neighbors = np.cumsum([0, *map(len, rows)]), np.concatenate(rows).astype(np.uint8)
    found = shoal.dbscan_graph(offsets, neighbors, 3, device=device)
    assert np.flatnonzero(found.core).tolist() == [0, 1, 5]
    assert found.labels.tolist() == [0, 0, 0, 0, 0, 1, 0, 1, 1, -1]
    large = shoal.dbscan_graph(offsets, neighbors, 1, min_cluster_size=4, device=device)
    assert large.labels.tolist() == [0, 0, 0, 0, 0, -1, 0, -1, -1, -1]


@pytest.mark.parametrize(
    ("offsets", "neighbors", "error", "words"),
    [
        ([0, 2, 1, 2], [0, 1], ValueError, "offsets is wrong at row 1"),
        ([0, 1, 3], [0, 1], ValueError, "offsets is wrong at row 1"),
        ([1, 2], [0, 0], ValueError, "offsets is wrong at row 0"),
        ([0], [0], ValueError, "offsets is wrong"),
        ([0, 1, 2], [1, 2], ValueError, "row 1 has a neighbor"),
        ([0, 1, 2], [-1, 0], ValueError, "row 0 has a neighbor"),
        ([], [], ValueError, "length of offsets"),
        ([0, 1], [0.0], TypeError, "neighbors has dtype float64"),
    ],
)
def test_a_bad_graph_is_refused(device, offsets, neighbors, error, words):
    with pytest.raises(error, match=words):
        shoal.dbscan_graph(offsets, neighbors, device=device)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"radius": 0}, "radius is 0"),
        ({"max_neighbors": 0}, "max_neighbors is 0"),
        ({"queries": [[0, 0, 0]]}, "queries has 3 columns"),
        ({"queries": [[0, 0], [0, np.nan]]}, "queries has NaN or infinity in row 1"),
    ],
)
def test_bad_input_is_refused_by_name(device, options, words):
    with pytest.raises(ValueError, match=words):
        shoal.radius_graph([[0, 0], [1, 1]], **({"radius": 1} | options), device=device)


def test_a_graph_past_the_limit_is_refused_with_its_size():
    shoal.set_memory_limit(50_000_000)
    try:
        with pytest.raises(MemoryError, match="99990000 edges"):
            shoal.radius_graph(np.zeros((10_000, 2)), 1)
        assert shoal.dbscan(np.zeros((10_000, 20)), 1).n_clusters == 1
    finally:
        shoal.set_memory_limit(None)


@pytest.mark.parametrize("eps", [15, 20, 24, 60])
def test_digits(device, eps):
    """Its features are whole numbers, so many pairs are exactly at eps."""
    points = load_digits().data
    assert_matches(shoal.dbscan(points, eps, device=device), points, eps, 5)


def test_embeddings_far_from_zero(device):
    rng = np.random.default_rng(0)
    points = 1e6 + rng.normal(size=(200, 96))[rng.integers(0, 200, 4000)]
    points += 0.3 * rng.normal(size=points.shape)
    assert_matches(shoal.dbscan(points, 3.8, device=device), points, 3.8, 5)


@pytest.mark.parametrize("library", ["torch", "cupy", "jax.numpy"])
def test_results_are_of_the_points_kind(device, library):
    module, points = pytest.importorskip(library), blobs(2000, 6)
    given = module.asarray(points, **({"device": device} if library == "torch" else {}))
    graph, expected = (shoal.radius_graph(p, 1.5, distances=True) for p in (given, points))
    assert type(graph.neighbors) is type(graph.distances) is type(graph.edges()) is type(given)
    assert graph.edges().tolist() == expected.edges().tolist()
    equal(graph.to_scipy().data, expected.distances)


def test_more_values_than_an_int32_counts(gpu):
    """A row repeats every 500,000, so each point has four or five copies and no other neighbour."""
    torch = pytest.importorskip("torch")
    points = torch.randn(500_000, 1024, device="cuda").repeat(5, 1)[:2_200_000]
    found = shoal.dbscan(points, 1, 5)
    row = torch.arange(len(points), device="cuda", dtype=torch.int32) % 500_000
    assert torch.equal(found.labels, torch.where(row < 200_000, row, -1))

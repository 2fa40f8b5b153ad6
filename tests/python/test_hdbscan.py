"""hdbscan and its hierarchy, against scikit-learn, SciPy and dbscan."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster import hierarchy as scipy_hierarchy
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import pdist, squareform
from sklearn.cluster import HDBSCAN
from sklearn.metrics import adjusted_rand_score

import shoal
from oracle import blobs, by_first_row

POINTS = blobs(1500, 2, dtype=np.float64)
FIELDS = ["labels", "probabilities", "outlier_scores", "core_distances"]


def assert_same(found, expected):
    assert found.n_clusters == expected.n_clusters
    for name in FIELDS:
        assert getattr(found, name).tolist() == getattr(expected, name).tolist(), name


@pytest.mark.parametrize("size", [2, 5, 30])
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({}, {}),
        ({"method": "leaf"}, {"cluster_selection_method": "leaf"}),
        ({"max_cluster_size": 35}, {"max_cluster_size": 35}),
        ({"allow_single_cluster": True}, {"allow_single_cluster": True}),
        ({"metric": "manhattan"}, {"metric": "manhattan"}),
    ],
)
def test_without_ties_it_is_scikit_learns(device, size, ours, theirs):
    found = shoal.hdbscan(POINTS, size, 1, **ours, device=device)
    expected = HDBSCAN(size, 1, **theirs, copy=True).fit(POINTS)
    assert_array_equal(found.labels, by_first_row(expected.labels_))
    assert_allclose(found.probabilities, expected.probabilities_, rtol=1e-12)


def test_one_cloud_as_a_single_cluster(device):
    cloud = np.random.default_rng(0).standard_normal((400, 3))
    found = shoal.hdbscan(cloud, 20, 1, allow_single_cluster=True, device=device)
    expected = HDBSCAN(20, 1, allow_single_cluster=True, copy=True).fit(cloud)
    assert found.n_clusters == 1
    assert_array_equal(found.labels, expected.labels_)
    assert shoal.hdbscan(cloud, 20, 1, device=device).n_clusters != 1


def test_epsilon_undoes_the_splits_below_it(device):
    points = (np.array([0, 3, 100, 103, 110, 113])[:, None] + np.linspace(0, 1, 5)).ravel()
    found = shoal.hdbscan(points, 5, 1, method="leaf", device=device)
    for epsilon, expected in [
        (2, [0, 1, 2, 3, 4, 5]),
        (2.5, [0, 0, 1, 1, 2, 2]),
        (7, [0, 0, 1, 1, 1, 1]),
        (1000, [0, 0, 1, 1, 1, 1]),
    ]:
        again = found.hierarchy.select(5, method="leaf", epsilon=epsilon)
        assert_array_equal(again.labels, np.repeat(expected, 5))


@pytest.mark.parametrize("min_samples", [2, 10, 40])
def test_with_ties_it_has_scikit_learns_weights(device, min_samples):
    found = shoal.hdbscan(POINTS, 10, min_samples, device=device)
    expected = HDBSCAN(10, min_samples, copy=True).fit(POINTS)
    assert_allclose(found.hierarchy.linkage()[:, 2], expected._single_linkage_tree_["value"], 1e-14)
    assert adjusted_rand_score(found.labels, expected.labels_) > 0.9


@pytest.mark.parametrize("points", [POINTS, POINTS.round(), blobs(900, 40)])
def test_the_order_of_the_rows_does_not_matter(device, points):
    order = np.random.default_rng(1).permutation(len(points))
    found, shuffled = (shoal.hdbscan(rows, 8, device=device) for rows in (points, points[order]))
    assert found.n_clusters > 5
    assert_array_equal(shuffled.labels, by_first_row(found.labels[order]))
    for name in FIELDS[1:]:
        assert_array_equal(getattr(shuffled, name), getattr(found, name)[order])


def test_each_group_is_clustered_as_if_alone(device):
    groups = np.arange(len(POINTS)) % 3
    points = POINTS.round(1) * np.array([1e-30, 1, 1e30])[groups, None]
    found = shoal.hdbscan(points, 4, 2, groups=groups, device=device)
    for group in range(3):
        alone = shoal.hdbscan(points[groups == group], 4, 2, device=device)
        assert_array_equal(by_first_row(found.labels[groups == group]), alone.labels)
        assert_array_equal(found.outlier_scores[groups == group], alone.outlier_scores)


def test_a_cut_is_dbscan_and_the_sweep_describes_it(device):
    hierarchy = shoal.hdbscan(POINTS, 7, device=device).hierarchy
    sweep = hierarchy.sweep()
    assert list(sweep) == ["eps", "n_clusters", "noise", "largest"]
    assert (np.diff(sweep["eps"]) > 0).all()
    for row in range(0, len(sweep["eps"]), 97):
        expected = shoal.dbscan(POINTS, sweep["eps"][row], 7)
        labels = hierarchy.cut(sweep["eps"][row])
        assert_array_equal(labels, np.where(expected.core, expected.labels, -1))
        sizes = np.bincount(labels + 1)
        described = [sweep[name][row] for name in ("n_clusters", "noise", "largest")]
        assert described == [expected.n_clusters, sizes[0], sizes[1:].max()]


def test_single_linkage_is_scipys_and_friends_of_friends(device):
    hierarchy = shoal.hdbscan(POINTS, min_samples=1, device=device).hierarchy
    assert_allclose(hierarchy.linkage(), scipy_hierarchy.linkage(POINTS), rtol=1e-14)
    assert_array_equal(hierarchy.cut(0.7, min_cluster_size=2), shoal.fof(POINTS, 0.7).labels)
    assert_array_equal(hierarchy.cut(0), np.arange(len(POINTS)))


def test_the_linkage_of_ties_and_of_parts_that_never_join(device):
    points = np.array([2, 0, np.nan, 1, 7, 8])
    options = {"groups": [0, 0, 0, 0, 1, 1], "on_nan": "noise", "device": device}
    found = shoal.hdbscan(points, 2, 1, **options)
    expected = [[0, 1, 1, 2], [3, 6, 1, 3], [4, 5, 1, 2], [2, 7, np.inf, 4], [8, 9, np.inf, 6]]
    assert found.hierarchy.linkage().tolist() == expected
    assert (found.labels[2], found.probabilities[2], found.outlier_scores[2]) == (-1, 0, 1)
    assert np.isnan(found.core_distances[2])


def test_heights_are_mutual_reachabilities(device):
    distances = squareform(pdist(POINTS[:300], "cosine"))
    cores = np.sort(distances)[:, 5]
    tree = minimum_spanning_tree(np.maximum(distances, np.maximum.outer(cores, cores)) + 1)
    found = shoal.hdbscan(POINTS[:300], 6, metric="cosine", device=device)
    assert_allclose(found.core_distances, cores, atol=1e-15)
    assert_allclose(found.hierarchy.linkage()[:, 2], np.sort(tree.data) - 1, atol=1e-15)


def test_the_condensed_tree_gives_the_scores(device):
    found = shoal.hdbscan(POINTS, 12, device=device)
    tree, count = found.hierarchy.condensed(12), len(POINTS)
    parent, child, lambdas, size = tree.values()
    clusters = np.count_nonzero(child >= count)
    assert_array_equal(child, np.r_[count + 1 + np.arange(clusters), np.arange(count)])
    assert (parent[:clusters] < child[:clusters]).all()
    assert_array_equal(np.bincount(parent - count, size), np.r_[count, size[:clusters]])
    deepest = np.zeros(count + 1 + clusters)
    for row in reversed(range(len(child))):
        deepest[parent[row]] = max(deepest[parent[row]], deepest[child[row]], lambdas[row])
    assert_allclose(found.outlier_scores, 1 - (lambdas / deepest[parent])[clusters:], atol=1e-15)


def test_selecting_again_is_a_new_fit(device):
    hierarchy = shoal.hdbscan(POINTS, 5, device=device).hierarchy
    settings = {"method": "leaf", "epsilon": 1.5}
    assert_same(hierarchy.select(25, **settings), shoal.hdbscan(POINTS, 25, 5, **settings))


def test_predicting_the_points_repeats_the_fit(device):
    groups, options = np.arange(len(POINTS)) % 2, {"box": 100, "device": device}
    found = shoal.hdbscan(POINTS, 6, groups=groups, **options)
    index = shoal.Index(POINTS, groups=groups, **options)
    for searched in (POINTS, index):
        assert_array_equal(shoal.predict(searched, found, POINTS, groups=groups), found.labels)
        near = shoal.predict(searched, found, POINTS + 1e-9, groups=groups)
        assert (near == found.labels)[found.probabilities == 1].mean() > 0.99
    with pytest.raises(ValueError, match="differ in their box"):
        shoal.predict(shoal.Index(POINTS, groups=groups), found, POINTS, groups=groups)


def test_a_far_query_is_noise(device):
    found = shoal.hdbscan(POINTS, 6, device=device)
    assert shoal.predict(POINTS, found, [[1e4, 1e4]]).tolist() == [-1]


def test_a_pickle_is_whole_and_has_a_version(device):
    groups = np.arange(len(POINTS)) % 2
    found = shoal.hdbscan(POINTS.round(1), 6, groups=groups, device=device)
    stored = pickle.dumps(found)
    assert b"shoal._" not in stored
    loaded = pickle.loads(stored)
    assert_same(loaded, found)
    assert_same(loaded.hierarchy.select(20), found.hierarchy.select(20))
    assert_array_equal(loaded.hierarchy.linkage(), found.hierarchy.linkage())
    assert repr(loaded.hierarchy) == repr(found.hierarchy)
    assert_array_equal(
        shoal.predict(POINTS.round(1), loaded, POINTS.round(1), groups=groups), found.labels
    )
    for thing in (found, found.hierarchy):
        with pytest.raises(ValueError, match="format 3, by a later release"):
            thing.__setstate__(thing.__getstate__() | {"format": 3})
    state = found.hierarchy.__getstate__()
    state["links"][7] = 8
    with pytest.raises(ValueError, match=r"damaged.*point 7"):
        loaded.hierarchy.__setstate__(state)


@pytest.mark.parametrize("library", ["torch", "cupy", "jax.numpy"])
def test_results_are_of_the_points_kind(device, library):
    module = pytest.importorskip(library)
    points = POINTS.astype(np.float32)
    given = module.asarray(points, device=device) if library == "torch" else module.asarray(points)
    found, expected = shoal.hdbscan(given, 9), shoal.hdbscan(points, 9, device="cpu")
    assert_same(found, expected)
    hierarchy = found.hierarchy
    results = [
        hierarchy.cut(1),
        hierarchy.linkage(),
        hierarchy.sweep()["eps"],
        hierarchy.select(4).labels,
    ]
    assert {type(result) for result in [found.labels, *results]} == {type(given)}
    assert hierarchy.sweep()["eps"].tolist() == expected.hierarchy.sweep()["eps"].tolist()
    assert shoal.predict(given, found, given).tolist() == expected.labels.tolist()


@pytest.mark.parametrize("count", [0, 1, 4])
def test_too_few_points_are_noise(device, count):
    found = shoal.hdbscan(POINTS[:count], device=device)
    assert found.labels.tolist() == [-1] * count
    hierarchy = pickle.loads(pickle.dumps(found.hierarchy))
    assert hierarchy.linkage().shape == (max(count - 1, 0), 4)
    assert len(hierarchy.sweep()["eps"]) == len(hierarchy.condensed()["child"]) == 0
    assert shoal.predict(POINTS[:count], found, POINTS[:9]).tolist() == [-1] * 9


def test_crowds_of_copies_have_finite_scores(device):
    points = np.repeat([[0, 0], [3, 4], [50, 0]], 100_000, axis=0).astype(np.float32)
    found = shoal.hdbscan(points, device=device)
    assert_array_equal(found.labels, np.repeat([0, 0, 1], 100_000))
    assert (found.probabilities == 1).all()
    assert (found.outlier_scores == 0).all()


def test_a_crowd_of_copies_in_the_middle_of_a_ring(device):
    angles = np.linspace(0, 2 * np.pi, 100_000, endpoint=False)
    points = np.r_[np.c_[np.cos(angles), np.sin(angles)], np.zeros((100_000, 2))]
    found = shoal.hdbscan(points, 60_000, 5, device=device)
    assert_array_equal(found.labels, np.repeat([0, 1], 100_000))


def test_a_hierarchy_that_is_a_million_levels_deep(device):
    points = np.arange(1_000_001.0) ** 2
    found = shoal.hdbscan(points, 2, 1, allow_single_cluster=True, device=device)
    assert np.flatnonzero(found.labels == 0).tolist() == [0, 1]
    assert_array_equal(found.hierarchy.linkage()[:, 2], np.diff(points))


@pytest.mark.parametrize(
    ("settings", "error", "words"),
    [
        ({"min_cluster_size": 1}, ValueError, "min_cluster_size is 1; it must be at least 2"),
        ({"min_cluster_size": 2.5}, TypeError, "min_cluster_size is 2.5"),
        ({"min_samples": 0}, ValueError, "min_samples is 0"),
        ({"method": "best"}, ValueError, "'eom', 'leaf'"),
        ({"epsilon": -1}, ValueError, "epsilon is -1"),
        ({"max_cluster_size": 0}, ValueError, "max_cluster_size is 0"),
    ],
)
def test_bad_settings_are_named(settings, error, words):
    with pytest.raises(error, match=words):
        shoal.hdbscan(POINTS, **settings)


def test_millions_of_points_on_a_gpu(gpu):
    """From four million on, a GPU lists the points that still search."""
    points = np.random.default_rng(0).normal(size=(4_300_000, 2)).astype(np.float32)
    found, expected = (shoal.hdbscan(points, 50, 5, device=own) for own in ("cuda", "cpu"))
    np.testing.assert_array_equal(found.labels, expected.labels)
    np.testing.assert_array_equal(found.outlier_scores, expected.outlier_scores)

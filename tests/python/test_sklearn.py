"""The estimators of shoal.sklearn beside those that they replace."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import cluster, neighbors
from sklearn.exceptions import NotFittedError
from sklearn.metrics import pairwise_distances
from sklearn.neighbors import radius_neighbors_graph
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from oracle import blobs
from shoal.sklearn import DBSCAN, KNeighborsTransformer, NearestNeighbors

POINTS = blobs(400, 2, dtype=np.float64)
QUERIES = POINTS[:60] + 0.01


def assert_same_fit(X, sample_weight=None, **parameters):
    ours, theirs = (
        kind(**parameters).fit(X, sample_weight=sample_weight) for kind in (DBSCAN, cluster.DBSCAN)
    )
    assert vars(ours).keys() == vars(theirs).keys()
    for name in vars(theirs):
        found, expected = getattr(ours, name), getattr(theirs, name)
        assert type(found) is type(expected)
        if sparse.issparse(expected):
            found, expected = found.toarray(), expected.toarray()
        assert_array_equal(found, expected, err_msg=name, strict=True)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("kind", [DBSCAN, NearestNeighbors, KNeighborsTransformer])
def test_it_passes_scikit_learns_checks(kind):
    check_estimator(kind())


@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"eps": 1e-3},
        {"eps": 1e200},
        {"metric": "l1", "n_jobs": 1},
        {"metric": "minkowski", "p": 3},
        {"metric": "minkowski", "p": 1, "n_jobs": -1},
        {"metric": "minkowski", "p": 2, "metric_params": {"w": np.array([1, 9.0])}},
        {"metric": "cosine", "eps": 1e-5},
        {"metric": "canberra", "eps": 0.03},
        {"metric": lambda a, b: np.abs(a - b).max()},
    ],
)
def test_the_same_parameters_give_the_same_attributes(parameters):
    assert_same_fit(POINTS, **parameters)
    assert_same_fit(POINTS, np.arange(400) % 4 - 0.5, **parameters)


def test_every_kind_of_input():
    assert_same_fit(POINTS.astype(np.float32))
    assert_same_fit(POINTS.astype(int).tolist(), 2, eps=1)
    assert_same_fit(sparse.csr_matrix(POINTS))
    assert_same_fit(pairwise_distances(POINTS), metric="precomputed")
    graph = radius_neighbors_graph(np.r_[POINTS, POINTS[:50]], 2, mode="distance")
    assert_same_fit(graph, metric="precomputed")
    for entries in ([[0, 0, 0]] * 3, [[0, 0.25, 0], [0, 0, 0], [0, 0, 0]]):
        assert_same_fit(sparse.csr_matrix(entries, dtype=float), metric="precomputed")
    assert_same_fit(pytest.importorskip("pandas").DataFrame(POINTS, columns=["x", "y"]))


def test_pipelines_and_pickles():
    ours, theirs = (
        make_pipeline(StandardScaler(), kind(0.05)) for kind in (DBSCAN, cluster.DBSCAN)
    )
    assert_array_equal(ours.fit_predict(POINTS), theirs.fit_predict(POINTS))
    assert_array_equal(pickle.loads(pickle.dumps(ours))[-1].labels_, theirs[-1].labels_)


def fitted_pair(X, **parameters):
    return [kind(**parameters).fit(X) for kind in (NearestNeighbors, neighbors.NearestNeighbors)]


def assert_same_rows(found, expected):
    """Each is (distances, indices), with rows of any lengths."""
    for ours, theirs in zip(found, expected, strict=True):
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
        for row, their_row in zip(ours, theirs, strict=True):
            assert_allclose(row, their_row, atol=1e-9)
            assert row.dtype == their_row.dtype


@pytest.mark.parametrize(
    ("parameters", "is_shoals"),
    [
        ({}, True),
        ({"p": 1, "n_jobs": 1}, True),
        ({"p": np.inf, "algorithm": "ball_tree"}, True),
        ({"metric": "cosine", "radius": 1e-3}, True),
        ({"metric": "haversine", "n_neighbors": 70}, True),
        ({"p": 3}, False),
        ({"metric": "canberra"}, False),
        ({"metric_params": {"w": np.array([1, 9.0])}}, False),
    ],
)
@pytest.mark.parametrize("queries", [None, QUERIES / 50], ids=["itself", "queries"])
def test_nearest_neighbors_gives_the_same_answers(parameters, is_shoals, queries):
    ours, theirs = fitted_pair(POINTS / 50, **({"radius": 0.03} | parameters))
    assert (ours._index is not None) == is_shoals
    for name in (name for name in vars(theirs) if name.endswith("_")):
        assert repr(getattr(ours, name)) == repr(getattr(theirs, name))
    assert_same_rows(ours.kneighbors(queries), theirs.kneighbors(queries))
    assert_array_equal(ours.kneighbors(queries, 2, False), theirs.kneighbors(queries, 2, False))
    assert_same_rows(
        *(model.radius_neighbors(queries, sort_results=True) for model in (ours, theirs))
    )
    for method in ("kneighbors_graph", "radius_neighbors_graph"):
        for mode in ("connectivity", "distance"):
            found, expected = (getattr(m, method)(queries, mode=mode) for m in (ours, theirs))
            assert (type(found), found.nnz) == (type(expected), expected.nnz)
            assert_allclose(found.toarray(), expected.toarray(), atol=1e-9)


@pytest.mark.parametrize("radius", [0, np.inf, np.linspace(0, 3, 60)])
def test_unusual_radii(radius):
    found, expected = (
        model.radius_neighbors(POINTS[:60], radius, sort_results=True)
        for model in fitted_pair(POINTS)
    )
    assert_same_rows(found, expected)


def test_what_the_index_cannot_answer_goes_to_scikit_learn():
    with_zero = np.r_[[[0, 0]], POINTS[:20] - POINTS[:20].mean(axis=0)]
    for X, queries, parameters in [
        (POINTS, sparse.csr_matrix(QUERIES), {}),
        (sparse.csr_matrix(POINTS), QUERIES, {}),
        (pairwise_distances(POINTS), None, {"metric": "precomputed"}),
        (neighbors.KDTree(POINTS), QUERIES, {}),
        (with_zero, None, {"metric": "cosine", "n_neighbors": 20}),
        (with_zero[1:], with_zero, {"metric": "cosine"}),
        (POINTS * 1e151, None, {"metric": "manhattan"}),
    ]:
        ours, theirs = fitted_pair(X, algorithm="brute", **parameters)
        assert_same_rows(ours.kneighbors(queries), theirs.kneighbors(queries))


def test_nearest_neighbors_refuses_as_scikit_learn_does():
    with pytest.raises(NotFittedError):
        NearestNeighbors().kneighbors(QUERIES)
    model = NearestNeighbors().fit(POINTS[:5])
    for call, error, words in [
        (model.kneighbors, ValueError, "n_neighbors < n_samples_fit"),
        (lambda: model.kneighbors(QUERIES, 0), ValueError, "n_neighbors > 0"),
        (lambda: model.kneighbors(QUERIES, 2.5), TypeError, "integer"),
        (lambda: model.kneighbors([[1, 2, 3]]), ValueError, "3 features"),
        (lambda: model.radius_neighbors(QUERIES, -1), ValueError, "radius is -1"),
        (lambda: model.radius_neighbors(QUERIES, 1, False, True), ValueError, "return_distance"),
    ]:
        with pytest.raises(error, match=words):
            call()


@pytest.mark.parametrize("mode", ["distance", "connectivity"])
def test_the_transformer_gives_the_same_graph(mode):
    ours, theirs = (
        kind(mode=mode).fit(POINTS)
        for kind in (KNeighborsTransformer, neighbors.KNeighborsTransformer)
    )
    for X in (POINTS, QUERIES):
        found, expected = ours.transform(X), theirs.transform(X)
        assert_array_equal(found.indices, expected.indices)
        assert_allclose(found.data, expected.data)
    assert_array_equal(ours.get_feature_names_out(), theirs.get_feature_names_out())


@pytest.mark.parametrize("kind", [NearestNeighbors, KNeighborsTransformer])
def test_neighbor_estimators_pickle_with_a_format(kind):
    model = kind().fit(POINTS)
    stored = pickle.dumps(model)
    assert len(stored) < 1.5 * POINTS.nbytes
    for queries in (None, QUERIES, sparse.csr_matrix(QUERIES)):
        assert_same_rows(pickle.loads(stored).kneighbors(queries), model.kneighbors(queries))
    with pytest.raises(ValueError, match=f"{kind.__name__} was pickled in format 2"):
        kind().__setstate__(model.__getstate__() | {"_shoal_format": 2})


def test_scikit_learn_is_imported_only_on_use(python):
    script = "import shoal, sys; print('sklearn' in sys.modules, shoal.sklearn.DBSCAN())"
    assert python(script) == "False DBSCAN()\n"

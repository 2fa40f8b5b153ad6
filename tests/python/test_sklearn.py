"""shoal.sklearn.DBSCAN beside the estimator that it replaces."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn import cluster
from sklearn.metrics import pairwise_distances
from sklearn.neighbors import radius_neighbors_graph
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from oracle import blobs
from shoal.sklearn import DBSCAN

POINTS = blobs(400, 2, dtype=np.float64)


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
def test_it_passes_scikit_learns_checks():
    check_estimator(DBSCAN())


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


def test_scikit_learn_is_imported_only_on_use(python):
    script = "import shoal, sys; print('sklearn' in sys.modules, shoal.sklearn.DBSCAN())"
    assert python(script) == "False DBSCAN()\n"

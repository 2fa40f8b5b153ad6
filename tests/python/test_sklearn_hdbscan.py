"""shoal.sklearn.HDBSCAN against scikit-learn's own, and under scikit-learn's own tests."""

import os
import pickle
import re
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import cluster
from sklearn.metrics import pairwise_distances
from sklearn.neighbors import kneighbors_graph
from sklearn.utils.estimator_checks import check_estimator

from oracle import blobs, by_first_row
from shoal.sklearn import DBSCAN, HDBSCAN

POINTS = blobs(400, 2, dtype=np.float64)


def assert_same_fit(X, **parameters):
    """With a min_samples of 1 nothing ties."""
    ours, theirs = (
        kind(min_samples=1, copy=True, **parameters).fit(X) for kind in (HDBSCAN, cluster.HDBSCAN)
    )
    assert_array_equal(ours.labels_, by_first_row(theirs.labels_))
    assert_allclose(ours.probabilities_, theirs.probabilities_, rtol=1e-6)
    return ours, theirs


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_it_passes_scikit_learns_checks():
    check_estimator(HDBSCAN(copy=True))


def test_it_passes_scikit_learns_own_tests(tmp_path):
    """But for those of private functions, and one that wants the input overwritten."""
    from sklearn.cluster import tests

    with open(os.path.join(tests.__path__[0], "test_hdbscan.py")) as theirs:
        source, changed = re.subn(
            r"from sklearn\.cluster import HDBSCAN",
            "from shoal.sklearn import HDBSCAN",
            theirs.read(),
        )
    assert changed == 1
    (tmp_path / "test_theirs.py").write_text(source)
    line = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "-p",
        "sklearn.conftest",
        "-k",
        "not test_labelling and not (precomputed_copy and False)",
    ]
    done = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"min_cluster_size": 12, "cluster_selection_method": "leaf", "n_jobs": 1},
        {"metric": "l1", "max_cluster_size": 30},
        {"metric": "cosine"},
        {"metric": "canberra"},
        {"metric": "minkowski", "metric_params": {"p": 3}},
        {"metric": "sqeuclidean", "alpha": 2.0},
        {"metric": lambda a, b: np.abs(a - b).max()},
    ],
)
def test_the_same_parameters_give_the_same_clusters(parameters):
    assert_same_fit(POINTS, **parameters)


@pytest.mark.parametrize("algorithm", ["kd_tree", "brute"])
def test_alpha_divides_what_it_does_in_scikit_learn(algorithm):
    settings = {"alpha": 1.7, "algorithm": algorithm, "copy": True}
    ours, theirs = (kind(**settings).fit(POINTS) for kind in (HDBSCAN, cluster.HDBSCAN))
    assert_allclose(ours.hierarchy_.linkage()[:, 2], theirs._single_linkage_tree_["value"])


def test_every_kind_of_input():
    assert_same_fit(POINTS.astype(np.float32))
    assert_same_fit(sparse.csr_matrix(POINTS))
    assert_same_fit(pairwise_distances(POINTS), metric="precomputed")


@pytest.mark.parametrize("has_diagonal", [False, True])
def test_a_sparse_matrix_counts_its_neighbours_as_scikit_learn_does(has_diagonal):
    graph = kneighbors_graph(POINTS, 90, mode="distance")
    graph = graph.maximum(graph.T) + has_diagonal * 1e-9 * sparse.eye(len(POINTS))
    settings = {"metric": "precomputed", "copy": True}
    ours, theirs = (kind(**settings).fit(graph.tocsr()) for kind in (HDBSCAN, cluster.HDBSCAN))
    assert_allclose(ours.hierarchy_.linkage()[:, 2], theirs._single_linkage_tree_["value"])
    assert not hasattr(ours, "predict")


def test_centres_cuts_and_rows_that_are_not_finite():
    ours, theirs = assert_same_fit(POINTS, store_centers="both")
    order = [theirs.labels_[ours.labels_ == label][0] for label in range(len(ours.centroids_))]
    assert_allclose(ours.centroids_, theirs.centroids_[order])
    assert_array_equal(ours.medoids_, theirs.medoids_[order])

    holed = POINTS.copy()
    holed[3, 0], holed[5, 1] = np.inf, np.nan
    ours, theirs = assert_same_fit(holed)
    assert_array_equal(ours.dbscan_clustering(0.8), by_first_row(theirs.dbscan_clustering(0.8)))
    assert_array_equal(ours.predict(holed), ours.labels_)


def test_a_pickle_predicts_and_has_a_version():
    fitted = HDBSCAN(copy=True).fit(POINTS)
    stored = pickle.dumps(fitted)
    assert b"shoal._" not in stored
    assert_array_equal(pickle.loads(stored).predict(POINTS), fitted.labels_)
    with pytest.raises(ValueError, match="format 2"):
        fitted.__setstate__(fitted.__getstate__() | {"_shoal_format": 2})


def test_dbscan_predicts_border_points():
    fitted, queries = DBSCAN(1.0).fit(POINTS), POINTS[:99] + 0.5
    assert_array_equal(fitted.predict(POINTS), fitted.labels_)
    in_reach = pairwise_distances(queries, fitted.components_) <= 1
    labels = np.where(in_reach, fitted.labels_[fitted.core_sample_indices_], 999).min(axis=1)
    assert_array_equal(fitted.predict(queries), np.where(labels == 999, -1, labels))
    assert DBSCAN(1e-9).fit(POINTS).predict(queries).tolist() == [-1] * 99

"""shoal.sklearn.HDBSCAN. Its refusals have the words that scikit-learn's callers match."""

import warnings
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import cluster
from sklearn.metrics import DistanceMetric, pairwise_distances
from sklearn.neighbors import BallTree, KDTree
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import _allclose_dense_sparse, check_is_fitted, validate_data

from shoal._estimators import Versioned, as_dense, can_search, own_metric, threads_of
from shoal._hdbscan import hdbscan, hdbscan_of_distances
from shoal._hierarchy import HDBSCANClustering, Selection, Settings
from shoal._predict import predict

_INFINITE, _MISSING = -2, -3  # the labels of rows with infinity and with NaN
_TREES = {"kd_tree": KDTree, "ball_tree": BallTree}
_FLOATS = [np.float64, np.float32]


def _odd_labels(X: Any) -> Any:
    """For each row _INFINITE, _MISSING or 0."""
    odd = np.zeros(X.shape[0], np.intp)
    if not np.isfinite(X.data if sparse.issparse(X) else X).all():
        with np.errstate(invalid="ignore"):
            sums = np.asarray(X.sum(axis=1, dtype=np.float64)).ravel()
        odd[np.isinf(sums)], odd[np.isnan(sums)] = _INFINITE, _MISSING
    return odd


def _searches_itself(estimator: Any) -> bool:
    return own_metric(estimator) is not None and estimator.alpha == 1


def _is_in_range(points: Any, metric: str | None) -> bool:
    """scikit-learn takes any latitude, and shoal none beyond a pole."""
    if metric != "haversine" or np.abs(points[:, 0]).max() <= np.float32(np.pi / 2):
        return True
    warnings.warn("a latitude is beyond pi / 2; haversine takes radians", stacklevel=4)
    return False


class HDBSCAN(Versioned, cluster.HDBSCAN):  # type: ignore[misc]
    """The parameters, methods and fitted attributes of `sklearn.cluster.HDBSCAN`.

    Tied edges are cut together, so the labels do not depend on the order of the rows, and clusters
    are numbered by their lowest row. It also has `outlier_scores_` and `hierarchy_`.

    In shoal's own metrics, and with an `alpha` of 1, it takes O(n) memory and has `predict`.
    For anything else scikit-learn computes all distances first. A positive `n_jobs` limits shoal's
    threads; by default it takes all, or a GPU where that is faster. X is never changed.
    """

    __module__ = "shoal.sklearn"

    def fit(self, X: Any, y: Any = None) -> "HDBSCAN":
        """Cluster the rows of X, which are distances if the metric is "precomputed"."""
        self._validate_params()
        if self.copy == "warn":
            warnings.warn(
                "The default value of `copy` will change from False to True in 1.10."
                " Explicitly set a value for `copy` to silence this warning.",
                FutureWarning,
                stacklevel=2,
            )
        X = validate_data(self, X, accept_sparse="csr", ensure_all_finite=False, dtype=_FLOATS)
        is_matrix = self.metric == "precomputed"
        odd = np.zeros(X.shape[0], np.intp) if is_matrix else _odd_labels(X)
        self._kept = odd == 0
        kept = X if self._kept.all() else X[self._kept]
        self._metric_params = self.metric_params or {}
        self._check_settings(kept)
        self._found = self._cluster_matrix(kept) if is_matrix else self._cluster_rows(kept)
        self._points = kept if _searches_itself(self) else None

        self.labels_, self.probabilities_ = self._found.labels, self._found.probabilities
        if self.store_centers:
            self._weighted_cluster_center(as_dense(kept))
        self.hierarchy_ = self._found.hierarchy
        self.labels_ = self._spread(self._found.labels, odd)
        unknown = np.where(odd == _MISSING, np.nan, 0)
        self.probabilities_ = self._spread(self._found.probabilities, unknown)
        self.outlier_scores_ = self._spread(self._found.outlier_scores, unknown + 1)
        return self

    def _spread(self, of_kept_rows: Any, of_others: Any) -> Any:
        whole = of_others.copy()
        whole[self._kept] = of_kept_rows
        return whole

    def _check_settings(self, X: Any) -> None:
        count, tree = X.shape[0], _TREES.get(self.algorithm)
        self._min_samples = self.min_samples or self.min_cluster_size
        if self.metric == "precomputed" and self.store_centers:
            raise ValueError("Cannot store centers when using a precomputed distance matrix.")
        if count == 1:
            raise ValueError("n_samples=1, but HDBSCAN needs more than one sample")
        if self._min_samples > count:
            raise ValueError(
                f"min_samples ({self._min_samples}) must be at most the {count} samples"
            )
        if tree and self.metric not in tree.valid_metrics:
            raise ValueError(
                f"{self.metric} is not a valid metric for a {tree.__name__}-based algorithm."
                " Please select a different metric."
            )
        if tree and sparse.issparse(X):
            raise ValueError("Sparse data matrices only support algorithm `brute`.")

    def _selection(self) -> dict[str, Any]:
        return {
            "min_cluster_size": self.min_cluster_size,
            "method": self.cluster_selection_method,
            "epsilon": self.cluster_selection_epsilon,
            "max_cluster_size": self.max_cluster_size,
            "allow_single_cluster": self.allow_single_cluster,
        }

    def _cluster_distances(
        self, distances: Any, rows: Any = None, alpha: float = 1, more_samples: int = 0
    ) -> HDBSCANClustering:
        metric = own_metric(self) if _searches_itself(self) else None
        settings = Settings(self._min_samples + more_samples, metric or "precomputed")
        wanted = Selection(**self._selection())
        return hdbscan_of_distances(distances, rows, alpha, settings, wanted, threads_of(self))

    def _cluster_rows(self, X: Any) -> HDBSCANClustering:
        metric = own_metric(self)
        points = as_dense(X) if X.shape[1] <= X.shape[0] else X  # no larger than the distances
        if (
            _searches_itself(self)
            and can_search(points, str(metric))
            and _is_in_range(points, metric)
        ):
            settings = {"min_samples": self._min_samples, **self._selection()}
            return hdbscan(points, metric=str(metric), threads=threads_of(self), **settings)
        X, name = X.astype(np.float64), metric or self.metric
        # With a tree scikit-learn divides only the pairs' distances, and otherwise the cores' too.
        if name in BallTree.valid_metrics and self.algorithm != "brute" and not sparse.issparse(X):
            distances = DistanceMetric.get_metric(name, **self._metric_params).pairwise(X)
            return self._cluster_distances(distances, alpha=self.alpha)
        distances = pairwise_distances(X, metric=name, n_jobs=self.n_jobs, **self._metric_params)
        distances /= self.alpha
        return self._cluster_distances(distances)

    def _cluster_matrix(self, X: Any) -> HDBSCANClustering:
        if not sparse.issparse(X) and np.isnan(X).any():
            raise ValueError("np.nan values found in precomputed-dense")
        if X.shape[0] != X.shape[1]:
            raise ValueError(
                f"The precomputed distance matrix must be square, but has shape {X.shape}"
            )
        if not _allclose_dense_sparse(X, X.T):
            raise ValueError(
                "The precomputed distance matrix and its transpose differ in their values"
            )
        X = X if self.alpha == 1 else X / self.alpha
        if not sparse.issparse(X):
            return self._cluster_distances(X)
        lengths = np.diff(X.indptr)
        if (lengths < self._min_samples).any():
            raise ValueError(
                f"There exists points with fewer than {self._min_samples} neighbors; store more "
                "distances in each row"
            )
        # scikit-learn counts a point itself only if the diagonal is stored.
        has_diagonal = (X.indices == np.arange(len(lengths)).repeat(lengths)).any()
        found = self._cluster_distances(X.data, (X.indptr, X.indices), 1, int(not has_diagonal))
        if parts := found.hierarchy.cut(np.inf).max():
            raise ValueError(
                f"HDBSCAN cannot be performed on a disconnected graph, and this one has "
                f"{parts + 1} parts; store more distances, or fit each part alone"
            )
        return found

    @available_if(_searches_itself)  # type: ignore[untyped-decorator]
    def predict(self, X: Any) -> Any:
        """Label new rows without changing the clusters. The fitted rows get their `labels_`."""
        check_is_fitted(self)
        X = validate_data(self, X, accept_sparse="csr", ensure_all_finite=False, reset=False)
        labels = _odd_labels(X)
        queries = as_dense(X[labels == 0])
        labels[labels == 0] = predict(
            as_dense(self._points), self._found, queries, threads=threads_of(self)
        )
        return labels

    def dbscan_clustering(self, cut_distance: float, min_cluster_size: int = 5) -> Any:
        """The clusters of the edges strictly under `cut_distance`, with no border points."""
        check_is_fitted(self)
        under = max(np.nextafter(cut_distance, 0), 0)
        labels = self.hierarchy_.cut(under, min_cluster_size=min_cluster_size)
        return self._spread(labels, self.labels_)

"""scikit-learn's DBSCAN, computed by shoal: `from shoal.sklearn import DBSCAN`."""

from __future__ import annotations

import warnings as _warnings
from typing import Any as _Any

import numpy as _np

import shoal as _shoal

try:
    from scipy import sparse as _sparse
    from sklearn import cluster as _cluster
    from sklearn import neighbors as _neighbors
    from sklearn.utils.validation import _check_sample_weight
    from sklearn.utils.validation import validate_data as _validate_data
except ImportError as error:
    raise ImportError(
        "shoal.sklearn needs scikit-learn 1.6 or later: pip install 'shoal[sklearn]'"
    ) from error

__all__ = ["DBSCAN"]

_LEAST_EPS, _GREATEST_EPS, _MOST_THREADS = 1e-150, 1e150, 1024
_METRICS = {
    **dict.fromkeys(["euclidean", "l2"], "euclidean"),
    **dict.fromkeys(["manhattan", "l1", "cityblock"], "manhattan"),
    **dict.fromkeys(["chebyshev", "infinity"], "chebyshev"),
    "cosine": "cosine",
    "haversine": "haversine",
}
_METRIC_OF_POWER = {None: "euclidean", 1: "manhattan", 2: "euclidean"}


class DBSCAN(_cluster.DBSCAN):  # type: ignore[misc]
    """The parameters and fitted attributes of `sklearn.cluster.DBSCAN`.

    shoal does all the work for dense input in its own metrics. For anything else scikit-learn finds
    the neighbours, and only then are `algorithm` and `leaf_size` used. A positive `n_jobs` limits
    shoal's threads; by default it takes all, or a GPU where that is faster.
    """

    def fit(self, X: _Any, y: _Any = None, sample_weight: _Any = None) -> DBSCAN:
        """Cluster the rows of X, which are distances if the metric is "precomputed"."""
        self._validate_params()
        X = _validate_data(self, X, accept_sparse="csr")
        weights = None if sample_weight is None else _check_sample_weight(sample_weight, X)
        threads = min(self.n_jobs, _MOST_THREADS) if (self.n_jobs or 0) > 0 else None
        metric = self._own_metric()
        if metric and not _sparse.issparse(X):
            eps = min(max(self.eps, _LEAST_EPS), _GREATEST_EPS)
            found = _shoal.dbscan(
                X, eps, self.min_samples, metric=metric, weights=weights, threads=threads
            )
        else:
            graph = self._graph(X)
            found = _shoal.dbscan_graph(
                graph.indptr, graph.indices, self.min_samples, weights=weights, threads=threads
            )
        self.labels_ = found.labels.astype(_np.intp)
        self.core_sample_indices_ = _np.flatnonzero(found.core)
        self.components_ = (
            X[self.core_sample_indices_] if found.n_clusters else _np.empty((0, X.shape[1]))
        )
        return self

    def _own_metric(self) -> str | None:
        if self.metric_params or callable(self.metric):
            return None
        if self.metric in ("minkowski", "p"):
            return _METRIC_OF_POWER.get(self.p)
        return _METRICS.get(self.metric)

    def _graph(self, X: _Any) -> _Any:
        if self.metric == "precomputed" and _sparse.issparse(X):
            X = X.copy()
            with _warnings.catch_warnings():
                _warnings.simplefilter("ignore", _sparse.SparseEfficiencyWarning)
                X.setdiag(X.diagonal())  # the search fails on a graph with next to no entries
            X = _neighbors.sort_graph_by_row_values(X, warn_when_not_sorted=False)
        search = _neighbors.NearestNeighbors(
            radius=self.eps,
            algorithm=self.algorithm,
            leaf_size=self.leaf_size,
            metric=self.metric,
            metric_params=self.metric_params,
            p=self.p,
            n_jobs=self.n_jobs,
        )
        return search.fit(X).radius_neighbors_graph(X)

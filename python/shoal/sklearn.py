"""scikit-learn's estimators, computed by shoal: `from shoal.sklearn import DBSCAN`."""

from __future__ import annotations

import warnings as _warnings
from numbers import Integral as _Integral
from typing import Any as _Any

import numpy as _np

import shoal as _shoal

try:
    from scipy import sparse as _sparse
    from sklearn import cluster as _cluster
    from sklearn import neighbors as _neighbors
    from sklearn.utils.metaestimators import available_if as _available_if
    from sklearn.utils.validation import _check_sample_weight
    from sklearn.utils.validation import check_is_fitted as _check_is_fitted
    from sklearn.utils.validation import validate_data as _validate_data
except ImportError as error:
    raise ImportError(
        "shoal.sklearn needs scikit-learn 1.6 or later: pip install 'shoal[sklearn]'"
    ) from error

from shoal._estimators import Versioned as _Versioned
from shoal._estimators import as_dense as _as_dense
from shoal._estimators import as_eps as _as_eps
from shoal._estimators import can_search as _can_search
from shoal._estimators import own_metric as _own_metric
from shoal._estimators import threads_of as _threads
from shoal._hdbscan_estimator import HDBSCAN
from shoal._points import restored as _restored

__all__ = ["DBSCAN", "HDBSCAN", "KNeighborsTransformer", "NearestNeighbors"]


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
        threads, metric = _threads(self), _own_metric(self)
        if metric and not _sparse.issparse(X):
            eps = _as_eps(self.eps)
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

    @_available_if(_own_metric)  # type: ignore[untyped-decorator]
    def predict(self, X: _Any) -> _Any:
        """Label new rows as border points: by the lowest cluster with a core point within eps.

        It exists for shoal's own metrics.
        """
        _check_is_fitted(self)
        queries = _as_dense(_validate_data(self, X, accept_sparse="csr", reset=False))
        labels = self.labels_[self.core_sample_indices_]
        cores = _shoal.Clustering(
            labels=labels,
            core=_np.ones(len(labels), bool),
            n_clusters=int(labels.max(initial=-1)) + 1,
            eps=_as_eps(self.eps),
            min_samples=self.min_samples,
            min_cluster_size=1,
            device="cpu",
            metric=str(_own_metric(self)),
        )
        found = _shoal.predict(_as_dense(self.components_), cores, queries, threads=_threads(self))
        return found.astype(_np.intp)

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


def _rows_of(values: _Any, offsets: _Any) -> _Any:
    rows = _np.empty(len(offsets) - 1, object)
    for row, part in enumerate(_np.split(values, offsets[1:-1])):
        rows[row] = part
    return rows


class _IndexMixin(_Versioned):
    """Fits an index in place of scikit-learn's tree, and leaves the rest to the base class."""

    _index: _shoal.Index | None = None
    metric: _Any
    n_neighbors: int

    def _fit(self, X: _Any, y: _Any = None) -> _Any:
        self._index = None
        base: _Any = super()
        metric = _own_metric(self)
        if metric is None or isinstance(
            X, _neighbors.KDTree | _neighbors.BallTree | _neighbors._base.NeighborsBase
        ):
            return base._fit(X, y)
        points = _validate_data(self, X, accept_sparse="csr")
        if not _can_search(points, metric):
            return base._fit(X, y)
        self._index = _shoal.Index(points, metric=metric, threads=_threads(self))
        self.effective_metric_ = metric if self.metric == "minkowski" else self.metric
        self.effective_metric_params_: dict[str, _Any] = {}
        self.n_samples_fit_ = len(points)
        # With these the base class answers what the index cannot, such as sparse queries.
        self._fit_X, self._fit_method, self._tree = points, "brute", None
        return self

    def _queries(self, X: _Any) -> tuple[_shoal.Index | None, _Any]:
        """The index, if it can answer for X, and X as it takes them."""
        if self._index is None or X is None:
            return self._index, None
        queries = _validate_data(self, X, accept_sparse="csr", reset=False)
        return self._index if _can_search(queries, self._index.metric) else None, queries

    def kneighbors(
        self, X: _Any = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> _Any:
        """The distances and indices of the points nearest to each row of X, nearest first.

        Without X the rows are the fitted points, and none is its own neighbour.
        """
        k = self.n_neighbors if n_neighbors is None else n_neighbors
        index, queries = self._queries(X)
        # The base class has the words for a bad k, and measures beyond shoal's greatest eps.
        if index is not None and isinstance(k, _Integral) and 0 < k <= len(index) - (X is None):
            indices, distances = index.knn(queries, k, threads=_threads(self))
            if indices[:, -1].min() >= 0:
                indices = indices.astype(_np.intp)
                return (distances, indices) if return_distance else indices
        base: _Any = super()
        return base.kneighbors(X, n_neighbors, return_distance)

    def __getstate__(self) -> dict[str, _Any]:
        state = super().__getstate__()
        if self._index is not None:
            del state["_fit_X"]  # the index has the points
        return state

    def __setstate__(self, state: dict[str, _Any]) -> None:
        super().__setstate__(state)
        if self._index is not None:
            self._fit_X = _restored(self._index._origin, self._index._contents()[0])


class NearestNeighbors(_IndexMixin, _neighbors.NearestNeighbors):  # type: ignore[misc]
    """The parameters, methods and fitted attributes of `sklearn.neighbors.NearestNeighbors`.

    shoal searches dense input in its own metrics, and of equally near points puts the lowest first.
    scikit-learn does anything else, and only then are `algorithm` and `leaf_size` used. A positive
    `n_jobs` limits shoal's threads; by default it takes all, or a GPU where that is faster.
    """

    def radius_neighbors(
        self,
        X: _Any = None,
        radius: _Any = None,
        return_distance: bool = True,
        sort_results: bool = False,
    ) -> _Any:
        """The distances and indices of the points within the radius of each row of X.

        They ascend by index, or with `sort_results` by distance. Each row may have its own radius.
        """
        index, queries = self._queries(X)
        if index is None or (sort_results and not return_distance):
            return super().radius_neighbors(X, radius, return_distance, sort_results)
        radii = _np.asarray(self.radius if radius is None else radius, float)
        if not (radii >= 0).all():
            raise ValueError(f"radius is {radii.min():g}; it must be at least 0")
        graph = index.radius(
            queries,
            _as_eps(radii.max()),
            distances=return_distance or radii.ndim > 0,
            threads=_threads(self),
        )
        offsets, indices = graph.offsets, graph.neighbors.astype(_np.intp)
        distances: _Any = graph.distances
        if radii.ndim > 0:
            kept = distances <= _np.broadcast_to(radii, graph.shape[:1]).repeat(_np.diff(offsets))
            offsets = _np.r_[0, kept.cumsum()][offsets]
            indices, distances = indices[kept], distances[kept]
        if sort_results:
            order = _np.lexsort([distances, _np.arange(graph.shape[0]).repeat(_np.diff(offsets))])
            indices, distances = indices[order], distances[order]
        rows = _rows_of(indices, offsets)
        return (_rows_of(distances, offsets), rows) if return_distance else rows


class KNeighborsTransformer(_IndexMixin, _neighbors.KNeighborsTransformer):  # type: ignore[misc]
    """The parameters, methods and fitted attributes of `sklearn.neighbors.KNeighborsTransformer`.

    It searches as `NearestNeighbors` does.
    """

"""scikit-learn's estimators, computed by shoal: `from shoal.sklearn import DBSCAN`."""

from __future__ import annotations

import warnings as _warnings
from numbers import Integral as _Integral
from typing import Any as _Any

import numpy as _np

import shoal as _shoal
from shoal._arguments import check_format as _check_format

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

__all__ = ["DBSCAN", "KNeighborsTransformer", "NearestNeighbors"]

_LEAST_EPS, _GREATEST_EPS, _MOST_THREADS = 1e-150, 1e150, 1024
_METRICS = {
    **dict.fromkeys(["euclidean", "l2"], "euclidean"),
    **dict.fromkeys(["manhattan", "l1", "cityblock"], "manhattan"),
    **dict.fromkeys(["chebyshev", "infinity"], "chebyshev"),
    "cosine": "cosine",
    "haversine": "haversine",
}
_METRIC_OF_POWER = {None: "euclidean", 1: "manhattan", 2: "euclidean", _np.inf: "chebyshev"}
_PICKLE_FORMAT = 1


def _own_metric(estimator: _Any) -> str | None:
    if estimator.metric_params or callable(estimator.metric):
        return None
    if estimator.metric in ("minkowski", "p"):
        return _METRIC_OF_POWER.get(estimator.p)
    return _METRICS.get(estimator.metric)


def _threads(estimator: _Any) -> int | None:
    return min(estimator.n_jobs, _MOST_THREADS) if (estimator.n_jobs or 0) > 0 else None


def _as_eps(radius: float) -> float:
    return min(max(radius, _LEAST_EPS), _GREATEST_EPS)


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


def _can_search(X: _Any, metric: str) -> bool:
    """scikit-learn puts a zero vector at a cosine distance of 1, and shoal out of reach."""
    return not _sparse.issparse(X) and (metric != "cosine" or bool(X.any(axis=1).all()))


def _rows_of(values: _Any, offsets: _Any) -> _Any:
    rows = _np.empty(len(offsets) - 1, object)
    for row, part in enumerate(_np.split(values, offsets[1:-1])):
        rows[row] = part
    return rows


class _IndexMixin:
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
        base: _Any = super()
        state = {**base.__getstate__(), "_shoal_format": _PICKLE_FORMAT}
        if self._index is not None:
            del state["_fit_X"]  # the index has the points
        return state

    def __setstate__(self, state: dict[str, _Any]) -> None:
        state = dict(state)
        _check_format(type(self).__name__, state.pop("_shoal_format"), _PICKLE_FORMAT)
        base: _Any = super()
        base.__setstate__(state)
        if self._index is not None:
            self._fit_X = self._index._contents()[0]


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

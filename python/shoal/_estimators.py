"""What the estimators of shoal.sklearn share."""

from typing import Any

import numpy as np
from scipy import sparse

from shoal._arguments import check_format

_LEAST_EPS, _GREATEST_EPS, _MOST_THREADS = 1e-150, 1e150, 1024
_METRICS = {
    **dict.fromkeys(["euclidean", "l2"], "euclidean"),
    **dict.fromkeys(["manhattan", "l1", "cityblock"], "manhattan"),
    **dict.fromkeys(["chebyshev", "infinity"], "chebyshev"),
    "cosine": "cosine",
    "haversine": "haversine",
}
_METRIC_OF_POWER = {None: "euclidean", 1: "manhattan", 2: "euclidean", np.inf: "chebyshev"}
_PICKLE_FORMAT = 1


def own_metric(estimator: Any) -> str | None:
    if estimator.metric_params or callable(estimator.metric):
        return None
    if estimator.metric in ("minkowski", "p"):
        return _METRIC_OF_POWER.get(getattr(estimator, "p", None))
    return _METRICS.get(estimator.metric)


def threads_of(estimator: Any) -> int | None:
    return min(estimator.n_jobs, _MOST_THREADS) if (estimator.n_jobs or 0) > 0 else None


def as_eps(radius: float) -> float:
    return min(max(radius, _LEAST_EPS), _GREATEST_EPS)


def can_search(X: Any, metric: str) -> bool:
    """scikit-learn puts a zero vector at a cosine distance of 1, and shoal out of reach."""
    return not sparse.issparse(X) and (metric != "cosine" or bool(X.any(axis=1).all()))


def as_dense(X: Any) -> Any:
    return X.toarray() if sparse.issparse(X) else X


class Versioned:
    """Gives an estimator's pickle a version number."""

    def __getstate__(self) -> dict[str, Any]:
        base: Any = super()
        return {**base.__getstate__(), "_shoal_format": _PICKLE_FORMAT}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        check_format(type(self).__name__, state.pop("_shoal_format"), _PICKLE_FORMAT)
        base: Any = super()
        base.__setstate__(state)

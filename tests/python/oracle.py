"""scikit-learn's answers, and inputs to compare on."""

import numpy as np
from sklearn.cluster import DBSCAN


def expected_dbscan(points, eps, min_samples):
    points = np.asarray(points, np.float64).reshape(len(points), -1)
    model = DBSCAN(eps, min_samples=min_samples, algorithm="kd_tree").fit(points)
    return model.labels_, np.isin(np.arange(len(points)), model.core_sample_indices_)


def assert_matches(found, points, eps, min_samples):
    labels, core = expected_dbscan(points, eps, min_samples)
    np.testing.assert_array_equal(found.labels.tolist(), labels)
    np.testing.assert_array_equal(found.core.tolist(), core)
    assert found.n_clusters == labels.max() + 1


def blobs(n, d, seed=0, dtype=np.float32):
    """At eps 1 and min_samples 5: many clusters, with borders and noise."""
    rng = np.random.default_rng(seed)
    centres = rng.uniform(0, 3 * n ** (1 / d), (n // 40 + 1, d))
    spread = rng.uniform(0.2, 3, (len(centres), 1)) / d**0.5
    which = rng.integers(0, len(centres), n)
    return (centres[which] + spread[which] * rng.standard_normal((n, d))).astype(dtype)


def by_first_row(labels):
    """The same clusters, numbered by their lowest rows. Negative labels stay."""
    values, firsts = np.unique(labels[labels >= 0], return_index=True)
    numbers = dict(zip(values[firsts.argsort()].tolist(), range(len(values)), strict=True))
    return np.array([numbers.get(label, label) for label in labels.tolist()])

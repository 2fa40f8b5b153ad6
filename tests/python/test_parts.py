"""dbscan and fof under memory limits that cut space into many parts."""

import re

import numpy as np
import pytest

import shoal
from oracle import blobs, expected_dbscan

COUNT = 120_000
random = np.random.default_rng(0)


@pytest.fixture
def limit(device):
    yield lambda size: shoal.set_memory_limit(size, device)
    shoal.set_memory_limit(None)


def test_parts_give_the_labels_of_scikit_learn(device, limit):
    points = random.uniform(0, COUNT**0.5, (COUNT, 2)).astype(np.float32)
    labels, core = expected_dbscan(points, 1.2, 5)
    limit(250_000)
    found = shoal.dbscan(points, 1.2, 5, device=device)
    np.testing.assert_array_equal(found.labels, labels)
    np.testing.assert_array_equal(found.core, core)
    assert found.n_clusters == labels.max() + 1
    with pytest.raises(MemoryError):  # so that limit is one
        shoal.radius_graph(points, 1.2, device=device)


@pytest.mark.parametrize(
    ("eps", "options"),
    [
        (0.5, {"box": 160, "min_cluster_size": 9}),
        (0.5, {"weights": random.normal(1, 1, COUNT), "mask": random.random(COUNT) < 0.9}),
        (1, {"groups": random.choice(["a", "b", "c"], COUNT), "metric": "manhattan"}),
        (1, {"time": random.integers(0, 50, COUNT), "time_eps": 5}),
        (4e4, {"metric": "geo"}),
        (1e-8, {"metric": "cosine"}),
    ],
)
def test_every_option_applies(device, limit, eps, options):
    points = np.asfortranarray(np.random.default_rng(1).uniform(-80, 80, (COUNT, 2)))
    expected = shoal.dbscan(points, eps, 4, **options, device=device)
    assert expected.n_clusters > 10
    limit(1_500_000)
    found = shoal.dbscan(points, eps, 4, **options, device=device)
    np.testing.assert_array_equal(found.labels, expected.labels)
    np.testing.assert_array_equal(found.core, expected.core)


def test_progress_rises_to_its_end(device, limit):
    points, seen = blobs(COUNT, 3), []
    expected = shoal.fof(points, 0.05, device=device).labels
    limit(1_000_000)
    found = shoal.fof(points, 0.05, device=device, progress=seen.append)
    np.testing.assert_array_equal(found.labels, expected)
    assert seen == sorted(seen)
    assert seen[-1] == 1


def test_a_wide_eps_names_the_bytes_that_it_needs(device, limit):
    points = random.random((COUNT, 3))
    limit(1_000_000)
    with pytest.raises(MemoryError, match=f"the fullest has {COUNT} points") as caught:
        shoal.fof(points, 1, device=device)
    limit(int(re.search(r"about (\d+) bytes", str(caught.value))[1]))
    assert shoal.fof(points, 1, device=device).n_clusters == 1


def test_all_gpus_share_host_arrays(gpu):
    points = blobs(5_000_000, 2)
    found = shoal.dbscan(points, 0.01, device="cuda:all")
    np.testing.assert_array_equal(found.labels, shoal.dbscan(points, 0.01, device="cpu").labels)
    assert found.device.startswith("cuda:")
    assert shoal.knn(points[:100], 3, device="cuda:all").indices.shape == (100, 3)

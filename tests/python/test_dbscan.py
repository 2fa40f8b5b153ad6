import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.sparse.csgraph import connected_components
from scipy.spatial import cKDTree

import shoal
from oracle import assert_matches, blobs


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("min_samples", [1, 2, 5, 30])
@pytest.mark.parametrize("d", [1, 2, 3, 4, 9])
def test_blobs_match_scikit_learn(device, d, min_samples, dtype):
    points = blobs(20_000 if d <= 3 else 3_000, d, min_samples, dtype)
    assert_matches(shoal.dbscan(points, 1, min_samples, device=device), points, 1, min_samples)


@settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=200,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(
    sites=arrays(
        np.int64, st.tuples(st.integers(1, 60), st.integers(1, 4)), elements=st.integers(-6, 6)
    ),
    eps=st.sampled_from([0.5, 1, 2, 3, 5]),
    min_samples=st.integers(1, 7),
)
def test_pairs_exactly_at_eps_are_neighbours(device, sites, eps, min_samples):
    assert_matches(shoal.dbscan(sites, eps, min_samples, device=device), sites, eps, min_samples)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("eps", [0.1, 0.2, 0.5])
@pytest.mark.parametrize("d", [1, 2, 3])
def test_lattice_of_tenths(device, d, eps, dtype):
    sites = np.random.default_rng(d).integers(0, int(10 * eps * 3000 ** (1 / d)), (3000, d))
    points = (sites / 10).astype(dtype)
    assert_matches(shoal.dbscan(points, eps, 4, device=device), points, eps, 4)


def test_float32_map_coordinates(device):
    points = (blobs(20_000, 2) + np.array([6e5, 6e6])).astype(np.float32)
    assert_matches(shoal.dbscan(points, 1, device=device), points, 1, 5)


def test_outliers(device):
    points = blobs(20_000, 3)
    points[::2000] *= np.float32(-1e30)
    assert_matches(shoal.dbscan(points, 1, device=device), points, 1, 5)


@pytest.mark.parametrize("least", [1, 2, 3, 25])
def test_fof_matches_scipy(device, least):
    points = blobs(10_000, 3)
    tree = cKDTree(points)
    _, groups = connected_components(
        tree.sparse_distance_matrix(tree, 0.8, output_type="coo_matrix")
    )
    kept = np.bincount(groups) >= least
    found = shoal.fof(points, 0.8, min_cluster_size=least, device=device)
    np.testing.assert_array_equal(found.labels, np.where(kept, kept.cumsum() - 1, -1)[groups])
    assert found.n_clusters == kept.sum()
    assert found.core.all()
    assert (found.eps, found.min_samples, found.min_cluster_size) == (0.8, 1, least)


@pytest.mark.parametrize("length", [0, -1, np.inf, np.nan])
def test_fof_names_its_own_argument(length):
    with pytest.raises(ValueError, match=r"^linking_length is"):
        shoal.fof(blobs(10, 3), length)


@pytest.mark.parametrize("points", [[], np.empty((0, 3), np.float32), np.empty((0, 7))])
def test_no_points(device, points):
    found = shoal.dbscan(points, 1, device=device)
    assert found.n_clusters == 0
    assert (found.labels.shape, found.labels.dtype, found.core.dtype) == ((0,), np.int32, bool)


@pytest.mark.parametrize(
    ("change", "error", "words"),
    [
        ({"points": [[0, 0], [1, np.nan]]}, ValueError, "row 1"),
        ({"points": [[0] * 5, [0] * 5, [np.inf] * 5]}, ValueError, "row 2"),
        ({"points": [[0, 0], [1]]}, ValueError, "rectangular"),
        ({"points": [["1", "2"]]}, TypeError, "must hold numbers"),
        ({"points": np.ones((2, 2), complex)}, TypeError, "complex128"),
        ({"points": np.ones((2, 2, 2))}, ValueError, r"shape \(2, 2, 2\)"),
        ({"points": 3.0}, ValueError, r"shape \(\)"),
        ({"points": np.ma.masked_equal([[1, 2]], 2)}, ValueError, "masked"),
        ({"eps": 0}, ValueError, "eps is 0"),
        ({"eps": 1e151}, ValueError, "eps is 1e\\+151"),
        ({"eps": "1"}, TypeError, "eps is '1'"),
        ({"min_samples": 0}, ValueError, "min_samples is 0"),
        ({"min_samples": 2.5}, TypeError, "min_samples is 2.5"),
        ({"min_cluster_size": 0}, ValueError, "min_cluster_size is 0"),
        ({"threads": 0}, ValueError, "threads is 0"),
        ({"device": "gpu"}, ValueError, "device is 'gpu'"),
        ({"device": "cuda:99"}, RuntimeError, "cuda:99"),
    ],
)
def test_bad_input_is_refused_by_name(device, change, error, words):
    with pytest.raises(error, match=words):
        shoal.dbscan(**{"points": [[0, 0]], "eps": 1, "device": device, **change})


def test_memory_limit(device):
    points = blobs(5000, 4)  # fewer dimensions would be clustered in parts
    try:
        shoal.set_memory_limit(100_000, device)
        with pytest.raises(MemoryError, match=r"needs at least \d+ bytes"):
            shoal.dbscan(points, 1, device=device)
    finally:
        shoal.set_memory_limit(None)
    assert_matches(shoal.dbscan(points, 1, device=device), points, 1, 5)


def test_progress_rises_to_one_and_can_cancel(device):
    points, seen = blobs(5000, 2), []
    with pytest.raises(ZeroDivisionError):
        shoal.dbscan(points, 1, device=device, progress=lambda done: 1 / (done < 0.5))
    assert_matches(shoal.dbscan(points, 1, device=device, progress=seen.append), points, 1, 5)
    assert seen == sorted(seen)
    assert (seen[0], seen[-1]) == (0, 1)


@pytest.mark.usefixtures("gpu")
def test_a_small_call_leaves_the_gpu_asleep(python):
    driver_loaded = "print('libcuda.so' in open('/proc/self/maps').read())"
    call = "import numpy, shoal; shoal.dbscan(numpy.ones((100, 3)), 1, device='{}'); "
    assert python(call.format("auto") + driver_loaded) == "False\n"
    assert python(call.format("cuda") + driver_loaded) == "True\n"

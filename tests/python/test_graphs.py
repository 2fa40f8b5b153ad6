import numpy as np
import pytest
from scipy.io import mmread
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

import shoal


def assert_matches_scipy(found, edges, nodes):
    matrix = coo_array((np.ones(edges.shape[1], bool), edges), (nodes, nodes))
    count, labels = connected_components(matrix, directed=False)
    np.testing.assert_array_equal(found.labels, labels, strict=True)
    assert found.n_components == count


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
@pytest.mark.parametrize("count", [0, 30_000, 50_000, 500_000])
def test_against_scipy(device, count, dtype):
    edges = (100_000 * np.random.default_rng(0).random((count, 2)) ** 2).astype(dtype).T
    assert_matches_scipy(shoal.connected_components(edges, 100_001, device=device), edges, 100_001)


def test_the_node_count_defaults_to_the_greatest_id(device):
    assert shoal.connected_components([[4], [1]], device=device).labels.tolist() == [0, 1, 2, 3, 1]
    assert shoal.connected_components([[], []], device=device).n_components == 0


@pytest.mark.parametrize(
    ("edges", "nodes", "error", "words"),
    [
        ([[0, 1], [1, -1]], None, ValueError, "edge 1 has"),
        ([[0, 1], [1, 2]], 2, ValueError, "edge 1 has .* not below 2"),
        ([[0, 1], [1, 2], [2, 3]], None, ValueError, r"shape \(3, 2\)"),
        ([[0.0], [1.0]], None, TypeError, "edges has dtype float64"),
        ([[0], [1]], -1, ValueError, "n_nodes is -1"),
    ],
)
def test_bad_input_is_refused_by_name(device, edges, nodes, error, words):
    with pytest.raises(error, match=words):
        shoal.connected_components(edges, nodes, device=device)


def test_coauthors(real_data, device):
    edges = np.array(coo_array(mmread(real_data / "netscience.mtx")).nonzero())
    found = shoal.connected_components(edges, 1589, device=device)
    assert found.n_components == 396
    assert_matches_scipy(found, edges, 1589)


def test_internet_routers(real_data, device):
    edges = np.loadtxt(real_data / "as20graph.txt", np.int64).T
    found = shoal.connected_components(edges, device=device)
    assert np.bincount(found.labels).max() == 6474
    assert_matches_scipy(found, edges, 65_106)

"""Host arrays so long that a GPU's first and last kernels run while they are on the bus."""

import numpy as np
import pytest

import shoal

pytestmark = pytest.mark.usefixtures("gpu")
COUNT = 6_500_000
EARLY, LATE = 5, COUNT - 5


def check_like_the_cpu(job, make_input, *fields):
    """The first call leaves other values in the scratch of the second."""
    for seed in range(2):
        arguments = make_input(np.random.default_rng(seed))
        found = job(*arguments, device="cuda")
    expected = job(*arguments, device="cpu")
    for field in fields:
        assert np.array_equal(getattr(found, field), getattr(expected, field)), field


def plane(rng):
    return rng.random((COUNT, 2), np.float32) * COUNT**0.5, 0.8


def edges_among(nodes):
    return lambda rng: (rng.integers(0, nodes, (2, COUNT), np.int32), nodes)


def test_dbscan():
    check_like_the_cpu(shoal.dbscan, plane, "labels", "core")


def test_dbscan_of_a_data_frames_layout():
    def by_columns(rng):
        points, eps = plane(rng)
        return np.asfortranarray(points), eps

    check_like_the_cpu(shoal.dbscan, by_columns, "labels")


def test_radius_graph():
    check_like_the_cpu(shoal.radius_graph, plane, "offsets", "neighbors")


@pytest.mark.parametrize("nodes", [COUNT // 10, COUNT * 2], ids=["with a giant", "sparse"])
def test_components(nodes):
    check_like_the_cpu(shoal.connected_components, edges_among(nodes), "labels")


@pytest.mark.parametrize("out_of_order", [[], [EARLY], [LATE]])
def test_cells(out_of_order):
    def cells(rng):
        pixels = np.cumsum(rng.integers(1, 20, COUNT)).astype(np.int32)
        pixels[out_of_order] = pixels[COUNT // 2]
        return pixels // 10_000, pixels % 100, pixels // 100 % 100

    check_like_the_cpu(shoal.cluster_cells, cells, "labels")


def test_scan():
    for seed in range(2):
        values = np.random.default_rng(seed).integers(-9, 10, COUNT)
        assert np.array_equal(shoal.scan(values, device="cuda"), np.cumsum(values))


@pytest.mark.parametrize("rows", [[EARLY], [LATE], [EARLY, LATE]])
def test_the_first_bad_row_is_named(rows):
    rng = np.random.default_rng(0)
    (points, eps), (edges, nodes) = plane(rng), edges_among(COUNT)(rng)
    points[rows, 1], edges[1, rows] = np.nan, -1
    for _ in range(2):
        with pytest.raises(ValueError, match=f"row {rows[0]};"):
            shoal.dbscan(points, eps, device="cuda")
        with pytest.raises(ValueError, match=f"edge {rows[0]} "):
            shoal.connected_components(edges, nodes, device="cuda")

"""Host arrays so long that a GPU's first and last kernels run while they are on the bus."""

from functools import partial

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


def plane(rng, count=COUNT):
    return rng.random((count, 2), np.float32) * count**0.5, 0.8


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


def test_dbscan_of_so_many_points_that_labels_are_scattered():
    """The pairs of a shuffled lattice, which are numbered by their first rows."""
    count = 50_000_000
    pairs = np.random.default_rng(0).permutation(count).astype(np.int32) // 2
    points = np.stack([pairs % 5000, pairs // 5000], axis=1).astype(np.float32)
    labels = shoal.dbscan(points, 0.5, 2, device="cuda").labels
    first_rows = np.empty(count // 2, np.int32)
    first_rows[pairs[::-1]] = np.arange(count)[::-1]
    assert np.array_equal(labels, (np.cumsum(np.bincount(first_rows)) - 1)[first_rows[pairs]])


def test_knn_with_ties_and_bad_rows():
    def rounded(rng):
        points = plane(rng, COUNT // 4)[0].round()
        points[[EARLY, -EARLY]] = np.nan
        return points, 12

    check_like_the_cpu(partial(shoal.knn, on_nan="noise"), rounded, "indices", "distances")


def test_k_distances():
    for seed in range(2):
        points, _ = plane(np.random.default_rng(seed), 9_000_000)
        found = shoal.k_distances(points, 3, device="cuda")
    assert np.array_equal(found, shoal.k_distances(points, 3, device="cpu"))


def test_knn_in_many_batches():
    check_like_the_cpu(shoal.knn, lambda rng: (plane(rng, 400_000)[0], 70), "indices")


def test_k_distances_of_a_lattice_where_all_are_ties():
    for step in (1, 2):
        cells = np.random.default_rng(0).permutation(3000 * 3000)
        places = np.stack([cells % 3000, cells // 3000], axis=1)
        found = shoal.k_distances(places.astype(np.float32) * step, 4, device="cuda")
    is_corner = np.isin(places, [0, 2999]).all(axis=1)
    assert np.array_equal(found, np.where(is_corner, 8**0.5, 2))


def test_pinned_points():
    cupyx = pytest.importorskip("cupyx")
    pinned = cupyx.empty_pinned((COUNT, 2), np.float32)

    def in_pinned_memory(rng):
        pinned[:], eps = plane(rng)
        return pinned, eps

    check_like_the_cpu(shoal.dbscan, in_pinned_memory, "labels")


def test_remove_unused_nodes():
    check_like_the_cpu(shoal.remove_unused_nodes, edges_among(COUNT), "edges", "kept")


def test_cut_edges():
    def scored(rng):
        return edges_among(COUNT)(rng)[0], np.sort(rng.random(COUNT)), 0.3

    check_like_the_cpu(shoal.cut_edges, scored, "edges", "scores")


def test_tracks():
    def sparse(rng):
        return rng.integers(0, COUNT, (2, COUNT // 3), np.int32), None, COUNT

    check_like_the_cpu(shoal.build_tracks, sparse, "labels", "offsets", "nodes")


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


@pytest.mark.parametrize("shape", [(COUNT // 3, 3), (2500, 2501), (70, 90_001), (190, 181, 183)])
@pytest.mark.parametrize("order", "CF")
def test_scans_along_each_axis(shape, order):
    rng = np.random.default_rng(0)
    for axis in [*range(len(shape))] * 2:
        values = np.asarray(rng.integers(-9, 10, shape, np.int32), order=order)
        expected = np.cumsum(values, axis)
        assert np.array_equal(shoal.scan(values, axis=axis, device="cuda"), expected)
        backwards = shoal.scan(
            np.flip(values, axis).copy(order), axis=axis, reverse=True, device="cuda"
        )
        assert np.array_equal(np.flip(backwards, axis), expected)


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

"""Node removal, edge cuts and track building. The C suite has the twins of the three methods."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from scipy.io import mmread
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

import shoal

NODES = 5000
EDGES = np.random.default_rng(0).integers(0, NODES, (2, 2000))
SCORES = np.random.default_rng(1).random(2000, np.float32)


def equal(found, expected):
    np.testing.assert_array_equal(found, expected, strict=True)


def listed(tracks):
    return [part.tolist() for part in np.split(tracks.nodes, tracks.offsets[1:-1])]


def awkward_features(rows):
    numbers = np.arange(rows)
    records = np.zeros(rows, [("id", "u8"), ("flag", "u1")])
    records["id"] = 2**63 + numbers.astype(np.uint64)
    return [
        np.asfortranarray(np.outer(numbers, [1.0, 2, 3])),
        numbers.astype(np.float16)[::-1],
        numbers.astype(">i4"),
        numbers.astype("U5"),
        numbers.astype("datetime64[s]"),
        numbers.astype(str).astype(object),
        np.ma.masked_less(numbers, 100),
        records,
        records["id"],
        np.broadcast_to(numbers[:, None, None, None, None], (rows, 2, 1, 3, 2)),
        np.empty((rows, 0)),
    ]


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
def test_node_removal(device, dtype):
    edges, features = EDGES.astype(dtype), awkward_features(NODES)
    found = shoal.remove_unused_nodes(edges, features=features, device=device)
    kept, renumbered = np.unique(edges, return_inverse=True)
    equal(found.kept, kept)
    equal(found.edges, renumbered.reshape(2, -1).astype(dtype))
    equal(edges, EDGES.astype(dtype))
    for rows, feature in zip(found.features, features, strict=True):
        equal(rows, feature[kept])
    equal(shoal.remove_unused_nodes(edges, features=features[0]).features, features[0][kept])


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_edge_cut(device, dtype):
    scores, features = SCORES.astype(dtype), awkward_features(len(SCORES))
    scores[:3] = np.nan, 0.1, np.inf
    found = shoal.cut_edges(EDGES, scores, 0.1, features=tuple(features), device=device)
    passed = scores > 0.1
    equal(found.edges, EDGES[:, passed])
    equal(found.scores, scores[passed])
    for rows, feature in zip(found.features, features, strict=True):
        equal(rows, feature[passed])


def test_no_edges_is_a_result(device):
    none = np.empty((2, 0), np.int32)
    used = shoal.remove_unused_nodes(none, features=np.ones((4, 3)), device=device)
    assert (used.edges.shape, used.kept.shape, used.features.shape) == ((2, 0), (0,), (0, 3))
    assert shoal.cut_edges(EDGES, SCORES, 1, device=device).edges.shape == (2, 0)
    assert shoal.cut_edges([[], []], [], 0.5, device=device).features is None
    for method in ("components", "junctions", "walk"):
        tracks = shoal.build_tracks(none, [], method=method, order=[1, 2], device=device)
        assert (tracks.labels.tolist(), tracks.offsets.tolist()) == ([-1, -1], [0])
    assert shoal.build_tracks(none, [], device=device).n_tracks == 0


def test_tracks_are_scipys_larger_components(device):
    order = np.random.default_rng(2).integers(0, 5, NODES).astype(np.uint64) + np.uint64(2**63 - 2)
    found = shoal.build_tracks(EDGES, SCORES, cut=0.2, order=order, device=device)
    edges = EDGES[:, SCORES > 0.2]
    labels = connected_components(coo_array((edges[0] + 1, edges), (NODES, NODES)), False)[1]
    groups = [np.flatnonzero(labels == k) for k in np.flatnonzero(np.bincount(labels) >= 3)]
    assert listed(found) == [sorted(group, key=order.__getitem__) for group in groups]
    assert (found.offsets.dtype, found.nodes.dtype) == (np.int64, np.int32)
    equal(np.flatnonzero(found.labels >= 0), np.sort(np.concatenate(groups)))


@pytest.mark.parametrize("method", ["components", "junctions", "walk"])
@pytest.mark.parametrize("shape", ["sorted", "reversed", "shuffled"])
def test_a_path_of_millions(device, method, shape):
    path = np.arange(2_000_000, dtype=np.int32)[:: -1 if shape == "reversed" else 1]
    if shape == "shuffled":
        path = np.random.default_rng(0).permutation(path)
    order = np.append(np.argsort(path), 0)  # the last node is alone
    edges = np.stack([path[:-1], path[1:]])
    found = shoal.build_tracks(edges, None, method=method, order=order, device=device)
    assert (found.n_tracks, found.labels[-1]) == (1, -1)
    equal(found.nodes, path)


@pytest.mark.parametrize("method", ["junctions", "walk"])
def test_a_star_keeps_its_first_best_ray(device, method):
    rays = np.arange(1, 200_000)
    scores = np.where(rays % 777 == 0, 0.9, 0.8)
    order = np.arange(200_000) > 0
    options = {"method": method, "min_size": 2, "order": order, "device": device}
    assert listed(shoal.build_tracks([rays, 0 * rays], scores, **options)) == [[0, 777]]


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"method": "best"}, ValueError, "method is 'best'"),
        ({"method": "walk"}, ValueError, "needs an order"),
        ({"min_size": 0}, ValueError, "min_size is 0"),
        ({"cut": np.nan}, ValueError, "cut is NaN"),
        ({"scores": SCORES[1:]}, ValueError, r"scores has shape \(1999\)"),
        ({"scores": EDGES[0]}, TypeError, "scores has dtype int64"),
        ({"n_nodes": NODES, "order": [1.0]}, ValueError, "order has shape"),
        ({"order": np.zeros(10)}, ValueError, "edge 0 has .* not below 10"),
    ],
)
def test_bad_input_is_refused_by_name(device, options, error, words):
    with pytest.raises(error, match=words):
        shoal.build_tracks(EDGES, **{"scores": SCORES, **options}, device=device)


def test_features_of_the_wrong_length_are_named(device):
    with pytest.raises(ValueError, match=r"feature 1 has shape \(3\); it must have 5000 rows"):
        shoal.remove_unused_nodes(EDGES, features=[np.ones(NODES), np.ones(3)], device=device)


def test_tensors_stay_where_they_are(device):
    torch = pytest.importorskip("torch")
    edges, ids = torch.tensor(EDGES, device=device), np.arange(NODES) + 10**15
    halves = torch.rand(NODES, 3, device=device).to(torch.bfloat16)
    used = shoal.remove_unused_nodes(edges, features=[halves, ids])
    assert used.edges.device == used.kept.device == edges.device
    assert torch.equal(used.features[0], halves[used.kept])
    equal(used.features[1], ids[np.unique(EDGES)])
    scores = torch.tensor(SCORES, device=device).half().requires_grad_()
    assert torch.equal(shoal.cut_edges(edges, scores, 0.5).scores, scores[scores > 0.5])


def test_jax_arrays():
    jnp = pytest.importorskip("jax.numpy")
    edges, halves = jnp.array(EDGES), jnp.arange(NODES, dtype=jnp.bfloat16)
    used = shoal.remove_unused_nodes(edges, features=halves)
    assert used.features.dtype == halves.dtype
    assert (used.features == halves[used.kept]).all()
    assert listed(shoal.build_tracks(edges, SCORES)) == listed(shoal.build_tracks(EDGES, SCORES))


def test_the_tensor_example(capsys):
    pytest.importorskip("torch")
    names = runpy.run_path(Path(__file__).parents[2] / "examples/tracks_from_tensors.py")
    assert capsys.readouterr().out == f"10000 tracks of 10 hits, on {names['device']}\n"
    assert (names["track_hits"].diff(dim=1) == 1).all()


def test_used_nodes_of_real_graphs(real_data, device):
    coauthors = np.array(coo_array(mmread(real_data / "netscience.mtx")).nonzero())
    assert len(shoal.remove_unused_nodes(coauthors, 1589, device=device).kept) == 1461
    routers = np.loadtxt(real_data / "as20graph.txt", np.int64).T
    used = shoal.remove_unused_nodes(routers, device=device)
    assert len(used.kept) == 6474
    assert shoal.connected_components(used.edges, device=device).n_components == 1


@pytest.mark.parametrize("method", ["components", "junctions", "walk"])
def test_trackml_truth(real_data, device, method):
    table = real_data / "trackml-event000000001-truth.csv.gz"
    truth = np.genfromtxt(table, delimiter=",", names=True, dtype=None)
    distance = np.sqrt(truth["tx"] ** 2 + truth["ty"] ** 2 + truth["tz"] ** 2)
    particle = truth["particle_id"]
    outwards = np.lexsort([distance, particle])
    edges = np.stack([outwards[:-1], outwards[1:]])
    scores = 1.0 * ((particle[edges[0]] == particle[edges[1]]) & (particle[edges[0]] != 0))
    found = shoal.build_tracks(edges, scores, method=method, order=distance, device=device)
    assert found.n_tracks == 431
    for track in listed(found):
        assert track == outwards[particle[outwards] == particle[track[0]]].tolist()


@pytest.mark.parametrize("crowded", [0, 0.5, 1])
def test_a_long_track_is_sorted_stably(crowded, device):
    """The share `crowded` of the orders differ only in their low bits, and tie often."""
    rng, count = np.random.default_rng(0), 200_000
    order = rng.integers(0, 2**64, count, np.uint64)
    order[rng.random(count) < crowded] >>= 50
    chain = np.stack([np.arange(count - 1), np.arange(1, count)])
    found = shoal.build_tracks(chain, None, order=order, device=device, threads=2)
    np.testing.assert_array_equal(found.nodes, np.argsort(order, kind="stable"))

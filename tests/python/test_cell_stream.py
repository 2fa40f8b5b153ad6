"""Streams of hits against SciPy and against one call, however they are cut."""

import copy
import pickle

import numpy as np
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import cKDTree

import shoal

WINDOW, LATENESS = 200, 5000


def hits(count, seed=0):
    rng = np.random.default_rng(seed)
    which = np.sort(rng.integers(0, count // 4, count))
    module, x, y = rng.integers(0, (2, 40, 40), (count // 4, 3))[which].T
    x, y = np.array([x, y]) + rng.integers(0, 3, (2, count))
    time = 2**60 + 60 * which + rng.integers(0, 300, count)
    order = np.argsort(time + rng.integers(0, LATENESS, count))
    return [own[order] for own in (module, x, y, rng.integers(1, 99, count), time)]


def scipy_labels(module, x, y, time):
    step = WINDOW - 1
    points = np.c_[2 * step * module, step * x, step * y, time - time.min()]
    pairs = cKDTree(points).query_pairs(step, np.inf, output_type="ndarray")
    return connected_components(coo_array((np.ones(len(pairs)), pairs.T), (len(x),) * 2), False)[1]


def run(stream, columns, cuts):
    chunks = zip(*(np.split(own, cuts) for own in columns), strict=True)
    return [*(stream.push(*chunk) for chunk in chunks), stream.finish()]


@pytest.mark.parametrize("chunks", [1, 7, 300])
def test_any_cuts_give_the_clusters_of_one_call(device, chunks):
    columns = hits(30_000)
    cuts = np.sort(np.random.default_rng(1).integers(0, 30_001, chunks - 1))
    parts = run(shoal.CellStream(WINDOW, LATENESS, labels=True, device=device), columns, cuts)
    labels = np.full(30_000, -2)
    for part in parts:
        labels[part.hits] = part.labels
    expected = scipy_labels(*columns[:3], columns[4])
    sizes = [part.n_clusters for part in parts]
    assert [part.first_cluster for part in parts] == np.cumsum([0, *sizes[:-1]]).tolist()
    assert sum(sizes) == expected.max() + 1 == len(np.unique(np.c_[labels, expected], axis=0))
    assert sum(len(part.hits) for part in parts) == 30_000

    whole = shoal.cluster_cells(*columns[:4], time=columns[4], time_window=WINDOW, device=device)
    for name, values in whole.measurements.items():
        streamed = np.concatenate([part.measurements[name] for part in parts])
        np.testing.assert_array_equal(streamed[labels], values[whole.labels], name, strict=True)


def test_a_pixel_that_fires_for_ever_costs_no_memory(device):
    stream, held = shoal.CellStream(WINDOW, LATENESS, device=device), []
    for chunk in range(30):
        time = 100.0 * np.arange(5000 * chunk, 5000 * (chunk + 1))
        found = stream.push(None, np.full(5000, 9), np.arange(5000) % 2, np.full(5000, 2), time)
        assert (found.n_clusters, found.hits, stream.n_open_clusters) == (0, None, 1)
        held.append(stream.n_held_hits)
    assert max(held) <= (LATENESS + WINDOW) / 100 + 2
    last = {name: values.tolist() for name, values in stream.finish().measurements.items()}
    assert (last["size"], last["charge"], last["time"]) == ([150_000], [300_000], [0])
    assert (last["local0"], last["local1"]) == ([9.5], [1])
    assert last["var_local1"] == [pytest.approx(0.25 + 1 / 12)]


def test_a_late_hit_says_the_lateness_that_it_needs(device):
    stream = shoal.CellStream(2, 10, device=device)
    stream.push(None, [0], [0], None, [100.0])
    with pytest.raises(ValueError, match=r"lateness must be at least 10\.25"):
        stream.push(None, [0, 0], [0, 0], None, [101.0, 89.75])
    assert stream.push(None, [0], [0], None, [90.0]).n_clusters == 0
    assert stream.finish().measurements["time"].tolist() == [100, 90]
    with pytest.raises(ValueError, match="finished"):
        stream.push(None, [0], [0], None, [200.0])


def test_empty_chunks_keep_the_dtypes(device):
    stream = shoal.CellStream(2, 10, labels=True, threshold=0, columns=["time"], device=device)
    assert stream.push([], [], [], [], []).n_clusters == 0
    dropped = stream.push(None, [0, 5], None, [1, -1], np.array([3, 4], np.uint16))
    assert (dropped.hits.tolist(), dropped.labels.tolist()) == ([1], [-1])
    assert stream.push([], [], [], [], []).measurements["time"].dtype == np.uint16
    assert stream.finish().measurements["time"].tolist() == [3]
    assert stream.finish().first_cluster == 1
    assert shoal.CellStream(2, 10, device=device).finish().measurements["size"].shape == (0,)


@pytest.mark.parametrize("library", ["torch", "cupy", "jax.numpy"])
def test_arrays_come_back_in_their_kind(device, library):
    module = pytest.importorskip(library)
    if library == "cupy" and device == "cpu":
        pytest.skip("CuPy has no arrays on the host")
    where = {"device": device} if library == "torch" else {}
    x, time = (module.asarray(np.array(own, np.int32), **where) for own in ([0, 1, 1], [0, 1, 50]))
    stream = shoal.CellStream(2, 10, labels=True)
    found, last = stream.push(None, x, None, None, time), stream.finish()
    assert type(found.labels) is type(last.measurements["size"]) is type(x)
    assert (found.hits.tolist(), last.labels.tolist()) == ([0, 1], [1])


def test_a_cancelled_push_loses_nothing():
    def cancel(fraction):
        if fraction > 0.5:
            raise KeyboardInterrupt

    columns, stream = hits(4000), shoal.CellStream(WINDOW, LATENESS)
    first = stream.push(*(own[:2000] for own in columns))
    with pytest.raises(KeyboardInterrupt):
        stream.push(*(own[2000:] for own in columns), progress=cancel)
    parts = [first, stream.push(*(own[2000:] for own in columns)), stream.finish()]
    assert sum(part.measurements["size"].sum() for part in parts) == 4000
    assert (
        sum(part.n_clusters for part in parts) == scipy_labels(*columns[:3], columns[4]).max() + 1
    )


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"time_window": np.inf}, "finite time_window"),
        ({"lateness": -1}, "lateness is -1"),
        ({"columns": ["mass"]}, "a column is 'mass'"),
        ({"device": "tpu"}, "device is 'tpu'"),
    ],
)
def test_bad_settings_are_refused_at_once(settings, words):
    with pytest.raises(ValueError, match=words):
        shoal.CellStream(**{"time_window": 1, "lateness": 1, **settings})


def test_results_are_pickled_with_their_format_and_streams_are_not():
    stream = shoal.CellStream(1, 1)
    result = stream.push(None, [0, 9], None, None, [0, 9])
    assert pickle.loads(pickle.dumps(result)).measurements["local0"].tolist() == [0.5]
    object.__setattr__(result, "_format", 2)
    with pytest.raises(ValueError, match="pickled in format 2"):
        pickle.loads(pickle.dumps(result))
    with pytest.raises(TypeError, match="cannot be pickled or copied"):
        copy.copy(stream)

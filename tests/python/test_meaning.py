"""What the names, units and large integers of the caller's arrays mean."""

import pickle

import numpy as np
import pytest

import shoal

pd = pytest.importorskip("pandas")

EPOCH = 1_700_000_000_000_000_000
OFFSETS = np.array([0, 10, 100, 110, 1000, 1010])
PAIRS = [0, 0, 1, 1, 2, 2]
# At 60 degrees north the first two are 33 m apart. With the columns swapped they would be 67.
PLACES = {"lon": [10, 10.0006, 12, 12.0001], "lat": [60, 60, 61, 61]}


def frame_of(kind, columns):
    return pd.DataFrame(columns) if kind == "pandas" else pytest.importorskip(kind).table(columns)


@pytest.mark.parametrize("kind", ["pandas", "pyarrow"])
@pytest.mark.parametrize("names", [["lon", "lat"], ["lat", "lon"]])
def test_longitude_and_latitude_go_by_name(kind, names):
    frame = frame_of(kind, {name.title(): np.array(PLACES[name], float) for name in names})
    plain = np.column_stack([PLACES["lat"], PLACES["lon"]])
    found = shoal.dbscan(frame, 50, 2, metric="geo")
    assert found.labels.tolist() == [0, 0, 1, 1]
    assert shoal.predict(plain, found, frame).tolist() == [0, 0, 1, 1]
    assert shoal.Index(plain, metric="geo").count(frame, 50).tolist() == [2, 2, 2, 2]
    summary = shoal.summarize(frame, found.labels, metric="geo")
    assert summary["lower"][0].tolist() == [PLACES[name][0] for name in names]


def test_x_and_y_keep_their_order_with_a_warning():
    frame = pd.DataFrame({"x": PLACES["lon"], "y": PLACES["lat"]})
    with pytest.warns(UserWarning, match="pass the columns y, x") as caught:
        assert shoal.dbscan(frame, 50, 2, metric="geo").labels.tolist() == [-1, -1, 0, 0]
    assert caught[0].filename == __file__


def test_a_unit_is_not_dropped_in_silence():
    class Quantity(np.ndarray):
        unit = "Mpc"

    with pytest.warns(UserWarning, match="points is in Mpc"):
        shoal.dbscan(np.zeros((3, 2)).view(Quantity), 1)


def in_torch(values):
    return pytest.importorskip("torch").as_tensor(values)


def in_jax(values):
    jax = pytest.importorskip("jax")
    with jax.enable_x64(True):
        return jax.numpy.asarray(values)


@pytest.mark.parametrize(
    "make",
    [
        lambda times: times,
        lambda times: -times,
        lambda times: times.astype(np.uint64) + np.uint64(2**63),
        lambda times: times - EPOCH + 2**53 - 55,
        lambda times: [[time, 0.5] for time in times.tolist()],
        lambda times: pd.DataFrame({"x": 0.5, "t": times}),
        lambda times: pd.Series(times),
        in_torch,
        in_jax,
    ],
)
def test_large_integers_keep_their_differences(make, device):
    points, queries = make(EPOCH + OFFSETS), make(EPOCH + np.array([130, 131]))
    found = shoal.dbscan(points, 20, 2, device=device)
    assert found.labels.tolist() == PAIRS
    assert shoal.hdbscan(points, 2, device=device).labels.tolist() == PAIRS
    assert shoal.knn(points, 1, queries=queries, device=device)[0].tolist() == [[3], [3]]
    index = pickle.loads(pickle.dumps(shoal.Index(points, device=device)))
    for searched in (points, index):
        assert shoal.predict(searched, found, queries).tolist() == [1, -1]


def test_a_summary_of_large_integers_is_in_their_own_range():
    summary = shoal.summarize(EPOCH + OFFSETS, PAIRS)
    assert summary["radius"].tolist() == [5, 5, 5]
    assert summary["centroid"][:, 0].tolist() == [float(EPOCH + k) for k in (5, 105, 1005)]


def test_large_integers_beside_a_missing_one():
    frame = pd.DataFrame({"t": pd.array([None, *(EPOCH + OFFSETS).tolist()], "Int64"), "x": 0.5})
    assert shoal.dbscan(frame, 20, 2, on_nan="noise").labels.tolist() == [-1, *PAIRS]


def test_integers_that_span_too_much_are_refused():
    assert shoal.dbscan([0, 2**53 - 1, 2**53], 1, 2).labels.tolist() == [-1, 0, 0]
    with pytest.raises(ValueError, match="span 9,007,199,254,740,993 on axis 0"):
        shoal.dbscan([0, 2**53 + 1], 1)


def test_times_without_a_window_get_a_warning():
    with pytest.warns(UserWarning, match="time_window keeps them apart"):
        assert shoal.cluster_cells(None, [1, 2], [1, 1], time=[0, 900]).n_clusters == 1


@pytest.mark.parametrize("make", [np.asarray, in_torch])
def test_a_scan_has_the_dtype_that_is_asked_for(make):
    flags, wanted = make([True, False, True]), make([0]).dtype
    for dtype in (wanted, "int64", np.int64):
        sums = shoal.scan(flags, dtype=dtype)
        assert (sums.dtype, sums.tolist()) == (wanted, [1, 1, 2])
    assert shoal.scan(make(np.full(2, 2**30, np.int32)), dtype="int64").tolist()[1] == 2**31
    with pytest.raises(TypeError, match="dtype is int8; it must be one of int32"):
        shoal.scan(flags, dtype="int8")

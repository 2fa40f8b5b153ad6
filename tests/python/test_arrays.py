"""Each array library: results of its kind, no copies, and the order of streams."""

import tracemalloc

import numpy as np
import pytest

import shoal
from oracle import assert_matches, blobs

POINTS = np.round(4 * blobs(3000, 3))  # whole numbers that every dtype below holds
EPS = 4


def check(found, points=POINTS):
    assert_matches(found, points, EPS, 5)


def in_records(points):
    records = np.zeros(len(points), [("flag", "u1"), ("at", "f4", 3)])
    records["at"] = points
    return records["at"]


@pytest.mark.parametrize(
    "form",
    [
        np.asfortranarray,
        np.ndarray.tolist,
        in_records,
        lambda points: points[::-1, ::-1].copy()[::-1, ::-1],
        lambda points: np.broadcast_to(points, points.shape),
        *(lambda points, to=to: points.astype(to) for to in ["i2", "i8", "f2", ">f8", "g", "O"]),
    ],
)
def test_numpy_forms(device, form):
    found = shoal.dbscan(form(POINTS), EPS, device=device)
    assert (found.labels.dtype, found.core.dtype) == (np.int32, bool)
    assert found.device.startswith(device)
    check(found)


def test_large_integers_do_not_pass_through_float32():
    found = shoal.dbscan(np.array([2**30, 2**30 + 1, 2**30 + 3], np.int32), 1, 2)
    assert found.labels.tolist() == [0, 0, -1]


def test_missing_values_of_pandas_are_nan():
    frame = pytest.importorskip("pandas").DataFrame({"x": [0, None, 1], "y": [0.5, 0, 0.5]})
    found = shoal.dbscan(frame.convert_dtypes(), 1, 2, on_nan="noise")
    assert found.labels.tolist() == [0, -1, 0]


@pytest.mark.skipif(np.longdouble().itemsize == 8, reason="a long double is a float64 here")
def test_long_double_weights_are_refused_by_name():
    with pytest.raises(TypeError, match="weights has dtype float128"):
        shoal.dbscan([0, 5], 1, 2, weights=np.longdouble([1, 2]))


def test_sparse_points_are_refused_with_the_cure():
    with pytest.raises(TypeError, match="points is sparse; pass"):
        shoal.dbscan(pytest.importorskip("scipy.sparse").eye(3), 1)


def test_numpy_input_is_not_copied():
    columns = blobs(200_000, 5, dtype=np.float64)[:, 1:4]
    tracemalloc.start()
    found = shoal.dbscan(columns, 1, device="cpu")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.2 * (found.labels.nbytes + found.core.nbytes)


@pytest.mark.parametrize("dtype", ["float32", "float64", "float16", "int64"])
def test_torch(device, dtype):
    torch = pytest.importorskip("torch")
    points = torch.tensor(POINTS.T.copy(), dtype=getattr(torch, dtype), device=device).T
    for computing in ("auto", "cpu", device):
        found = shoal.dbscan(points.requires_grad_(dtype != "int64"), EPS, device=computing)
        assert (found.labels.dtype, found.core.dtype) == (torch.int32, torch.bool)
        assert found.labels.device == found.core.device == points.device
        assert found.device.startswith("cpu" if computing == "cpu" else device)
        check(found)
    assert shoal.dbscan(points[:0], EPS).labels.shape == (0,)


@pytest.mark.parametrize("dtype", ["float32", "float16", "int32"])
def test_jax(device, dtype):
    jax = pytest.importorskip("jax")
    points = jax.device_put(POINTS.astype(dtype), jax.devices(device)[0])
    found = shoal.dbscan(points, EPS)
    assert isinstance(found.labels, jax.Array)
    assert found.labels.devices() == found.core.devices() == points.devices()
    shoal.release_memory()
    check(found)
    assert shoal.dbscan(points[:0], EPS).labels.shape == (0,)
    with pytest.raises(TypeError, match="outside jit"):
        jax.jit(lambda traced: shoal.dbscan(traced, EPS).labels)(points)


def test_jax_integers_do_not_pass_through_float32():
    jax = pytest.importorskip("jax")
    found = shoal.dbscan(jax.numpy.array([2**30, 2**30 + 1, 2**30 + 3]), 1, 2)
    assert found.labels.tolist() == [0, 0, -1]


@pytest.mark.usefixtures("gpu")
@pytest.mark.parametrize("dtype", ["float32", "float64", "int16"])
def test_cupy(dtype):
    cupy = pytest.importorskip("cupy")
    points = cupy.asarray(POINTS, dtype)
    found = shoal.dbscan(points, EPS)
    assert isinstance(found.labels, cupy.ndarray)
    check(found)
    check(shoal.dbscan(points[::-2], EPS), POINTS[::-2])
    assert shoal.dbscan(points[:0], EPS).labels.shape == (0,)


# In these, the points get their values only after slow work on a stream that blocks no other.


@pytest.mark.usefixtures("gpu")
def test_torch_side_stream():
    torch = pytest.importorskip("torch")
    source = torch.tensor(POINTS, device="cuda")
    points = torch.zeros_like(source)
    shoal.dbscan(points, EPS)  # allocating scratch would wait for the whole device
    with torch.cuda.stream(torch.cuda.Stream()):
        shoal.dbscan(points, EPS)
        torch.cuda._sleep(300_000_000)
        points.copy_(source)
        found = shoal.dbscan(points, EPS)
    check(found)


@pytest.mark.usefixtures("gpu")
def test_cupy_side_stream():
    cupy = pytest.importorskip("cupy")
    source, work = cupy.asarray(POINTS), cupy.ones((8192, 8192), "f4")
    points = cupy.zeros_like(source)
    cupy.cuda.Device().synchronize()
    with cupy.cuda.Stream(non_blocking=True):
        for wanted in (points, source):  # the first round warms up
            for _ in range(5):
                work @ work
            points[...] = wanted
            found = shoal.dbscan(points, EPS)
    check(found)


@pytest.mark.usefixtures("gpu")
def test_long_host_columns_cross_together():
    cupy, cupyx = pytest.importorskip("cupy"), pytest.importorskip("cupyx")
    rng, count = np.random.default_rng(0), 700_001
    pinned = cupyx.empty_pinned(count, np.int32)
    pinned[:] = rng.integers(0, 900, count)
    strided = rng.integers(0, 900, (count, 2))[:, 1]
    columns = rng.integers(0, 9, count, np.uint8), pinned, strided, rng.random(count)
    found = shoal.cluster_cells(*columns, device="cuda")
    expected = shoal.cluster_cells(*map(cupy.asarray, columns))
    assert np.array_equal(found.labels, expected.labels.get())
    for name, values in expected.measurements.items():
        assert np.array_equal(found.measurements[name], values.get())


@pytest.mark.usefixtures("gpu")
def test_jax_pending_computation():
    jax = pytest.importorskip("jax")
    late = jax.jit(lambda points, work: points * (work @ work @ work).min() / 8192**2)
    work = jax.numpy.ones((8192, 8192))
    shoal.dbscan(late(0 * POINTS, work), EPS)
    check(shoal.dbscan(late(POINTS, work), EPS))

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import shoal

UFUNCS = {"add": np.add, "mul": np.multiply, "min": np.fmin, "max": np.fmax}
WIDENED = {"?": "u4", "u1": "u4", "u2": "u4", "i1": "i4", "i2": "i4"}
REAL = [*WIDENED, "i4", "u4", "i8", "u8", "f4", "f8"]


def sample(shape, dtype, op):
    """Values for which the operator is exact in any order."""
    rng = np.random.default_rng(0)
    if dtype[0] == "f":
        return rng.choice([-1, 1] if op == "mul" else np.arange(-50, 50), shape).astype(dtype)
    return (rng.integers(-(2**63), 2**63, shape) | 1).astype(dtype)


@pytest.mark.parametrize("op", UFUNCS)
@pytest.mark.parametrize("dtype", REAL)
def test_against_numpy(device, dtype, op):
    values, result = sample((5, 70, 3, 20), dtype, op)[:, ::-1, :, 1::2], WIDENED.get(dtype, dtype)
    for axis in range(-4, 4):
        found = shoal.scan(values, op, axis=axis, device=device)
        assert_array_equal(found, UFUNCS[op].accumulate(values, axis, result), strict=True)
        keys = np.arange(values.shape[axis]) // 3 % 2
        starts = np.arange(0, len(keys), 3)
        reduced = shoal.reduce_by_key(keys, values, op, axis=axis, device=device)
        assert_array_equal(reduced.keys, keys[starts], strict=True)
        assert_array_equal(
            reduced.values, UFUNCS[op].reduceat(values, starts, axis, result), strict=True
        )


NAN, INF = np.nan, np.inf
KEYS = [7, 7, 3, 7, 7]


@pytest.mark.parametrize(
    ("values", "options", "expected"),
    [
        ([1, 2, 3, 4, 5], {"keys": KEYS}, [1, 3, 3, 4, 9]),
        ([1, 2, 3, 4, 5], {"keys": KEYS, "exclusive": True}, [0, 1, 0, 0, 4]),
        ([1, 2, 3, 4, 5], {"keys": KEYS, "reverse": True}, [3, 2, 3, 9, 5]),
        ([NAN, 3, NAN, 1], {"op": "min"}, [INF, 3, 3, 1]),
        ([1, NAN, 1], {}, [1, NAN, NAN]),
        ([True, False], {"op": "min", "exclusive": True}, [2**32 - 1, 1]),
        (np.int16([5, 6]), {"op": "max", "exclusive": True}, [-(2**31), 5]),
        (np.int32([2**31 - 1, 1]), {}, [2**31 - 1, -(2**31)]),
        ([[4, 5]], {"op": "mul", "exclusive": True}, [[1, 1]]),
        ([3 + 4j, -5, complex(9, NAN), 6j], {"op": "max"}, [3 + 4j, 3 + 4j, 3 + 4j, 6j]),
        ([3e200, 2e200j, 3e-200, 2e-200j], {"op": "min"}, [3e200, 2e200j, 3e-200, 2e-200j]),
        ([2e-200j, 3e-200, 2e200j, 3e200], {"op": "max"}, [2e-200j, 3e-200, 2e200j, 3e200]),
        ([], {"keys": []}, []),
    ],
)
def test_arrayfire_rules(device, values, options, expected):
    assert_array_equal(shoal.scan(values, **options, device=device), expected)


@pytest.mark.parametrize("shape", [(3,), (5000,), (300, 40)])
def test_a_sum_starts_from_positive_zero(device, shape):
    assert not np.signbit(shoal.scan(np.full(shape, -0.0), device=device)).any()


def test_a_long_float_sum_is_accurate_and_repeats(device):
    values = np.random.default_rng(0).random(12_000_001, np.float32)
    found = shoal.scan(values, device=device, threads=1)
    assert_allclose(found, np.cumsum(values, dtype=np.float64), rtol=2e-5)
    assert_array_equal(found, shoal.scan(values, device=device, threads=3))


def test_results_too_large_to_cache():
    values = sample(9_000_003, "i4", "add")
    keys = np.arange(len(values), dtype=np.int32) // 777
    inclusive = np.cumsum(values, dtype=np.int32)
    expected = inclusive - (inclusive - values)[keys * 777]
    memory = np.empty(len(values) + 8, np.int32)
    for offset in (0, 1, 4):  # each alignment has its own kind of store
        out = memory[offset : offset + len(values)]
        assert_array_equal(shoal.scan(values, out=out), inclusive)
        assert_array_equal(shoal.scan(values, keys=keys, out=out), expected)
        assert_array_equal(
            shoal.scan(values, keys=keys, out=out, exclusive=True), expected - values
        )


def test_in_place(device):
    values = np.ones((4, 6))
    part = values[:, ::2]
    assert shoal.scan(part, axis=1, out=part, device=device) is part
    assert_array_equal(values, [[1, 1, 2, 1, 3, 1]] * 4)


ONES = np.ones(5)


@pytest.mark.parametrize(
    ("change", "error", "words"),
    [
        ({"op": "sum"}, ValueError, "op is 'sum'"),
        ({"axis": 1}, np.exceptions.AxisError, "axis 1 is out of bounds"),
        ({"values": np.ones((1,) * 5)}, ValueError, "5 axes"),
        ({"values": np.ones(5, "f2")}, TypeError, "values has dtype float16"),
        ({"keys": ONES}, TypeError, "keys has dtype float64"),
        ({"keys": [1, 2]}, ValueError, r"keys has shape \(2\)"),
        ({"out": ONES[::-1]}, ValueError, "out overlaps values"),
        ({"out": np.ones(5, "f4")}, TypeError, "out has dtype float32"),
        ({"out": np.broadcast_to(1.0, 5)}, ValueError, "out must be writable"),
        ({"out": [0.0] * 5}, TypeError, "out must be"),
    ],
)
def test_bad_input_is_refused_by_name(change, error, words):
    with pytest.raises(error, match=words):
        shoal.scan(**{"values": ONES, **change})


@pytest.mark.parametrize("name", ["af_scan_accum.test", "af_scan_big0.test"])
@pytest.mark.parametrize("dtype", ["i4", "i8", "f8", "c16"])
def test_arrayfire_files(real_data, device, name, dtype):
    numbers = np.array((real_data / name).read_text().split(), np.int64)
    shape, count = numbers[1:5], numbers[5]
    values, *results = np.split(numbers[6 + count :], count + 1)
    for axis, expected in enumerate(results):
        found = shoal.scan(values.astype(dtype).reshape(shape, order="F"), axis=axis, device=device)
        assert_array_equal(found.ravel("F"), expected)


@pytest.mark.parametrize("name", ["torch", "jax.numpy", "cupy"])
def test_other_libraries(device, name):
    library = pytest.importorskip(name)
    place = {"torch": {"device": device}}.get(name, {})
    values = library.asarray(np.int8([1, 2, 3, 4, 5]), **place)
    found = shoal.scan(values, keys=KEYS, device=device)
    assert (type(found), found.tolist()) == (type(values), [1, 3, 3, 4, 9])
    keys, sums = shoal.reduce_by_key(np.array(KEYS) << 40, values, device=device)
    assert (type(sums), sums.tolist()) == (type(values), [3, 3, 9])
    assert keys.tolist() == [7 << 40, 3 << 40, 7 << 40]


@pytest.mark.usefixtures("gpu")
def test_lengths_past_32_bits():
    torch = pytest.importorskip("torch")
    if torch.cuda.mem_get_info()[0] < 45 << 30:
        pytest.skip("this needs 45 GiB of GPU memory")
    length, step = 2**32 + 2**20 + 5, 2**28
    values = torch.ones(length, dtype=torch.int64, device="cuda")
    shoal.scan(values, out=values)
    for begin in range(0, length, step):
        end = min(begin + step, length)
        assert torch.equal(values[begin:end], torch.arange(begin + 1, end + 1, device="cuda"))
    values //= 2**31
    ones = torch.ones(1, dtype=torch.int64, device="cuda").expand(length)
    keys, sizes = shoal.reduce_by_key(values, ones)
    assert (keys.tolist(), sizes.tolist()) == ([0, 1, 2], [2**31 - 1, 2**31, 2**20 + 6])
    del values
    torch.cuda.empty_cache()
    shoal.release_memory()


def test_a_scan_in_place_tells_autograd():
    torch = pytest.importorskip("torch")
    weights, values = torch.ones(3, requires_grad=True), torch.ones(3)
    loss = (weights * values).sum()
    assert shoal.scan(values, out=values).tolist() == [1, 2, 3]
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()

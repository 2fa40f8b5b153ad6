"""Objects that have only DLPack or the CUDA array interface, and the types that a checker sees.

Without a GPU, host memory stands in for a GPU's, so that all but the copies over the bus is run.
"""

import ctypes
import gc
import pickle
import subprocess
import sys
import tracemalloc
import weakref

import numpy as np
import pytest

import shoal
from oracle import assert_matches, blobs
from shoal import _foreign

POINTS = np.round(4 * blobs(600, 3))
ROWS = np.arange(len(POINTS))
EDGES = np.array([[0, 2, 2, 5], [2, 5, 6, 7]])
EPS = 4


class OnlyCapsule:
    def __init__(self, array):
        self._array = array

    def __dlpack__(self, **options):
        return self._array.__dlpack__(**options)


class OnlyDLPack(OnlyCapsule):
    def __dlpack_device__(self):
        return self._array.__dlpack_device__()


class OnlyInterface:
    def __init__(self, array, **changes):
        self._array = array
        own = getattr(array, "__cuda_array_interface__", None) or array.__array_interface__
        self.__cuda_array_interface__ = own | changes


class Elsewhere:
    """A capsule that names another device, and an address that would crash a reader."""

    def __init__(self, device_type):
        self._device_type = device_type

    def __dlpack__(self, **_):
        capsule = np.zeros((4, 2)).__dlpack__()
        signature = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        tensor = signature(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
        ctypes.c_void_p.from_address(tensor).value = 256
        ctypes.c_int32.from_address(tensor + 8).value = self._device_type
        return capsule


class DeclaredElsewhere(Elsewhere):
    def __dlpack_device__(self):
        return self._device_type, 0


@pytest.fixture
def _host_as_gpu(monkeypatch):
    monkeypatch.setattr(_foreign, "_gpu_of", lambda name, address: "cpu")


@pytest.fixture(params=[OnlyDLPack, OnlyCapsule, OnlyInterface])
def wrap(request, device):
    if device == "cuda":
        cupy = pytest.importorskip("cupy")
        return lambda array: request.param(cupy.asarray(array))
    if request.param is OnlyInterface:
        request.getfixturevalue("_host_as_gpu")
    return request.param


@pytest.mark.parametrize("dtype", ["float32", "float64", "float16", "int16", "int64"])
def test_points_of_each_dtype(wrap, dtype):
    found = shoal.dbscan(wrap(POINTS.astype(dtype)), EPS)
    assert type(found.labels) is np.ndarray
    assert_matches(found, POINTS, EPS, 5)


def test_points_are_clustered_where_they_lie(wrap, device):
    assert shoal.dbscan(wrap(POINTS), EPS).device.startswith(device)


@pytest.mark.parametrize("points", [POINTS[::-2, 1:], np.asfortranarray(POINTS), POINTS[:, :1]])
def test_strides(wrap, points):
    assert_matches(shoal.dbscan(wrap(points), EPS), points, EPS, 5)


def test_no_points_and_large_integers(wrap):
    assert shoal.dbscan(wrap(POINTS[:0]), EPS).labels.shape == (0,)
    assert shoal.fof(wrap(2**60 + np.array([0, 1, 3])), 1).labels.tolist() == [0, 0, -1]


def stored_hierarchy(of):
    hierarchy = shoal.hdbscan(of(POINTS), groups=of(ROWS % 2)).hierarchy
    return pickle.loads(pickle.dumps(hierarchy)).cut(EPS)


CALLS = {
    "options": lambda of: (
        shoal.dbscan(
            of(POINTS),
            EPS,
            weights=of(np.float16(ROWS % 3)),
            groups=of(ROWS % 2),
            mask=of(ROWS % 7 > 0),
            time=of(ROWS),
            time_eps=300,
            box=of(np.array(500.0)),
        ).labels
    ),
    "beside NumPy": lambda of: shoal.dbscan(POINTS, EPS, weights=of(ROWS % 3)).labels,
    "predict": lambda of: shoal.predict(of(POINTS), shoal.dbscan(POINTS, EPS), of(POINTS + 1)),
    "summarize": lambda of: shoal.summarize(of(POINTS), of(ROWS % 5), values={"v": of(POINTS)}),
    "hierarchy": stored_hierarchy,
    "index": lambda of: shoal.Index(of(POINTS)).knn(of(POINTS[:9]), 3),
    "graph": lambda of: shoal.radius_graph(of(POINTS), EPS).edges(),
    "features": lambda of: shoal.remove_unused_nodes(of(EDGES), features=of(POINTS[:8])).features,
    "tracks": lambda of: shoal.build_tracks(of(EDGES), of(np.ones(4)), order=of(-ROWS[:9])).nodes,
    "cells": lambda of: shoal.cluster_cells(of(ROWS // 9), of(ROWS % 9 // 2), None).measurements,
    "scan": lambda of: shoal.scan(of(ROWS), keys=of(ROWS // 9), dtype="float64"),
    "flatten": lambda of: shoal.flatten({"place": of(POINTS)}),
}


def as_columns(result):
    return result if isinstance(result, dict) else {"only": np.asarray(result)}


@pytest.mark.parametrize("name", CALLS)
def test_every_argument_takes_them(wrap, name):
    found, expected = (as_columns(CALLS[name](of)) for of in (wrap, lambda array: array))
    assert found.keys() == expected.keys()
    for key, column in expected.items():  # a GPU adds floats in another order
        np.testing.assert_allclose(found[key], column, rtol=1e-6, atol=1e-9)
        assert (type(found[key]), found[key].dtype) == (np.ndarray, column.dtype)


def test_they_are_neither_copied_nor_kept(wrap):
    given = wrap(blobs(200_000, 2, dtype=np.float64))
    tracemalloc.start()
    found = shoal.dbscan(given, 0.1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.2 * (found.labels.nbytes + found.core.nbytes)
    memory = weakref.ref(given._array)
    del given
    gc.collect()
    assert memory() is None


@pytest.mark.parametrize("kind", [Elsewhere, DeclaredElsewhere])
@pytest.mark.parametrize(("device_type", "words"), [(10, "ROCm"), (99, "DLPack type 99")])
def test_an_unknown_device_is_refused(kind, device_type, words):
    with pytest.raises(TypeError, match=f"points .*is on a device of {words}; copy it"):
        shoal.dbscan(kind(device_type), 1)
    with pytest.raises(TypeError, match=f"weights .*is on a device of {words}"):
        shoal.dbscan([0, 1, 2, 3], 1, weights=kind(device_type))


def test_a_known_library_on_an_unknown_device_is_refused(monkeypatch):
    """PyTorch for ROCm calls its device cuda, and only the capsule tells."""
    torch = pytest.importorskip("torch")
    monkeypatch.setattr(torch.utils.dlpack, "to_dlpack", lambda _: Elsewhere(10).__dlpack__())
    with pytest.raises(TypeError, match="is on a device of ROCm"):
        shoal.dbscan(torch.zeros(4, 2), 1)


def test_an_unknown_device_serves_by_its_own_copy():
    class Copies(DeclaredElsewhere):
        def __array__(self, dtype=None, copy=None):
            return POINTS

    assert_matches(shoal.dbscan(Copies(8), EPS), POINTS, EPS, 5)


def test_an_interface_to_memory_that_is_not_cudas_is_refused():
    with pytest.raises(TypeError, match="points is on no GPU that shoal can use"):
        shoal.dbscan(OnlyInterface(POINTS), EPS)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"mask": object()}, "points has masked values"),
        ({"stream": 0}, "points names the stream 0"),
        ({"typestr": ">f4"}, "points has dtype >f4"),
        ({"typestr": "<M8[s]"}, "points has dtype datetime64"),
        ({"strides": (13, 4)}, "must step by whole elements"),
        ({"strides": (8,)}, "must step by whole elements"),
        ({"shape": (-1, 3)}, "negative"),
    ],
)
def test_a_wrong_interface_is_refused(changes, words):
    with pytest.raises((TypeError, ValueError), match=words):
        shoal.dbscan(OnlyInterface(POINTS, **changes), EPS)


def test_a_dtype_that_shoal_lacks_is_refused():
    torch = pytest.importorskip("torch")
    with pytest.raises(TypeError, match="points has dtype bfloat16"):
        shoal.dbscan(OnlyCapsule(torch.zeros(4, 2, dtype=torch.bfloat16)), 1)


@pytest.mark.usefixtures("_host_as_gpu")
def test_the_interfaces_stream_is_waited_for(monkeypatch):
    streams, borrowed = [], _foreign.borrowed
    monkeypatch.setattr(
        _foreign, "borrowed", lambda *given: streams.append(given[2]) or borrowed(*given)
    )
    assert_matches(shoal.dbscan(OnlyInterface(POINTS, stream=77), EPS), POINTS, EPS, 5)
    assert streams == [77]


@pytest.mark.usefixtures("gpu")
@pytest.mark.parametrize("kind", [OnlyDLPack, OnlyInterface])
def test_points_that_come_late_on_a_side_stream(kind):
    cupy = pytest.importorskip("cupy")
    source, work = cupy.asarray(POINTS), cupy.ones((8192, 8192), "f4")
    points = cupy.zeros_like(source)
    cupy.cuda.Device().synchronize()
    with cupy.cuda.Stream(non_blocking=True):
        for wanted in (points, source):  # the first round warms up
            for _ in range(5):
                work @ work
            points[...] = wanted
            found = shoal.dbscan(kind(points), EPS)
    assert_matches(found, POINTS, EPS, 5)


PROGRAM = """
import numpy as np
from numpy.typing import NDArray
import shoal

class Foreign:
    def __dlpack__(self, *, stream: int | None = None) -> object: ...

found = shoal.dbscan([[0.0, 1.0]], 1, weights=np.ones(1), groups=("a",), mask=Foreign())
labels: NDArray[np.int32] = found.labels
count: int = (found.labels >= 0).astype(int).shape[0]
shoal.summarize(shoal.knn(labels, 1).distances, found.labels)
shoal.dbscan("points.csv", 1)  # wrong
shoal.dbscan(None, 1)  # wrong
found.labels.shpae  # wrong
name: str = found.labels  # wrong
"""


def test_a_type_checker_knows_arrays(tmp_path):
    api = pytest.importorskip("mypy.api")
    (tmp_path / "program.py").write_text(PROGRAM)
    report = api.run([str(tmp_path / "program.py"), "--follow-imports=silent"])[0]
    flagged = {int(line.split(":")[1]) for line in report.splitlines() if ": error:" in line}
    assert flagged == {k for k, line in enumerate(PROGRAM.split("\n"), 1) if "# wrong" in line}


def test_the_types_load_no_array_library():
    script = (
        "import shoal, sys; shoal.Array | shoal.ArrayLike | None; print('numpy' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"

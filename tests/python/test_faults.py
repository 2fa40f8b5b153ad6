"""Every call after a fork, in many threads, many times over, under Ctrl-C and on a full GPU."""

import ctypes
import dataclasses
import gc
import multiprocessing
import os
import signal
import threading
import warnings
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path

import numpy as np
import pytest

import shoal


def building_an_index(points, **settings):
    return shoal.Index(points, **settings).knn(points[:9], 2)


def searching_an_index(points, clustering, device="auto", **settings):
    index, queries = shoal.Index(points, device=device), points[::-1]
    return (
        index.knn(queries, 4, **settings),
        index.radius(queries, 1, **settings),
        index.count(queries, 1, **settings),
        shoal.predict(index, clustering, queries, **settings),
    )


def using_a_hierarchy(points, device="auto", **settings):
    found = shoal.hdbscan(points, 4, device=device, **settings)
    hierarchy, predicted = found.hierarchy, shoal.predict(points, found, points[:9], device=device)
    return found, hierarchy.select(9, **settings), hierarchy.cut(1), hierarchy.sweep(), predicted


def streaming_cells(module, x, y, progress=None, **settings):
    stream = shoal.CellStream(3, len(x), labels=True, **settings)
    return stream.push(module, x, y, None, np.arange(len(x)), progress=progress), stream.finish()


@cache
def calls_on(n):
    rng = np.random.default_rng(0)
    points = rng.random((n, 2), np.float32) * np.float32(n**0.5)
    edges, scores, keys = rng.integers(n, size=(2, n)), rng.random(n), np.arange(n) // 7
    cells = keys % 5, *rng.integers(int(n**0.5), size=(2, n))
    clustering = shoal.dbscan(points, 1, 4, device="cpu")
    graph = shoal.radius_graph(points, 1, device="cpu")
    arguments = {
        shoal.dbscan: (points, 1, 4),
        shoal.fof: (points, 1),
        shoal.predict: (points, clustering, points[::-1]),
        shoal.k_distances: (points, 4),
        shoal.suggest_eps: (points,),
        shoal.radius_graph: (points, 1),
        shoal.knn: (points, 4),
        building_an_index: (points,),
        searching_an_index: (points, clustering),
        shoal.hdbscan: (points,),
        using_a_hierarchy: (points,),
        shoal.dbscan_graph: (graph.offsets, graph.neighbors),
        shoal.summarize: (points, clustering.labels),
        shoal.cluster_cells: cells,
        streaming_cells: cells,
        shoal.connected_components: (edges,),
        shoal.remove_unused_nodes: (edges,),
        shoal.cut_edges: (edges, scores, 0.5),
        shoal.build_tracks: (edges, scores),
        shoal.scan: (keys,),
        shoal.reduce_by_key: (keys, edges[0]),
    }
    return {call.__name__: partial(call, *given) for call, given in arguments.items()}


NAMES = list(calls_on(100))


def content(result):
    """In a form that compares with ==, and without the device."""
    if isinstance(result, shoal.Hierarchy):
        result = result.linkage()
    if dataclasses.is_dataclass(result):
        result = vars(result)
    if isinstance(result, dict):
        return {name: content(value) for name, value in result.items() if name != "device"}
    if isinstance(result, tuple):
        return [content(value) for value in result]
    return result.tobytes() if isinstance(result, np.ndarray) else result


def make_all(device, threads=3):
    return [content(call(device=device, threads=threads)) for call in calls_on(5000).values()]


def in_child(device, expected):
    if device == "cuda":
        with pytest.raises(RuntimeError, match="forked"):
            make_all(device)
    assert make_all("auto") == expected
    shoal.release_memory()


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.posix
def test_a_forked_child_goes_on(device):
    expected, before = make_all("cpu"), make_all(device)
    child = multiprocessing.get_context("fork").Process(target=in_child, args=(device, expected))
    child.start()
    child.join(120)
    child.kill()
    assert child.exitcode == 0
    assert make_all(device) == before


def test_many_threads_call_at_once(device):
    expected = make_all(device)
    with ThreadPoolExecutor(8) as pool:
        for found in pool.map(partial(make_all, device), [1, 2, 3] * 4):
            assert found == expected


class MallocInfo(ctypes.Structure):
    _fields_ = (
        ("before", ctypes.c_int * 4),
        ("hblkhd", ctypes.c_int),
        ("between", ctypes.c_int * 2),
        ("uordblks", ctypes.c_int),
        ("after", ctypes.c_int * 2),
    )


def resources():
    """A small leak shows in malloc's count alone, as it first fills the heap's free space."""
    mallinfo = ctypes.CFUNCTYPE(MallocInfo)(("mallinfo", ctypes.CDLL(None)))()
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    return {
        "allocated": mallinfo.uordblks + mallinfo.hblkhd,
        "resident": pages * os.sysconf("SC_PAGE_SIZE"),
        "threads": len(os.listdir("/proc/self/task")),
        "files": len(os.listdir("/proc/self/fd")),
    }


def resources_after(calls, device):
    for _ in range(calls // len(NAMES) + 1):
        for call in calls_on(100).values():
            call(device=device)
        with pytest.raises(ZeroDivisionError):
            calls_on(100)["radius_graph"](device=device, progress=lambda done: 1 / (done < 0.3))
    gc.collect()
    return resources()


def forgo_huge_pages():
    """Linux merges pages into huge ones as time passes, so that even an idle process grows."""
    pr_set_thp_disable = 41
    ctypes.CDLL(None).prctl(pr_set_thp_disable, *map(ctypes.c_ulong, (1, 0, 0, 0)))


@pytest.mark.linux
def test_memory_stays_flat_over_ten_thousand_calls(device, monkeypatch):
    """In a process of its own, which no other test's libraries and threads disturb."""
    monkeypatch.setenv("PYTHONMALLOC", "malloc")  # so that Python's objects count too
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), forgo_huge_pages) as fresh:
        before = fresh.submit(resources_after, 1000, device).result()
        after = fresh.submit(resources_after, 10_000, device).result()
    growth = {kind: after[kind] - before[kind] for kind in before}
    assert growth["allocated"] < 50 * 10_000
    assert growth["resident"] < 50 * 10_000
    assert growth["threads"] <= 0
    assert growth["files"] <= 0


@pytest.mark.usefixtures("_ctrl_c")
@pytest.mark.parametrize("name", NAMES)
def test_ctrl_c_stops_a_call_and_the_next_is_right(device, name):
    call, seen = partial(calls_on(5000)[name], device=device), []

    def press(done):
        seen.append(done)
        signal.raise_signal(signal.SIGINT)

    expected = content(call())
    with pytest.raises(KeyboardInterrupt):
        call(progress=press)
    assert len(seen) == 1
    assert seen[0] < 1
    assert content(call()) == expected


def walk_of_a_deep_graph(**settings):
    """Each round passes through all the layers, and takes one path."""
    width, layers = 200, 2000
    sources = np.arange(width * (layers - 1)).repeat(4)
    rng = np.random.default_rng(0)
    targets = (sources // width + 1) * width + rng.integers(width, size=len(sources))
    edges, scores = np.array([sources, targets]), rng.uniform(0.7, 1, len(sources))
    return partial(
        shoal.build_tracks,
        edges,
        scores,
        method="walk",
        order=np.arange(width * layers),
        **settings,
    )


def slow_search(call, *arguments, shape=(600_000, 64), **settings):
    rows = shape[0] * (4 if settings["device"] == "cuda" else 1)
    points = np.random.default_rng(0).random((rows, shape[1]), np.float32)
    return partial(call, points, *arguments, **settings)


@pytest.mark.usefixtures("_ctrl_c")
@pytest.mark.parametrize(
    "prepare",
    [
        partial(slow_search, shoal.dbscan, 1.5),
        partial(slow_search, shoal.dbscan, 10, metric="manhattan"),
        partial(slow_search, shoal.dbscan, 0.4, 4 * 10**6, shape=(8_000_000, 3)),
        partial(slow_search, shoal.k_distances, 100_000, shape=(200_000, 3)),
        partial(slow_search, shoal.radius_graph, 0.9, shape=(2_000_000, 8)),
        partial(slow_search, shoal.knn, 4, shape=(600_000, 24), metric="manhattan"),
        partial(slow_search, shoal.knn, 4, shape=(600_000, 128)),
        walk_of_a_deep_graph,
    ],
    ids=["products", "tree", "grid", "k_distances", "radius_graph", "knn", "wide knn", "walk"],
)
def test_another_thread_can_interrupt_a_long_call(device, prepare):
    """Without a callback. Each would take from seconds to hours."""
    expected, call = make_all(device), prepare(device=device, threads=2)
    timer = threading.Timer(0.3, signal.raise_signal, [signal.SIGINT])
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            call()
    finally:
        timer.cancel()
    assert make_all(device, threads=2) == expected


def test_one_long_kernel_reports_progress(gpu):
    """The tree's counting is a single launch, in which the fraction stands still."""
    seen = []

    def stop_within_counting(done):
        seen.append(done)
        if seen[-5:] == [done] * 5:
            raise InterruptedError

    call = slow_search(shoal.dbscan, 10, metric="manhattan", device="cuda")
    with pytest.raises(InterruptedError):
        call(progress=stop_within_counting)


@pytest.fixture
def _full_gpu(gpu):
    calls_on(100)["dbscan"](device="cuda")  # auto takes a GPU for so little only once it is awake
    shoal.set_memory_limit(1000, "cuda")
    yield
    shoal.set_memory_limit(None)


@pytest.mark.usefixtures("_full_gpu")
@pytest.mark.parametrize("name", NAMES[:7])
def test_auto_leaves_a_full_gpu_with_a_warning(name):
    call = partial(calls_on(30_000)[name], threads=1)
    with pytest.warns(RuntimeWarning, match="the GPU is short of memory"):
        found = call()
    with pytest.raises(MemoryError, match="GPU scratch"):
        call(device="cuda")
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert content(found) == content(call(device="cpu"))
        with pytest.raises(RuntimeWarning):
            call()


@pytest.mark.usefixtures("_full_gpu")
def test_auto_tries_a_gpu_for_the_components_of_many_edges():
    pairs = np.arange(1_000_000).reshape(-1, 2)
    with pytest.warns(RuntimeWarning, match="the GPU is short of memory"):
        found = shoal.connected_components(pairs.T, threads=1)
    assert (found.labels == np.arange(pairs.size) // 2).all()


@pytest.mark.usefixtures("_full_gpu")
def test_the_command_warns_of_a_full_gpu(command, tmp_path):
    np.save(tmp_path / "points.npy", calls_on(30_000)["dbscan"].args[0])
    done = command("dbscan", tmp_path / "points.npy", "--eps", 1, "--threads", 1)
    assert done.returncode == 0
    assert done.stderr.count("warning: the GPU is short of memory") == 1
    assert "(cpu, " in done.stderr


def test_auto_takes_the_cpu_beside_a_gpu_that_cannot_run_shoal(gpu, python, monkeypatch):
    # Together these leave the driver no code to load, as on a GPU that is too old.
    monkeypatch.setenv("CUDA_FORCE_PTX_JIT", "1")
    monkeypatch.setenv("CUDA_DISABLE_PTX_JIT", "1")
    monkeypatch.setenv("CUDA_CACHE_DISABLE", "1")
    printed = python("""
import warnings, numpy as np, shoal
points = np.random.default_rng(0).random((300_000, 2))
try:
    shoal.dbscan(points, 0.002, device="cuda")
except RuntimeError:
    print("refused")
with warnings.catch_warnings(record=True) as caught:
    found = shoal.dbscan(points, 0.002, threads=1)
same = (found.labels == shoal.dbscan(points, 0.002, device="cpu").labels).all()
print(found.device, same, "cannot be used" in str(caught[0].message))""")
    assert printed == "refused\ncpu True True\n"


def test_a_second_gpu_is_used_without_the_first(gpu, python):
    if len(shoal._native.find_gpus()[0]) < 2:
        pytest.skip("there is no second GPU")
    printed = python("""
import ctypes, shoal
print(shoal.dbscan([0.0, 1.0], 1, 2, device="cuda:1").device)
shoal.release_memory()
flags, active = ctypes.c_uint(), ctypes.c_int()
ctypes.CDLL("libcuda.so.1").cuDevicePrimaryCtxGetState(0, ctypes.byref(flags), ctypes.byref(active))
print(active.value)""")
    assert printed == "cuda:1\n0\n"

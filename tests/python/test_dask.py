"""shoal.dask against one call, on Dask's own loop and on a cluster of local processes."""

import os
import signal
from pathlib import Path

import numpy as np
import pytest

import shoal
from shoal import _steps
from threading_clusters import SIDE, lattice, serpent

dask, da = pytest.importorskip("dask"), pytest.importorskip("dask.array")
distributed = pytest.importorskip("distributed")

RNG = np.random.default_rng(0)
POINTS = RNG.uniform(0, 40, (3000, 2))
TICKS = RNG.integers(0, 40, 3000)


@pytest.fixture
def _in_turn():
    with dask.config.set(scheduler="synchronous"):
        yield


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    settings = {"temporary-directory": str(tmp_path_factory.mktemp("dask"))}
    local = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with (
        dask.config.set(settings),
        distributed.LocalCluster(n_workers=2, **local) as cluster,
        distributed.Client(cluster) as connected,
    ):
        yield connected


def check(found, expected):
    labels, core = dask.compute(found.labels, found.core)
    np.testing.assert_array_equal(labels, expected.labels, strict=True)
    np.testing.assert_array_equal(core, expected.core, strict=True)
    assert found.n_clusters == expected.n_clusters


@pytest.mark.usefixtures("_in_turn")
@pytest.mark.parametrize(
    ("make", "settings"),
    [
        (serpent, {"min_samples": 3}),
        (lattice, {"min_samples": 5, "box": SIDE, "min_cluster_size": 9}),
        (lattice, {"min_samples": 1, "box": (0, SIDE), "min_cluster_size": 2}),
    ],
)
def test_hundreds_of_parts_give_the_labels_of_one_call(make, settings):
    points = make()
    chunked = da.from_array(points, (len(points) // 11, 1))
    found = shoal.dask.dbscan(chunked, 1, parts=211, **settings)
    assert found.labels.chunks == chunked.chunks[:1]
    check(found, shoal.dbscan(points, 1, **settings))


@pytest.mark.usefixtures("_in_turn")
@pytest.mark.parametrize(
    ("points", "eps", "settings"),
    [
        (POINTS, 1, {"weights": RNG.choice([0.5, 1, 2, -1], 3000), "metric": "manhattan"}),
        (POINTS, 1.5, {"groups": TICKS % 3, "mask": TICKS > 5}),
        (POINTS, 2, {"time": TICKS, "time_eps": 4}),
        (
            np.where(TICKS[:, None] == 7, np.nan, POINTS),
            2,
            {
                "time": np.where(TICKS == 9, -(2**63), TICKS).view("datetime64[s]"),
                "time_eps": "5s",
                "on_nan": "noise",
            },
        ),
        (POINTS * [4, 9] - [80, 0], 5e5, {"metric": "geo"}),
        (POINTS - 20, 1e-5, {"metric": "cosine"}),
        (POINTS[:, 0], 0.02, {}),
        ((POINTS * 10).astype(np.int64) + 2**60, 9, {}),
        (POINTS[:0], 1, {}),
    ],
)
def test_every_option_applies(points, eps, settings):
    chunks = (1000, 0, 1500, 500) if len(points) else (0,)
    arrays = {k: da.from_array(v, 700) for k, v in settings.items() if isinstance(v, np.ndarray)}
    chunked = da.from_array(points, (chunks, *points.shape[1:]))
    expected = shoal.dbscan(points, eps, **settings)
    assert expected.n_clusters > 1 or not len(points)
    check(shoal.dask.dbscan(chunked, eps, **settings | arrays), expected)


@pytest.mark.usefixtures("_in_turn")
def test_chunks_of_unknown_length_and_64_bit_labels(monkeypatch):
    monkeypatch.setattr(_steps, "MOST_NARROW_ROWS", 100)
    chunked = da.from_array(POINTS, (500, 2))
    labels = shoal.dask.fof(chunked[chunked[:, 0] > 9], 0.7).labels
    expected = shoal.fof(POINTS[POINTS[:, 0] > 9], 0.7).labels.astype(np.int64)
    assert labels.dtype == np.int64
    np.testing.assert_array_equal(labels.compute(), expected, strict=True)


@pytest.mark.usefixtures("_in_turn")
@pytest.mark.parametrize(
    ("settings", "error", "message"),
    [
        ({"points": POINTS}, TypeError, "must be a Dask array"),
        ({"points": da.ones((9, 4))}, ValueError, "up to 3"),
        ({"groups": da.ones(3000)}, TypeError, "must hold integers"),
        ({"weights": da.ones(5)}, ValueError, r"must be \(3000,\)"),
        ({"weights": da.from_array(np.r_[[1] * 2999, np.nan])}, ValueError, "2000: .* row 999"),
        ({"time_eps": 1}, ValueError, "without time"),
        ({"parts": 0}, ValueError, "parts is 0"),
        ({"eps": 0}, ValueError, "eps is 0"),
        ({"box": (1, 2, 3)}, ValueError, "3 lengths"),
    ],
)
def test_bad_arguments_are_refused(settings, error, message):
    with pytest.raises(error, match=message):
        shoal.dask.dbscan(**{"points": da.from_array(POINTS, (1000, 2)), "eps": 1} | settings)


def test_a_workers_error_reaches_the_caller(client):
    points = POINTS.copy()
    points[2345] = np.inf
    with pytest.raises(ValueError, match="row 2345"):
        shoal.dask.fof(da.from_array(points, (1000, 2)), 1)


class Saboteur(distributed.WorkerPlugin):
    """Kills the first worker that has finished one of these tasks, and logs each result's size."""

    def __init__(self, folder, step):
        self.folder, self.step = folder, step

    def setup(self, worker):
        self.worker = worker

    def transition(self, key, start, finish, **_):
        if finish != "memory" or start != "executing":
            return
        with Path(self.folder, "sizes").open("a") as log:
            print(self.worker.state.tasks[key].nbytes, file=log)
        if str(key[0]).startswith(f"shoal-{self.step}-"):
            try:
                Path(self.folder, "killed").touch(exist_ok=False)
            except FileExistsError:
                return
            os.kill(os.getpid(), signal.SIGKILL)


@pytest.mark.parametrize("step", ["cluster", "collect"])
@pytest.mark.posix
def test_a_killed_worker_changes_nothing(client, tmp_path, step):
    cloudpickle = pytest.importorskip("cloudpickle")
    cloudpickle.register_pickle_by_value(__import__(__name__))
    client.wait_for_workers(2)
    client.register_plugin(Saboteur(str(tmp_path), step), name=step)
    points = da.random.default_rng(1).random((200_000, 3), chunks=(20_000, 3))
    found = shoal.dask.dbscan(points, 0.018, box=1)
    client.unregister_worker_plugin(step)
    assert (tmp_path / "killed").exists()
    assert 0 < np.loadtxt(tmp_path / "sizes").max() < points.nbytes / 3
    check(found, shoal.dbscan(points.compute(), 0.018, box=1))

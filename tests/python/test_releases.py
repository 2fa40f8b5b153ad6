"""What users of release 0.1 stored and wrote still works. Its files are in tests/releases/0.1."""

import pickle
import subprocess
from pathlib import Path

import numpy as np
import pytest

import shoal

RELEASE = Path(__file__).parents[1] / "releases/0.1"


@pytest.fixture(scope="module")
def stored():
    return pickle.loads((RELEASE / "results.pickle").read_bytes())


def test_a_stored_clustering_predicts(stored):
    points, old = stored["points"], stored["clustering"]
    new = shoal.dbscan(points, old.eps, old.min_samples)
    assert old.n_clusters == new.n_clusters > 0
    np.testing.assert_array_equal(old.labels, new.labels)
    np.testing.assert_array_equal(old.core, new.core)
    np.testing.assert_array_equal(shoal.predict(points, old, points), old.labels)


def test_a_stored_estimator_is_fitted_and_fits_again(stored):
    from sklearn.base import clone

    old = stored["estimator"]
    new = clone(old).fit(stored["points"])
    np.testing.assert_array_equal(old.labels_, new.labels_)
    np.testing.assert_array_equal(old.components_, new.components_)


def test_a_stored_graph_lists_its_edges(stored):
    graph = stored["graph"]
    rows = np.repeat(np.arange(graph.shape[0]), np.diff(graph.offsets))
    np.testing.assert_array_equal(graph.edges(), [rows, graph.neighbors])


@pytest.mark.parametrize(
    ("name", "count"),
    [("cells", "n_clusters"), ("components", "n_components"), ("tracks", "n_tracks")],
)
def test_other_stored_results_are_whole(stored, name, count):
    result = stored[name]
    assert getattr(result, count) == result.labels.max() + 1 > 0
    assert type(result).__name__ in repr(result)


def test_a_stored_axis_opens():
    stored = b"cshoal._detector\nUniformAxis\n(I4\nF-1.0\nF1.0\ntR."
    assert pickle.loads(stored) == shoal.UniformAxis(4, -1.0, 1.0)


@pytest.mark.parametrize(("compiler", "source"), [("cc", "dbscan.c"), ("c++", "dbscan.cpp")])
@pytest.mark.posix
def test_its_examples_run_on_this_library(build_dir, tmp_path, compiler, source):
    library, program = build_dir / "src", tmp_path / "program"
    linking = [f"-L{library}", f"-Wl,-rpath,{library}", "-lshoal"]
    subprocess.check_call([compiler, f"-I{RELEASE}", RELEASE / source, *linking, "-o", program])
    assert subprocess.check_output([program], text=True) == "0 0 0 1 1 -1 \n"

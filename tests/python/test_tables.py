"""Columns of vectors, groups of text, and results as data frames."""

import pickle
import runpy
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import shoal
from shoal._points import as_points

pd = pytest.importorskip("pandas")
pl = pytest.importorskip("polars")
pa = pytest.importorskip("pyarrow")

POINTS = np.random.default_rng(3).random((200, 3), np.float32)
FIXED = pa.FixedSizeListArray.from_arrays(POINTS.ravel(), 3)
LISTS = FIXED.cast(pa.list_(pa.float32()))
PACKED = {
    "arrow fixed": FIXED,
    "arrow list": LISTS,
    "arrow large list": FIXED.cast(pa.large_list(pa.float32())),
    "arrow tensor": pa.FixedShapeTensorArray.from_numpy_ndarray(POINTS),
    "arrow table": pa.table({"v": FIXED}),
    "pandas on arrow": pd.Series(pd.arrays.ArrowExtensionArray(LISTS)),
    "polars array": pl.Series(FIXED),
    "polars list": pl.Series(LISTS),
    "polars frame": pl.DataFrame({"v": FIXED}),
}
SCATTERED = {
    "arrow chunks": pa.chunked_array([LISTS[:7], LISTS[7:]]),
    "arrow columns": pa.table(dict(zip("abc", POINTS.T, strict=True))),
    "arrow batch": pa.record_batch(dict(zip("abc", POINTS.T, strict=True))),
    "polars columns": pl.DataFrame(POINTS),
    "pandas arrays": pd.Series(list(POINTS)),
    "pandas lists": pd.Series(POINTS.tolist()),
    "pandas mixed": pd.DataFrame({"v": list(POINTS[:, :2]), "z": POINTS[:, 2]}),
}


@pytest.mark.parametrize("kind", PACKED | SCATTERED)
@pytest.mark.parametrize("start", [0, 5])
def test_vectors_are_points(device, kind, start):
    found = shoal.knn((PACKED | SCATTERED)[kind][start:], 2, device=device)
    np.testing.assert_array_equal(found, shoal.knn(POINTS[start:], 2))


@pytest.mark.parametrize("kind", PACKED)
def test_packed_vectors_are_not_copied(kind):
    assert np.shares_memory(as_points("points", PACKED[kind][5:], "euclidean").array, POINTS)


@pytest.mark.parametrize("make", [pd.Series, pl.Series, pa.array])
def test_missing_and_ragged_vectors(make):
    holed = make([[0.0, 0.0], None, [0.0, 1.0]])
    with pytest.raises(ValueError, match="row 1"):
        shoal.fof(holed, 1)
    assert shoal.fof(holed, 1, on_nan="noise").labels.tolist() == [0, -1, 0]
    with pytest.raises(ValueError, match="row 0 has 2 numbers, and row 1 has 1"):
        shoal.fof(make([[0, 0], [1], [2, 2, 2]]), 1)


def test_a_missing_vector_of_fixed_size():
    holed = pl.Series([[0, 0], None, [0, 1]], dtype=pl.Array(pl.Int32, 2))
    assert shoal.fof(holed, 1, on_nan="noise").labels.tolist() == [0, -1, 0]


TEXTS = {
    "list": list,
    "numpy": np.array,
    "bytes": lambda words: np.array(words, "S"),
    "objects": lambda words: np.array(words, object),
    "pandas": pd.Series,
    "pandas categories": lambda words: pd.Series(words, dtype="category"),
    "polars": pl.Series,
    "polars categories": lambda words: pl.Series(words, dtype=pl.Categorical),
    "arrow": pa.array,
    "arrow dictionary": lambda words: pa.array(words).dictionary_encode(),
}


@pytest.mark.parametrize("kind", TEXTS)
def test_groups_may_be_text(device, kind):
    points, groups = np.zeros(4), TEXTS[kind](["oak", "elm", "oak", "elm"])
    found = shoal.dbscan(points, 1, 2, groups=groups, device=device)
    assert found.labels.tolist() == [0, 1, 0, 1]
    index = pickle.loads(pickle.dumps(shoal.Index(points, groups=groups, device=device)))
    stored = pickle.loads(
        pickle.dumps(shoal.hdbscan(points, 2, groups=groups, allow_single_cluster=True))
    )
    queries = np.zeros(3)
    for asked in TEXTS[kind](["elm", "ash", "oak"]), ["elm", "ash", "oak"]:
        nearest = shoal.knn(points, 1, queries=queries, groups=groups, query_groups=asked)
        assert nearest.indices.ravel().tolist() == [1, -1, 0]
        assert index.count(queries, 1, query_groups=asked).tolist() == [2, 0, 2]
        for searched, clustering in (points, found), (index, found), (points, stored):
            assert shoal.predict(searched, clustering, queries, groups=asked).tolist() == [1, -1, 0]


@pytest.mark.parametrize("kind", sorted(TEXTS.keys() - {"numpy", "bytes"}))
def test_a_missing_text_is_no_group(kind):
    with pytest.raises(ValueError, match="groups is text, but row 1 is"):
        shoal.fof(np.zeros(3), 1, groups=TEXTS[kind](["oak", None, "elm"]))


@pytest.mark.parametrize(
    "empty", [np.array([], str), pd.Series([], dtype=str), pl.Series([], dtype=pl.String)]
)
def test_no_rows_of_text(empty):
    assert shoal.fof([], 1, groups=empty).n_clusters == 0
    assert len(shoal.knn([0], 1, queries=[], groups=["a"], query_groups=empty).indices) == 0


@pytest.mark.parametrize(("groups", "asked"), [(["0", "1"], [0]), ([0, 1], ["0"])])
def test_text_and_numbers_are_not_matched(groups, asked):
    with pytest.raises(TypeError, match="text"):
        shoal.knn([0, 0], 1, queries=[0], groups=groups, query_groups=asked)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_summary_is_a_frame_in_one_line(device, frame):
    torch = pytest.importorskip("torch")
    points = torch.as_tensor(POINTS, device=device)
    table = shoal.summarize(points, shoal.fof(points, 0.1), oriented=True, members=True)
    made = frame(shoal.flatten(table))
    assert made.shape == (len(table["size"]), 5 + 5 * 3 + 9)
    assert np.asarray(made["centroid_2"]).tolist() == table["centroid"][:, 2].tolist()
    assert np.asarray(made["axes_0_1"]).tolist() == table["axes"][:, 0, 1].tolist()


def test_measurements_are_a_frame_in_one_line(device):
    found = shoal.cluster_cells(None, [0, 1, 9], [0, 0, 9], [1.0, 2.0, 4.0], device=device)
    assert pd.DataFrame(shoal.flatten(found.measurements))["charge"].tolist() == [3, 4]


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ({"a": np.ones((2, 2)), "a_1": np.ones(2)}, "two columns would be named a_1"),
        ({"a": np.ones(2), "b": np.ones(3)}, "b has 3 rows"),
        (np.ones(2), "must be a dict"),
    ],
)
def test_what_is_no_table_is_not_flattened(table, words):
    with pytest.raises((TypeError, ValueError), match=words):
        shoal.flatten(table)


def test_plain_input_imports_no_other_library(python):
    script = """import sys, numpy as np, shoal
found = shoal.fof(np.zeros(2), 1, groups=["a", "a"], time=np.zeros(2, "M8[s]"), time_eps="1s")
shoal.flatten(shoal.summarize([0, 0], found, values={"v": [1, 2]}))
print(*{"pandas", "polars", "pyarrow", "shapely", "astropy"} & set(sys.modules))"""
    assert python(script).split() == []


def test_the_example_drops_only_rows_near_a_kept_one():
    example = runpy.run_path(Path(__file__).parents[2] / "examples/near_duplicates.py")
    walk = np.random.default_rng(0).normal(size=(400, 8)).cumsum(axis=0)
    distances = cdist(walk, walk, "cosine")
    keep = example["rows_to_keep"](walk, 0.02)
    assert 0 < keep.sum() < len(walk) / 2
    assert distances[~keep][:, keep].min(axis=1).max() <= 0.02
    assert (distances[keep][:, keep] <= 0.02).sum() == keep.sum()

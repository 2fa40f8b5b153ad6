"""Summaries of a clustering, with values, boxes and members, against pandas and shapely."""

import inspect

import numpy as np
import pytest

import shoal

pd = pytest.importorskip("pandas")

RNG = np.random.default_rng(8)
POINTS = RNG.random((300, 2))
LABELS = RNG.integers(-1, 6, 300)
FRAME = pd.DataFrame({"mass": RNG.random(300), "count": RNG.integers(0, 9, 300)})
LINE = [9.5, 0.5, 1.5, 5, 5.1, 5.2]


@pytest.mark.parametrize(("cluster", "setting"), [(shoal.fof, 1), (shoal.hdbscan, 2)])
def test_a_clustering_brings_its_box(device, cluster, setting):
    found = cluster(LINE, setting, box=10)
    for same in {}, {"box": [10], "metric": "euclidean"}:
        table = shoal.summarize(LINE, found, **same, device=device)
        np.testing.assert_allclose(table["centroid"], [[0.5], [5.1]])
    with pytest.raises(ValueError, match=r"box is \(20.0,\), but the clustering's is \(10.0,\)"):
        shoal.summarize(LINE, found, box=20)


def test_a_clustering_brings_its_metric(device):
    fiji = [[0, 179.9999], [0, -179.9999]]
    found = shoal.fof(fiji, 50, metric="geo")
    assert shoal.summarize(fiji, found, device=device)["radius"] == pytest.approx(11.12, abs=0.01)
    default = inspect.signature(shoal.summarize).parameters["metric"].default
    assert default == "euclidean"
    with pytest.raises(ValueError, match="metric is 'euclidean', but the clustering's is 'geo'"):
        shoal.summarize(fiji, found, metric="euclidean")


def test_the_clustering_of_a_graph_takes_any_space():
    found = shoal.dbscan_graph([0, 1, 2], [1, 0], 2)
    assert shoal.summarize([9, 2], found, box=10)["centroid"].tolist() == [[0.5]]


def test_values_and_members_match_pandas(device):
    weights = RNG.integers(1, 4, 300)
    table = shoal.summarize(
        POINTS, LABELS, weights=weights, values=FRAME, members=True, device=device
    )
    repeated = FRAME.loc[FRAME.index.repeat(weights * (LABELS >= 0))]
    groups = repeated.groupby(LABELS[repeated.index])
    for name in FRAME:
        np.testing.assert_allclose(table[f"{name}_sum"], groups[name].sum())
        np.testing.assert_allclose(table[f"{name}_mean"], groups[name].mean())
        np.testing.assert_allclose(table[f"{name}_std"], groups[name].std(ddof=0))
    lists = np.split(table["members"], table["offsets"][1:-1])
    assert [own.tolist() for own in lists] == [
        np.flatnonzero(k == LABELS).tolist() for k in range(6)
    ]


@pytest.mark.parametrize("package", ["numpy", "torch", "jax.numpy"])
def test_a_value_may_be_a_vector(package):
    points = POINTS.astype(np.float32)
    own = pytest.importorskip(package).asarray(points)
    table = shoal.summarize(own, LABELS, values={"x": own[:, 0], "place": own})
    assert type(table["place_mean"]) is type(own)
    wanted = [points[k == LABELS].mean(axis=0, dtype=np.float64) for k in range(6)]
    np.testing.assert_allclose(np.asarray(table["place_mean"]), wanted, rtol=1e-12)
    np.testing.assert_array_equal(shoal.flatten(table)["place_std_0"], table["x_std"])


def test_no_cluster_gives_every_column_empty(device):
    options = {"values": FRAME, "oriented": True, "members": True, "device": device}
    table = shoal.summarize(POINTS, np.full(300, -1), **options)
    assert table.keys() == shoal.summarize(POINTS, LABELS, **options).keys()
    assert table["offsets"].tolist() == [0]
    assert pd.DataFrame(shoal.flatten(table)).empty


@pytest.mark.parametrize("heading", [0, 30, 45, 100])
def test_a_car_has_its_box_at_any_heading(device, heading):
    shapely = pytest.importorskip("shapely")
    car = shapely.affinity.rotate(shapely.box(10, 20, 14.2, 21.8), heading)
    outline = shapely.get_coordinates(car.segmentize(0.1))[:-1]
    table = shoal.summarize(outline, np.zeros(len(outline), int), oriented=True, device=device)
    np.testing.assert_allclose(table["extents"], [[4.2, 1.8]], atol=0.02)
    np.testing.assert_allclose(table["box_centre"], car.centroid.coords, atol=0.02)
    along = np.cos(np.radians(heading)), np.sin(np.radians(heading))
    assert abs(table["axes"][0, 0] @ along) == pytest.approx(1, abs=1e-4)


def test_a_box_of_large_integers_is_where_they_are():
    table = shoal.summarize([2**60, 2**60 + 1024], [0, 0], oriented=True)
    assert table["box_centre"].tolist() == [[2**60 + 512]]
    assert table["extents"][0, 0] == pytest.approx(1024)


@pytest.mark.parametrize(
    ("values", "words"),
    [
        (POINTS, "values must map names to columns"),
        ({"v": [1, 2]}, r"values\['v'\] has shape \(2,\)"),
        ({"v": ["a"] * 300}, r"values\['v'\] has dtype"),
        (FRAME[["mass", "mass"]], "two columns named mass"),
    ],
)
def test_bad_values(values, words):
    with pytest.raises((TypeError, ValueError), match=words):
        shoal.summarize(POINTS, LABELS, values=values)

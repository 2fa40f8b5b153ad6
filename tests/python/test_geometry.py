"""Points from GeoPandas and shapely."""

import numpy as np
import pytest

import shoal

gpd = pytest.importorskip("geopandas")
shapely = pytest.importorskip("shapely")

pytestmark = pytest.mark.filterwarnings("error")

# At 60 degrees north the first two are 33 m apart. With the axes swapped it would be the last two.
SHAPES = shapely.points([[10, 60], [10.0006, 60], [20, 60], [20, 60.00047]])
PLACES = gpd.GeoSeries(SHAPES, crs=4326)
UTM = PLACES.to_crs(32632)
FIRST_PAIR = [0, 0, -1, -1]


@pytest.mark.parametrize(
    "places",
    [
        PLACES,
        PLACES.array,
        UTM,
        PLACES.to_crs(4807),
        SHAPES,
        list(SHAPES),
        gpd.GeoDataFrame({"name": list("abcd")}, geometry=PLACES),
    ],
    ids=["series", "array", "projected", "grads", "shapely", "list", "frame"],
)
def test_geo_takes_the_axes_in_their_order(device, places):
    found = shoal.fof(places, 50, metric="geo", device=device)
    assert found.labels.tolist() == FIRST_PAIR
    assert shoal.fof(places, 50 / 6_371_000, metric="haversine").labels.tolist() == FIRST_PAIR
    np.testing.assert_allclose(shoal.summarize(places, found)["centroid"], [[10.0003, 60]])


def test_a_plane_matches_shapely(device):
    shapes = gpd.GeoSeries(shapely.points(np.random.default_rng(1).random((200, 2))), crs=32632)
    graph = shoal.radius_graph(shapes, 0.1, include_self=True, device=device)
    wanted = shapely.dwithin(shapes.to_numpy()[:, None], shapes.to_numpy(), 0.1)
    np.testing.assert_array_equal(graph.to_scipy().toarray() > 0, wanted)


def test_degrees_as_a_plane_get_a_warning():
    with pytest.warns(UserWarning, match='geographic CRS WGS 84.*metric="geo"') as caught:
        assert shoal.fof(PLACES, 0.0005).labels.tolist() == [-1, -1, 0, 0]
    assert caught[0].filename == __file__


def test_heights_count_on_a_plane():
    assert shoal.fof(shapely.points([[0, 0, 0], [0, 0, 1], [0, 0, 5]]), 1).labels[2] == -1


def test_missing_and_empty_points_are_like_nan():
    holed = gpd.GeoSeries([None, shapely.Point(), *SHAPES], crs=4326)
    with pytest.raises(ValueError, match="row 0"):
        shoal.fof(holed, 50, metric="geo")
    found = shoal.fof(holed, 50, metric="geo", on_nan="noise")
    assert found.labels.tolist() == [-1, -1, *FIRST_PAIR]


@pytest.mark.parametrize(
    ("points", "metric", "words"),
    [
        (gpd.GeoSeries(SHAPES), "geo", "has no CRS"),
        (UTM.buffer(1), "euclidean", "a Polygon in row 0"),
        ([SHAPES[0], shapely.MultiPoint(SHAPES[:1])], "geo", "a MultiPoint in row 1"),
        (shapely.MultiPoint(SHAPES), "geo", "is one MultiPoint"),
        ([SHAPES[0], shapely.Point(1, 2, 3)], "euclidean", "only some .* have a z"),
    ],
)
def test_bad_geometry(points, metric, words):
    with pytest.raises((TypeError, ValueError), match=words):
        shoal.fof(points, 1, metric=metric)


def test_queries_on_another_plane_are_refused():
    other = PLACES.to_crs(32633)
    with pytest.raises(ValueError, match=r"queries has the CRS .* 33N"):
        shoal.knn(UTM, 1, queries=other)
    with pytest.raises(ValueError, match="to_crs"):
        shoal.Index(UTM).knn(other, 1)
    with pytest.raises(ValueError, match="to_crs"):
        shoal.predict(UTM, shoal.fof(UTM, 50), other)

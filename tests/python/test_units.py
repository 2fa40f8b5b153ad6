"""The sky, and quantities with units, against astropy."""

import pickle

import numpy as np
import pytest
from sklearn.cluster import DBSCAN

import shoal

u = pytest.importorskip("astropy.units")
SkyCoord = pytest.importorskip("astropy.coordinates").SkyCoord
Time = pytest.importorskip("astropy.time").Time
tables = pytest.importorskip("astropy.table")

pytestmark = pytest.mark.filterwarnings("error")

RNG = np.random.default_rng(5)
STARS = SkyCoord(RNG.uniform(-0.02, 0.02, 300), RNG.uniform(59.99, 60.01, 300), unit="deg")
RA, DEC = STARS.ra.degree, STARS.dec.degree
LINE = np.array([0.1, 5, 9.9, 5.2])
SKIES = {
    "array": np.c_[RA, DEC],
    "radians": np.radians(np.c_[RA, DEC]) * u.rad,
    "SkyCoord": STARS,
    "galactic": STARS.galactic,
    "Table": tables.Table({"DEC": DEC * u.deg, "RA": STARS.ra.to(u.hourangle)}),
    "QTable": tables.QTable({"ra": STARS.ra, "dec": STARS.dec.to(u.rad)}),
}


@pytest.mark.parametrize("kind", SKIES)
def test_the_sky_matches_astropy(device, kind):
    separations = STARS[:, None].separation(STARS).arcsec
    wanted = DBSCAN(4, min_samples=4, metric="precomputed").fit_predict(separations)
    assert wanted.max() > 2
    for eps in 4 * u.arcsec, 4 / 3600:
        found = shoal.dbscan(SKIES[kind], eps, 4, metric="sky", device=device)
        np.testing.assert_array_equal(found.labels, wanted)


def test_centroids_on_the_sky_lie_from_0_to_360(device):
    stars = [[359.7, 0], [0.1, 0], [200, -30], [200, -30.2]]
    table = shoal.summarize(stars, shoal.fof(stars, 0.5, metric="sky"), device=device)
    np.testing.assert_allclose(table["centroid"], [[359.9, 0], [200, -30.1]], atol=1e-9)


def units_of(package):
    module = pytest.importorskip(package)
    return module.UnitRegistry() if package == "pint" else module


@pytest.mark.parametrize("package", ["astropy.units", "pint", "unyt"])
def test_lengths_are_converted_to_the_unit_of_the_points(device, package):
    own = units_of(package)
    points, reach = LINE * own.km, 300 * own.m
    for box in 10_000 * own.m, [10_000 * own.m]:
        found = shoal.fof(points, reach, box=box, device=device)
        assert found.labels.tolist() == [0, 1, 0, 1]
    assert shoal.dbscan(points, reach, 2).labels.tolist() == [-1, 0, -1, 0]
    assert shoal.radius_graph(points, reach, queries=[5150] * own.m).neighbors.tolist() == [1, 3]
    assert shoal.predict(LINE * 1000 * own.m, found, [5100, 5] * own.m).tolist() == [1, 0]
    radius = shoal.summarize(points, found)["radius"]
    assert abs(radius[1] - 100 * own.m) < 1e-6 * own.m
    places = [[60, 10], [60, 10.001]] * own.degree
    assert shoal.fof(places, 0.06 * own.km, metric="geo").n_clusters == 1
    assert shoal.fof(places, 0.05 * own.km, metric="geo").n_clusters == 0


def test_an_index_and_a_hierarchy_keep_their_unit(device):
    with pytest.warns(UserWarning, match="points is in km"):
        made = shoal.Index(LINE * u.km, device=device), shoal.hdbscan(LINE * u.km, 2, 1).hierarchy
    index, hierarchy = pickle.loads(pickle.dumps(made))
    assert index.count([5100] * u.m, 150 * u.m).tolist() == [2]
    assert index.radius([5100] * u.m, 150 * u.m).neighbors.tolist() == [1, 3]
    assert hierarchy.cut(300 * u.m).tolist() == [0, 1, 2, 1]


def test_columns_are_brought_to_one_unit():
    table = tables.Table({"x": [0, 0, 0] * u.Mpc, "y": [0, 900, 3000] * u.kpc})
    assert shoal.fof(table, 1 * u.Mpc).labels.tolist() == [0, 0, -1]
    assert shoal.fof(table["y"], 1 * u.Mpc).labels.tolist() == [0, 0, -1]


def test_a_summary_has_the_units_of_its_input(device):
    speeds = tables.Table({"v": [1, 2, 3, 4] * u.km / u.s})
    table = shoal.summarize(
        LINE * u.Mpc, [0, 1, 0, 1], weights=[1, 1, 1, 3] * u.Msun, values=speeds, device=device
    )
    flat = tables.QTable(shoal.flatten(table))
    assert u.allclose(flat["centroid_0"], [5, 5.15] * u.Mpc)
    assert u.allclose(flat["weight"], [2, 4] * u.Msun)
    assert u.allclose(flat["v_mean"], [2, 3.5] * u.km / u.s)
    assert u.allclose(flat["v_sum"], [4, 14] * u.Msun * u.km / u.s)


@pytest.mark.parametrize(
    ("time", "time_eps"),
    [
        ([0, 1000, 2001, 3001] * u.ns, 1 * u.us),
        ([0, 1, 3, 4] * u.s, 1 * u.s),
        ([0, 15, 31, 46] * u.min, "0.25h"),
        (np.array([0, 7, 15, 22]).view("datetime64[ms]"), 7 * u.ms),
    ],
)
def test_times_are_converted(time, time_eps):
    assert shoal.fof(np.zeros(4), 1, time=time, time_eps=time_eps).labels.tolist() == [0, 0, 1, 1]


def test_a_plain_length_beside_a_unit_gets_a_warning():
    with pytest.warns(UserWarning, match="points is in km"):
        assert shoal.fof(LINE * u.km, 0.3).n_clusters == 1
    with pytest.warns(UserWarning, match="box has no unit"):
        assert shoal.fof(LINE * u.km, 300 * u.m, box=10).n_clusters == 2


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"eps": 1 * u.m}, "eps is in m, but the points have no unit"),
        ({"box": 10 * u.m}, "box is in m, but the points have no unit"),
        ({"points": LINE * u.m, "eps": 1 * u.s}, "eps is in s, which cannot be converted to m"),
        ({"points": np.ones((4, 2)) * u.m, "metric": "sky"}, "cannot be converted to degree"),
        ({"points": np.ones((4, 2)), "metric": "geo", "eps": 1 * u.deg}, "converted to m"),
        ({"points": [LINE * u.m, LINE * u.km]}, "a list of quantities"),
        ({"points": tables.Table({"x": LINE * u.m, "y": LINE})}, "'y' of points has no unit"),
        ({"points": tables.MaskedColumn(LINE, mask=LINE > 5, unit="m")}, "masked values"),
        ({"points": STARS}, 'needs metric="sky"'),
        ({"time": Time(LINE, format="unix"), "time_eps": "1s"}, "pass .tai.datetime64"),
        ({"weights": LINE * u.kg}, "weights is in kg"),
        ({"time": LINE * u.s, "time_eps": 1}, "time_eps needs a unit"),
        ({"time": LINE, "time_eps": 1 * u.s}, "numbers of no known unit"),
    ],
)
def test_what_cannot_be_converted_is_refused(arguments, words):
    with pytest.raises((TypeError, ValueError), match=words):
        shoal.dbscan(**{"points": LINE, "eps": 1} | arguments)


def test_queries_with_a_unit_need_points_with_one():
    with pytest.raises(TypeError, match="queries is in m"):
        shoal.knn(LINE, 1, queries=LINE * u.m)

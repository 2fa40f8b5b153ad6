"""Public files with known answers. SHOAL_TEST_DATA names their folder: see docs/architecture.md."""

import numpy as np
import pytest
from scipy.spatial import cKDTree

import shoal
from oracle import assert_matches, expected_dbscan

pytest_plugins = ["shell_fixture"]

EVENT = "trackml-event000000001"


def clusters_and_noise(labels):
    return labels.max() + 1, np.count_nonzero(labels < 0)


def test_earthquakes_through_the_command(real_data, command, device, tmp_path):
    source, result = real_data / "earthquakes-23k.csv", tmp_path / "out.csv"
    options = ["--columns", "Longitude,Latitude", "--eps", 1, "--min-samples", 10]
    assert command("dbscan", source, *options, "--device", device, "-o", result).returncode == 0
    table = np.loadtxt(result, delimiter=",", skiprows=1, usecols=(2, 1, 4))
    assert clusters_and_noise(table[:, 2]) == (159, 2636)
    np.testing.assert_array_equal(table[:, 2], expected_dbscan(table[:, :2], 1, 10)[0])
    rows = [line.rpartition(",")[0] for line in result.read_text().splitlines()]
    assert rows == source.read_text().splitlines()


def test_airborne_lidar(real_data, device):
    points = pytest.importorskip("laspy").read(real_data / "autzen_trim.las").xyz
    found = shoal.dbscan(points, 4, 8, device=device)
    assert clusters_and_noise(found.labels) == (458, 13_529)
    assert_matches(found, points, 4, 8)


def test_earthquake_zones_on_a_map(real_data, shell):
    geopandas, shapely = pytest.importorskip("geopandas"), pytest.importorskip("shapely")
    flags = "--metric geo --eps 100km --min-samples 10"
    shell(f"dbscan '{real_data}/earthquakes-23k.csv' {flags} -o quakes.shp")
    shell(f"dbscan quakes.shp {flags} -o again.parquet --outlines zones.gpkg")
    quakes, zones = geopandas.read_parquet("again.parquet"), geopandas.read_file("zones.gpkg")
    assert clusters_and_noise(quakes["cluster"]) == (161, 2622)
    assert quakes["cluster"].equals(quakes["cluster_2"])
    members = quakes[quakes["cluster"] >= 0]
    assert zones.is_valid.all()
    assert shapely.intersects(
        zones.geometry.values[members["cluster"]], members.geometry.values
    ).all()
    assert zones.count_geometries().max() == 2
    assert shapely.area(zones.geometry.values).max() < 2000  # a band round the world has more


def test_zip_codes_keep_their_zeros_on_a_map(real_data, shell):
    geopandas = pytest.importorskip("geopandas")
    shell(f"dbscan '{real_data}/zipcodes.csv' --metric geo --eps 15km --min-samples 10 -o z.gpkg")
    places = geopandas.read_file("z.gpkg")
    assert clusters_and_noise(places["cluster"]) == (469, 17_213)
    assert places["zip_code"][0] == "00501"


def test_airborne_lidar_in_feet_without_its_ground(real_data, shell):
    laspy, geopandas = pytest.importorskip("laspy"), pytest.importorskip("geopandas")
    source, flags = real_data / "autzen_trim.las", "--eps 1.2192m --min-samples 8"
    shell(f"dbscan '{source}' {flags} --drop classification=2 -o o.npy --outlines o.gpkg")
    cloud, labels = laspy.read(source), np.load("o.npy")
    kept = np.asarray(cloud.classification) != 2
    np.testing.assert_array_equal(labels[kept], expected_dbscan(cloud.xyz[kept], 4, 8)[0])
    assert {*labels[~kept]} == {-1}
    outlines = geopandas.read_file("o.gpkg")
    assert outlines.crs.axis_info[0].unit_name == "foot"
    assert outlines.is_valid.sum() == labels.max() + 1


def test_room_scan(real_data, device):
    cloud = pytest.importorskip("pypcd4").PointCloud.from_path(real_data / "room_scan1.pcd")
    found = shoal.dbscan(cloud.numpy(("x", "y", "z")), 0.1, 10, device=device)
    assert clusters_and_noise(found.labels) == (125, 11_600)


def cloud_in(path):
    if path.suffix == ".las":
        return pytest.importorskip("laspy").read(path).xyz
    if path.suffix == ".pcd":
        return pytest.importorskip("pypcd4").PointCloud.from_path(path).numpy(("x", "y", "z"))
    return np.loadtxt(path, delimiter=",", skiprows=1, usecols=(1, 2))


@pytest.mark.parametrize(
    "name", ["autzen_trim.las", "room_scan1.pcd", "earthquakes-23k.csv", "zipcodes.csv"]
)
def test_nearest_neighbors(real_data, device, name):
    """These have copies and ties, which SciPy orders in its own way."""
    points = cloud_in(real_data / name)
    indices, distances = shoal.knn(points, 16, include_self=True, device=device)
    expected, their_indices = cKDTree(points).query(points, 17)
    np.testing.assert_allclose(distances, expected[:, :16], rtol=1e-14)
    wide = points.astype(np.float64)
    np.testing.assert_allclose(
        np.linalg.norm(wide[indices] - wide[:, None], axis=2), distances, rtol=1e-14
    )
    is_tied = np.diff(expected, prepend=-1) <= 1e-14 * expected
    is_alone = ~is_tied[:, :-1] & ~is_tied[:, 1:]
    np.testing.assert_array_equal(indices[is_alone], their_indices[:, :16][is_alone])
    assert (np.diff(np.sort(indices)) > 0).all()
    assert (np.diff(indices[:, 1:])[distances[:, 2:] == 0] > 0).all()
    by_index = shoal.Index(points, device=device).knn(points[::50], 16)
    np.testing.assert_array_equal(by_index.distances, distances[::50])


@pytest.mark.parametrize(
    ("name", "metres", "answer"),
    [("earthquakes-23k.csv", 1e5, (161, 2622)), ("zipcodes.csv", 15e3, (469, 17_213))],
)
def test_great_circles(real_data, device, name, metres, answer):
    points = np.loadtxt(real_data / name, delimiter=",", skiprows=1, usecols=(1, 2))
    found = shoal.dbscan(points, metres, 10, metric="geo", device=device)
    assert clusters_and_noise(found.labels) == answer


@pytest.mark.parametrize(
    ("line", "answer"),
    [
        (
            "dbscan earthquakes-23k.csv --metric geo --eps 1e5 --min-samples 10",
            "161 clusters, 2,622",
        ),
        ("dbscan zipcodes.csv --metric geo --eps 15e3 --min-samples 10", "469 clusters, 17,213"),
        ("dbscan autzen_trim.las --eps 4 --min-samples 8", "458 clusters, 13,529"),
        ("dbscan room_scan1.pcd --eps 0.1 --min-samples 10", "125 clusters, 11,600"),
        ("cells odd-cells.csv --detector odd-digi-geometric-config.json", "609 clusters"),
        ("cells odd-cells.csv --connectivity 4", "627 clusters"),
        ("cells Tantalum_IronPowder.tpx3", "505,721 hits: 107,876 clusters"),
        ("cells Example_1kHz_5frames.tpx3 --layout quad", "34 hits"),
        (f"cells {EVENT}-cells.csv.gz --detector trackml-detectors.csv.gz", "5,525 clusters"),
        (f"tracks {EVENT}-truth.csv.gz", "431 tracks"),
        ("components netscience.mtx", "396 components"),
        ("components as20graph.txt", "6,474 nodes, 26,467 edges: 1 component"),
    ],
)
def test_every_file_through_the_command(real_data, command, device, monkeypatch, line, answer):
    monkeypatch.chdir(real_data)
    pytest.importorskip("laspy" if ".las" in line else "pypcd4" if ".pcd" in line else "duckdb")
    assert answer in command(*line.split(), "--device", device).stderr

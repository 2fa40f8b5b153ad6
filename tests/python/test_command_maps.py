"""Point geometry in and out, its units, and the clusters' outlines."""

import json
import subprocess
import sys
from ctypes.util import find_library
from pathlib import Path

import numpy as np
import pytest

from oracle import expected_dbscan

geopandas = pytest.importorskip("geopandas")
pd = pytest.importorskip("pandas")
pyproj = pytest.importorskip("pyproj")
shapely = pytest.importorskip("shapely")
cluster = pytest.importorskip("sklearn.cluster")
pytest_plugins = ["shell_fixture"]

FORMATS = ["gpkg", "geojson", "shp", "parquet"]
UTM = "EPSG:32633"
EARTH = 6_371_008.8


def save(frame, name):
    if name.endswith("parquet"):
        encoding = "geoarrow" if "arrow" in name else "WKB"
        frame.to_parquet(name, geometry_encoding=encoding, write_covering_bbox="arrow" in name)
    else:
        frame.to_file(name)


def load(name):
    return (geopandas.read_parquet if name.endswith("parquet") else geopandas.read_file)(name)


def frame_of(places, crs=UTM, **columns):
    return geopandas.GeoDataFrame(columns, geometry=shapely.points(places), crs=crs)


@pytest.fixture
def trees():
    rng = np.random.default_rng(0)
    places = rng.uniform(0, 1000, (400, 2)) + np.array([500_000, 6_600_000])
    return frame_of(
        places, name=[f"Bjørk {k:03}" for k in range(400)], height=rng.integers(1, 30, 400)
    )


def labels_for(trees, eps=50):
    return expected_dbscan(shapely.get_coordinates(trees.geometry), eps, 5)[0]


@pytest.mark.parametrize("result", FORMATS)
@pytest.mark.parametrize("source", [*FORMATS, "arrow.parquet"])
def test_geometry_comes_out_with_its_crs(shell, trees, source, result):
    save(trees, f"in.{source}")
    done = shell(f"dbscan in.{source} --eps 0.05km -o out.{result}")
    assert "warning" not in done.stderr
    written = load(f"out.{result}")
    assert written.crs == UTM
    assert written.geometry.geom_equals_exact(trees.geometry, 0).all()
    for name in ("name", "height"):
        assert [*written[name]] == [*trees[name]]
    np.testing.assert_array_equal(written["cluster"], labels_for(trees))


def test_other_formats_get_well_known_text(shell, trees):
    save(trees, "in.gpkg")
    Path("in.gpkg").rename("a!b #1.gpkg")
    assert "lacks the coordinate system" in shell("dbscan 'a!b #1.gpkg' --eps 50 -o o.csv").stderr
    shapes = shapely.from_wkt(pd.read_csv("o.csv")["geometry"])
    assert shapely.equals_exact(shapes, trees.geometry, 0).all()


@pytest.mark.parametrize("crs", ["EPSG:4326", "EPSG:3857", UTM])
def test_the_globe_is_the_same_in_any_crs(shell, trees, crs):
    save(trees.to_crs(crs), "in.gpkg")
    angles = np.radians(shapely.get_coordinates(trees.to_crs(4326).geometry)[:, ::-1])
    expected = cluster.DBSCAN(50 / EARTH, metric="haversine").fit_predict(angles)
    shell("dbscan in.gpkg --metric geo --eps 50m -o out.gpkg --outlines o.gpkg --clusters c.gpkg")
    written, outlines = load("out.gpkg"), load("o.gpkg")
    assert written.crs == crs
    np.testing.assert_array_equal(written["cluster"], expected)
    members = written[expected >= 0].to_crs(outlines.crs)
    assert shapely.contains(
        outlines.geometry.values[members["cluster"]], members.geometry.values
    ).all()
    assert outlines.contains(load("c.gpkg")).all()


def test_feet_are_converted(shell, trees):
    feet = frame_of(shapely.get_coordinates(trees.geometry) - [-5e5, 6.4e6], "EPSG:2263")
    save(feet, "in.shp")
    shell("dbscan in.shp --eps 15m -o out.gpkg")
    np.testing.assert_array_equal(load("out.gpkg")["cluster"], labels_for(feet, 15 * 3937 / 1200))


@pytest.mark.parametrize(
    ("crs", "flags", "status", "words"),
    [
        (4326, "--eps 0.001", 0, "is a geographic CRS"),
        (3857, "--eps 50m", 0, "stretches lengths"),
        (4326, "--eps 50m", 1, "--metric geo measures in metres"),
        (UTM, "--eps 1arcsec", 1, "no angle"),
        (UTM, "--eps 1deg --metric geo", 1, "measures in m"),
        (UTM, "--eps 1furlong", 1, "a CRS takes mm, cm"),
        (UTM, "--eps 1m --crs nowhere", 1, "no CRS that is known"),
        (UTM, "--eps 1 --crs EPSG:4326", 1, "is no latitude"),
        (UTM, "--eps 1 --box 9 --outlines o.gpkg", 1, "no outline"),
        (UTM, "--eps 1 --outlines o.csv", 1, "must end in one of .gpkg"),
        (UTM, "--eps 1 -o in.gpkg", 1, "would lose"),
    ],
)
def test_a_crs_is_heeded(shell, trees, crs, flags, status, words):
    save(trees.to_crs(crs), "in.gpkg")
    assert words in shell(f"dbscan in.gpkg {flags}", status).stderr


@pytest.mark.filterwarnings("ignore:'crs' was not provided")
@pytest.mark.parametrize("name", ["in.shp", "in.gpkg", "in.parquet"])
def test_a_missing_crs_is_named(shell, trees, name):
    save(trees.set_crs(None, allow_override=True), name)
    for flags in ("--eps 50m", "--eps 50 --metric geo", "--eps 50 -o out.geojson"):
        assert "--crs" in shell(f"dbscan {name} {flags}", 1).stderr.splitlines()[-1]
    assert "has no CRS" in shell(f"dbscan {name} --eps 50 -o out.shp").stderr
    shell(f"dbscan {name} --eps 50m --crs {UTM} -o out.geojson")
    assert load("out.geojson").crs == UTM


@pytest.mark.parametrize("name", ["in.gpkg", "in.parquet", "in.arrow.parquet"])
def test_only_points_are_taken(shell, trees, name):
    save(trees.set_geometry(trees.buffer(1)), name)
    message = shell(f"dbscan {name} --eps 1", 1).stderr
    assert "polygon" in message.lower()
    assert "must hold points" in message


@pytest.mark.parametrize("name", [*(f"in.{own}" for own in FORMATS), "in.arrow.parquet"])
def test_a_missing_point_is_refused_or_noise(shell, name):
    frame = frame_of(np.zeros((3, 2)), k=range(3))
    frame.loc[1, "geometry"] = None
    save(frame, name)
    assert "row 1 (from 0), column geometry" in shell(f"dbscan {name} --linking-length 1", 1).stderr
    shell(f"dbscan {name} --linking-length 1 --on-nan noise -o out.gpkg")
    assert [*load("out.gpkg")["cluster"]] == [0, -1, 0]
    assert [*load("out.gpkg").geometry.isna()] == [False, True, False]


def test_heights_count_unless_they_are_left_out(shell):
    frame = frame_of([[0, 0, 0], [0, 0, 0], [0, 0, 9]])
    save(
        frame.set_geometry(shapely.multipoints(frame.geometry, indices=range(3)), crs=UTM),
        "in.gpkg",
    )
    for flags, labels in (("", [0, 0, -1]), ("--columns x,y", [0, 0, 0])):
        shell(f"dbscan in.gpkg --linking-length 1 {flags} -o out.gpkg")
        assert [*load("out.gpkg")["cluster"]] == labels
        assert load("out.gpkg").has_z.all()


@pytest.mark.filterwarnings("ignore:Field t created as String")
@pytest.mark.parametrize("suffix", FORMATS)
def test_a_map_has_times(shell, suffix):
    if sys.platform == "win32" and not find_library("icu.dll"):
        pytest.skip("pyarrow takes its time zones from a part of Windows that Wine lacks")
    times = pd.to_datetime(["2024-05-01 10:00", "2024-05-01 10:15", "2024-05-01 10:31"], utc=True)
    save(frame_of(np.zeros((3, 2)), t=times), f"in.{suffix}")
    shell(f"dbscan in.{suffix} --linking-length 1 --time t --time-eps 15min -o out.shp")
    assert [*load("out.shp")["cluster"]] == [0, 0, -1]
    assert [*pd.to_datetime(load("out.shp")["t"], utc=True)] == [*times]


def test_layers_are_chosen_and_ids_kept(shell, trees):
    trees.assign(fid=np.arange(400) * 3 + 7).to_file("in.gpkg", layer="trees")
    trees[:5].to_file("in.gpkg", layer="stumps")
    assert "trees, stumps" in shell("dbscan in.gpkg --eps 50", 1).stderr
    assert "the layer stumps" in shell("dbscan in.gpkg --eps 50 --dataset trees -o o.gpkg").stderr
    assert [*geopandas.read_file("o.gpkg", layer="o", fid_as_index=True).index] == [
        *range(7, 1207, 3)
    ]


def test_untidy_geojson_keeps_its_properties(shell):
    properties = [{"mixed": 1, "geometry": "a", "inner": {"k": 1}}, {"mixed": "b"}]
    place = {"type": "Point", "coordinates": [10, 50]}
    features = [
        {"type": "Feature", "id": 7 - k, "properties": own, "geometry": place}
        for k, own in enumerate(properties)
    ]
    text = json.dumps({"type": "FeatureCollection", "features": features})
    Path("in.json").write_text(text, encoding="utf-8-sig")
    shell("dbscan in.json --metric geo --linking-length 1 -o o.geojson --clusters c.csv")
    first, second = (
        own["properties"] for own in json.loads(Path("o.geojson").read_text())["features"]
    )
    assert (first["id"], first["geometry"], first["inner"]) == (7, "a", {"k": 1})
    assert (second["id"], second["mixed"], second["cluster"]) == (6, "b", 0)
    shell("dbscan in.json --metric geo --linking-length 1 -o o.h5")


@pytest.mark.parametrize("suffix", FORMATS)
def test_points_need_no_attributes(shell, suffix):
    save(frame_of(np.zeros((2, 2))), f"in.{suffix}")
    shell(f"dbscan in.{suffix} --linking-length 1 -o out.{suffix}")
    assert [*load(f"out.{suffix}")["cluster"]] == [0, 0]


def test_a_linked_crs_is_not_followed(shell):
    crs = {"type": "link", "properties": {"href": "grid.proj4", "type": "proj4"}}
    whole = {"type": "FeatureCollection", "crs": crs, "features": []}
    Path("in.geojson").write_text(json.dumps(whole))
    assert "only a link to its CRS" in shell("dbscan in.geojson --eps 1", 1).stderr


def test_a_shapefile_loses_no_digit_in_silence(shell):
    Path("in.csv").write_text(f"x,y,id,flux\n0,0,{2**62 + 1},1e-20\n")
    assert "values of flux lose digits" in shell("dbscan in.csv --eps 1 -o o.shp").stderr
    assert int(load("o.shp")["id"][0]) == 2**62 + 1


@pytest.mark.usefixtures("shell")
@pytest.mark.posix
def test_a_full_disk_leaves_no_shapefile(tmp_path):
    """The limit holds the shapes, and not the attributes, whose failure GDAL only logs."""
    np.save("in.npy", np.random.default_rng(0).uniform(0, 100, (3000, 2)))
    line = (
        f"trap '' XFSZ; ulimit -f 150; '{sys.executable}' -m shoal dbscan in.npy --eps 2 -o o.shp"
    )
    done = subprocess.run(["bash", "-c", line], capture_output=True, text=True)
    assert "cannot write o.shp" in done.stderr
    assert [own.name for own in tmp_path.iterdir()] == ["in.npy"]


def test_a_parquet_file_keeps_its_evident_columns(shell):
    save(frame_of(np.zeros((2, 2)), x=[0, 9], y=0), "in.parquet")
    for flags, labels in (("", [-1, -1]), ("--columns geometry", [0, 0])):
        shell(f"dbscan in.parquet --linking-length 1 {flags} -o out.parquet")
        assert [*load("out.parquet")["cluster"]] == labels


def test_queries_need_the_same_plane(shell, trees):
    save(trees, "in.gpkg")
    save(trees.to_crs(4326), "asked.geojson")
    line = "neighbors in.gpkg --queries asked.geojson --radius 1mm -o pairs.csv"
    assert "but the points are in" in shell(line, 1).stderr
    shell(f"{line} --metric geo")
    assert [*pd.read_csv("pairs.csv")["target"]] == [*range(400)]


@pytest.mark.parametrize("suffix", [".shp", ".shx", ".dbf", ".gpkg", ".geojson"])
def test_a_cut_file_is_refused(shell, trees, suffix):
    name = f"in{suffix}" if suffix.startswith(".g") else "in.shp"
    save(trees, name)
    part = Path(f"in{suffix}")
    part.write_bytes(part.read_bytes()[: part.stat().st_size * 2 // 3])
    assert f"{name} is not a whole" in shell(f"dbscan {name} --eps 50 --on-nan noise", 1).stderr
    part.unlink()
    assert part.name in shell(f"dbscan {name} --eps 50", 1).stderr


@pytest.mark.parametrize("has_code_page", [True, False])
def test_an_old_shapefile_keeps_its_letters(shell, trees, has_code_page):
    trees.to_file("in.shp", encoding="cp1252")
    if not has_code_page:
        Path("in.cpg").unlink()
    shell(f"dbscan in.shp --eps 50 -o o.gpkg {'' if has_code_page else '--encoding cp1252'}")
    assert [*load("o.gpkg")["name"]] == [*trees["name"]]


def test_a_shapefile_is_replaced_whole_or_not_at_all(shell, trees, tmp_path):
    save(trees, "out.shp")
    Path("out.qix").write_text("an index of the old shapes")
    Path("in.csv").write_text("x,y,a_rather_long_name,é\n0,0,1,2\n", "utf-8")
    before = {own: own.read_bytes() for own in tmp_path.iterdir()}
    failing = "--summarize é --clusters c.fits"  # FITS has only ASCII, and is written last
    assert "cannot write c.fits" in shell(f"dbscan in.csv --eps 1 -o out.shp {failing}", 1).stderr
    assert {own: own.read_bytes() for own in tmp_path.iterdir()} == before
    assert "a_rather_long_name" in shell("dbscan in.csv --eps 1 -o out.shp").stderr
    assert {own.suffix for own in tmp_path.glob("out.*")} == {".shp", ".shx", ".dbf", ".cpg"}
    assert load("out.shp").iloc[0, :5].tolist() == [0, 0, 1, 2, -1]


@pytest.mark.parametrize("suffix", FORMATS)
def test_every_cluster_has_a_valid_outline(shell, suffix):
    cloud = np.random.default_rng(0).normal(0, 1, (60, 2))
    line = np.linspace(0, 7, 30)[:, None] * np.array([0.3, 0.7]) + 300
    places = np.r_[cloud, [[100, 0]], [[200, 0]] * 3, [[250, 0], [251, 1]], line] + 500_000
    save(frame_of(places, v=places[:, 0]), "in.gpkg")
    flags = "--linking-length 3 --min-cluster-size 1 --summarize v"
    shell(f"dbscan in.gpkg {flags} --outlines o.{suffix} -o out.gpkg")
    outlines, rows = load(f"o.{suffix}"), load("out.gpkg")
    assert outlines.crs == UTM
    assert [*outlines["size"]] == [60, 1, 3, 2, 30]
    np.testing.assert_allclose(outlines["v_mean"], rows.groupby("cluster")["v"].mean())
    assert outlines.is_valid.all()
    assert outlines.area.between(0.1, 30).all()
    assert shapely.covers(outlines.geometry.values[rows["cluster"]], rows.geometry.values).all()
    assert outlines.geometry[0].equals(shapely.multipoints(places[:60]).convex_hull)


@pytest.mark.parametrize("suffix", FORMATS)
def test_no_cluster_gives_an_empty_layer(shell, trees, suffix):
    save(trees, "in.gpkg")
    shell(f"dbscan in.gpkg --eps 1mm --outlines o.{suffix} --clusters c.gpkg")
    assert len(load(f"o.{suffix}")) == len(load("c.gpkg")) == 0


@pytest.mark.parametrize(
    ("lon", "lat", "reach", "count"),
    [
        (180, -17, 2e4, 200),
        (180, 0, 0, 1),
        (-179.9999, 60, 50, 2),
        (0, 90, 1e5, 200),
        (30, -89.9, 1e5, 200),
        (170, 89, 1.1e5, 200),
        (77, 90, 0, 1),
        (-150, 20, 8e6, 300),
        (100, 5, 1.3e7, 400),
    ],
)
def test_outlines_are_right_at_the_date_line_and_the_poles(shell, lon, lat, reach, count):
    rng, sphere = np.random.default_rng(0), pyproj.Geod(a=EARTH, f=0)

    def around(distances):
        ones = np.ones(len(distances))
        return sphere.fwd(lon * ones, lat * ones, rng.uniform(0, 360, len(ones)), distances)[:2]

    east, north = around(reach * rng.uniform(0, 1, count) ** 0.5)
    pd.DataFrame({"lon": east, "lat": north}).to_csv("in.csv", index=False)
    eps = 2 * reach or 1000
    shell(f"dbscan in.csv --metric geo --eps {eps} --min-samples 1 --outlines o.geojson")
    (outline,) = load("o.geojson").geometry
    assert outline.is_valid
    assert shapely.box(-180, -90, 180, 90).covers(outline)
    assert shapely.intersects_xy(outline, east, north).all()
    assert not shapely.intersects_xy(outline, *around(np.full(500, 0.7 * eps))).any()
    if count > 100:
        assert shapely.intersects_xy(outline, *around(rng.uniform(0, 0.7 * reach, 500))).all()


@pytest.mark.parametrize(
    ("missing", "line", "extra"),
    [
        ("pyogrio", "in.gpkg", "geo"),
        ("shapely", "in.parquet", "geo"),
        ("pyproj", "in.parquet --columns height --outlines o.gpkg", "geo"),
        ("astropy", "in.parquet -o o.fits", "fits"),
    ],
)
def test_a_missing_extra_is_named(shell, trees, monkeypatch, missing, line, extra):
    save(trees, "in.gpkg")
    save(trees, "in.parquet")
    monkeypatch.setattr("shoal._files.support.find_spec", lambda name: name != missing or None)
    assert (
        f"needs {missing}: pip install 'shoal[{extra}]'"
        in shell(f"dbscan {line} --eps 1", 1).stderr
    )


@pytest.mark.usefixtures("shell")
def test_other_jobs_import_no_extra(python, trees):
    line = (
        "dbscan in.parquet --columns height,1 --metric geo --eps 2km -o o.parquet --clusters c.csv"
    )
    save(trees.assign(name=0), "in.parquet")
    extras = {"shapely", "pyogrio", "pyproj", "astropy", "geopandas"}
    script = f"import sys; from shoal._command.main import main; print(main({line.split()}))"
    assert python(f"{script}; print({extras} & {{*sys.modules}})") == "0\nset()\n"

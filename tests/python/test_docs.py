"""The pages' C examples, commands and links. test_project.py runs their Python."""

import csv
import json
import re
import shlex
import subprocess
from pathlib import Path

import numpy as np
import pytest

from tpx3_files import write_example

pytest_plugins = ["shell_fixture"]

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
OTHER_PAGES = [
    page for page in PAGES if page.stem not in ("maps", "lidar", "haloes", "large-files")
]
TABLE = "east,north,latitude,longitude,geometry_id,channel0,channel1\n" + "1,2,3,4,5,6,7\n" * 20
AXIS = {"bins": 10, "min": 0, "max": 1, "type": "equidistant"}
DIGITIZATION = {
    "entries": [{"value": {"geometric": {"segmentation": {"binningdata": [AXIS] * 2}}}}]
}


def found_in_pages(pattern, pages=PAGES):
    return [
        pytest.param(text, id=page.name)
        for page in pages
        for text in re.findall(pattern, page.read_text("utf-8"))
    ]


@pytest.mark.parametrize("code", found_in_pages(r"(?s)```c\n(.*?)```"))
@pytest.mark.posix
def test_c_examples_run(code, build_dir, tmp_path):
    (tmp_path / "example.c").write_text(code)
    folders = [f"-I{ROOT}/include", f"-L{build_dir}/src", f"-Wl,-rpath,{build_dir}/src"]
    subprocess.check_call(
        ["cc", "-Wall", "-Werror", "example.c", *folders, "-lshoal"], cwd=tmp_path
    )
    assert subprocess.call([tmp_path / "a.out"]) == 0


@pytest.mark.parametrize("line", found_in_pages(r"```sh\nshoal (.*)", OTHER_PAGES))
def test_commands_run(line, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    words = shlex.split(line)
    Path(words[1]).write_text(TABLE)
    write_example(Path("run.tpx3"))
    Path("digitization.json").write_text(json.dumps(DIGITIZATION))
    done = command(*words)
    assert done.returncode == 0, done.stderr
    with Path(words[words.index("-o") + 1]).open() as written:
        assert {row["cluster"] for row in csv.DictReader(written)} == {"0"}


def follow(page, shell):
    """Runs all the commands of a page, and checks that each picture shows something in colour."""
    image = pytest.importorskip("matplotlib.image")
    for line in re.findall(r"(?m)^shoal (.*)", (ROOT / "docs" / page).read_text()):
        assert "warning" not in shell(line).stderr
        for name in re.findall(r"--plot (\S+)", line):
            assert np.ptp(image.imread(name)[..., :3], axis=2).max() > 0.3


def around(centres, spread, count):
    places = np.repeat(centres, count, axis=0)
    return places + np.random.default_rng(0).normal(0, spread, places.shape)


def test_the_page_on_maps(shell):
    geopandas, rng = pytest.importorskip("geopandas"), np.random.default_rng(0)
    junctions = around([[300, 400], [1200, 900], [1700, 300]], 20, 60)
    x, y = np.r_[junctions, rng.uniform(0, [2000, 1200], (150, 2))].T
    minutes = rng.integers(0, 900, len(x)).astype("timedelta64[m]")
    columns = {"injured": 2, "reported": np.datetime64("2024-05-01T00:00:00") + minutes}
    places = geopandas.points_from_xy(x + 500_000, y + 6_600_000, crs=32633)
    geopandas.GeoDataFrame(columns, geometry=places).to_file("crashes.gpkg")
    quakes = around([[-18, 180], [-22, 172]], 0.5, 200)
    quakes[:, 1] = (quakes[:, 1] + 180) % 360 - 180
    np.savetxt("quakes.csv", quakes, delimiter=",", header="latitude,longitude", comments="")
    follow("maps.md", shell)
    spots = geopandas.read_file("spots.gpkg")
    assert len(spots) == 3
    assert [*spots["injured_sum"]] == [*2 * spots["size"]]
    assert [*geopandas.read_file("zones.geojson").count_geometries()] == [2, 1]


def test_the_page_on_lidar(shell):
    laspy, pyproj = pytest.importorskip("laspy"), pytest.importorskip("pyproj")
    rng = np.random.default_rng(0)
    ground = rng.uniform(0, [30, 12, 0.05], (6000, 3))
    body = rng.uniform([-2.1, -0.9, 0.2], [2.1, 0.9, 1.5], (3, 2000, 3))
    turned = (body[..., 0] + 1j * body[..., 1]) * np.exp([[0], [0.8j], [2j]])
    turned += np.array([[5 + 4j], [15 + 6j], [24 + 7j]])
    cars = np.stack([turned.real, turned.imag, body[..., 2]], axis=-1).reshape(-1, 3)
    cloud = laspy.create(point_format=6)
    cloud.header.offsets = [500_000, 6_600_000, 0]
    cloud.header.add_crs(pyproj.CRS(32633))
    cloud.xyz = np.r_[ground, cars] + cloud.header.offsets
    cloud.classification = np.repeat([2, 1], [len(ground), len(cars)])
    cloud.write("street.laz")
    follow("lidar.md", shell)
    objects = np.genfromtxt("objects.csv", delimiter=",", names=True)
    for name, length in ("extents_0", 4.2), ("extents_1", 1.8), ("extents_2", 1.3):
        np.testing.assert_allclose(objects[name], [length] * 3, atol=0.1)
    assert {*laspy.read("objects.laz")["cluster"][: len(ground)]} == {-1}


def test_the_page_on_haloes(shell):
    u, tables = pytest.importorskip("astropy.units"), pytest.importorskip("astropy.table")
    rng = np.random.default_rng(0)
    haloes = around([[0, 12, 3], [8, 20, 9], [17, 6, 20]], 0.15, 300)
    pos = np.r_[haloes, rng.uniform(0, 25, (2000, 3))] % 25
    columns = {"pos": pos * u.Mpc, "vel": rng.normal(50, 200, pos.shape) * u.km / u.s}
    tables.Table(columns | {"mass": np.full(len(pos), 1e9) * u.Msun}).write("snapshot.fits")
    ra, dec = around(rng.uniform([-0.01, 30], [0.01, 30.01], (8, 2)), 0.2 / 3600, 5).T
    tables.Table({"ra": ra % 360 * u.deg, "dec": dec * u.deg, "flux": dec * u.Jy}).write(
        "detections.fits"
    )
    follow("haloes.md", shell)
    found = tables.QTable.read("haloes.fits")
    assert u.allclose(found["weight"], [3e11] * 3 * u.Msun, rtol=0.1)
    assert u.allclose(found["vel_1_std"], 200 * u.km / u.s, rtol=0.15)
    assert abs((found["centroid_pos_1"][0].value + 1) % 25 - 1) < 0.05
    assert [*tables.Table.read("sources.fits")["size"]] == [5] * 8


def test_the_page_on_large_files(shell):
    laspy, h5py = pytest.importorskip("laspy"), pytest.importorskip("h5py")
    points = around([[3, 3, 3], [9, 3, 3]], 0.05, 50)
    cloud = laspy.create(point_format=6)
    cloud.xyz = np.r_[points, [[3, 3, 3]]]
    cloud.classification = [1] * 100 + [2]
    Path("tiles").mkdir()
    for name in ("survey.laz", "tiles/a.laz", "tiles/b.las"):
        cloud.write(name)
    with h5py.File("snapshot.h5", "w") as file:
        file["dm/pos"] = points
    follow("large-files.md", shell)
    for labels in (laspy.read("labelled/b.las")["cluster"][:100], np.load("labels.npy")):
        assert [*labels] == [0] * 50 + [1] * 50


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.exists()
        headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8")) if anchor else [""]
        assert anchor in [heading.lower().replace(" ", "-") for heading in headings]

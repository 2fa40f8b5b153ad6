"""The sky, and FITS tables with their units."""

from pathlib import Path

import numpy as np
import pytest

from oracle import expected_dbscan

u = pytest.importorskip("astropy.units")
fits = pytest.importorskip("astropy.io.fits")
Table = pytest.importorskip("astropy.table").Table
SkyCoord = pytest.importorskip("astropy.coordinates").SkyCoord
cluster = pytest.importorskip("sklearn.cluster")
pytest_plugins = ["shell_fixture"]


@pytest.fixture
def field():
    """Across the right ascension 0."""
    rng = np.random.default_rng(0)
    return SkyCoord(rng.uniform(-0.02, 0.02, 300) % 360, rng.uniform(60, 60.02, 300), unit="deg")


@pytest.fixture
def particles():
    rng = np.random.default_rng(0)
    columns = {"pos": rng.uniform(0, 5, (300, 3)) * u.Mpc, "mass": rng.uniform(1, 2, 300) * u.Msun}
    return Table(columns | {"vel": rng.normal(0, 99, (300, 3)) * u.km / u.s})


@pytest.mark.parametrize(
    ("name", "units", "flags"),
    [
        ("in.csv", ("deg", "deg"), "--eps 4arcsec"),
        ("in.fits", ("deg", "deg"), f"--eps {4 / 3600} --columns dec,ra"),
        ("in.fits.gz", ("rad", "arcmin"), "--eps 4000mas"),
    ],
)
def test_the_sky_is_astropys(shell, field, name, units, flags):
    Table({"DEC": field.dec.to(units[1]), "RA": field.ra.to(units[0])}).write(name)
    arcs = field[:, None].separation(field).arcsec
    expected = cluster.DBSCAN(4, min_samples=3, metric="precomputed").fit_predict(arcs)
    assert expected.max() > 5
    shell(f"dbscan {name} --metric sky --min-samples 3 {flags} -o out.fits --clusters c.fits")
    np.testing.assert_array_equal(Table.read("out.fits")["cluster"], expected)
    table = Table.read("c.fits")
    for row, found in enumerate(SkyCoord(table["centroid_RA"], table["centroid_DEC"], unit="deg")):
        mean = SkyCoord(field[expected == row].cartesian.mean())
        assert found.separation(mean).arcsec < 1e-6


def test_outlines_on_the_sky_are_cut_at_0(shell, field):
    geopandas, shapely = pytest.importorskip("geopandas"), pytest.importorskip("shapely")
    Table({"ra": field.ra, "dec": field.dec}).write("in.fits")
    shell("dbscan in.fits --metric sky --eps 1deg --outlines o.gpkg")
    (outline,) = geopandas.read_file("o.gpkg").geometry
    assert shapely.intersects_xy(outline, field.ra.deg, field.dec.deg).all()
    assert outline.area < 0.001


def test_the_sky_is_suggested(shell, field):
    Table({"ra": field.ra, "dec": field.dec}).write("in.csv")
    assert "--metric sky" in shell("dbscan in.csv --eps 1", 1).stderr
    assert "taken as a plane" in shell("dbscan in.csv --eps 1 --columns ra,dec").stderr


def test_units_reach_the_table(shell, particles):
    particles.write("in.fits")
    flags = "--columns pos --linking-length 400kpc --weights mass --summarize vel"
    shell(f"dbscan in.fits {flags} -o out.fits --clusters c.fits")
    labels, table = Table.read("out.fits")["cluster"], Table.read("c.fits")
    every = expected_dbscan(particles["pos"].value, 0.4, 1)[0]
    np.testing.assert_array_equal(labels >= 0, np.bincount(every)[every] > 1)
    units = [table[name].unit for name in ("weight", "centroid_pos_1", "radius", "vel_2_std")]
    assert units == [u.Msun, u.Mpc, u.Mpc, u.km / u.s]
    assert table["vel_1_sum"].unit == u.Msun * u.km / u.s
    members = particles[labels == 0]
    assert table["vel_3_mean"][0] == pytest.approx(
        np.average(members["vel"][:, 2], weights=members["mass"])
    )
    assert "mass in solMass" in shell(f"dbscan in.fits {flags} -o o.csv --clusters c.fits").stderr


@pytest.mark.parametrize(
    ("units", "flags", "outcome"),
    [
        (("km", "m"), "--linking-length 3m", [0, 0, -1]),
        (("Mpc/h", "Mpc/h"), "--linking-length 3Mpc/h", [0, 0, -1]),
        (("DEGREES", "deg"), "--linking-length 3deg --metric sky --columns x,y", [0, 0, -1]),
        (("Mpc/h", "Mpc/h"), "--linking-length 3Mpc", "cannot be converted to Mpc/h"),
        (("km", "s"), "--linking-length 3", "y is in s, which cannot be converted to km"),
        (("km", None), "--linking-length 3", "y has no unit"),
        (("km", "km"), "--linking-length 3 --metric sky --columns x,y", "converted to deg"),
        ((None, None), "--linking-length 3kpc", "state no unit"),
    ],
)
def test_a_unit_is_converted_or_refused(shell, units, flags, outcome):
    pairs = zip("xy", units, ([0, 0, 0], [0, 2.9, 6]), strict=True)
    columns = [fits.Column(name, "D", unit, array=values) for name, unit, values in pairs]
    fits.BinTableHDU.from_columns(columns).writeto("in.fits")
    done = shell(f"dbscan in.fits {flags} -o out.fits", int(isinstance(outcome, str)))
    if isinstance(outcome, str):
        assert outcome in done.stderr
    else:
        assert [*fits.getdata("out.fits")["cluster"]] == outcome


def test_a_time_has_its_columns_unit(shell):
    Table({"x": [0] * 3, "y": [0] * 3, "mjd": [60000, 60000.25, 60000.6] * u.d}).write("in.fits")
    shell("dbscan in.fits --linking-length 1 --time mjd --time-eps 6h -o out.fits")
    assert [*Table.read("out.fits")["cluster"]] == [0, 0, -1]


def test_a_fits_file_keeps_all_that_it_had(shell):
    columns = [
        fits.Column("x", "E", "pc", array=[0, 0, 9]),
        fits.Column("y", "E", "pc", array=[0, 0, 0]),
        fits.Column("flag", "J", null=-99, array=[1, -99, 3]),
        fits.Column("id", "K", bzero=2**63, array=np.uint64([1, 2, 2**64 - 1])),
        fits.Column("name", "5A", array=["a", "bb", ""]),
        fits.Column("good", "L", array=[True, False, True]),
        fits.Column("stamp", "4E", dim="(2,2)", array=np.arange(12).reshape(3, 2, 2)),
        fits.Column("epochs", "PJ()", array=[[1], [2, 3], [4, 5, 6]]),
    ]
    stars = fits.BinTableHDU.from_columns(columns, name="STARS")
    stars.header["TELESCOP"] = "Gaia"
    others = fits.BinTableHDU.from_columns([fits.Column("a", "J", array=[1])], name="LOG")
    fits.HDUList([fits.PrimaryHDU(np.eye(3)), others, stars]).writeto("in.fits", checksum=True)
    assert "1 (LOG), 2 (STARS)" in shell("dbscan in.fits --linking-length 1", 1).stderr
    shell("dbscan in.fits --linking-length 1 --dataset stars -o out.fits")
    with fits.open("in.fits") as old, fits.open("out.fits", checksum=True) as new:
        assert [own.verify_checksum() for own in new] == [1, 1, 1]
        np.testing.assert_array_equal(new[0].data, np.eye(3))
        assert new[2].header["TELESCOP"] == "Gaia"
        assert [*new[2].data["cluster"]] == [0, 0, -1]
        for own in old[2].columns:
            assert (new[2].columns[own.name].unit, new[2].columns[own.name].null) == (
                own.unit,
                own.null,
            )
            for before, after in zip(old[2].data[own.name], new[2].data[own.name], strict=True):
                np.testing.assert_array_equal(before, after)
    done = shell("dbscan in.fits --linking-length 1 --dataset 2 --keep name=a,bb --drop flag=-99")
    assert done.stdout.splitlines()[2].split(",")[2:5] == ["", "2", "bb"]
    assert done.stdout.splitlines()[2].endswith(",0")


def test_a_text_table_of_fits_is_read(shell):
    columns = [fits.Column(name, "F8.3", "m", array=[0, 0.5, 9]) for name in "xy"]
    fits.TableHDU.from_columns(columns).writeto("in.fits")
    shell("dbscan in.fits --linking-length 100cm -o out.fits")
    assert fits.getdata("out.fits").tolist() == [[0, 0, 0], [0.5, 0.5, 0], [9, 9, -1]]


def test_what_is_no_whole_table_is_refused(shell, particles):
    particles.write("in.fits")
    Path("in.fits").write_bytes(Path("in.fits").read_bytes()[:-5000])
    assert "not a whole FITS file" in shell("dbscan in.fits --eps 1", 1).stderr
    fits.writeto("image.fits", np.eye(3))
    assert "has no table" in shell("dbscan image.fits --eps 1", 1).stderr

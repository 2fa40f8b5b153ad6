"""The formats that the command reads and writes."""

import gzip
import io
import sys

import numpy as np
import pytest

from oracle import blobs, expected_dbscan

POINTS = blobs(300, 3, dtype=np.float64)
LABELS = expected_dbscan(POINTS, 1, 3)[0]
LABELLED = "id,x,y,cluster\n007,0.5,-1.25,0\n008,0.75,-1.5,0\n009,9.5,3.5,-1\n"


@pytest.fixture
def cluster(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(name, *options, status=0):
        done = command("dbscan", name, "--eps", 1, "--min-samples", 3, *options)
        assert done.returncode == status, done.stderr
        return done

    return run


@pytest.fixture
def cloud(tmp_path):
    np.save(tmp_path / "cloud.npy", np.rec.fromarrays(POINTS.T, names="x,y,z"))
    return "cloud.npy"


def last_column(text):
    return [int(line.rpartition(",")[2]) for line in text.splitlines()[1:]]


@pytest.mark.parametrize(
    "content",
    [
        "id x y\n007 0.5 -1.25\n008 0.75 -1.5\n009 9.5 3.5\n",
        "  id     x      y\r\n 007   0.5  -1.25\r\n\r\n 008  0.75   -1.5\r\n 009   9.5    3.5",
        "# A survey of March\n#\n# id x y\n007 0.5 -1.25\n008 0.75 -1.5\n# more\n009 9.5 3.5\n",
        "Survey\nid x y\n007 0,5 -1,25\n008 0,75 -1,5\n009 9,5 3,5\n",
        "id\tx\ty\n007\t\t0.5\t-1.25\n008\t\t0.75\t-1.5\n009\t\t9.5\t3.5\n",
    ],
)
def test_text_between_spaces(cluster, tmp_path, content):
    (tmp_path / "in.txt").write_bytes(content.encode())
    assert cluster("in.txt", "--min-samples", 2).stdout == LABELLED


def test_a_short_row_between_spaces(cluster, tmp_path):
    (tmp_path / "in.txt").write_text("x y\n1 2\n3\n4 5\n6 7\n")
    assert "row 3 ('3')" in cluster("in.txt", status=1).stderr


def test_g_dbscan_text_has_its_settings(command, tmp_path):
    columns = "\n".join(" ".join(map(str, axis)) for axis in POINTS.T.astype(np.float32))
    (tmp_path / "in.dat").write_text(f"# 300 3 1 3\n{columns}\n")
    assert last_column(command("dbscan", tmp_path / "in.dat").stdout) == LABELS.tolist()
    (tmp_path / "in.dat").write_text(f"# 301 3 1 3\n{columns}\n")
    assert "900 numbers, not 301 x 3" in command("dbscan", tmp_path / "in.dat").stderr


@pytest.mark.parametrize(
    ("suffix", "module"),
    [
        (".csv", "duckdb"),
        (".csv.gz", "duckdb"),
        (".tsv", "duckdb"),
        (".parquet", "duckdb"),
        (".h5", "h5py"),
        (".pcd", "pypcd4"),
        (".ply", "trimesh"),
    ],
)
def test_what_is_written_reads_back_whole(cluster, cloud, suffix, module):
    pytest.importorskip(module)
    cluster(cloud, "-o", f"out{suffix}")
    text = cluster(f"out{suffix}").stdout
    assert text.startswith("x,y,z,cluster,cluster_2\n")
    table = np.loadtxt(io.StringIO(text), delimiter=",", skiprows=1)
    np.testing.assert_array_equal(table, np.c_[POINTS, LABELS, LABELS])


@pytest.mark.parametrize(
    ("suffix", "module"),
    [
        (".csv.gz", "duckdb"),
        (".parquet", "duckdb"),
        (".h5", "h5py"),
        (".pcd", "pypcd4"),
        (".ply", "trimesh"),
    ],
)
def test_a_file_cut_short_is_refused(cluster, cloud, tmp_path, suffix, module):
    pytest.importorskip(module)
    path = tmp_path / f"out{suffix}"
    cluster(cloud, "-o", path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert "is not a whole" in cluster(path, status=1).stderr


def test_parquet_keeps_ids_and_gives_numbers_their_types(cluster, tmp_path):
    import duckdb

    (tmp_path / "in.csv").write_text(f'zip,"a ""b",x,y\n007,{2**63 + 1},0.5,1\n8,2,,2\n')
    cluster("in.csv", "--on-nan", "noise", "-o", "out.parquet")
    rows = duckdb.read_parquet("out.parquet")
    assert rows.columns == ["zip", 'a "b', "x", "y", "cluster"]
    assert rows.fetchall() == [("007", 2**63 + 1, 0.5, 1, -1), ("8", 2, None, 2, -1)]


def test_a_parquet_column_of_lists_is_a_matrix(cluster):
    import duckdb

    database = duckdb.connect()
    database.register("cloud", dict(zip("xyz", POINTS.T.copy(), strict=True)))
    database.execute("COPY (SELECT [x, y, z] AS vector FROM cloud) TO 'in.parquet'")
    assert last_column(cluster("in.parquet", "--columns", "vector").stdout) == LABELS.tolist()


def test_hdf5_gains_a_dataset_beside_the_points(cluster):
    h5py = pytest.importorskip("h5py")
    with h5py.File("in.h5", "w") as file:
        file["gas/position"], file["stars/position"] = POINTS, POINTS[:5]
        file.attrs["redshift"] = 2
    assert "gas/position, stars/position" in cluster("in.h5", status=1).stderr
    cluster("in.h5", "--dataset", "gas/position", "-o", "out.h5")
    with h5py.File("out.h5") as file:
        np.testing.assert_array_equal(file["gas/cluster"], LABELS)
        assert (file.attrs["redshift"], len(file["stars/position"])) == (2, 5)


@pytest.mark.parametrize("suffix", [".las", ".laz"])
def test_las_is_read_in_float64_and_gains_a_dimension(cluster, suffix):
    laspy = pytest.importorskip("laspy")
    pytest.importorskip("lazrs")
    header = laspy.LasHeader(point_format=3)
    header.scales, header.offsets = [0.001] * 3, [6e7] * 3
    given = laspy.LasData(header)
    given.xyz, given.intensity = POINTS + 6e7, np.arange(300)
    given.write(f"in{suffix}")
    cluster(f"in{suffix}", "-o", f"out{suffix}")
    found = laspy.read(f"out{suffix}")
    np.testing.assert_array_equal(found["cluster"], expected_dbscan(given.xyz, 1, 3)[0])
    np.testing.assert_array_equal(found.xyz, given.xyz)
    np.testing.assert_array_equal(found.intensity, given.intensity)


def test_a_mesh_keeps_its_faces(cluster, tmp_path):
    trimesh = pytest.importorskip("trimesh")
    mesh = trimesh.creation.box()
    (tmp_path / "in.ply").write_bytes(mesh.export(file_type="ply", encoding="ascii"))
    assert "8 points: 1 cluster" in cluster("in.ply", "-o", "out.ply").stderr
    np.testing.assert_array_equal(trimesh.load("out.ply", process=False).faces, mesh.faces)


def test_kitti(cluster, tmp_path):
    sweep = np.c_[POINTS, np.arange(300)].astype("<f4")
    sweep.tofile("in.bin")
    assert last_column(cluster("in.bin").stdout) == expected_dbscan(sweep[:, :3], 1, 3)[0].tolist()
    (tmp_path / "in.bin").write_bytes(sweep.tobytes()[:-4])
    assert "not a whole sweep" in cluster("in.bin", status=1).stderr


@pytest.mark.parametrize("cell", ["=A1", "@x", "+cmd", "-1+2", "-e"])
def test_a_formula_far_down_stays_text(cluster, tmp_path, cell):
    rows = "-1.5e-3,+2,-\n" * 20_000
    (tmp_path / "in.csv").write_text(f"x,y,note\n{rows}0,2,{cell}\n")
    expected = "x,y,note,cluster\n" + rows.replace("\n", ",0\n") + f"0,2,'{cell},0\n"
    assert cluster("in.csv").stdout == expected


def test_the_input_can_be_replaced(cluster, tmp_path):
    (tmp_path / "in.csv.gz").write_bytes(gzip.compress(b"x,y\n1,2\n"))
    cluster("in.csv.gz", "-o", "in.csv.gz")
    assert gzip.decompress((tmp_path / "in.csv.gz").read_bytes()) == b"x,y,cluster\n1,2,-1\n"
    assert "lose the input" in cluster("in.csv.gz", "--clusters", "in.csv.gz", status=1).stderr


def test_one_failing_output_holds_back_all(cluster, tmp_path):
    (tmp_path / "in.csv").write_text("name,x,y\noak,1,2\n")
    done = cluster("in.csv", "--clusters", "table.csv", "-o", "out.ply", status=1)
    assert "PLY holds only numbers" in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["in.csv"]


def test_a_missing_extra_is_named(cluster, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "laspy", None)
    (tmp_path / "in.las").touch()
    assert "pip install 'shoal[las]'" in cluster("in.las", status=1).stderr


def test_a_row_of_totals_gets_a_warning(cluster, tmp_path):
    (tmp_path / "in.csv").write_text("id,x,y\na,1,2\nb,1,2\nTotal,2,4\n\n")
    assert "looks like totals" in cluster("in.csv").stderr
    (tmp_path / "in.csv").write_text("id,x,y\na,1,2\nTotal,2,4\nSummit,1,2\n")
    assert "looks like totals" not in cluster("in.csv").stderr


def test_parquet_keeps_as_text_what_a_number_would_change(cluster, tmp_path):
    import duckdb

    (tmp_path / "in.csv").write_text(f"x;y;phone;n;id\n0,5;1;+4917;1.000;{2**60 + 1}.0\n")
    cluster("in.csv", "-o", "out.parquet")
    rows = duckdb.read_parquet("out.parquet").fetchall()
    assert rows == [(0.5, 1, "+4917", "1.000", f"{2**60 + 1}.0", -1)]


def test_pcd_keeps_its_colours_and_hides_its_padding(cluster, tmp_path):
    colour = 0xFF902010  # a signalling NaN
    point = np.array([0, 0, 0, 0, colour], "<u4").tobytes()
    (tmp_path / "in.pcd").write_bytes(
        b"VERSION 0.7\nFIELDS x y z _ rgb\nSIZE 4 4 4 1 4\nTYPE F F F U F\nCOUNT 1 1 1 4 1\n"
        b"WIDTH 1\nHEIGHT 1\nVIEWPOINT 0 0 0 1 0 0 0\nPOINTS 1\nDATA binary\n" + point
    )
    assert cluster("in.pcd").stdout == f"x,y,z,rgb,cluster\n0.0,0.0,0.0,{colour},-1\n"
    cluster("in.pcd", "-o", "out.pcd")
    assert b"TYPE F F F U F I\n" in (tmp_path / "out.pcd").read_bytes()
    assert f",{colour}," in cluster("out.pcd").stdout

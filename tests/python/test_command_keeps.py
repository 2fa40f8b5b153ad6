"""What goes into a file comes out of it, and a write is whole or an error."""

import csv
import signal
import struct
import subprocess
import sys
import time

import numpy as np
import pytest
from numpy.testing import assert_array_equal

XYZ = np.array([[0, 0, 0], [0.1, 0, 0], [0, 0.1, 0], [5, 5, 1], [5.1, 5, 1], [9, 0, 0]], "f4")
LABELS = [0, 0, 0, 1, 1, -1]
SETTINGS = ["--eps", "0.5", "--min-samples", "2"]
SHOAL = [sys.executable, "-m", "shoal"]


@pytest.fixture
def cluster(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        done = command("dbscan", *arguments, *SETTINGS)
        assert done.returncode == status, done.stderr
        return done

    return run


@pytest.mark.parametrize("line", ["dbscan --eps 1", "hdbscan", "eps", "scan"])
def test_labels_never_replace_their_points(command, tmp_path, line):
    np.save(path := tmp_path / "xyz.npy", XYZ)
    done = command(*line.split(), path, "-o", path)
    assert (done.returncode, "would lose the input" in done.stderr) == (1, True)
    assert_array_equal(np.load(path), XYZ)


def test_a_read_only_output_is_refused(cluster, tmp_path):
    np.save("xyz.npy", XYZ)
    (tmp_path / "out.csv").touch(0o444)
    assert "read-only" in cluster("xyz.npy", "-o", "out.csv", status=1).stderr


@pytest.mark.parametrize(
    "suffix", [".npy", ".ply", ".pcd", ".csv", ".csv.gz", ".parquet", ".h5", ".las"]
)
def test_a_write_that_fails_at_its_very_end_leaves_the_old_file(cluster, tmp_path, suffix):
    resource = pytest.importorskip("resource")
    points, source = np.random.default_rng(0).random((20_000, 3), "f4") * 30, "in.npy"
    np.save(source, points)
    if suffix == ".h5":
        pytest.importorskip("h5py")
    if suffix == ".las":
        cloud = pytest.importorskip("laspy").create()
        cloud.xyz = points
        cloud.write(source := "in.las")
    out = tmp_path / f"out{suffix}"
    cluster(source, "-o", out)
    limit = out.stat().st_size - 1
    out.write_bytes(b"old")
    # SIGXFSZ is ignored by Python, so the write fails as it would on a full disk.
    script = (
        f"import resource, sys; resource.setrlimit({resource.RLIMIT_FSIZE}, ({limit}, {limit}));"
        "from shoal._command.main import main; sys.exit(main())"
    )
    line = [sys.executable, "-c", script, "dbscan", source, *SETTINGS, "-o", out]
    done = subprocess.run(line, capture_output=True, text=True, check=False)
    assert (done.returncode, f"cannot write {out}" in done.stderr) == (1, True)
    assert out.read_bytes() == b"old"
    assert not list(tmp_path.glob(".shoal-*"))


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_no_copy_of_the_input(tmp_path, monkeypatch, number):
    pytest.importorskip("duckdb")
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    before = signal.signal(number, signal.SIG_DFL)  # nohup would have the child ignore it
    child = subprocess.Popen([*SHOAL, "dbscan", "-", *SETTINGS], stdin=subprocess.PIPE)
    signal.signal(number, before)
    with child:
        while not list(tmp_path.glob(".shoal-*/table")):
            assert child.poll() is None
            time.sleep(0.01)
        child.send_signal(number)
        assert child.wait(60) == -number
    assert not list(tmp_path.iterdir())


def ply_file(form, labels=None, newline="\n"):
    """With an element before the vertices, and faces of several lengths after them."""

    def row(kinds, *values):
        if form == "ascii":
            return (" ".join(map(str, values)) + newline).encode()
        return struct.pack(("<" if "little" in form else ">") + kinds, *values)

    header = [
        *("ply", f"format {form} 1.0", "comment TextureFile wall.png"),
        *("element strip 2", "property list int short corners"),
        *("element vertex 6", "property float x", "property float32 y", "property float z"),
        *("property list uchar ushort uv", *["property int cluster"] * bool(labels)),
        *("element face 2", "property list uchar int vertex_indices", "property uchar red"),
        *("element edge 0", "property int vertex1", "end_header", ""),
    ]
    more = [[label] for label in labels] if labels else [[]] * len(XYZ)
    vertices = [
        row("fffBHH" + "i" * len(own), *xyz, 2, 7, 8, *own)
        for xyz, own in zip(XYZ, more, strict=True)
    ]
    strips, faces = (
        row("ih", 1, 5) + row("ihh", 2, 0, 1),
        row("B3iB", 3, 0, 1, 2, 9) + row("B4iB", 4, 0, 1, 2, 3, 9),
    )
    return newline.join(header).encode() + strips + b"".join(vertices) + faces


@pytest.mark.parametrize(
    ("form", "newline"),
    [
        ("ascii", "\n"),
        ("ascii", "\r\n"),
        ("binary_little_endian", "\n"),
        ("binary_big_endian", "\n"),
    ],
)
def test_ply_keeps_every_other_byte(cluster, tmp_path, form, newline):
    (tmp_path / "in.ply").write_bytes(ply_file(form, newline=newline))
    assert cluster("in.ply").stdout.startswith("x,y,z,uv_1,uv_2,cluster\n0.0,0.0,0.0,7,8,0\n")
    cluster("in.ply", "-o", "out.ply")
    assert (tmp_path / "out.ply").read_bytes() == ply_file(form, LABELS, newline)
    (tmp_path / "in.ply").write_bytes(ply_file(form, newline=newline)[:-15])
    assert "is not a whole PLY file" in cluster("in.ply", status=1).stderr


def pcd_file(form, labels=None):
    histograms = np.arange(18, dtype="<f4").reshape(6, 3)
    columns = [*XYZ.T, histograms, *([np.array(labels, "<i4")] if labels else [])]
    name, size, kind, count = (" cluster", " 4", " I", " 1") if labels else [""] * 4
    header = (
        f"# a note\nVERSION .5\nFIELDS x y z fpfh{name}\nSIZE 4 4 4 4{size}\nTYPE F F F F{kind}\n"
        f"COUNT 1 1 1 3{count}\nWIDTH 3\nHEIGHT 2\nVIEWPOINT 1 2 3 1 0 0 0\nPOINTS 6\nDATA {form}\n"
    ).encode()
    if form == "ascii":
        lines = ["\t".join(map(str, row)) for row in np.c_[XYZ, histograms]]
        ends = [f" {label}\n" for label in labels] if labels else ["\n"] * 6
        return header + "".join(map(str.__add__, lines, ends)).encode()
    if form == "binary":
        return header + b"".join(column[k].tobytes() for k in range(6) for column in columns)
    plain = b"".join(column.tobytes() for column in columns)
    packed = pytest.importorskip("lzf").compress(plain, 2 * len(plain))
    return header + struct.pack("<II", len(packed), len(plain)) + packed


@pytest.mark.parametrize("form", ["ascii", "binary", "binary_compressed"])
def test_pcd_keeps_its_header_and_its_vectors(cluster, tmp_path, form):
    (tmp_path / "in.pcd").write_bytes(pcd_file(form))
    assert cluster("in.pcd").stdout.splitlines()[2] == "0.1,0.0,0.0,3.0,4.0,5.0,0"
    cluster("in.pcd", "-o", "out.pcd")
    assert (tmp_path / "out.pcd").read_bytes() == pcd_file(form, LABELS)


def test_other_readers_take_a_conversion(cluster):
    pypcd4, trimesh = map(pytest.importorskip, ("pypcd4", "trimesh"))
    colours = np.full(6, 0x102030, "u4")
    np.save("in.npy", np.rec.fromarrays([*XYZ.T, colours], names="x,y,z,rgb"))
    assert "warning" not in cluster("in.npy", "-o", "out.pcd").stderr
    assert_array_equal(
        pypcd4.PointCloud.from_path("out.pcd").numpy(["x", "cluster"]).T, [XYZ[:, 0], LABELS]
    )
    cluster("out.pcd", "-o", "out.ply")
    cloud = trimesh.load("out.ply", process=False)
    assert_array_equal(cloud.vertices, XYZ)
    assert cloud.colors[0, :3].tolist() == [0x10, 0x20, 0x30]
    np.save("wide.npy", XYZ.astype("f8"))
    assert "write .ply or .las" in cluster("wide.npy", "-o", "out.pcd").stderr


def test_parquet_keeps_its_schema_and_metadata(cluster):
    """Read back by pandas and DuckDB."""
    duckdb, pd, pa = map(pytest.importorskip, ("duckdb", "pandas", "pyarrow"))
    frame = pd.DataFrame(XYZ, columns=[*"xyz"], index=pd.Index([*"abcdef"], name="key"))
    frame["seen"] = pd.date_range("2020-01-01", periods=6, tz="Europe/Paris")
    frame["wait"], frame["kind"] = pd.to_timedelta(range(6), "s"), pd.Categorical([*"uuvvww"])
    frame.attrs["geo"] = "kept"
    frame.to_parquet("in.parquet", row_group_size=4, compression="zstd")
    cluster("in.parquet", "-o", "out.parquet")
    expected = pd.read_parquet("in.parquet").assign(cluster=np.int32(LABELS))
    pd.testing.assert_frame_equal(found := pd.read_parquet("out.parquet"), expected)
    assert found.attrs == {"geo": "kept"}
    stored = "SELECT DISTINCT row_group_num_rows, compression FROM parquet_metadata('out.parquet')"
    assert sorted(duckdb.sql(stored).fetchall()) == [(2, "ZSTD"), (4, "ZSTD")]

    lists = pa.table({"embedding": pa.FixedSizeListArray.from_arrays(XYZ.ravel(), 3)})
    pa.parquet.write_table(lists, "in.parquet")
    cluster("in.parquet", "--columns", "embedding", "-o", "out.parquet")
    assert pa.parquet.read_schema("out.parquet").field(0) == pa.parquet.read_schema(
        "in.parquet"
    ).field(0)


def test_las_keeps_what_it_says_of_its_extra_dimensions(cluster):
    laspy = pytest.importorskip("laspy")
    cloud = laspy.create()
    cloud.add_extra_dim(laspy.ExtraBytesParams("depth", "i2", "below ground", no_data=[-999]))
    cloud.xyz = XYZ
    cloud.write("in.las")
    cluster("in.las", "-o", "out.las")
    depth, added = laspy.read("out.las").vlrs.get("ExtraBytesVlr")[0].extra_bytes_structs
    assert (depth.no_data.tolist(), depth.description) == ([-999], b"below ground")
    assert added.format_name() == "cluster"


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_line_ends_within_a_cell_stay(cluster, newline):
    """There are enough rows for such a cell to lie across any block that is read."""
    notes = ["a\r\nb", "c\rd", 'e\n"f"', "\r=1+1", " =2", " -3", "plain"] * 4000
    with open("in.csv", "w", newline="") as file:
        rows = ['1,2,"' + note.replace('"', '""') + '"' for note in notes]
        file.write(newline.join(["x,y,note", *rows, ""]))
    cluster("in.csv", "-o", "out.csv")
    with open("out.csv", newline="") as file:
        found = [row["note"] for row in csv.DictReader(file)]
    assert found == ["'" * ("=" in note) + note for note in notes]


def test_a_formula_after_spaces_is_guarded(cluster, tmp_path):
    (tmp_path / "in.csv").write_text("x,y,note\n1, -2,a\n1, -2,  =1+1\n")
    assert cluster("in.csv").stdout == "x,y,note,cluster\n1, -2,a,0\n1, -2,'  =1+1,0\n"


def test_a_table_does_not_replace_a_file_that_has_more(cluster, tmp_path):
    (tmp_path / "in.csv").write_text(content := "A survey\nx,y\n1,2\n3,4\n")
    assert "would lose 1 title row" in cluster("in.csv", "-o", "in.csv", status=1).stderr
    assert (tmp_path / "in.csv").read_text() == content


def test_a_compressed_pcd_with_more_points_than_it_states_is_refused(cluster, tmp_path):
    """Its fields follow each other, so all but the first would be read from the wrong place."""
    (tmp_path / "in.pcd").write_bytes(
        pcd_file("binary_compressed").replace(b"POINTS 6", b"POINTS 5")
    )
    assert "is not a whole PCD file" in cluster("in.pcd", status=1).stderr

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


@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
@pytest.mark.posix
def test_a_signal_leaves_no_copy_of_the_input(tmp_path, monkeypatch, name):
    pytest.importorskip("duckdb")
    number = signal.Signals[name]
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
    assert (depth.min, depth.max, added.min, added.max) == (None,) * 4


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


def test_a_sweep_becomes_las(cluster):
    laspy = pytest.importorskip("laspy")
    strengths = np.linspace(0, 1, len(XYZ), dtype="f4")
    np.column_stack([XYZ, strengths]).tofile("in.bin")
    assert "so they are rounded" in cluster("in.bin", "-o", "out.las").stderr
    cloud = laspy.read("out.las")
    assert abs(cloud.xyz - XYZ).max() < 1e-8
    assert_array_equal(cloud["intensity_2"], strengths)
    assert_array_equal(cloud["cluster"], LABELS)


def test_las_and_text_give_each_other_the_same_decimals(cluster, tmp_path):
    laspy = pytest.importorskip("laspy")
    rows = ["500001.15,4000000.35,0.07,2", "500009.29,4000001.13,1.15,31"]
    (tmp_path / "in.csv").write_text("\n".join(["x,y,z,classification", *rows]))
    assert "rounded" not in cluster("in.csv", "-o", "out.las").stderr
    cloud = laspy.read("out.las")
    assert_array_equal(cloud.classification, [2, 31])
    cloud.change_scaling([0.01] * 3, [0, 0, 0])
    cloud.write("coarse.las")
    printed = cluster("coarse.las").stdout.splitlines()[1:]
    assert [row.split(",")[:3] for row in printed] == [row.split(",")[:3] for row in rows]


@pytest.mark.parametrize("kind", ["1.0", "copc"])
def test_las_that_laspy_does_not_write_becomes_plain(cluster, tmp_path, kind):
    laspy = pytest.importorskip("laspy")
    cloud = laspy.create(point_format=1, file_version="1.1" if kind == "1.0" else "1.4")
    cloud.xyz = XYZ
    if kind == "copc":
        cloud.vlrs.append(laspy.VLR("copc", 1, record_data=bytes(160)))
        cloud.evlrs = laspy.vlrs.vlrlist.VLRList([laspy.VLR("copc", 1000, record_data=bytes(32))])
    cloud.vlrs.append(laspy.VLR("survey", 7, record_data=b"kept"))
    cloud.write("in.las")
    if kind == "1.0":
        data = bytearray((tmp_path / "in.las").read_bytes())
        data[25] = 0  # the minor version
        (tmp_path / "in.las").write_bytes(data)
    cluster("in.las", "-o", "out.laz")
    found = laspy.read("out.laz")
    assert_array_equal(found.xyz, cloud.xyz)
    assert_array_equal(found["cluster"], LABELS)
    assert [own.user_id for own in [*found.vlrs, *(found.evlrs or [])]] == ["survey", "LASF_Spec"]
    assert "lacks the records of survey" in cluster("in.las", "-o", "out.csv").stderr


def test_a_conversion_names_what_it_cannot_hold(cluster, tmp_path):
    h5py, pa = pytest.importorskip("h5py"), pytest.importorskip("pyarrow")
    parquet = pytest.importorskip("pyarrow.parquet")
    parquet.write_table(pa.table({"x": [1.0], "y": [2.0]}, metadata={"crs": "?"}), "in.parquet")
    with h5py.File("in.h5", "w") as file:
        file["points"], file["masses"] = XYZ, [1, 2]
    (tmp_path / "in.ply").write_text(
        "ply\nformat ascii 1.0\nelement vertex 1\nproperty float x\nproperty float y\n"
        "element face 1\nproperty list uchar int vertex_indices\nend_header\n1 2\n3 0 0 0\n"
    )
    (tmp_path / "in.pcd").write_text(
        "FIELDS x y\nSIZE 4 4\nTYPE F F\nWIDTH 1\nHEIGHT 2\nDATA ascii\n1 2\n3 4\n"
    )
    for suffix, lost in [
        ("parquet", "the metadata crs"),
        ("h5", "the dataset masses"),
        ("ply", "the element face"),
        ("pcd", "the cloud's width and height"),
    ]:
        line = f"in.{suffix}", "--dataset", "points", "-o"
        assert f"and lacks {lost}\n" in cluster(*line, "out.tsv").stderr
        assert "lacks" not in cluster(*line, f"out.{suffix}").stderr


NUMBERS = {
    "int64": ["0", "-7", "9223372036854775807", "-9223372036854775808", ""],
    "uint64": ["18446744073709551615", "1"],
    "double": ["1", "-0", "+1.5", "5.", ".5", "1e-05", "1.5E3", "NaN", "-inf", ""],
}
NOT_NUMBERS = ["007", "+1", "12e3", "1e", ".", "-", "1_0", "18446744073709551616", "1 2", "nano"]


@pytest.mark.parametrize("separator", ",;")
@pytest.mark.parametrize("odd", [[], NOT_NUMBERS], ids=["numbers", "mixed"])
def test_text_becomes_numbers_only_where_nothing_is_lost(cluster, tmp_path, separator, odd):
    parquet = pytest.importorskip("pyarrow.parquet")
    columns = {"x": [f"{k}.5" for k in range(10)], "y": ["3"] * 10}
    columns |= {kind: (cells * 5)[:10] for kind, cells in NUMBERS.items()}
    columns |= {f"text{k}": ["1"] * 9 + [cell] for k, cell in enumerate(odd)}
    rows = [list(columns), *zip(*columns.values(), strict=True)]
    (tmp_path / "in.csv").write_text("".join(separator.join(row) + "\n" for row in rows))
    cluster("in.csv", "-o", "out.parquet")
    found = parquet.read_table("out.parquet")
    for name, cells in columns.items():
        kind = {"x": "double", "y": "int64"}.get(name, name if name in NUMBERS else "string")
        read = {"double": float, "string": str}.get(kind, int)
        assert str(found[name].type) == kind
        assert repr(found[name].to_pylist()) == repr([read(c) if c else None for c in cells])


def test_plain_numbers_come_from_several_blocks(cluster):
    parquet = pytest.importorskip("pyarrow.parquet")
    points = np.random.default_rng(0).integers(0, 2**20, (600_000, 2)) / 4
    for names, table in [("x,y", points), ("x,y,w", np.c_[points, points[:, 0]])]:
        np.savetxt("in.csv", table, "%.2f", ",", header=names, comments="")
        cluster("in.csv", "-o", "out.parquet")
        assert_array_equal(np.column_stack(parquet.read_table("out.parquet").columns[:-1]), table)


def test_a_wide_table_is_guarded_as_a_narrow_one(cluster, tmp_path):
    names, zeros = "".join(f"\tc{k}" for k in range(70)), "\t-1" * 70
    (tmp_path / "in.tsv").write_text(f"x\ty\t=n{names}\n1\t2\t=1+1{zeros}\n")
    printed = cluster("in.tsv").stdout.replace(",", "\t")
    assert printed == f"x\ty\t'=n{names}\tcluster\n1\t2\t'=1+1{zeros}\t-1\n"


@pytest.mark.posix
def test_a_full_temporary_folder_is_named(tmp_path, monkeypatch):
    pytest.importorskip("duckdb")
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    script = (
        "import resource, sys; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100));"
        "from shoal._command.main import main; sys.exit(main())"
    )
    line = [sys.executable, "-Bc", script, "dbscan", "-", *SETTINGS]
    done = subprocess.run(line, input="1,2\n" * 99, capture_output=True, text=True, check=False)
    assert f"to {tmp_path}: File too large; set TMPDIR" in done.stderr


@pytest.mark.parametrize("seed", range(12))
def test_any_fields_of_pcd_come_back(cluster, seed):
    pypcd4, rng = pytest.importorskip("pypcd4"), np.random.default_rng(seed)
    kinds = ["f4"] * 3 + rng.choice(["i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8"], 5).tolist()
    names, order = [*"xyzabcde"], rng.permutation(len(kinds))
    columns = [*XYZ.T, *(rng.integers(0, 127, len(XYZ)).astype(kind) for kind in kinds[3:])]
    given = pypcd4.PointCloud.from_points(
        *([own[k] for k in order] for own in (columns, names, [*map(np.dtype, kinds)]))
    )
    given.save("in.pcd", pypcd4.Encoding(["ascii", "binary", "binary_compressed"][seed % 3]))
    cluster("in.pcd", "-o", "out.pcd")
    before, after = (pypcd4.PointCloud.from_path(name).pc_data for name in ("in.pcd", "out.pcd"))
    assert after.dtype.descr == [*before.dtype.descr, ("cluster", "<i4")]
    assert after.tolist() == [(*row, k) for row, k in zip(before.tolist(), LABELS, strict=True)]

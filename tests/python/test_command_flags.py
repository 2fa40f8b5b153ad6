"""Files whose shape their format, or a flag, has to tell."""

import csv

import numpy as np
import pytest

PAIRS = "--eps 0.5 --min-samples 2"
NUMBERED = "title,0,1,2\na,1,0,0\nb,1,0,0.1\nc,0,4,0\n"
COLOURED = "0 0 0 -900 200\n0.1 0 0 350 90\n5 5 1 120 15\n"


@pytest.fixture
def run(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(line, content, status=0):
        words = line.split()
        (tmp_path / words[1]).write_bytes(content.encode() if isinstance(content, str) else content)
        done = command(*words)
        assert done.returncode == status, done.stderr
        return done

    return run


def labels_in(done):
    return [int(row.rpartition(",")[2]) for row in done.stdout.splitlines()[1:]]


@pytest.mark.parametrize(
    ("line", "content"),
    [
        ("in.pts", f"3\n{COLOURED}"),
        ("in.xyz", COLOURED),
        ("in.xyz --skip 2 --columns 2-4", "3\nan ion\nC 0 0 0\nO 0.1 0 0\nC 5 5 1\n"),
        (
            "in.plt --skip 3 --columns 1,2",
            "A walk\r\n0,1,9,2\r\n0\r\n5,1,a\r\n5,1.1,b\r\n9,9,c\r\n",
        ),
        ("in.csv --header --columns 2-4", NUMBERED),
        ("in.csv", "x,y,0,1,2\n0,0,5,5,5\n0,0,6,6,6\n9,9,7,7,7\n"),
        ("in.csv --columns 1-2,b", "1-2,a,b\n0,0,0\n0,9,0\n0,9,9\n"),
        (
            "in.bin --floats 5",
            np.float32([[0, 0, 0, 7, 1], [0, 0, 0, 9, 2], [4, 4, 4, 7, 3]]).tobytes(),
        ),
    ],
    ids=range(8),
)
def test_the_first_two_points_are_a_pair(run, line, content):
    assert labels_in(run(f"dbscan {line} {PAIRS}", content)) == [0, 0, -1]


def test_a_scans_coordinates_keep_their_names(run, command):
    run(f"dbscan in.xyz {PAIRS} -o out.ply", COLOURED)
    done = command("dbscan", "out.ply", *PAIRS.split())
    assert done.stdout.startswith("x,y,z,column4,")


@pytest.mark.parametrize(
    ("line", "content", "status", "words"),
    [
        (f"dbscan in.csv --columns 2,3,4 {PAIRS}", NUMBERED, 1, "--header or --no-header"),
        (f"dbscan in.csv --header --columns 2-5 {PAIRS}", NUMBERED, 1, "2-5 is no range of the 4"),
        (f"dbscan in.csv --skip 1 {PAIRS}", "note\nx,y\n1,2\n1,b\n", 1, "row 4, column y"),
        (f"dbscan in.bin {PAIRS}", bytes(80), 0, "x, y, z, intensity; --floats"),
        (f"dbscan in.bin --floats 6 {PAIRS}", bytes(80), 1, "not a whole sweep of 6 floats"),
        (f"dbscan in.csv --metric geo --columns x,y {PAIRS}", "x,y\n10,60\n", 0, "--columns y,x"),
        ("cells in.csv", "col,row,time\n1,1,0\n1,2,900\n", 0, "--time-window keeps them apart"),
        (
            "components in.mtx",
            "%MatrixMarket matrix coordinate pattern symmetric\n5 5 2\n2 1\n4 3\n",
            0,
            "3 components",
        ),
        (
            "components in.mtx",
            "%%MatrixMarket matrix coordinate complex general\n4 4 2\n1 2 0.5 -1\n3 4 2 1\n",
            0,
            "2 components",
        ),
    ],
    ids=range(9),
)
def test_what_is_said(run, line, content, status, words):
    assert words in run(line, content, status).stderr


EPOCH = 1_700_000_000_000_000_000
NANOSECONDS = "t\n" + "".join(f"{EPOCH + k}\n" for k in (0, 10, 100))
DATES = "2020-05-01 10:00:00\n2020-05-01T12:00:00.5+02:00\n2020-05-01\n"
LISTS = 'a,"[1.0, 0, 1e-3]"\nb,"[1.0,0.1,0]"\nc,"[0, 1, 0]"\n'


@pytest.mark.parametrize(
    ("flags", "content"),
    [
        ("--columns t --eps 20", NANOSECONDS),
        ("--columns t --eps 20 --on-nan noise", NANOSECONDS.replace(str(EPOCH + 100), "NA")),
        ("--columns t --eps 0.5", f"t\n{DATES}"),
        ("--columns 1 --eps 0.5", DATES.replace("T", " ")),
        ("--columns t --eps 5", "t\n2020-05-01 10:00:00\n2020-05-01 10:00:01\n2020-05-01 11:00\n"),
        ("--columns embedding --eps 0.5", f"doc,embedding\n{LISTS}"),
        ("--columns 2 --eps 0.5", LISTS),
        ("--eps 0.5", "  1.0D+00  2.0D-01\n  1.1d+00  2.0D-01\n  1.0D+01 -2.0D-01\n"),
        ("--eps 0.5 --skip 2", "x,y\nm,m\n0,0\n0,0.1\n5,5\n"),
        ("--eps 0.5", "2\n0 0 0\n0 0 0.1\n0\n1\n5 5 5\n"),
    ],
    ids=range(10),
)
def test_times_lists_and_scans_are_points(run, flags, content):
    assert labels_in(run(f"dbscan in.txt {flags} --min-samples 2", content)) == [0, 0, -1]


def test_large_integers_keep_their_place_in_results(run, command, tmp_path):
    run("dbscan in.csv --columns t --eps 20 --min-samples 2 --clusters c.csv", NANOSECONDS)
    (row,) = csv.DictReader((tmp_path / "c.csv").read_text().splitlines())
    assert (float(row["centroid_t"]), float(row["radius"])) == (EPOCH, 5)
    (tmp_path / "q.csv").write_text(f"t\n{EPOCH + 97}\n")
    done = command("neighbors", "in.csv", "--columns", "t", "--k", 1, "--queries", "q.csv")
    assert done.stdout.splitlines()[1:] == ["0,2,3.0"]


@pytest.mark.parametrize("suffix", ["parquet", "npy"])
@pytest.mark.parametrize("unit", ["s", "ms", "ns"])
def test_stored_times_count_in_seconds(command, tmp_path, suffix, unit):
    times, path = np.array([100, 104, 110], "M8[s]").astype(f"M8[{unit}]"), tmp_path / f"t.{suffix}"
    if suffix == "npy":
        np.save(path, times.astype([("t", times.dtype)]))
    else:
        pytest.importorskip("pandas").DataFrame({"t": times}).to_parquet(path)
    done = command("dbscan", path, "--columns", "t", "--eps", 5, "--min-samples", 2)
    assert labels_in(done) == [0, 0, -1]


def test_a_folder_of_parquet_files_is_one_table(command, tmp_path):
    pd = pytest.importorskip("pandas")
    frame = pd.DataFrame({"x": [0, 0.1, 5], "y": 0.0, "year": [2020, 2021, 2021]})
    frame.to_parquet(tmp_path / "parts", partition_cols="year")
    (tmp_path / "parts" / "_SUCCESS").touch()
    line = "dbscan", tmp_path / "parts", *PAIRS.split(), "-o"
    assert command(*line, tmp_path / "o.parquet").returncode == 0
    found = pd.read_parquet(tmp_path / "o.parquet")
    assert found.to_dict("list") == {**frame.to_dict("list"), "cluster": [0, 0, -1]}
    assert "a part of the input" in command(*line, tmp_path / "parts" / "o.parquet").stderr


def test_modules_may_have_names(run, tmp_path):
    done = run("cells in.csv --clusters c.csv", "module,col,row\nB,1,1\nA,1,2\nB,1,2\n")
    assert labels_in(done) == [0, 1, 0]
    rows = csv.DictReader((tmp_path / "c.csv").read_text().splitlines())
    assert [row["geometry_id"] for row in rows] == ["B", "A"]


def test_measurements_are_as_acts_reads_them(run, tmp_path):
    run("cells in.csv --measurements m.csv", "col,row\n1,1\n")
    names, cells = (line.split(b",") for line in (tmp_path / "m.csv").read_bytes().splitlines())
    row = dict(zip(names, cells, strict=True))
    assert row[b"local_key"] == b"\x06"
    assert [row[b"global_" + axis] for axis in (b"x", b"y", b"z")] == [b"nan"] * 3


@pytest.mark.parametrize(
    ("flags", "content", "words"),
    [
        ("", "x,y\n1,2\n1_0,3\n", "row 3, column x: '1_0' is not a finite number"),
        ("", "# 2 1 0.5 2\n1_0 3\n", "1_0"),
        ("--columns t", f"t\n0\n{EPOCH}\n", "span 1,700,000,000,000,000,000"),
        ("--columns t", "t\n2020-05-01\nsoon\n", "row 3, column t: 'soon'"),
        ("--columns e", 'n,e\na,"[1, 2]"\nb,"[1]"\n', "row 3, column e: the list is not as long"),
        ("--columns e", "n,e\na,[1. 2.]\n", "finite numbers between commas"),
        ("", "x,y\n1,2\n3," + "4" * 2**21 + "\n", "line 3 has over 2,097,152 bytes"),
        ("", "x,y\n1,2\n3," + "a" * 2**20 + "\n", "row 3, column y: 'aaa"),
        ("", "1," * 20_000 + "1\n", "20,001 columns, over the limit of 20,000"),
        ("--max-columns 2", "1 2 3\n", "raise --max-columns"),
        ("-o o.las", "x,y,name\n1,2,a\n", "LAS holds only numbers, which the column name"),
        ("-o o.ply", "x,y,name\n1,2,a\n", "PLY holds only numbers, which the column name"),
        ("-o o.las --columns a,b", "a,b\n1,2\n", "LAS needs columns named x and y"),
    ],
    ids=range(13),
)
def test_a_refusal_is_short_and_comes_before_the_work(run, flags, content, words):
    if ".las" in flags:
        pytest.importorskip("laspy")
    (said,) = [
        line
        for line in run(f"dbscan in.csv {PAIRS} {flags}", content, 1).stderr.splitlines()
        if not line.startswith("coordinates")
    ]
    assert words in said
    assert len(said) < 300

"""Files whose shape their format, or a flag, has to tell."""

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

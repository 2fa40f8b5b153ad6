import gzip
import io
import os

import numpy as np
import pytest

import shoal
from oracle import blobs, expected_dbscan

CLEAN = "id,x,y\n007,0.5,-1.25\n008,0.75,-1.5\n009,9.5,3.5\n"
LABELLED = "id,x,y,cluster\n007,0.5,-1.25,0\n008,0.75,-1.5,0\n009,9.5,3.5,-1\n"


@pytest.fixture
def cluster(command, tmp_path):
    def run(content, *options, name="in.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return command("dbscan", tmp_path / name, "--eps", 1, "--min-samples", 2, *options)

    return run


def as_npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def test_info(command):
    done = command("info")
    assert done.returncode == 0
    for words in (shoal.__version__, "instruction set:", "threads:", "GPU"):
        assert words in done.stdout


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.rstrip(),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", ";").replace(".", ","),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\n\n,,\n"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("id,x,y", "id, x , y"),
        "Survey of March\n\n" + CLEAN,
        "Survey of March,,\n" + CLEAN,
    ],
)
def test_a_table_as_people_save_it(cluster, content):
    done = cluster(content)
    assert (done.returncode, done.stdout) == (0, LABELLED)
    assert "coordinates: x, y" in done.stderr
    assert ("left out 1 title row" in done.stderr) == ("Survey" in content)
    assert "3 points: 1 cluster, 1 noise" in done.stderr


def test_other_containers(cluster):
    assert cluster(gzip.compress(CLEAN.encode()), name="in.csv.gz").stdout == LABELLED
    assert cluster(CLEAN, name=f"it's [1]{'*' * (os.name == 'posix')}.csv").stdout == LABELLED
    latin = CLEAN.replace("id", "clé").encode("latin-1")
    assert "--encoding" in cluster(latin).stderr
    assert cluster(latin, "--encoding", "latin-1").stdout == LABELLED.replace("id", "clé")


@pytest.mark.parametrize("columns", ["x,y", "Y, X", "2,3"])
def test_columns_by_name_or_number(cluster, columns):
    assert cluster(CLEAN, "--columns", columns).stdout == LABELLED


def test_without_a_header_all_columns_are_coordinates(cluster):
    done = cluster("0,0\n0.5,0\n9,9\n")
    assert done.stdout == "column1,column2,cluster\n0,0,0\n0.5,0,0\n9,9,-1\n"


def test_the_separator_can_be_given(cluster):
    done = cluster("0,5;1,5\n0,75;1,5\n", "--separator", ";")
    assert done.stdout == "column1,column2,cluster\n0.5,1.5,0\n0.75,1.5,0\n"


def test_a_header_alone_gives_a_header(cluster):
    assert cluster("x,y\n").stdout == "x,y,cluster\n"


def test_text_comes_back_as_text(cluster):
    done = cluster('x,y,"a ""b"";",cluster\n0,0,"one, two",=1+1\n-1e0,+0,-,-cmd\n')
    assert done.stdout == (
        'x,y,"a ""b"";",cluster,cluster_2\n0,0,"one, two",\'=1+1,0\n-1e0,+0,-,\'-cmd,0\n'
    )


@pytest.mark.parametrize(
    ("content", "options", "words"),
    [
        ("", [], "is empty"),
        (CLEAN.replace("0.75", "n/a"), [], "row 3, column x: 'n/a' is not a finite number"),
        (CLEAN.replace("0.5,-1.25", "NA,NA"), [], "row 2, column x: 'NA'"),
        (CLEAN.replace("\n", "\n\n").replace("3.5", "?"), [], "row 7, column y: '?'"),
        (CLEAN.replace("3.5", ""), [], "row 4, column y: the value is missing"),
        (CLEAN.replace("3.5", "inf"), [], "row 4, column y: 'inf'"),
        (CLEAN.replace("3.5", "3,5"), [], "row 4 has more cells than the header"),
        (CLEAN.replace("008", '"008'), [], "a quote in row 3 is never closed"),
        ("x;y\n1,5;2\n1.234;3\n", [], "row 3, column x: '1.234'"),
        ('x,y\n"1,234",2\n', [], "may mark decimals or thousands"),
        ("0,1\n5,5\n6,6\n", [], "--header or --no-header"),
        ("x,y\n1,5\n2,6\n3,7,8\n", [], "row 4 has more cells"),
        ("1,0.5\n2,0.7\n3,0.1\n", [], "column 1 of"),
        (CLEAN.replace("x,y", "east,north"), [], "are: id, east, north"),
        (CLEAN, ["--columns", "x,z"], "there is no column 'z'"),
        (CLEAN, ["--columns", "x,x"], "twice"),
        (CLEAN, ["--eps", "-1"], "eps is -1"),
        (CLEAN, ["--device", "cuda:99"], "cuda:99"),
        (CLEAN, ["--plot", "absent/a.png"], "there is no folder"),
    ],
)
def test_a_mistake_is_named_and_the_output_kept(cluster, tmp_path, content, options, words):
    output = tmp_path / "out.csv"
    output.write_text("earlier")
    done = cluster(content, "-o", output, *options)
    assert done.returncode == 1
    assert words in done.stderr
    assert output.read_text() == "earlier"
    assert {path.name for path in tmp_path.iterdir()} == {"in.csv", "out.csv"}


def test_an_ambiguous_header_can_be_settled(cluster):
    assert cluster("0,1\n5,5\n5,6\n", "--no-header").stdout.count("\n") == 4
    assert cluster("0,1\n5,5\n5,6\n", "--header", "--columns", "0,1").stdout == (
        "0,1,cluster\n5,5,0\n5,6,0\n"
    )


def test_a_long_table_keeps_its_order(cluster, device):
    points = blobs(300_000, 2, dtype=np.float64).round(3)
    rows = [f"{k},{x},{y}" for k, (x, y) in enumerate(points.tolist())]
    done = cluster("\n".join(["id,x,y", *rows]), "--device", device)
    labels = shoal.dbscan(points, 1, 2).labels.tolist()
    assert done.stdout.splitlines()[1:] == [
        f"{row},{k}" for row, k in zip(rows, labels, strict=True)
    ]


def test_npy(cluster, tmp_path):
    points = blobs(500, 3)
    labels, _ = expected_dbscan(points, 1, 2)
    assert cluster(as_npy(points), "-o", tmp_path / "out.npy", name="in.npy").returncode == 0
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), labels)
    text = cluster(as_npy(points), name="in.npy").stdout
    table = np.loadtxt(io.StringIO(text), np.float32, delimiter=",", skiprows=1)
    np.testing.assert_array_equal(table, np.c_[points, labels])


def test_npy_records(cluster):
    records = np.array([(2**60 + 1, 0, 0), (7, 0.5, 0)], [("id", "u8"), ("x", ">f4"), ("y", "f8")])
    assert cluster(as_npy(records), name="in.npy").stdout == (
        f"id,x,y,cluster\n{2**60 + 1},0.0,0.0,0\n7,0.5,0.0,0\n"
    )


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (as_npy(np.ones((9, 2)))[:-8], "not a whole .npy file"),
        (b"x,y\n", "not a whole .npy file"),
        (as_npy(np.ones((2, 2, 2))), "shape (2, 2, 2)"),
        (as_npy([[0, 0], [0, np.nan]]), "row 1 (from 0), column column2: 'nan'"),
    ],
)
def test_bad_npy(cluster, content, words):
    done = cluster(content, name="in.npy")
    assert done.returncode == 1
    assert words in done.stderr


def test_a_missing_file(command):
    done = command("dbscan", "absent.csv", "--eps", 1)
    assert (done.returncode, done.stderr) == (1, "shoal: absent.csv: No such file or directory\n")


@pytest.mark.parametrize("columns", ["x,y", "x"])
def test_plot(cluster, tmp_path, columns):
    assert cluster(CLEAN, "--columns", columns, "--plot", tmp_path / "a.png").returncode == 0
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    "content",
    [
        "Site,North,field\n" + CLEAN,
        "Survey,2024\n" + CLEAN,
        "2024\n" + CLEAN,
        CLEAN.replace("y\n", "y\n3\n"),
        "3\n" + CLEAN.replace("id,x,y\n", ""),
        CLEAN.replace("y\n", "y\n3\n").replace(",", " "),
        CLEAN.replace("y\n", "y\n#1,2,3\n").replace(",", " "),
        CLEAN.replace("id,x,y\n", "").replace(",", ";").replace(".", ","),
    ],
)
def test_what_stands_above_the_data(cluster, content):
    lines = cluster(content, "--columns", "2,3").stdout.splitlines()
    assert lines[1:] == LABELLED.splitlines()[1:]


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("x,y,2020\n1,2,3\n", "", "x,y,2020,cluster\n1,2,3,-1\n"),
        ('"x" "y"\n"1" 5 6\n"2" 5 7\n', "", "column1,x,y,cluster\n1,5,6,0\n2,5,7,0\n"),
        ("x\ty\na\t5\t6\nb\t5\t7\n", "", "column1,x,y,cluster\na,5,6,0\nb,5,7,0\n"),
        (
            "nan,nan\n5,6\n5,7\n",
            "--on-nan noise",
            "column1,column2,cluster\nnan,nan,-1\n5,6,0\n5,7,0\n",
        ),
        ("x y\nNA 1\n5 6\n5 7\n", "--on-nan noise", "x,y,cluster\nNA,1,-1\n5,6,0\n5,7,0\n"),
        ("0,5;1,5\n0,75;1,5\n", "", "column1,column2,cluster\n0.5,1.5,0\n0.75,1.5,0\n"),
        ("x,y\n0,5\n0,6\n", "--decimal comma", "x,y,cluster\n0,5,0\n0,6,0\n"),
        ("x\n0,5\n0,75\n", "--decimal comma --columns x", "x,cluster\n0.5,0\n0.75,0\n"),
        ("a,0.5\nb,0.5\n", "--groups 1", "column1,column2,cluster\na,0.5,-1\nb,0.5,-1\n"),
        (
            "x;y;rare;price\n0,5;1;1,5;12,5\n0,5;1;;1.000\n",
            "",
            'x,y,rare,price,cluster\n0.5,1,1.5,"12,5",0\n0.5,1,,1.000,0\n',
        ),
    ],
)
def test_no_row_or_number_is_misread(cluster, content, options, expected):
    assert cluster(content, *options.split()).stdout == expected


def test_marks_that_may_be_misread_are_named(cluster):
    assert "--decimal comma" in cluster("x\n0,5\n0,75\n").stderr
    done = cluster("x;y;mass\n0,5;1;7\n0,5;1;1.500\n", "--columns", "mass")
    assert "row 3, column mass: the point of '1.500'" in done.stderr

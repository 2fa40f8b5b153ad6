"""What each subcommand computes."""

import csv
import io

import numpy as np
import pytest
from scipy.spatial import cKDTree

from oracle import blobs, expected_dbscan


@pytest.fixture
def run(command, tmp_path, monkeypatch):
    """Runs a subcommand on a table, which is given as text."""
    monkeypatch.chdir(tmp_path)

    def run(name, content, *options, status=0):
        (tmp_path / "in.txt").write_text(content)
        done = command(name, "in.txt", *options)
        assert done.returncode == status, done.stderr
        return done

    return run


def column(source, name="cluster", kind=int):
    text = source.stdout if hasattr(source, "stdout") else source.read_text()
    return [kind(row[name]) for row in csv.DictReader(io.StringIO(text))]


def as_csv(header, rows):
    return header + "\n" + "".join(",".join(map(str, row)) + "\n" for row in rows)


LINE = "x,y,frame,mass\n0.2,0,a,3\n9.9,0,a,1\n0.4,0,b,1\n5,0,b,1\n"


@pytest.mark.parametrize(
    ("options", "labels"),
    [
        ("--linking-length 0.5", [0, -1, 0, -1]),
        ("--linking-length 0.5 --min-cluster-size 1", [0, 1, 0, 2]),
        ("--linking-length 0.4 --box 10,0", [0, 0, 0, -1]),
        ("--linking-length 0.4 --box 10 --groups frame", [0, 0, -1, -1]),
        ("--eps 0.5 --min-samples 4 --weights mass --metric manhattan", [0, -1, 0, -1]),
    ],
)
def test_dbscan_options(run, device, options, labels):
    assert column(run("dbscan", LINE, *options.split(), "--device", device)) == labels


def test_core_flags_and_the_table_of_clusters(run, tmp_path):
    rows = "x,y\n0,1\n1,1\n2,1\n9,9\n"
    done = run("dbscan", rows, "--eps", 1, "--min-samples", 3, "--core", "--clusters", "c.csv")
    assert column(done, "core") == [0, 1, 0, 0]
    (found,) = csv.DictReader(io.StringIO((tmp_path / "c.csv").read_text()))
    expected = {"size": 3, "centroid_x": 1, "upper_x": 2, "lower_y": 1, "representative": 1}
    assert {name: float(found[name]) for name in expected} == expected


def test_a_bad_linking_length_is_named(run):
    done = run("dbscan", "x,y\n0,0\n", "--linking-length", 0, status=1)
    assert "--linking-length is 0" in done.stderr


def test_missing_values_can_be_noise(run):
    rows = "x,y\n0,0\nNA,0\n0,\n0,0\n"
    assert "--on-nan noise" in run("dbscan", rows, "--linking-length", 1, status=1).stderr
    assert column(run("dbscan", rows, "--linking-length", 1, "--on-nan", "noise")) == [0, -1, -1, 0]


def test_latitudes_are_found_and_a_plane_is_warned_of(run):
    rows = "LON,Lat\n179.9999,10\n-179.9999,10\n"
    assert column(run("dbscan", rows, "--linking-length", 50, "--metric", "geo")) == [0, 0]
    done = run("dbscan", rows, "--linking-length", 50, "--columns", "lon,lat")
    assert "--metric geo" in done.stderr


@pytest.mark.parametrize(("eps", "words"), [(1e-9, "every point is noise"), (99, "in one cluster")])
def test_a_useless_result_is_warned_of(run, eps, words):
    assert words in run("dbscan", LINE, "--eps", eps, "--min-samples", 2).stderr


def test_eps(run, tmp_path, device):
    points = blobs(2000, 2, dtype=np.float64)
    options = ["--min-samples", 6, "-o", "k.csv", "--plot", "k.png", "--device", device]
    eps = float(run("eps", as_csv("x,y", points), *options).stdout)
    expected = cKDTree(points).query(points, 6)[0][:, -1]
    np.testing.assert_allclose(column(tmp_path / "k.csv", "k_distance", float), expected)
    assert 0.5 < np.mean(expected_dbscan(points, eps, 6)[1]) < 0.99
    assert (tmp_path / "k.png").read_bytes().startswith(b"\x89PNG")


def test_neighbors(run, tmp_path, device):
    points = blobs(400, 2, dtype=np.float64)
    rows = as_csv("x,y", points)
    done = run("neighbors", rows, "--radius", 0.5, "--each-pair-once", "--device", device)
    pairs = zip(column(done, "source"), column(done, "target"), strict=True)
    assert list(pairs) == sorted(cKDTree(points).query_pairs(0.5))

    (tmp_path / "q.csv").write_text("name,x,y,frame\nq,0,0,b\n")
    options = ["--queries", "q.csv", "--ids", "name", "--groups", "frame", "--max-neighbors", 1]
    done = run("neighbors", "name,x,y,frame\n01,0,1,a\n02,3,4,b\n03,0,6,b\n", "--eps", 9, *options)
    assert done.stdout == "source,target,distance\nq,02,5.0\n"


def test_nearest_neighbors(run, tmp_path, device):
    points = blobs(400, 2, dtype=np.float64)
    done = run("neighbors", as_csv("x,y", points), "--k", 3, "--device", device)
    distances, indices = cKDTree(points).query(points, [2, 3, 4])
    assert column(done, "source") == np.arange(400).repeat(3).tolist()
    assert column(done, "target") == indices.ravel().tolist()
    np.testing.assert_allclose(column(done, "distance", float), distances.ravel(), rtol=1e-14)
    assert "400 points: 1,200 pairs" in done.stderr

    (tmp_path / "q.csv").write_text("name,x,y,frame\nq,0,0,b\n")
    rows = "name,x,y,frame\n01,0,1,a\n02,0,6,b\n03,3,4,b\n"
    options = ["--queries", "q.csv", "--ids", "name", "--groups", "frame", "--device", device]
    done = run("neighbors", rows, "--k", 10**12, *options)
    assert done.stdout == "source,target,distance\nq,03,5.0\nq,02,6.0\n"
    done = run("neighbors", rows, "--k", 2, "--radius", 5.5, *options)
    assert done.stdout == "source,target,distance\nq,03,5.0\n"
    done = run("neighbors", "x,y\n0,0\n1,\n0,2\n", "--k", 2, "--include-self", "--on-nan", "noise")
    assert done.stdout == "source,target,distance\n0,0,0.0\n0,2,2.0\n2,2,0.0\n2,0,2.0\n"


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("", "give --k"),
        ("--max-neighbors 2", "give --k"),
        ("--k 0", "--k is 0"),
        ("--k 2 --radius 1 --max-neighbors 2", "give one"),
        ("--k 2 --each-pair-once", "for mutual pairs"),
        ("--radius 1 --on-nan noise", "for --k without --radius"),
    ],
)
def test_neighbors_refuses_flags_that_do_not_fit(run, options, words):
    assert words in run("neighbors", "x,y\n0,0\n", *options.split(), status=1).stderr


def test_cells_in_any_order(run, tmp_path, device):
    module = 2**60 + 1
    cells = [(module, 5, 5, 1), (module - 1, 5, 6, 1), (module, 6, 6, 3), (module, 9, 9, 0.1)]
    rows = as_csv("geometry_id,channel0,channel1,value", cells)
    done = run("cells", rows, "--threshold", 0.5, "--measurements", "m.csv", "--device", device)
    assert column(done) == [0, 1, 0, -1]
    assert column(tmp_path / "m.csv", "geometry_id") == [module, module - 1]
    first, second = column(tmp_path / "m.csv", "local0", float)
    assert first - second == 0.75
    assert column(run("cells", rows, "--connectivity", 4)) == [0, 1, 2, 3]


def test_timepix(run):
    hits = [(255, 100, 0), (256, 100, 0), (511, 101, 8), (254, 101, 7)]
    rows = "Index\tMatrix Index\tToA\tToT\tFToA\tOverflow\n" + "".join(
        f"{k}\t{pixel}\t{coarse}\t9\t{fine}\t0\n" for k, (pixel, coarse, fine) in enumerate(hits)
    )
    assert column(run("cells", rows)) == [0, 1, 0, 0]
    assert column(run("cells", rows, "--time-window", 1)) == [0, 1, 2, 3]
    assert column(run("cells", rows, "--time-window", 13)) == [0, 1, 0, 0]


@pytest.mark.parametrize(
    "content",
    [
        "# a graph\n# from to\n1 2\n7 9\n2 3\n",
        "% a graph\r\n1\t2\r\n7\t9\r\n2\t3\r\n",
        "source,target\n1,2.0\n7,9.0\n2,3.0\n",
        "id;weight;From;To\n0;0,5;1;2\n1;0,5;7;9\n2;0,5;2;3\n",
        f"{2**63} {2**63 + 1}\n{2**63 + 7} {2**63 + 9}\n{2**63 + 1} {2**63 + 3}\n",
        'ash beech\nyew "white willow"\nbeech cedar\n',
        "ash,beech\nyew,willow\nbeech,cedar\n",
        "007,07\n7,8\n07,0007\n",
        "%%MatrixMarket matrix coordinate pattern general\n% note\n5 5 3\n1 2\n4 5\n2 3\n",
    ],
)
def test_components(run, tmp_path, device, content):
    done = run("components", content, "--nodes", "n.csv", "--clusters", "c.csv", "--device", device)
    assert column(done) == [0, 1, 0]
    assert column(tmp_path / "n.csv") == [0, 0, 0, 1, 1]
    assert column(tmp_path / "c.csv", "size") == [3, 2]


def test_components_with_a_cut_and_lone_nodes(run):
    rows = "0 1 0.9\n1 2 0.2\n"
    done = run("components", rows, "--cut", 0.5, "--n-nodes", 5)
    assert (column(done), "4 components" in done.stderr) == ([0, -1], True)
    assert "row 2, column column2: 2" in run("components", rows, "--n-nodes", 2, status=1).stderr


def test_tracks(run, tmp_path, device):
    edges = as_csv("source,target,score", [(30, 20, 0.9), (20, 10, 0.8), (10, 5, 0.1), (5, 6, 1)])
    hits = as_csv("hit_id,r", [(5, 9), (6, 10), (10, 3), (20, 2), (30, 1)])
    (tmp_path / "hits.csv").write_text(hits)
    options = ["--hits", "hits.csv", "--nodes", "n.csv", "--device", device]
    for method in ("components", "junctions", "walk"):
        assert column(run("tracks", edges, "--method", method, *options)) == [0, 0, -1, -1]
        assert column(tmp_path / "n.csv", "node") == [30, 20, 10, 5, 6]
    assert "--hits" in run("tracks", edges, "--method", "walk", status=1).stderr


@pytest.mark.parametrize(
    ("options", "name", "expected"),
    [
        ("", "km_add", [1, 3, 6, 10]),
        ("--key driver", "km_add", [1, 3, 3, 4]),
        ("--key driver --exclusive --reverse", "km_add", [2, 0, 0, 0]),
        ("--key driver --reduce --op max", "km_max", [2, 3, 4]),
    ],
)
def test_scan(run, device, options, name, expected):
    rows = "driver,km\nann,1\nann,2\nbo,3\nann,4\n"
    done = run("scan", rows, "--columns", "km", *options.split(), "--device", device)
    assert column(done, name) == expected


def test_a_scan_does_not_wrap_round(run):
    done = run("scan", f"n\n{2**62}\n{2**62}\n")
    assert column(done, "n_add", float) == [2.0**62, 2.0**63]


def test_columns_of_one_name_are_each_scanned(run):
    assert run("scan", "v,v\n1,2\n", "--columns", "1,2").stdout == "v,v,v_add,v_add_2\n1,2,1,2\n"


@pytest.mark.parametrize(
    ("content", "nodes"),
    [
        ("source,target\n#a,#b\n# a note\nc,#a\n", "#a #b c"),
        ("source target\n#a #b\nc #a\n", "#a #b c"),
        ("# weight source target\n9 1 2\n8 2 3\n", "1 2 3"),
        ("# source to target\n1 2 9\n2 3 8\n", "1 2 3"),
        ("# source,target\nsource,target\na,b\n", "a b"),
        ("a b\nx y\nto from\n", "a b from to x y"),
        ("My graph\nsource target\na b\nb c\n", "a b c"),
        ("a 1\nb 2\n3 c\nd 4\n5 6\n", "1 2 3 4 5 6 a b c d"),
        ("2.000000e+00 1.000000e+01\n1e+05 2\n", "2 10 100000"),
    ],
)
def test_every_edge_is_read(run, tmp_path, content, nodes):
    run("components", content, "--nodes", "n.csv")
    assert column(tmp_path / "n.csv", "node", str) == nodes.split()


def test_edges_in_arrays(command, tmp_path):
    edges, nodes = tmp_path / "in.npy", tmp_path / "n.csv"
    np.save(edges, [[0, 1, 2, 7, 8], [1, 2, 3, 8, 9]])
    assert column(command("components", edges)) == [0, 0, 0, 1, 1]
    for ends in ((-1, 2**63 + 1), (1, 2**63 + 1), (-1, 1)):
        np.save(edges, np.array([ends], [("source", "i8"), ("target", "u8")]))
        command("components", edges, "--nodes", nodes)
        assert column(nodes, "node") == list(ends)


def test_the_hits_are_a_table_of_their_own(run, tmp_path):
    (tmp_path / "hits.csv").write_text("r\n1\n2\n3\n")
    options = ["0,1\n1,2\n", "--no-header", "--hits", "hits.csv"]
    assert column(run("tracks", *options)) == [0, 0]
    assert "lose the input" in run("tracks", *options, "--nodes", "hits.csv", status=1).stderr


def test_timepix_chips(run):
    rows = "Matrix Index\tToA\tToT\tFToA\tOverflow\n5\t1\t9\t0\t0\n6\t1\t9\t0\t1\n"
    assert column(run("cells", rows, "--module", "Overflow")) == [0, 1]


def test_rows_that_may_not_be_data_are_warned_of(run):
    assert "NA is read as a node" in run("components", "from,to\n1,2\n3,NA\n").stderr
    rows = "Index\tMatrix Index\tToA\tToT\tFToA\tOverflow\n0\t65540\t1\t9\t0\t1\n"
    assert "overflow" not in run("cells", rows).stderr
    assert (
        "row 3 marks an overflow and is no hit"
        in run("cells", rows + "1\t116\t2\t0\t0\t1\n").stderr
    )

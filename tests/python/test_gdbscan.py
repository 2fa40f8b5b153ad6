import subprocess

import numpy as np
import pytest

from oracle import blobs, expected_dbscan


@pytest.fixture
def gdbscan(build_dir, tmp_path):
    def run(content, *options):
        (tmp_path / "in.txt").write_bytes(content.encode())
        program = [build_dir / "gdbscan", *options, "in.txt"]
        return subprocess.run(program, cwd=tmp_path, capture_output=True, text=True)

    return run


@pytest.mark.parametrize("d", [2, 3, 5])
def test_labels_count_from_one(gdbscan, device, tmp_path, d):
    points = blobs(2000, d)
    columns = "\n".join(" ".join(map(str, column)) for column in points.T)
    done = gdbscan(f"# 2000 {d} 0.9 5\n{columns}\n", "--device", device)
    assert done.returncode == 0
    assert {"read", "count", "link", "write"} <= set(done.stdout.split())
    labels, _ = expected_dbscan(points, float(np.float32(0.9)), 5)
    np.testing.assert_array_equal(np.loadtxt(tmp_path / "out_shared.txt"), labels + 1)


@pytest.mark.parametrize(
    ("content", "labels"),
    [
        ("# 3 1 0.1 2\n0 0.1 5", "1\n1\n0\n"),  # float32 0.1 is above float64 0.1
        ("\ufeff#3 1 1 2\r\n\r\n0\t1\r\n5\r\n", "1\n1\n0\n"),
        ("# 0 2 1 2\n", ""),
    ],
)
def test_small_files(gdbscan, tmp_path, content, labels):
    assert gdbscan(content, "-o", "labels.txt").returncode == 0
    assert (tmp_path / "labels.txt").read_text() == labels


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "in.txt:1: the file must begin with"),
        ("2 1 1 2\n0 1", "in.txt:1: the file must begin with"),
        ("# 2 1 1\n3 1 2", "in.txt:1: the header lacks minPts"),
        ("# -2 1 1 2\n", "in.txt:1: n is '-2'"),
        ("# 2 1 0 2\n0 1", "in.txt:1: eps is '0'"),
        ("# 2 1 1 2.5\n0 1", "in.txt:1: minPts is '2.5'"),
        ("# 2 2 1 2\n0 1\n2\n", "in.txt:3: the file ends after 3 of 4 numbers"),
        ("# 2000000000 2000000000 1 2\n0", "in.txt:2: the file ends after 1 of"),
        ("# 2 1 1 2\n0\n1,5", "in.txt:3: '1,5' is not a number"),
        ("# 2 1 1 2\n0 1\x002", "in.txt:2: '1?2' is not a number"),
        ("# 2 1 1 2\n0." + "0" * 300, "is not a number"),
        ("# 2 1 1 2\n0 1e39", "in.txt:2: '1e39' is not a finite float32"),
        ("# 2 1 1 2\n0 1\n\n7", "in.txt:4: '7' comes after the 2 numbers"),
    ],
)
def test_a_bad_file_is_refused_with_the_place(gdbscan, tmp_path, content, words):
    (tmp_path / "out_shared.txt").write_text("earlier")
    done = gdbscan(content)
    assert done.returncode == 1
    assert words in done.stderr
    assert (tmp_path / "out_shared.txt").read_text() == "earlier"


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["-d", "gpu"], "the device is 'gpu'"),
        (["-d", "cuda:99"], "cuda:99"),
        (["-o", "absent/out.txt"], "cannot write absent/out.txt"),
        (["second.txt"], "usage:"),
    ],
)
def test_bad_options(gdbscan, options, words):
    done = gdbscan("# 1 1 1 1\n0", *options)
    assert done.returncode != 0
    assert words in done.stderr

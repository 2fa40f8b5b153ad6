"""shoal.mpi and the program shoal-mpi, under mpiexec."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import shoal
from oracle import blobs

HERE = Path(__file__).parent
# Open MPI must be told that it may run as root, and with more ranks than cores.
PERMISSIONS = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
}


@pytest.fixture
def mpiexec(build_dir, tmp_path):
    if not (build_dir / "shoal-mpi").exists():
        pytest.skip("this build has no MPI")

    def run(ranks, *line):
        line = ["mpiexec", "-n", str(ranks), *map(str, line)]
        settings = {"env": os.environ | PERMISSIONS, "cwd": tmp_path, "timeout": 300}
        return subprocess.run(line, capture_output=True, text=True, **settings)

    return run


@pytest.mark.parametrize("ranks", [1, 3])
def test_python(mpiexec, device, ranks):
    done = mpiexec(ranks, sys.executable, "-m", "mpi4py", HERE / "on_ranks.py", device)
    assert (done.returncode, done.stdout.count("done")) == (0, ranks), done.stderr


def test_the_example(mpiexec):
    done = mpiexec(2, sys.executable, HERE.parents[1] / "examples/halos_over_mpi.py")
    assert done.stdout.startswith("20 haloes"), done.stderr


@pytest.mark.parametrize(
    ("points", "flags", "settings"),
    [
        (blobs(1001, 3), "--eps 1 --min-samples 4", {"min_samples": 4}),
        (
            np.asfortranarray(blobs(1001, 2, dtype=np.float64)),
            "--linking-length 1 --box 40 --min-cluster-size 9",
            {"min_samples": 1, "box": 40, "min_cluster_size": 9},
        ),
        (np.arange(3.0), "--eps 1 --weights w.npy", {"weights": [2, 2, 2]}),
        (np.zeros((0, 2)), "--eps 1", {}),
    ],
)
def test_the_program(mpiexec, build_dir, tmp_path, device, points, flags, settings):
    np.save(tmp_path / "in.npy", points)
    np.save(tmp_path / "w.npy", [2.0, 2, 2])
    line = ["in.npy", *flags.split(), "--device", device, "-o", "out.npy"]
    done = mpiexec(4, build_dir / "shoal-mpi", *line)
    expected = shoal.dbscan(points, 1, **settings)
    assert f"{len(points)} points: {expected.n_clusters} clusters" in done.stderr
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), expected.labels)


@pytest.mark.parametrize(
    ("points", "cut", "flags", "words"),
    [
        (np.ones((9, 2)), 8, "--eps 1", "shorter than its header says"),
        (np.ones((9, 2), int), 0, "--eps 1", "float32 or float64"),
        (np.array([0, 1, np.nan]), 0, "--eps 1", "on rank 1: points has NaN"),
        (np.array([0, 1, 2, np.nan]), 0, "--eps 1", "row 0 is the file's row 2"),
        (np.ones(9), 0, "--eps 1,5", "--eps is '1,5'"),
        (np.ones(9), 0, "--linking-length 0", "--linking-length is '0'"),
    ],
)
def test_the_program_keeps_its_output(mpiexec, build_dir, tmp_path, points, cut, flags, words):
    np.save(tmp_path / "in.npy", points)
    os.truncate(tmp_path / "in.npy", (tmp_path / "in.npy").stat().st_size - cut)
    (tmp_path / "out.npy").write_text("earlier")
    done = mpiexec(2, build_dir / "shoal-mpi", "in.npy", *flags.split(), "-o", "out.npy")
    assert (done.returncode != 0, done.stderr.count(words)) == (True, 1)
    assert (tmp_path / "out.npy").read_text() == "earlier"
    assert len(list(tmp_path.iterdir())) == 2

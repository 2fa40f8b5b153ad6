"""shoal hdbscan, and what shoal eps and shoal dbscan say of a giant cluster."""

import re

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import shoal
from oracle import blobs

POINTS = blobs(600, 2, dtype=np.float64)


@pytest.fixture
def save(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda points: np.savetxt("in.csv", points, delimiter=",", header="x,y", comments="")


def read(name):
    return np.genfromtxt(name, delimiter=",", names=True)


def test_it_needs_no_parameter(command, save, device):
    save(POINTS)
    done = command("hdbscan", "in.csv", "-o", "out.csv", "--device", device)
    expected, found = shoal.hdbscan(POINTS), read("out.csv")
    assert f"600 points: {expected.n_clusters} clusters" in done.stderr
    assert found.dtype.names == ("x", "y", "cluster", "probability", "outlier_score")
    assert_array_equal(found["cluster"], expected.labels)
    assert_array_equal(found["probability"], expected.probabilities)
    assert_array_equal(found["outlier_score"], expected.outlier_scores)


def test_its_settings_tables_and_pictures(command, save, tmp_path):
    pytest.importorskip("matplotlib")
    save(POINTS)
    flags = "--min-cluster-size 9 --min-samples 3 --method leaf --epsilon 0.5 --metric chebyshev"
    outputs = "-o out.csv --clusters clusters.csv --plot map.png --tree tree.png"
    assert command("hdbscan", "in.csv", *flags.split(), *outputs.split()).returncode == 0
    expected = shoal.hdbscan(POINTS, 9, 3, method="leaf", epsilon=0.5, metric="chebyshev")
    assert_array_equal(read("out.csv")["cluster"], expected.labels)
    assert_array_equal(read("clusters.csv")["size"], np.bincount(expected.labels + 1)[1:])
    for name in ("map.png", "tree.png"):
        assert (tmp_path / name).read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("points", "words"),
    [(POINTS[:3], "fewer than 5"), (np.ones((50, 2)), "try --allow-single-cluster")],
)
def test_it_says_why_all_is_noise(command, save, points, words):
    pytest.importorskip("matplotlib")
    save(points)
    done = command("hdbscan", "in.csv", "--tree", "tree.png")
    assert done.returncode == 0
    assert words in done.stderr


def test_a_refusal_writes_nothing(command, save, tmp_path):
    save(POINTS)
    done = command("hdbscan", "in.csv", "--min-cluster-size", 1, "-o", "out.csv")
    assert done.returncode == 1
    assert done.stderr.endswith("shoal: min_cluster_size is 1; it must be at least 2\n")
    assert not (tmp_path / "out.csv").exists()


def test_eps_shows_the_sweep_and_names_a_better_value(command, save):
    """Dense spots on a background, whose spacing gives the knee."""
    rng = np.random.default_rng(0)
    spots = rng.uniform(0, 30, (12, 2)).repeat(40, axis=0) + rng.normal(0, 0.1, (480, 2))
    points = np.r_[spots, rng.uniform(0, 30, (1500, 2)), rng.uniform(-40, 70, (90, 2))]
    save(points)
    done = command("eps", "in.csv")
    rows = re.findall(r"^ +([\d.]+) +(\d+) +([\d.]+)% +([\d.]+)%", done.stderr, re.M)
    assert len(rows) >= 7
    for eps, clusters, noise, largest in rows:
        found = shoal.dbscan(points, float(eps))
        sizes = np.bincount(found.labels[found.core])
        shares = [
            f"{100 * part / len(points):.1f}" for part in (len(points) - sizes.sum(), sizes.max())
        ]
        assert (int(clusters), [noise, largest]) == (found.n_clusters, shares)

    knee = done.stdout.strip()
    better = re.search(
        rf"warning: at eps {knee}, one cluster has .* --eps ([\d.]+) gives", done.stderr
    )[1]
    assert "warning: one cluster has 9" in command("dbscan", "in.csv", "--eps", knee).stderr
    assert "warning" not in command("dbscan", "in.csv", "--eps", better).stderr
    quick = command("eps", "in.csv", "--no-sweep")
    assert quick.stdout == done.stdout
    assert "clusters" not in quick.stderr

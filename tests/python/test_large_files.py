"""shoal dbscan --memory, against the same command with all rows at once."""

import os
import re
import signal
import subprocess
import sys
import time
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

import shoal
from shoal import _steps
from threading_clusters import SIDE, lattice, serpent

pytest_plugins = ["shell_fixture"]
pa, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")

SMALL = "--memory 100kB"
COMMAND = [sys.executable, "-m", "shoal", "dbscan"]


def parts_of(done):
    return int(re.search(r"(\d+) parts?", done.stderr)[1])


def both(shell, line, suffix, memory=SMALL):
    """Writes whole.* and passes.*. Both runs say the same, but for their device and time."""
    whole = shell(f"dbscan {line} -o whole{suffix}".replace("{}", "whole"))
    passes = shell(f"dbscan {line} -o passes{suffix} {memory}".replace("{}", "passes"))
    said = [re.sub(r"\(c.* s\)|whole|passes", "", done.stderr) for done in (whole, passes)]
    assert sorted(said[0].splitlines()) == sorted(said[1].splitlines())
    return passes


def same_bytes(name):
    return Path(name.format("whole")).read_bytes() == Path(name.format("passes")).read_bytes()


def blobs(count, axes=3, seed=0):
    rng = np.random.default_rng(seed)
    centres = rng.uniform(0, 100, (count // 200, axes))
    points = centres[rng.integers(len(centres), size=count)] + rng.normal(0, 1.5, (count, axes))
    return np.where(rng.random((count, 1)) < 0.2, rng.uniform(0, 100, points.shape), points)


def table(count=6000):
    rng = np.random.default_rng(1)
    x, y = blobs(count, 2).T
    return {
        "x": x,
        "y": y,
        "mass": rng.choice([0.25, 0.5, 1, 3, -0.5], count),
        "event": rng.integers(-1, 2, count) * 2**40,
        "tick": rng.integers(0, 30, count),
        "kind": np.array(["7"] * 2000 + [*rng.choice(["7", "car", "bus"], count - 2000)]),
    }


def cloud(points, offsets=(0, 0, 0)):
    laspy = pytest.importorskip("laspy")
    made = laspy.create(point_format=6)
    made.header.scales, made.header.offsets = [1 / 64] * 3, offsets
    made.add_extra_dim(laspy.ExtraBytesParams("height", np.float32))
    made.xyz = points
    made.intensity = made.height = np.arange(len(points)) % 1000
    made.classification = np.arange(len(points)) % 3
    return made


@pytest.mark.parametrize(
    ("make", "flags"),
    [
        (serpent, "--eps 1 --min-samples 3"),
        (serpent, "--linking-length 1 --min-cluster-size 30000"),
        (lattice, "--eps 1 --min-samples 4"),
        (lattice, f"--eps 1 --min-samples 5 --box {SIDE} --min-cluster-size 9"),
        (lattice, f"--linking-length 1 --box {SIDE},0"),
        (lattice, "--linking-length 1 --min-cluster-size 1 --metric chebyshev"),
    ],
)
def test_hundreds_of_parts_give_the_labels_of_one_call(shell, make, flags):
    np.save("points.npy", make())
    assert parts_of(both(shell, f"points.npy {flags} --core", ".npy")) >= 100
    assert same_bytes("{}.npy")
    assert np.load("passes.npy")[:, 0].max() >= 0


@pytest.mark.parametrize(
    "flags",
    [
        "--eps 0.7 --weights mass",
        "--eps 1 --groups event --metric manhattan",
        "--eps 1 --groups kind --min-cluster-size 20",
        "--eps 0.8 --time tick --time-eps 4",
        "--eps 1 --keep kind=7,car,Bus --drop tick=:3",
        "--eps 2km --metric geo --columns mass,x",
        "--eps 0.5 --metric sky --columns x,tick",
        "--eps 1e-7 --metric cosine",
        "--eps 0.02 --columns x --min-samples 2",
        "--eps 0.01 --min-samples 9",
    ],
)
def test_every_option_applies(shell, flags):
    parquet.write_table(pa.table(table()), "rows.parquet", row_group_size=2500)
    assert parts_of(both(shell, f"rows.parquet {flags} --core", ".npy")) > 10
    assert same_bytes("{}.npy")


def test_the_parts_go_to_the_device(shell, device):
    np.save("points.npy", blobs(20_000))
    done = both(shell, f"points.npy --eps 1 --device {device}", ".npy", "--memory 400kB")
    assert f"({device}" in done.stderr
    assert parts_of(done) > 3
    assert same_bytes("{}.npy")


def test_missing_values_are_refused_by_their_row_or_are_noise(shell):
    columns = table()
    columns["x"] = pa.array(columns["x"], pa.float32(), np.arange(6000) % 3001 == 3000)
    columns["y"] = pa.array(columns["y"], pa.float32())
    columns["tick"] = pa.array(columns["tick"], mask=np.arange(6000) < 2500)
    columns["seen"] = pa.array(np.arange(6000) % 50, pa.timestamp("s"), np.arange(6000) > 4000)
    parquet.write_table(pa.table(columns), "rows.parquet")
    assert "row 3000 (from 0), column x" in shell(f"dbscan rows.parquet --eps 1 {SMALL}", 1).stderr
    for flags in ("--time tick --time-eps 9", "--time seen --time-eps 20s"):
        both(shell, f"rows.parquet --eps 1 --on-nan noise {flags}", ".npy")
        assert same_bytes("{}.npy")
        assert np.load("passes.npy").max() > 5


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".parquet"])
@pytest.mark.parametrize("source", ["rows.parquet", "folder"])
def test_parquet_comes_back_as_it_was(shell, source, suffix):
    rows = pa.table(table() | {"note": ["=1+1", None] * 3000}, metadata={"survey": "north"})
    parquet.write_table(rows, "rows.parquet", compression="zstd")
    parquet.write_to_dataset(rows, "folder", ["event"])
    both(shell, f"{source} --eps 1", suffix)
    if suffix == ".parquet":
        whole, passes = (parquet.read_table(f"{name}.parquet") for name in ("whole", "passes"))
        assert passes.equals(whole, check_metadata=True)
    else:
        assert same_bytes("{}" + suffix)


@pytest.mark.parametrize("layout", ["fortran", "records", "integers", "vector", "empty"])
def test_any_npy_file_is_read(shell, layout):
    points = blobs(4000)
    arrays = {
        "fortran": np.asfortranarray(points.astype(">f4")),
        "records": np.rec.fromarrays(points.T, names="x,y,z"),
        "integers": points.astype(np.int16),
        "vector": points[:, 0] * 100,
        "empty": points[:0],
    }
    np.save("points.npy", arrays[layout])
    both(shell, "points.npy --eps 1", ".csv")
    assert same_bytes("{}.csv")
    assert shell(f"dbscan points.npy --eps 1 {SMALL}").stdout == Path("whole.csv").read_text()


@pytest.mark.parametrize("flags", ["--dataset gas/pos", "--dataset gas --columns pos --weights m"])
def test_hdf5_gains_datasets(shell, flags):
    h5py = pytest.importorskip("h5py")
    with h5py.File("snap.h5", "w") as file:
        file.create_dataset("gas/pos", data=blobs(5000), chunks=(700, 3), compression="gzip")
        file["gas/id"], file["gas/m"] = np.arange(5000), np.full(5000, 0.5, np.float32)
        file.attrs["redshift"] = 2
    both(shell, f"snap.h5 --eps 1 --core {flags}", ".h5")
    with h5py.File("whole.h5") as whole, h5py.File("passes.h5") as passes:
        assert [*passes["gas"]] == [*whole["gas"]] == ["cluster", "core", "id", "m", "pos"]
        assert passes.attrs["redshift"] == 2
        for name, dataset in whole["gas"].items():
            np.testing.assert_array_equal(passes["gas"][name][()], dataset[()], strict=True)


@pytest.mark.parametrize(
    ("given", "wanted"), [(".las", ".laz"), (".laz", ".las"), (".las", ".csv")]
)
def test_a_cloud_comes_back_as_it_was(shell, given, wanted):
    laspy, made = pytest.importorskip("laspy"), cloud(blobs(5000))
    made.evlrs = laspy.vlrs.vlrlist.VLRList([laspy.VLR("survey", 1, "notes", b"flown twice")])
    made.write(f"cloud{given}")
    both(shell, f"cloud{given} --eps 1 --drop classification=2 --core", wanted)
    if wanted == ".csv":
        assert same_bytes("{}.csv")
        return
    whole, passes = (laspy.read(name + wanted) for name in ("whole", "passes"))
    np.testing.assert_array_equal(passes.points.array, whole.points.array, strict=True)
    assert passes.header.are_points_compressed == (wanted == ".laz")
    assert np.array_equal(passes.header.maxs, whole.header.maxs)
    assert passes.evlrs[0].record_data == b"flown twice"
    assert same_bytes("{}" + wanted)


def test_a_folder_of_tiles_is_one_cloud(shell):
    laspy, points = pytest.importorskip("laspy"), np.round(blobs(6000) * 64) / 64
    Path("tiles").mkdir()
    tiles = [points[points[:, 0] < 50], points[:0], points[points[:, 0] >= 50]]
    for name, own in zip(("a.laz", "b.las", "c.LAS"), tiles, strict=True):
        cloud(own).write(f"tiles/{name}")
    expected = shoal.dbscan(np.concatenate(tiles), 1.5).labels
    assert {*expected[: len(tiles[0])]} & {*expected[len(tiles[0]) :]} > {-1}
    shell("dbscan tiles --eps 1.5 -o one.laz")
    assert np.array_equal(laspy.read("one.laz")["cluster"], expected)

    cloud(tiles[2], offsets=(50, 0, 0)).write("tiles/c.LAS")
    assert "other scales or offsets" in shell("dbscan tiles --eps 1.5 -o one.laz", 1).stderr
    shell(f"dbscan tiles --eps 1.5 -o labelled {SMALL}")
    written = [*map(laspy.read, sorted(Path("labelled").iterdir()))]
    assert np.array_equal(np.concatenate([own["cluster"] for own in written]), expected)
    assert np.array_equal(written[2].xyz, tiles[2])
    assert "need a new folder" in shell("dbscan tiles --eps 1.5 -o labelled", 1).stderr
    assert "only shoal dbscan" in shell("hdbscan tiles", 1).stderr
    laspy.create(point_format=1).write("tiles/d.las")
    assert "d.las has other dimensions" in shell("dbscan tiles --eps 1.5", 1).stderr


def test_tiles_must_share_a_crs(shell):
    pyproj = pytest.importorskip("pyproj")
    Path("tiles").mkdir()
    for zone in (32632, 32633):
        made = cloud(blobs(400))
        made.header.add_crs(pyproj.CRS(zone))
        made.write(f"tiles/{zone}.las")
    assert re.search("zone 33N, but .* zone 32N", shell("dbscan tiles --eps 1", 1).stderr)


@pytest.mark.parametrize(
    ("flags", "suffix"),
    [
        ("--eps 0.5 --weights mass --summarize tick,y --oriented", ".csv"),
        ("--linking-length 0.2 --weights tick --box 100 --drop event=0", ".npy"),
        ("--eps 1e-9", ".npy"),
    ],
)
def test_the_table_of_clusters_is_the_same(shell, flags, suffix):
    parquet.write_table(pa.table(table()), "rows.parquet")
    both(shell, f"rows.parquet {flags} --clusters {{}}-table{suffix}", ".npy", "--memory 200kB")
    read = (
        np.load
        if suffix == ".npy"
        else lambda name: np.genfromtxt(name, None, names=True, delimiter=",")
    )
    whole, passes = (read(f"{name}-table{suffix}") for name in ("whole", "passes"))
    assert (passes.dtype, passes.shape) == (whole.dtype, whole.shape)
    for name in whole.dtype.names:  # floats are added in another order
        np.testing.assert_allclose(passes[name], whole[name], rtol=1e-11, atol=1e-12)


def test_labels_are_64_bit_past_a_number_of_rows(shell, monkeypatch):
    np.save("points.npy", points := blobs(3000))
    for most, dtype in (3000, np.int32), (2999, np.int64):
        monkeypatch.setattr(_steps, "MOST_NARROW_ROWS", most)
        shell(f"dbscan points.npy --eps 1 -o labels.npy --clusters table.npy {SMALL}")
        expected = shoal.dbscan(points, 1).labels.astype(dtype)
        np.testing.assert_array_equal(np.load("labels.npy"), expected, strict=True)
        assert np.load("table.npy")["representative"].dtype == dtype


def test_rows_beyond_32_bits_keep_their_order():
    """The steps on a chunk that begins at such a row, but for the numbering's 700 MB."""
    settings = {"metric": "euclidean", "box": None, "on_nan": "error", "time_eps": 0.0}
    steps = _steps.Steps(
        eps=1.0, min_samples=4, min_cluster_size=1, device="cpu", threads=1, **settings
    )
    points, first = lattice()[::2] / 1.5, 2**32 - 1000
    chunk, bounds = {"points": points}, np.array([first, first + len(points)])
    plan = steps.cut([steps.sample(chunk, 8)], 20)
    columns, offsets = steps.deal(chunk, first, plan)
    parts = [
        steps.cluster({name: own[a:b] for name, own in columns.items()}, plan, bounds)
        for a, b in pairwise(offsets)
    ]
    joined = steps.join(_steps.concatenated([own.links.columns for own in parts]))
    settled = [steps.settle(own.found, joined, bounds, bounds).members.columns for own in parts]
    members, expected = _steps.concatenated(settled), shoal.dbscan(points, 1, 4)
    roots = np.where(members["coded"] < 0, -2 - members["coded"], members["coded"])
    labels = np.unique(roots, return_inverse=True)[1]
    assert roots.min() < 2**32 < roots.max()
    assert np.array_equal(labels, expected.labels[members["rows"] - first])


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("rows.csv --eps 1", "cannot be read in passes"),
        ("absent.npy --eps 1", "No such file"),
        ("points.npy --eps 1 --plot a.png", "--plot needs all points at once"),
        ("points.npy --eps 1 -o out.ply", "would need all its rows at once"),
        ("points.npy --eps 1 --clusters out.ply", "written only whole"),
        ("points.npy --eps -1", "eps is -1"),
        ("points.npy --eps 1 --metric geo", "it must have two"),
        ("points.npy --eps 1 --device cuda:99", "cuda"),
        ("points.npy", "give --eps"),
        ("wide.npy --eps 1", "4 coordinates"),
        ("large.npy --eps 1", "integers from 2**52"),
        ("short.npy --eps 1", "not a whole .npy file"),
        ("short.las --eps 1", "1500 of the 3000 points"),
    ],
)
def test_what_cannot_work_is_refused(shell, line, message):
    Path("rows.csv").write_text("x,y\n1,2\n")
    np.save("points.npy", blobs(3000))
    np.save("wide.npy", blobs(400, 4))
    np.save("large.npy", np.r_[0:3000, 2**52 + 1])
    Path("short.npy").write_bytes(Path("points.npy").read_bytes()[:-8])
    cloud(blobs(3000)).write("short.las")
    os.truncate("short.las", Path("short.las").stat().st_size - 1500 * 34)
    before = sorted(Path().iterdir())
    assert message in shell(f"dbscan {line} {SMALL}", 1).stderr
    assert sorted(Path().iterdir()) == before


@pytest.mark.parametrize("flags", ["--eps 60", "--eps 1 --columns 1 --clusters table.csv"])
def test_too_little_memory_is_an_error_with_a_size_that_works(shell, flags):
    np.save("points.npy", blobs(6000) * [20 if "table" in flags else 1, 1, 1] % 100 * [9, 1, 1])
    line = f"points.npy {flags}"
    needed = re.search(r"--memory \w+", shell(f"dbscan {line} {SMALL}", 1).stderr)[0]
    both(shell, line, ".npy", needed)
    assert same_bytes("{}.npy")


def test_a_part_that_takes_more_than_the_estimate_is_cut_finer(shell, monkeypatch):
    cut = _steps.Steps.cut
    monkeypatch.setattr(_steps.Steps, "cut", lambda *given: cut(*given)._replace(copy_bytes=30))
    np.save("points.npy", blobs(20_000))
    assert parts_of(both(shell, "points.npy --eps 1", ".npy", "--memory 700kB")) > 2
    assert same_bytes("{}.npy")


def test_a_misleading_first_count_overfills_no_part(shell, monkeypatch):
    count, cluster, plans, sizes = _steps.Steps.count, _steps.Steps.cluster, [], []

    def undercount(steps, chunk, first_row, plan):
        plans.append(plan)
        return count(steps, chunk, first_row, plan) // (100 if plan is plans[0] else 1)

    def measure(steps, copies, plan, stretches):
        sizes.append(len(copies["rows"]) * plan.copy_bytes)
        return cluster(steps, copies, plan, stretches)

    monkeypatch.setattr(_steps.Steps, "count", undercount)
    monkeypatch.setattr(_steps.Steps, "cluster", measure)
    np.save("points.npy", lattice())
    both(shell, "points.npy --eps 9 --min-samples 180", ".npy", "--memory 1MB")
    assert same_bytes("{}.npy")
    assert max(sizes) <= 1e6


@pytest.mark.posix  # Windows does not let a mapped file be replaced
def test_an_input_that_changes_between_passes_is_refused(shell, monkeypatch):
    rank = _steps.Steps.rank
    np.save("points.npy", blobs(3000))
    monkeypatch.setattr(
        _steps.Steps, "rank", lambda *given: (np.save("points.npy", blobs(2000)), rank(*given))
    )
    assert "has changed" in shell(f"dbscan points.npy --eps 1 -o out.csv {SMALL}", 1).stderr
    assert not Path("out.csv").exists()


@pytest.fixture
def spill(tmp_path, monkeypatch):
    """TMPDIR, beside the folder `work`, which is the current one."""
    for name in ("spill", "work"):
        (tmp_path / name).mkdir()
    monkeypatch.chdir(tmp_path / "work")
    monkeypatch.setenv("TMPDIR", str(tmp_path / "spill"))
    return tmp_path / "spill"


@pytest.mark.parametrize(
    ("name", "room", "message"),
    [
        ("cloud.las", 50_000, "cannot spill to"),
        ("cloud.las", 180_000, "cannot write cloud.las"),
        ("out.parquet", 180_000, "cannot write out.parquet"),
        ("out.h5", 180_000, "cannot write out.h5"),
    ],
)
def test_a_full_disk_loses_nothing(spill, name, room, message):
    resource, made = pytest.importorskip("resource"), cloud(blobs(5000))
    made.gps_time = np.random.default_rng(0).random(5000)
    made.write("cloud.las")
    before = Path("cloud.las").read_bytes()
    done = subprocess.run(
        [*COMMAND, "cloud.las", "--eps", "1", "--memory", "300kB", "-o", name],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1
    assert message in done.stderr.splitlines()[-1]
    assert (os.listdir(), os.listdir(spill)) == (["cloud.las"], [])
    assert Path("cloud.las").read_bytes() == before


HALTING = """
import sys, time
from shoal import _steps
from shoal._command.main import main
step, calls = getattr(_steps.Steps, sys.argv[1]), []
def halt(*given):
    calls.append(None)
    if len(calls) == 9:
        print(flush=True)
        time.sleep(600)
    return step(*given)
setattr(_steps.Steps, sys.argv[1], halt)
main("dbscan points.npy --eps 1 --memory 100kB -o out.csv".split())
"""


@pytest.mark.parametrize(("step", "by"), [("cluster", 9), ("collect", 9), ("collect", 15)])
@pytest.mark.posix
def test_a_kill_leaves_nothing(spill, step, by):
    np.save("points.npy", blobs(8000))
    Path("out.csv").write_text("old")
    with subprocess.Popen([sys.executable, "-c", HALTING, step], stdout=subprocess.PIPE) as child:
        assert child.stdout.readline()
        assert bool([*Path().glob(".shoal-*/draft.csv")]) == (step == "collect")
        child.send_signal(signal.Signals(by))
    assert child.returncode == -by
    for _ in range(600):  # another process sweeps up
        if len(os.listdir()) > 2:
            time.sleep(0.1)
    assert (sorted(os.listdir()), os.listdir(spill)) == (["out.csv", "points.npy"], [])
    assert Path("out.csv").read_text() == "old"


# A child's peak starts from its parent's, so a small process stands between.
MEASURED = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024)"
)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems count memory otherwise")
def test_the_peak_is_near_the_limit(spill):
    def peak(count, *flags):
        np.save("points.npy", np.random.default_rng(0).random((count, 3), np.float32) * 130)
        line = [*COMMAND, "points.npy", "--eps", "1", "--device", "cpu", "-o", "out.npy", *flags]
        return int(subprocess.check_output([sys.executable, "-c", MEASURED, *line]))

    idle = peak(1000, "--memory", "20MB")
    assert peak(2_000_000, "--memory", "20MB") - idle < 1.3 * 20e6 < (peak(2_000_000) - idle) / 4

"""shoal cells: raw Timepix3 files, and the masks, events and pictures of any cells."""

import io
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tpx3_files import (
    SECOND,
    assert_same_clusters,
    chunk,
    expected_clusters,
    hit_words,
    made_run,
    trigger_words,
)

pandas = pytest.importorskip("pandas")
pytestmark = pytest.mark.filterwarnings("ignore:The .float_precision")  # which older pandas need


@pytest.fixture(scope="module")
def made():
    return made_run(2)


@pytest.fixture
def cells(command, made, tmp_path, monkeypatch):
    """Runs the command beside run.tpx3, in blocks and batches so small that there are many."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("shoal._command.timepix.BLOCK_BYTES", 20_001)
    monkeypatch.setattr("shoal._files.spool._BATCH_ROWS", 2500)
    Path("run.tpx3").write_bytes(made[0])

    def run(line, status=0):
        done = command("cells", *line.split())
        assert done.returncode == status, done.stderr
        assert not [*Path().glob(".shoal-*")]
        return done

    return run


def table(source):
    if hasattr(source, "stdout"):
        return pandas.read_csv(io.StringIO(source.stdout), float_precision="round_trip")
    if source.endswith(".npy"):
        return pandas.DataFrame(np.load(source))
    if source.endswith(".parquet"):
        return pandas.read_parquet(source)
    if source.endswith(".h5"):
        with pytest.importorskip("h5py").File(source) as file:
            return pandas.DataFrame({name: values[()] for name, values in file.items()})
    return pandas.read_csv(
        source, sep="\t" if ".tsv" in source else ",", float_precision="round_trip"
    )


def test_hits_come_back_in_order_with_their_clusters(cells, made, device):
    done, expected = cells(f"run.tpx3 --device {device}"), made[1]
    hits = table(done)
    assert list(hits) == ["chip", "x", "y", "tot", "time", "cluster"]
    for name in list(hits)[:-1]:
        np.testing.assert_array_equal(hits[name], expected[name])
    labels = expected_clusters(*(expected[name] for name in ("chip", "x", "y", "time")))
    assert_same_clusters(hits["cluster"], labels)
    assert f"15,000 hits: {labels.max() + 1:,} clusters, 0 dropped" in done.stderr
    assert "--layout joins them" in done.stderr


def test_the_clusters_of_a_quad(cells, made, device):
    cells(f"run.tpx3 --layout quad --time-window 90 -o h.csv --clusters c.csv --device {device}")
    hits, clusters, (_, expected, pulses) = table("h.csv"), table("c.csv"), made
    x, y, time = expected["quad_x"], expected["quad_y"], expected["time"]
    assert_same_clusters(hits["cluster"], expected_clusters(0 * x, x, y, time, 90))
    groups = hits.assign(moment=hits["tot"] * (x + 0.5)).groupby("cluster")
    assert groups["chip"].nunique().max() > 2
    np.testing.assert_array_equal(clusters["cluster"], groups.size().index)
    np.testing.assert_array_equal(clusters["size"], groups.size())
    np.testing.assert_array_equal(clusters["time"], groups["time"].min())
    np.testing.assert_allclose(
        clusters["local0"], groups["moment"].sum() / clusters["charge"], 1e-6
    )
    since = clusters["time"].to_numpy()[:, None] - pulses
    least = np.where(since >= 0, since, np.inf).min(axis=1)
    np.testing.assert_array_equal(clusters["time_since_trigger"].fillna(np.inf), least)


def test_choosing_the_trigger(cells):
    words = hit_words([5, 20], [0, 9]), trigger_words(10, 2), trigger_words(20, 1, False)
    Path("two.tpx3").write_bytes(chunk(0, *words))
    for flag, told, expected in [
        ("", "1 of rising2; --trigger also finds falling1", [np.nan, 250]),
        ("--trigger falling1", "1 of falling1", [np.nan, 0]),
        ("--trigger rising1", "there is no trigger rising1", [np.nan, np.nan]),
    ]:
        assert told in cells(f"two.tpx3 --clusters c.csv {flag}").stderr
        np.testing.assert_array_equal(table("c.csv")["time_since_trigger"], expected)


@pytest.mark.parametrize("suffix", [".tsv", ".csv.gz", ".parquet", ".npy", ".h5"])
@pytest.mark.parametrize("source", ["run.tpx3", "empty.tpx3"])
def test_every_format_holds_the_same(cells, source, suffix):
    pytest.importorskip("h5py" if suffix == ".h5" else "pyarrow")
    Path("empty.tpx3").touch()
    for own in (".csv", suffix):
        cells(f"{source} -o h{own} --clusters c{own}")
    for name in "hc":
        found, expected = table(name + suffix), table(f"{name}.csv")
        if name + suffix == "h.npy":
            found, expected = found.set_axis(["cluster"], axis=1), expected[["cluster"]]
        assert list(found) == list(expected)
        np.testing.assert_allclose(found.to_numpy(float), expected.to_numpy(float), 1e-7)


def test_measurements_are_numbered_through(cells):
    assert cells("run.tpx3 --measurements m.csv --clusters c.csv").stdout == ""
    measurements, clusters = table("m.csv"), table("c.csv")
    assert measurements["measurement_id"].tolist() == clusters["cluster"].tolist()
    assert measurements["local1"].tolist() == clusters["local1"].tolist()
    assert set(measurements["local_key"]) == {"\6"}


def test_a_layout_from_a_file(cells):
    Path("l.csv").write_text("chip,x,y,rotation\n3,0,0,0\n0,256,0,0\n2,0,256,180\n1,256,256,180\n")
    assert cells("run.tpx3 --layout l.csv").stdout == cells("run.tpx3 --layout quad").stdout


@pytest.mark.parametrize("mask", ["named.csv", "bare.txt", "image.npy", "chips.csv"])
def test_masks(cells, made, mask):
    Path("named.csv").write_text("y,x\n254,255\n2,253\n")
    Path("bare.txt").write_text("255 254\n253 2\n")
    Path("chips.csv").write_text("chip,x,y\n3,255,254\n3,253,2\n")
    image = np.zeros((256, 256), bool)
    image[[254, 2], [255, 253]] = True
    np.save("image.npy", image)
    chip, x, y, tot, time = (made[1][name] for name in ("chip", "x", "y", "tot", "time"))
    hot = image[y, x] & ((chip == 3) | (mask != "chips.csv"))
    assert hot.any()
    for flag, dropped in [("", hot), ("--threshold 100", hot | (tot <= 100))]:
        done = cells(f"run.tpx3 --mask {mask} {flag}")
        labels, kept = table(done)["cluster"], ~dropped
        np.testing.assert_array_equal(labels < 0, dropped)
        assert_same_clusters(
            labels[kept], expected_clusters(chip[kept], x[kept], y[kept], time[kept])
        )
        assert f"{dropped.sum():,} dropped" in done.stderr


def test_a_late_hit_names_the_flag_and_a_value_that_does(cells):
    early = chunk(0, hit_words(SECOND + np.arange(3000))) * 2
    Path("late.tpx3").write_bytes(early + chunk(0, hit_words(SECOND // 2)))
    told = cells("late.tpx3 -o h.csv", status=1).stderr
    assert not Path("h.csv").exists()
    needed = re.search(r"--lateness must be at least (\S+)", told)[1]
    assert float(needed) == 25 * (SECOND // 2 + 2999)
    assert "6,001 hits: 2 clusters" in cells(f"late.tpx3 -o h.csv --lateness {needed}").stderr


def test_a_cut_file(cells):
    Path("cut.tpx3").write_bytes(chunk(0, hit_words([1, 2, 3]))[:-1])
    done = cells("cut.tpx3")
    assert "warning: cut.tpx3: the data is cut at byte 24" in done.stderr
    assert table(done)["time"].tolist() == [25, 50]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("run.tpx3 -o h.ply", ".ply is written only whole"),
        ("run.tpx3 --events chip", "--events is for tables"),
        ("run.tpx3 --trigger rising2", "--clusters"),
        ("run.tpx3 --layout quadd", "quad, quad260 or a file"),
        ("run.tpx3 --layout one.csv", "which is not in the layout"),
        ("run.tpx3 --layout twice.csv", "two rows for one chip"),
        ("run.tpx3 --layout one.csv -o one.csv", "lose the input"),
        ("run.tpx3 --mask one.csv -o one.csv", "lose the input"),
        ("run.tpx3 --mask ones.npy", "must be 0 at those that are kept"),
        ("run.tpx3 --mask other.csv", "the columns x and y"),
        ("run.tpx3 --lateness -1", "lateness"),
        ("text.tpx3 --clusters c.csv", "not raw Timepix3"),
        ("absent.tpx3", "absent.tpx3: "),
        ("one.csv --layout quad", "--layout is for raw Timepix3"),
        ("one.csv --mask twice.csv", "numbers its modules"),
    ],
)
def test_refusals(cells, line, words):
    Path("one.csv").write_text("chip,x,y\n0,0,0\n")
    Path("twice.csv").write_text("chip,x,y\n0,0,0\n0,256,0\n")
    Path("other.csv").write_text("a,b\n0,0\n")
    Path("text.tpx3").write_text("x,y\n1,2\n3,4\n")
    np.save("ones.npy", np.ones((256, 256)))
    before = {*Path().iterdir()}
    assert words in cells(line, status=1).stderr
    assert {*Path().iterdir()} == before


def test_other_commands_point_to_cells(cells, command):
    assert "shoal cells" in command("dbscan", "run.tpx3", "--eps", 1).stderr


# A child's peak memory starts from its parent's, so the command reads its own from the kernel.
PEAK = """
import re, sys
import shoal._command.timepix, shoal._files.spool
from shoal._command.main import main
shoal._command.timepix.BLOCK_BYTES, shoal._files.spool._BATCH_ROWS = 2**19, 2**15
assert main(sys.argv[1:]) == 0
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


@pytest.mark.parametrize("outputs", ["-o h.parquet --clusters c.npy", "-o h.csv --plot p.png"])
@pytest.mark.linux
def test_memory_does_not_grow_with_the_file(tmp_path, outputs):
    if "VmHWM" not in Path("/proc/self/status").read_text():
        pytest.skip("this kernel does not tell a process's peak memory")
    pytest.importorskip("matplotlib")
    rng, peaks = np.random.default_rng(0), []
    for count in (400_000, 4_000_000):
        words = hit_words(40 * np.arange(count), *rng.integers(0, 256, (2, count)))
        words[::4] = trigger_words(160 * np.arange(count // 4))
        with (tmp_path / "run.tpx3").open("wb") as file:
            file.writelines(chunk(0, part) for part in words.reshape(-1, 8000))
        line = [
            sys.executable,
            "-c",
            PEAK,
            "cells",
            "run.tpx3",
            "--device",
            "cpu",
            *outputs.split(),
        ]
        peaks.append(1024 * int(subprocess.check_output(line, cwd=tmp_path)))
    assert peaks[1] - peaks[0] < 6 * 2_700_000  # less than a label for each further hit


@pytest.mark.parametrize("source", ["run.tpx3", "cells.csv"])
def test_the_picture_counts_every_cluster(cells, monkeypatch, source):
    figures = []
    figure_type = pytest.importorskip("matplotlib.figure").Figure
    save = figure_type.savefig
    monkeypatch.setattr(
        figure_type, "savefig", lambda *given: (figures.append(given[0]), save(*given))
    )
    cells("run.tpx3 --layout quad -o cells.csv --clusters c.csv")
    cells(f"{source} --time-window 200 --plot p.png" + " --layout quad" * (source == "run.tpx3"))
    assert Path("p.png").read_bytes().startswith(b"\x89PNG")
    (image,), bars, clusters = figures[0].axes[0].images, figures[0].axes[1].patches, table("c.csv")
    left, right, bottom, top = image.get_extent()
    edges = np.arange(bottom, top + 1), np.arange(left, right + 1)
    expected = np.histogram2d(clusters["local1"], clusters["local0"], edges)[0]
    np.testing.assert_array_equal(image.get_array(), expected)
    sizes = {round(bar.get_center()[0]): bar.get_height() for bar in bars}
    assert sizes == clusters["size"].value_counts().to_dict()


@pytest.mark.parametrize(
    "rows", ["channel0\n5\n", "channel0,value\n1,0\n", "x,y\n-9,0\n900000,3\n"]
)
def test_pictures_of_next_to_nothing(cells, rows):
    pytest.importorskip("matplotlib")
    Path("few.csv").write_text(rows)
    cells("few.csv --threshold 0 --plot p.svg")
    assert "<svg" in Path("p.svg").read_text()


@pytest.mark.parametrize("names", [(7, 3), ("beam", "cosmic")])
def test_events(cells, device, names):
    first, second = names
    Path("e.csv").write_text(f"event,x,y\n{first},1,1\n{second},1,2\n{first},2,2\n")
    done = cells(f"e.csv --events event --clusters c.csv --device {device}")
    assert table(done)["cluster"].tolist() == [0, 1, 0]
    assert table("c.csv")["event"].tolist() == [first, second]
    done = cells("e.csv")
    assert table(done)["cluster"].tolist() == [0, 0, 0]
    assert "--events event keeps them apart" in done.stderr


def test_toa_and_tot_are_evident(cells):
    Path("t.csv").write_text("x,y,ToA,ToT\n1,1,0,5\n2,1,10,6\n3,1,900,7\n")
    assert table(cells("t.csv --time-window 50 --clusters c.csv"))["cluster"].tolist() == [0, 0, 1]
    assert table("c.csv")["charge"].tolist() == [11, 7]


def test_overflow_rows_and_masked_cells_join_nothing(cells):
    header = "Index\tMatrix Index\tToA\tToT\tFToA\tOverflow\n"
    pixels = [(115, 0), (116, 1), (117, 0), (118, 0), (119, 0)]
    rows = "".join(f"0\t{pixel}\t1\t0\t0\t{mark}\n" for pixel, mark in pixels)
    Path("run.t3pa").write_text(header + rows)
    Path("hot.csv").write_text("x,y\n118,0\n")
    assert table(cells("run.t3pa"))["cluster"].tolist() == [0, -1, 1, 1, 1]
    assert table(cells("run.t3pa --mask hot.csv"))["cluster"].tolist() == [0, -1, 1, -1, 2]

"""read_tpx3 and iter_tpx3. The C tests fuzz the decoder."""

import gzip
import io
import itertools
import os
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import shoal
from tpx3_files import (
    PERIOD,
    SECOND,
    assert_same_clusters,
    chunk,
    clock_words,
    decoded,
    expected_clusters,
    hit_words,
    made_run,
    trigger_words,
)

pytestmark = pytest.mark.filterwarnings("error")


def read(data, **options):
    return shoal.read_tpx3(io.BytesIO(data), **options)


def assert_columns(found, expected):
    for name, values in found.items():
        np.testing.assert_array_equal(values, expected[name], name)


@pytest.fixture(scope="module")
def run():
    return made_run(1)


def test_a_run_whose_clocks_wrap(run, tmp_path):
    data, expected, pulses = run
    (tmp_path / "run.tpx3").write_bytes(data)
    hits, triggers = shoal.read_tpx3(tmp_path / "run.tpx3")
    assert list(hits) == ["chip", "x", "y", "tot", "time"]
    assert_columns(hits, expected)
    assert (np.diff(hits["time"] // (25 * PERIOD)) < 0).any()  # late hits come after a wrap
    is_pulse = (triggers["input"] == 1) & triggers["rising"]
    np.testing.assert_array_equal(triggers["time"][is_pulse], pulses.repeat(4))
    np.testing.assert_array_equal(triggers["time"][is_pulse & ~triggers["repeated"]], pulses)
    np.testing.assert_array_equal(triggers["time"][~is_pulse], pulses[::7] + 25 * 99)


@pytest.mark.parametrize("block_bytes", [61, 4096, 10**7])
def test_blocks_join_to_the_whole(run, block_bytes):
    blocks = list(shoal.iter_tpx3(io.BytesIO(run[0]), layout="quad", block_bytes=block_bytes))
    for whole, parts in zip(read(run[0], layout="quad"), zip(*blocks, strict=True), strict=True):
        assert_columns(
            whole, {name: np.concatenate([own[name] for own in parts]) for name in whole}
        )


def test_files_of_unknown_size(tmp_path):
    ticks = np.arange(400_000)
    data = b"".join(chunk(0, part) for part in np.split(hit_words(ticks), 50))
    np.testing.assert_array_equal(read(data)[0]["time"], 25 * ticks)
    with gzip.open(io.BytesIO(gzip.compress(data, 1))) as file:
        np.testing.assert_array_equal(shoal.read_tpx3(file)[0]["time"], 25 * ticks)
    if os.name != "posix":
        return
    os.mkfifo(pipe := tmp_path / "pipe")
    with ThreadPoolExecutor() as pool:
        pool.submit(pipe.write_bytes, data)
        np.testing.assert_array_equal(shoal.read_tpx3(pipe)[0]["time"], 25 * ticks)


def test_blocks_take_bounded_memory():
    file = io.BytesIO(chunk(0, hit_words(np.arange(8000))) * 200)
    tracemalloc.start()
    count = sum(len(hits["x"]) for hits, _ in shoal.iter_tpx3(file, block_bytes=2**16))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 1_600_000
    assert peak < count


# Each word is its kind (hit, trigger or global clock), its chip, and its second on the board.
@pytest.mark.parametrize(
    ("words", "origin"),
    [
        pytest.param("h0:20 h0:26.84 h0:26.85 h0:26.83 h0:27", 0, id="late after the wrap"),
        pytest.param("h0:1 h0:24 h0:47 h0:70", 0, id="gaps under a period"),
        pytest.param("h0:1 h0:1 t0:90 h0:90.5 t0:190 h0:191", 0, id="a gap that triggers show"),
        pytest.param("h0:1 h0:1 t0:15 h0:27.8435456", 0, id="a gap of just a period"),
        pytest.param("g0:0 h0:1 g0:5000 h0:5001 t0:5002", 0, id="a gap that the clock shows"),
        pytest.param("h0:1 h1:1 h1:20 h1:40 h1:60 h0:61 h2:62", 0, id="a silent chip"),
        pytest.param("h0:0 h1:10 h1:20 h1:26.8 h0:26.8435456", 0, id="silent for just a period"),
        pytest.param("h0:20 h1:20 h0:30 h1:21 h1:30", 0, id="a chip that lags"),
        pytest.param("t0:107.37 t0:107.38 t1:107.37 h1:107.39", 0, id="triggers wrap"),
        pytest.param("h0:26.85 h1:26.83", PERIOD, id="late at the start"),
        pytest.param("t0:60 h0:60.1 g0:61", 0, id="begun by a trigger"),
        pytest.param("g0:1000 h0:1000.1 t0:1001", 0, id="begun by the clock"),
        pytest.param("h0:1000 t0:1000.1 g0:1001 g0:3000 h0:3000", 37 * PERIOD, id="begun by a hit"),
    ],
)
def test_hits_and_triggers_share_one_axis(words, origin):
    makers = {"h": hit_words, "t": trigger_words, "g": clock_words}
    parsed = [(own[0], int(own[1]), round(float(own[3:]) * SECOND)) for own in words.split()]
    found = read(b"".join(chunk(chip, makers[kind](ticks)) for kind, chip, ticks in parsed))
    for columns, wanted in zip(found, "ht", strict=True):
        expected = [25 * (ticks - origin) for kind, _, ticks in parsed if kind == wanted]
        assert columns["time"].tolist() == expected


def test_one_wrong_time_moves_no_other():
    ticks = np.array([100, 200, 300, 15 * SECOND, 400, 500])
    hits, triggers = read(chunk(0, hit_words(ticks)) + chunk(1, hit_words(600), trigger_words(700)))
    assert hits["time"].tolist() == [*25 * ticks, 25 * 600]
    assert triggers["time"].tolist() == [25 * 700]


@pytest.mark.parametrize("wrong", [0, 5000 * SECOND])
def test_one_wrong_reading_of_the_clock_moves_nothing(wrong):
    now = 60 * SECOND
    words = clock_words(now), hit_words(now), clock_words(wrong), hit_words(now + 4)
    hits, triggers = read(chunk(0, *words, clock_words(now + 8), trigger_words(now + 8)))
    assert [*hits["time"], *triggers["time"]] == [25 * now, 25 * now + 100, 25 * now + 200]


def test_time_goes_on_when_the_clock_is_set_back():
    before = clock_words(500 * SECOND), hit_words(500 * SECOND)
    hits, triggers = read(chunk(0, *before, clock_words(0), trigger_words(4), hit_words(8)))
    assert hits["time"][1] > hits["time"][0]
    assert hits["time"][1] - triggers["time"][0] == 100


def test_quads(run):
    data, expected, _ = run
    for layout, gap in [("quad", 0), ("quad260", 4)]:
        hits, _ = read(data, layout=layout)
        for axis in "xy":
            joined = expected[f"quad_{axis}"]
            np.testing.assert_array_equal(hits[axis], joined + gap * (joined >= 256))


@pytest.mark.parametrize(("turns", "mirrored"), [*itertools.product(range(4), [False, True])])
def test_any_orientation(turns, mirrored):
    x, y = np.random.default_rng(turns).integers(0, 256, (2, 50))
    layout = {7: (-300, 1000, 90 * turns, mirrored), 0: (0, 0)}
    hits, _ = read(chunk(7, hit_words(0, x, y)), layout=layout)
    middle = 127.5 + 127.5j
    turned = (np.where(mirrored, 255 - x, x) + 1j * y - middle) * 1j**turns + middle
    np.testing.assert_array_equal(hits["x"] + 1j * hits["y"], turned - 300 + 1000j)


@pytest.mark.parametrize(
    ("layout", "error", "words"),
    [
        ("quads", ValueError, "'quad', 'quad260'"),
        ([(0, 0)], TypeError, "a dict"),
        ({}, ValueError, "no chips"),
        ({0: 5}, ValueError, r"\(x, y\)"),
        ({0: (0.5, 0)}, TypeError, "x of chip 0"),
        ({0: (2**40, 0)}, ValueError, r"2\^30"),
        ({0: (0, 0, 45)}, ValueError, "rotation"),
        ({0: (0, 0, 0, "no")}, ValueError, "mirrored"),
        ({300: (0, 0)}, ValueError, "0 to 255"),
        ({0: (0, 0), 1: (255, 0)}, ValueError, "overlap"),
        ({0: (0, 0)}, ValueError, "byte 16 has hits of chip 1, which is not in the layout"),
    ],
)
def test_bad_layouts(layout, error, words):
    with pytest.raises(error, match=words):
        read(chunk(0, hit_words(0)) + chunk(1, hit_words(0)), layout=layout)


# Three chunks of 88 bytes, whose hits have the tot 0 to 29.
THREE = b"".join(chunk(0, hit_words(0, tot=np.arange(10) + 10 * k)) for k in range(3))


@pytest.mark.parametrize(
    ("data", "words", "lost"),
    [
        (THREE[:-3], "cut at byte 256", [29]),
        (THREE[:-16], "cut at byte 248", [28, 29]),
        (THREE[:181], "cut at byte 176", range(20, 30)),
        (THREE[21:], "damaged at byte 0", range(10)),
        (THREE[:88] + b"junk!" + THREE[88:], "damaged at byte 88", []),
        (THREE[:88] + b"XXXX" + THREE[92:], "damaged at byte 88", range(10, 20)),
        (THREE[:94] + b"\x51" + THREE[95:], "damaged at byte 88", range(10, 20)),
        (THREE[:94] + b"\xf0\xff" + THREE[96:], "damaged at byte 88", []),
        (THREE[:104] + THREE[112:], "damaged at byte 88", [11]),
        (THREE[:104] + THREE[107:], "damaged at byte 88", range(10, 20)),
        (THREE + bytes(4096), "damaged at byte 264", []),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_damage_leaves_what_is_whole(tmp_path, data, words, lost):
    (path := tmp_path / "run.tpx3").write_bytes(data)
    with pytest.warns(UserWarning, match=f"run.tpx3: the data is {words}:") as caught:
        hits, _ = shoal.read_tpx3(path)
    assert [own.filename for own in caught] == [__file__]
    assert hits["tot"].tolist() == [tot for tot in range(30) if tot not in lost]


def test_much_damage_is_two_warnings():
    with pytest.warns(UserWarning, match="damaged") as caught:
        blocks = list(shoal.iter_tpx3(io.BytesIO((THREE + b"?") * 50), block_bytes=100))
    assert sum(len(hits["x"]) for hits, _ in blocks) == 1500
    first, last = (str(own.message) for own in caught)
    assert "byte 264" in first
    assert "50 places" in last


def test_other_files_and_arguments(tmp_path):
    assert [len(columns["time"]) for columns in read(b"")] == [0, 0]
    (path := tmp_path / "table.tpx3").write_text("x,y\n" + "1,2\n" * 200_000)
    with pytest.raises(ValueError, match=r"table\.tpx3: this is not raw Timepix3"):
        shoal.read_tpx3(path)
    with pytest.raises(FileNotFoundError):
        shoal.read_tpx3(tmp_path / "absent.tpx3")
    with path.open() as text, pytest.raises(TypeError, match="'rb'"):
        shoal.read_tpx3(text)
    with pytest.raises(ValueError, match="block_bytes"):
        shoal.iter_tpx3(path, block_bytes=0)


@pytest.mark.parametrize(
    ("name", "answer"),
    [
        ("Tantalum_IronPowder.tpx3", (505_721, 10_176_762, 100, 0)),
        ("Example_1kHz_5frames.tpx3", (34, 34_782, 21_632, 3 * 5408)),
    ],
)
def test_real_files(real_data, name, answer):
    hits, triggers = shoal.read_tpx3(real_data / name)
    repeated = triggers.pop("repeated")
    assert (len(hits["x"]), hits["tot"].sum(), len(repeated), repeated.sum()) == answer
    expected_hits, expected_triggers = decoded((real_data / name).read_bytes())
    assert_columns(hits, expected_hits)
    np.testing.assert_allclose(triggers.pop("time"), expected_triggers["time"], rtol=0, atol=1e-5)
    assert_columns(triggers, expected_triggers)


def test_real_clusters(real_data, device):
    hits, _ = shoal.read_tpx3(real_data / "Tantalum_IronPowder.tpx3")
    chip, x, y, tot, time = hits.values()
    found = shoal.cluster_cells(chip, x, y, tot, time=time, time_window=200, device=device)
    assert found.n_clusters == 107_876
    assert_same_clusters(found.labels, expected_clusters(chip, x, y, time))

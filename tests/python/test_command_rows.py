"""Which rows are neighbours, by time and by filter, and what the cluster table says of them."""

import io
import shlex

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import shoal
from oracle import expected_dbscan

pd = pytest.importorskip("pandas")
cluster = pytest.importorskip("sklearn.cluster")
pytest_plugins = ["shell_fixture"]

PAIRS = "--linking-length 1"


def rows_of(done):
    return pd.read_csv(io.StringIO(done.stdout))


def labels_of(done):
    return rows_of(done)["cluster"].tolist()


def at_one_place(folder, *cells):
    (folder / "in.csv").write_text("x,y,t\n" + "".join(f"0,0,{cell}\n" for cell in cells))


@pytest.fixture
def visits():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.uniform(0, 10, (600, 2)), columns=["x", "y"])
    frame["minute"] = rng.integers(0, 200, len(frame))
    frame["when"] = pd.Timestamp("2024-03-31", tz="UTC") + pd.to_timedelta(frame["minute"], "min")
    frame["when"] = frame["when"].dt.tz_convert("Europe/Oslo")  # the clocks change that night
    frame["kind"] = rng.choice(["car", "bus", "it's"], len(frame))
    return frame


@pytest.mark.parametrize("name", ["in.csv", "in.parquet"])
@pytest.mark.parametrize("time", ["minute --time-eps 15", "when --time-eps 15min"])
def test_neighbours_are_near_in_space_and_time(shell, visits, name, time):
    visits.to_csv("in.csv", index=False)
    visits.to_parquet("in.parquet")
    places, minutes = visits[["x", "y"]], visits[["minute"]]
    near = (cdist(places, places) <= 1) & (cdist(minutes, minutes) <= 15)
    expected = cluster.DBSCAN(0.5, min_samples=4, metric="precomputed").fit_predict(1.0 - near)
    assert expected.max() > 5
    assert labels_of(shell(f"dbscan {name} --eps 1 --min-samples 4 --time {time}")) == [*expected]
    pairs = rows_of(shell(f"neighbors {name} --radius 1 --include-self --time {time}"))
    np.testing.assert_array_equal(pairs[["source", "target"]], np.argwhere(near))


@pytest.mark.parametrize(
    ("cells", "span"),
    [
        ([2**62, 2**62 + 1, 2**62 + 3], "1"),
        ([2**64 - 4, 2**64 - 3, 2**64 - 1], "1.9"),
        ([0.5, 0.75, 1.125], "0.25"),
        ([f"2024-01-01T00:00:00.00000000{k}Z" for k in (1, 2, 4)], "1ns"),
        (["2024-01-01 12:00:00+02:00", "2024-01-01T10:15Z", "2024-01-01 10:30:00.000001"], "15min"),
        (["1500-01-01", "1500-01-02", "1500-01-04"], "1d"),
        (["2024/01/01 10:00", "2024/01/01 11:30", "2024/01/01 13:01"], "1h30min"),
    ],
)
def test_times_are_compared_exactly(shell, tmp_path, cells, span):
    at_one_place(tmp_path, *cells)
    assert labels_of(shell(f"dbscan in.csv {PAIRS} --time t --time-eps {span}")) == [0, 0, -1]


@pytest.mark.parametrize("name", ["in.parquet", "in.npy"])
def test_typed_times_keep_their_nanoseconds(shell, name):
    times = pd.to_datetime(1_700_000_000 * 10**9 + np.array([1, 2, 4]), utc=True)
    pd.DataFrame({"x": 0, "y": 0, "t": times}).to_parquet("in.parquet")
    np.save("in.npy", np.rec.fromarrays([[0] * 3, [0] * 3, times.tz_localize(None)], names="x,y,t"))
    assert labels_of(shell(f"dbscan {name} {PAIRS} --time t --time-eps 1ns")) == [0, 0, -1]


@pytest.mark.parametrize(("cell", "span"), [("2024-01-01", "1s"), (2**62, "1"), (0.5, "1")])
def test_a_missing_time_is_refused_or_noise(shell, tmp_path, cell, span):
    at_one_place(tmp_path, cell, "", cell)
    line = f"dbscan in.csv {PAIRS} --time t --time-eps {span}"
    assert "column t: the value is missing; --on-nan noise" in shell(line, 1).stderr
    assert labels_of(shell(f"{line} --on-nan noise")) == [0, -1, 0]


@pytest.mark.parametrize(
    ("cells", "flags", "words"),
    [
        ([1], "--time t", "go together"),
        ([1], "--time t --time-eps 15m", "'15min'"),
        ([1], "--time t --time-eps=-1", "at least 0"),
        ([1], "--time t --time-eps 15min", "no known unit"),
        (["2024-01-01"], "--time t --time-eps 15", "needs a unit"),
        (["01/02/2024"], "--time t --time-eps 1d", "2020-05-01"),
        (["2024-01-01", "2024-02-30"], "--time t --time-eps 1d", "'2024-02-30' is not a date"),
        ([1], "--keep t", "COLUMN=LOW:HIGH"),
        ([1], "--keep t>=1", "COLUMN=LOW:HIGH"),
        ([1], "--keep t=3:1", "above its high end"),
        ([1], "--drop t=ground", "holds numbers"),
        (["a"], "--drop t=1:2", "a range needs numbers"),
        ([1], "--drop u=1", "no column 'u'"),
        ([1], "--summarize t", "--clusters or --outlines"),
        ([1], "--weights t", "only for the table"),
        ([1], "--oriented --metric cosine --clusters c.csv", "--oriented is for"),
    ],
)
def test_refusals_name_their_cause(shell, tmp_path, cells, flags, words):
    at_one_place(tmp_path, *cells)
    assert words in shell(f"dbscan in.csv {PAIRS} {flags}", 1).stderr


@pytest.mark.parametrize("name", ["in.csv", "in.parquet"])
@pytest.mark.parametrize(
    ("flags", "query"),
    [
        ("--drop kind=bus", "kind != 'bus'"),
        ('--keep "kind=it\'s, bus"', "kind != 'car'"),
        ("--keep minute=20:150 --drop x=:2.5", "20 <= minute <= 150 and x > 2.5"),
        ("--keep minute=3,5,100: --keep y=1:", "(minute in (3, 5) or minute >= 100) and y >= 1"),
    ],
)
def test_filtered_rows_come_back_as_noise(shell, visits, name, flags, query):
    kept = visits.eval(query).to_numpy()
    visits.loc[np.flatnonzero(~kept)[0], "y"] = np.nan  # a row that is left out needs none
    visits.to_csv("in.csv", index=False)
    visits.to_parquet("in.parquet")
    expected = np.full(len(visits), -1)
    expected[kept] = expected_dbscan(visits[["x", "y"]].to_numpy()[kept], 0.5, 4)[0]
    assert labels_of(shell(f"dbscan {name} --eps 0.5 --min-samples 4 {flags}")) == [*expected]


def test_hdbscan_and_eps_see_only_what_is_kept(shell, visits):
    visits.to_csv("in.csv", index=False)
    kept = visits["kind"] == "bus"
    visits[kept].to_csv("part.csv", index=False)
    labels = np.array(labels_of(shell("hdbscan in.csv --keep kind=bus")))
    assert [*labels[kept]] == labels_of(shell("hdbscan part.csv"))
    assert {*labels[~kept]} == {-1}
    whole, part = shell("eps in.csv --keep kind=bus -o k.csv"), shell("eps part.csv")
    assert whole.stdout == part.stdout
    assert whole.stderr.splitlines()[-5:] == part.stderr.splitlines()[-5:]
    assert pd.read_csv("k.csv")["k_distance"].notna().equals(kept)


@pytest.mark.parametrize("text", ["a' OR '1'='1", "'); DROP VIEW cells; --", "%", "12:30"])
def test_a_filter_is_data(shell, tmp_path, text):
    at_one_place(tmp_path, text, "a", text)
    assert labels_of(shell(f"dbscan in.csv {PAIRS} --keep {shlex.quote('t=' + text)}")) == [
        0,
        -1,
        0,
    ]


@pytest.mark.parametrize(
    ("values", "wanted"),
    [
        (np.array([1, 2, 1]) + 2**62, 2**62 + 1),
        (np.float32([0.1, 0.2, 0.1]), 0.1),
        ([True, False, True], "true"),
        ([2, None, 2], "2"),
    ],
)
@pytest.mark.parametrize("name", ["in.csv", "in.parquet"])
def test_a_filter_matches_what_is_typed(shell, name, values, wanted):
    frame = pd.DataFrame({"x": 0, "y": 0, "t": values})
    frame.to_csv("in.csv", index=False)
    frame.to_parquet("in.parquet")
    assert labels_of(shell(f"dbscan {name} {PAIRS} --keep t={wanted}")) == [0, -1, 0]


def test_a_filter_that_matches_nothing_is_warned_of(shell, tmp_path):
    at_one_place(tmp_path, "a", "a")
    done = shell(f"dbscan in.csv {PAIRS} --keep t=A --clusters c.csv")
    assert "no row has t=A" in done.stderr
    assert "2 rows with it in another case" in done.stderr
    assert labels_of(done) == [-1, -1]


def test_the_table_has_weighted_values_and_the_box(shell):
    rng = np.random.default_rng(1)
    centres = np.array([[0.0, 5], [5, 5]])
    frame = pd.DataFrame(
        (centres.repeat(50, 0) + rng.normal(0, 0.1, (100, 2))) % 10, columns=[*"xy"]
    )
    frame["mass"], frame["v"] = rng.uniform(0.001, 0.002, 100), rng.normal(300, 40, 100)
    frame.to_csv("in.csv", index=False)
    flags = "--box 10 --weights mass --summarize v --clusters c.csv"
    frame["cluster"] = labels_of(shell(f"dbscan in.csv {PAIRS} {flags}"))
    table = pd.read_csv("c.csv")
    assert len(table) == 2
    for (_, members), row in zip(frame.groupby("cluster"), table.itertuples(), strict=True):
        mass, v = members["mass"], members["v"]
        spread = np.sqrt(np.cov(v, aweights=mass, ddof=0))
        expected = mass.sum(), mass @ v, np.average(v, weights=mass), spread
        assert (row.weight, row.v_sum, row.v_mean, row.v_std) == pytest.approx(expected)
        x = np.average((members["x"] + 2) % 10 - 2, weights=mass) % 10
        assert row.centroid_x == pytest.approx(x)


def test_a_missing_value_spoils_only_its_cluster(shell, tmp_path):
    (tmp_path / "in.csv").write_text("x,y,v\n0,0,1\n0,0,\n5,0,2\n5,0,4\n9,0,\n")
    assert "v is missing" in shell(f"dbscan in.csv {PAIRS} --summarize v --clusters c.csv").stderr
    np.testing.assert_array_equal(pd.read_csv("c.csv")["v_mean"], [np.nan, 3])


def test_a_car_has_its_size_at_any_heading(shell):
    body = np.mgrid[-2.1:2.1:22j, -0.9:0.9:10j].reshape(2, -1).T @ np.array([1, 1j])
    cars = np.concatenate([body * np.exp(1j * turn) + 20 * turn for turn in (0, np.pi / 4, 2)])
    pd.DataFrame({"x": cars.real, "y": cars.imag}).to_csv("in.csv", index=False)
    shell("dbscan in.csv --eps 0.5 --oriented --clusters c.csv")
    table = pd.read_csv("c.csv")
    np.testing.assert_allclose(table[["extents_0", "extents_1"]], [[4.2, 1.8]] * 3, atol=0.02)
    np.testing.assert_allclose(table["box_centre_x"], [0, 5 * np.pi, 40], atol=0.02)
    headings = np.arctan2(table["axes_0_y"], table["axes_0_x"])
    np.testing.assert_allclose(np.sin(headings - [0, np.pi / 4, 2]), 0, atol=0.01)


@pytest.mark.parametrize("kind", ["integers", "dates"])
def test_times_keep_their_rows_across_row_groups(shell, kind):
    pa, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    rng = np.random.default_rng(0)
    x, days = rng.uniform(0, 300, 9000), rng.integers(0, 30, 9000)
    times = days if kind == "integers" else days.astype("datetime64[D]").astype(str)
    parquet.write_table(pa.table({"x": x, "t": times}), "rows.parquet", row_group_size=300)
    span = "2" if kind == "integers" else "2d"
    shell(f"dbscan rows.parquet --columns x --eps 0.3 --time t --time-eps {span} -o labels.npy")
    assert np.array_equal(np.load("labels.npy"), shoal.dbscan(x, 0.3, time=days, time_eps=2).labels)

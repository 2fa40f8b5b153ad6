"""Times and masks, against scikit-learn on ready distances."""

import pickle
from datetime import datetime, timedelta, timezone

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.cluster import DBSCAN

import shoal

pd = pytest.importorskip("pandas")
pl = pytest.importorskip("polars")
pa = pytest.importorskip("pyarrow")

RNG = np.random.default_rng(22)
POINTS = RNG.uniform(0, 10, (500, 2))
TIMES = RNG.integers(0, 100, 500)
MASK = RNG.random(500) < 0.7
SAME_PLACE = np.zeros((4, 2))
# The gaps are 15 minutes, a nanosecond more, and 15 minutes. A float64 could not tell them apart.
QUARTER = 900 * 10**9
NANOSECONDS = 1_700_000_000 * 10**9 + np.array([0, QUARTER, 2 * QUARTER + 1, 3 * QUARTER + 1])
MOMENTS = NANOSECONDS.view("datetime64[ns]")
PAIRS = [0, 0, 1, 1]


def linked(time, time_eps, **options):
    return shoal.fof(SAME_PLACE, 1, time=time, time_eps=time_eps, **options).labels.tolist()


@pytest.mark.parametrize("metric", ["euclidean", "chebyshev", "cosine"])
@pytest.mark.parametrize("dtype", ["int16", "uint64", "float32"])
def test_time_and_mask_match_scikit_learn(device, metric, dtype):
    eps = 0.0005 if metric == "cosine" else 0.9
    distances = cdist(POINTS, POINTS, metric) + 99 * (abs(TIMES[:, None] - TIMES) > 15)
    wanted = np.full(len(POINTS), -1)
    wanted[MASK] = DBSCAN(eps, min_samples=4, metric="precomputed").fit_predict(
        distances[MASK][:, MASK]
    )
    options = {"time": TIMES.astype(dtype), "time_eps": 15, "mask": MASK, "device": device}
    assert wanted.max() > 2
    np.testing.assert_array_equal(
        shoal.dbscan(POINTS, eps, 4, metric=metric, **options).labels, wanted
    )
    graph = shoal.radius_graph(POINTS, eps, metric=metric, include_self=True, **options)
    np.testing.assert_array_equal(
        graph.to_scipy().toarray() > 0, (distances <= eps) & MASK & MASK[:, None]
    )


def zoned(moments):
    return pd.Series(moments).dt.tz_localize("UTC").dt.tz_convert("Asia/Kathmandu")


COLUMNS = {
    "numpy": lambda moments: moments,
    "big-endian": lambda moments: moments.astype(">M8[ns]"),
    "spans": lambda moments: moments - np.datetime64("2020-01-01"),
    "pandas": pd.Series,
    "pandas index": pd.DatetimeIndex,
    "pandas zoned": zoned,
    "pandas on arrow": lambda moments: zoned(moments).astype("timestamp[ns, tz=UTC][pyarrow]"),
    "timestamps": lambda moments: list(zoned(moments)),
    "objects": lambda moments: [None if np.isnat(own) else own for own in moments],
    "polars": pl.Series,
    "polars zoned": lambda moments: pl.Series(moments).dt.replace_time_zone("UTC"),
    "arrow": lambda moments: pa.array(zoned(moments)),
    "arrow chunks": lambda moments: pa.chunked_array(
        [pa.array(moments[:1]), pa.array(moments[1:])]
    ),
}


@pytest.mark.parametrize("kind", COLUMNS)
def test_datetimes_are_exact_and_nat_is_like_nan(device, kind):
    assert linked(COLUMNS[kind](MOMENTS), "15min", device=device) == PAIRS
    holed = MOMENTS.copy()
    holed[2:] = "NaT"
    column = COLUMNS[kind](holed)
    with pytest.raises(ValueError, match="time is NaT or missing in row 2"):
        linked(column, "15min")
    assert linked(column, "15min", on_nan="noise", device=device) == [0, 0, -1, -1]
    assert linked(column, "15min", mask=[True, True, False, False]) == [0, 0, -1, -1]


def test_a_time_of_nan_follows_on_nan(device):
    time = [0, 1, np.nan, np.nan]
    with pytest.raises(ValueError, match=r"time.* 2"):
        linked(time, 1, device=device)
    assert linked(time, 1, on_nan="noise", device=device) == [0, 0, -1, -1]


@pytest.mark.parametrize(
    "span",
    ["0.25h", "14min 60s", timedelta(minutes=15), np.timedelta64(15, "m"), pd.Timedelta("15min")],
)
def test_spans(span):
    assert linked(MOMENTS, span) == PAIRS


def test_a_span_keeps_its_last_nanosecond():
    assert linked(MOMENTS, pd.Timedelta(QUARTER + 1, "ns")) == [0] * 4


@pytest.mark.parametrize(
    ("dtype", "span"),
    [("s", "1999ms"), ("15m", "29min"), ("D", "36h"), ("M", "31d"), ("ps", "1ps")],
)
def test_every_unit_of_numpy(dtype, span):
    assert linked(np.array([0, 1, 3, 4]).view(f"datetime64[{dtype}]"), span) == PAIRS


def test_python_datetimes_are_compared_across_zones():
    noons = [datetime(2024, 1, 1, 12, tzinfo=timezone(timedelta(hours=k))) for k in (0, 1, 3, 4)]
    assert linked(noons, "1h") == PAIRS
    with pytest.raises(ValueError, match="with and without a time zone"):
        linked([*noons[1:], datetime(2024, 1, 1)], "1h")


@pytest.mark.parametrize("make", [lambda own: pd.Series(own, dtype="Int64"), pl.Series, pa.array])
def test_integers_stay_exact_beside_a_missing_one(make):
    time = make([*NANOSECONDS[:3].tolist(), None])
    assert linked(time, QUARTER, on_nan="noise") == [0, 0, -1, -1]


@pytest.mark.parametrize(
    ("time", "time_eps", "error", "words"),
    [
        (MOMENTS, 900, TypeError, "time_eps needs a unit"),
        (NANOSECONDS, "15min", TypeError, "numbers of no known unit"),
        (NANOSECONDS, np.timedelta64(1, "ns"), TypeError, "numbers of no known unit"),
        (NANOSECONDS, 2**53 + 1, ValueError, "a double cannot hold"),
        (MOMENTS, "365d 1ns", ValueError, "a double cannot hold"),
        (MOMENTS, "15m", ValueError, "like '15min'"),
        (MOMENTS, np.timedelta64(1, "M"), ValueError, "no fixed length"),
        (MOMENTS, np.timedelta64("NaT", "s"), ValueError, "time_eps is NaT"),
        (MOMENTS, timedelta(seconds=-1), ValueError, "at least 0"),
        (MOMENTS, None, ValueError, "time is given without time_eps"),
        (None, 1, ValueError, "time_eps is given without time"),
        (MOMENTS[:3], "1s", ValueError, "time has shape"),
        (["2024-01-01"] * 4, "1s", TypeError, "time has dtype"),
        (pd.Series(["20240101"] * 4), 1, TypeError, "time holds text"),
    ],
)
def test_bad_times(time, time_eps, error, words):
    with pytest.raises(error, match=words):
        linked(time, time_eps)


def test_queries_have_no_time():
    found = pickle.loads(pickle.dumps(shoal.dbscan(POINTS, 1, time=TIMES, time_eps=0)))
    with pytest.raises(ValueError, match="made with time"):
        shoal.predict(POINTS, found, POINTS)
    with pytest.raises(ValueError, match="without queries"):
        shoal.radius_graph(POINTS, 1, queries=POINTS, time=TIMES, time_eps=1)


def test_a_mask_is_not_a_list_of_rows():
    with pytest.raises(TypeError, match="mask has dtype int64"):
        shoal.dbscan(SAME_PLACE, 1, mask=[0, 1, 2, 3])


@pytest.mark.parametrize("filler", [None, np.nan])
@pytest.mark.parametrize(("cluster", "setting"), [(shoal.dbscan, 0.5), (shoal.hdbscan, 6)])
def test_a_mask_is_as_if_the_rows_were_gone(device, cluster, setting, filler):
    points = POINTS if filler is None else np.where(MASK[:, None], POINTS, filler)
    mask, queries = MASK.copy(), POINTS[::-1] + 0.05
    found, wanted = (
        cluster(points, setting, mask=mask, device=device),
        cluster(POINTS[MASK], setting),
    )
    np.testing.assert_array_equal(found.labels[MASK], wanted.labels)
    assert (found.labels[~MASK] == -1).all()
    mask[:] = True
    for own in found, pickle.loads(pickle.dumps(found)):
        np.testing.assert_array_equal(
            shoal.predict(points, own, queries, device=device),
            shoal.predict(POINTS[MASK], wanted, queries),
        )


def test_an_index_predicts_with_a_mask_only_for_dbscan(device):
    index, found = shoal.Index(POINTS, device=device), shoal.dbscan(POINTS, 0.5, mask=MASK)
    np.testing.assert_array_equal(
        shoal.predict(index, found, POINTS), shoal.predict(POINTS, found, POINTS)
    )
    with pytest.raises(ValueError, match="made with a mask"):
        shoal.predict(index, shoal.hdbscan(POINTS, mask=MASK).hierarchy.select(9), POINTS)


def test_eps_is_chosen_without_the_masked_rows(device):
    distances = shoal.k_distances(POINTS, 4, mask=MASK, device=device)
    np.testing.assert_array_equal(distances[MASK], shoal.k_distances(POINTS[MASK], 4))
    assert np.isnan(distances[~MASK]).all()
    assert shoal.suggest_eps(POINTS, mask=MASK, device=device) == shoal.suggest_eps(POINTS[MASK])


def test_tensors_serve_as_time_and_mask(device):
    torch = pytest.importorskip("torch")
    points, time, mask = (torch.as_tensor(own, device=device) for own in (POINTS, TIMES, MASK))
    found = shoal.fof(points, 1, time=time, time_eps=5, mask=mask)
    wanted = shoal.fof(POINTS, 1, time=TIMES, time_eps=5, mask=MASK)
    assert found.labels.tolist() == wanted.labels.tolist()


def test_a_clustering_of_a_later_format_is_refused():
    found = shoal.dbscan(SAME_PLACE, 1)
    with pytest.raises(ValueError, match="format 2, by a later release"):
        found.__setstate__(found.__getstate__() | {"format": 2})

"""Cell clustering against SciPy, and the formulas in float64."""

import gzip
import json
import pickle

import numpy as np
import pytest
from scipy import ndimage
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import cKDTree

import shoal
from shoal import Detector, UniformAxis


def equal(found, expected):
    np.testing.assert_array_equal(found, expected, strict=True)


def scipy_labels(module, channel0, channel1, time=None, window=None, connectivity=8):
    points = np.c_[2 * np.unique(module, return_inverse=True)[1], channel0, channel1]
    pairs = cKDTree(points).query_pairs(
        1, np.inf if connectivity == 8 else 1, output_type="ndarray"
    )
    if window:
        pairs = pairs[abs(time[pairs[:, 0]] - time[pairs[:, 1]]) < window]
    matrix = coo_array((np.ones(len(pairs), bool), pairs.T), (len(points), len(points)))
    return connected_components(matrix, directed=False)[1]


def check_axis(found, axis, channels, weights, edge, shift=0):
    """`edge` gives the lower edge of each cell's channel, and `shift` is for each cell."""
    labels, index = found.labels, np.arange(found.n_clusters)
    centres = (edge(channels) + edge(channels + 1)) / 2 + shift
    total = np.bincount(labels, weights)
    mean = np.bincount(labels, weights * centres) / total
    spread = np.bincount(labels, weights * (centres - mean[labels]) ** 2) / total
    first, last = (f(channels, labels, index) for f in (ndimage.minimum, ndimage.maximum))
    width = ndimage.maximum(edge(channels + 1), labels, index) - ndimage.minimum(
        edge(channels), labels, index
    )
    variance = spread + (width / (last - first + 1)) ** 2 / 12
    np.testing.assert_allclose(found.measurements[f"local{axis}"], mean, 2**-23, 1e-6)
    np.testing.assert_allclose(found.measurements[f"var_local{axis}"], variance, 1e-6)


def event(count, side, seed=0):
    rng = np.random.default_rng(seed)
    module = rng.integers(0, 20, count).astype(np.uint64) + np.uint64(2**64 - 20)
    return module, *rng.integers(0, side, (2, count)), rng.uniform(0.1, 2, count)


@pytest.mark.parametrize("connectivity", [4, 8])
@pytest.mark.parametrize("side", [30, 60, 500])
@pytest.mark.parametrize("is_sorted", [False, True])
def test_against_scipy(device, connectivity, side, is_sorted):
    cells = event(20_000, side)
    if is_sorted:
        cells = [column[np.lexsort([cells[1], cells[2], cells[0]])] for column in cells]
    found = shoal.cluster_cells(*cells, connectivity=connectivity, members=True, device=device)
    equal(found.labels, scipy_labels(*cells[:3], connectivity=connectivity))
    for axis in (0, 1):
        check_axis(found, axis, cells[1 + axis], cells[3], lambda channel: channel)
    equal(found.measurements["geometry_id"][found.labels], cells[0])
    equal(found.members, np.argsort(found.labels, kind="stable").astype(np.int32))
    equal(np.diff(found.offsets), np.bincount(found.labels))


@pytest.mark.parametrize("order", ["sorted", "by event", "shuffled"])
@pytest.mark.parametrize("window", [None, 3])
def test_events_stay_apart(device, order, window):
    rng = np.random.default_rng(1)
    events, module = rng.integers(-250, 250, 30_000) * 2**40, rng.integers(0, 2, 30_000)
    x, y, time = rng.integers(0, 8, (3, 30_000))
    keys = {"sorted": [x, y, module, events], "by event": [events], "shuffled": [time]}[order]
    events, module, x, y, time = (own[np.lexsort(keys)] for own in (events, module, x, y, time))
    timing = {"time": time, "time_window": window} if window else {}
    found = shoal.cluster_cells(module, x, y, events=events, **timing, device=device)
    equal(found.labels, scipy_labels(events + module, x, y, time, window))
    equal(found.measurements["event"][found.labels], events)
    equal(found.measurements["geometry_id"][found.labels], module)


def test_events_are_integers_and_their_column_needs_them():
    with pytest.raises(TypeError, match="event has dtype float64"):
        shoal.cluster_cells(None, [0], [0], events=[0.5])
    with pytest.raises(ValueError, match="'event' needs the cells' events"):
        shoal.cluster_cells(None, [0], [0], columns=["event"])


def test_a_negative_activation_may_be_dropped(device):
    cells = None, [0, 1, 2], None, [2, -3, 1]
    assert shoal.cluster_cells(*cells, threshold=-3, device=device).labels.tolist() == [0, -1, 1]
    with pytest.raises(ValueError, match="cell 1 has an activation that is negative"):
        shoal.cluster_cells(*cells, threshold=-4, device=device)


@pytest.mark.parametrize(
    ("times", "window", "labels"),
    [
        (np.array([2**63 - 1, -(2**63), 2**63 - 2]), 2, [0, 1, 0]),
        (np.array([0, 2**64 - 1, 2**63], np.uint64), 2.0**63, [0, 1, 1]),
        (np.array([1e308, -1e308, 1e308]), 1e-300, [0, 1, 0]),
        (np.array([-5e-324, 0.0, 1e-323]), 1e-323, [0, 0, 1]),
    ],
)
def test_times_at_the_ends_of_their_range(device, times, window, labels):
    found = shoal.cluster_cells(None, [0] * 3, None, time=times, time_window=window, device=device)
    assert found.labels.tolist() == labels


def test_the_columns_of_one_cluster(device):
    found = shoal.cluster_cells(
        [7] * 4,
        [0, 1, 2, 3],
        None,
        [1, 2, 1, 0.5],
        threshold=0.5,
        time=[9, 2**60 + 1, 8, 0],
        diameter="channel0",
        device=device,
    )
    assert found.labels.tolist() == [0, 0, 0, -1]
    assert {name: column.tolist()[0] for name, column in found.measurements.items()} == {
        "geometry_id": 7,
        "local0": 1.5,
        "local1": 0.5,
        "var_local0": pytest.approx(0.5 + 1 / 12),
        "var_local1": pytest.approx(1 / 12),
        "diameter": 3,
        "dimensions": 1,
        "subspace": [0, 1],
        "charge": 4,
        "size": 3,
        "time": 8,
        "min_channel0": 0,
        "min_channel1": 0,
        "max_channel0": 2,
        "max_channel1": 0,
    }


def test_ids_in_lists_do_not_pass_through_floats(device):
    ids = [2**63 + 1, 2**63 + 2, 5]
    found = shoal.cluster_cells(ids, [0] * 3, [0] * 3, columns=["geometry_id"], device=device)
    assert found.measurements.keys() == {"geometry_id"}
    assert found.measurements["geometry_id"].tolist() == ids


def test_ids_that_jax_would_cut_are_refused():
    zero = pytest.importorskip("jax.numpy").zeros(1, "int32")
    assert shoal.cluster_cells([5], zero, zero).measurements["geometry_id"].tolist() == [5]
    with pytest.raises(ValueError, match="jax_enable_x64"):
        shoal.cluster_cells([2**60], zero, zero)


def test_no_cells(device):
    found = shoal.cluster_cells([], [], [], [], time=[], time_window=1, members=True, device=device)
    assert (found.n_clusters, found.offsets.tolist(), len(found.measurements["time"])) == (
        0,
        [0],
        0,
    )


def spiral(side):
    image = np.zeros((side, side), bool)
    for low in range(0, side // 2 - 2, 2):
        high = side - 1 - low
        image[low, max(low - 2, 0) : high] = image[low:high, high] = True
        image[high, low : high + 1] = image[low + 2 : high, low] = True
    return image


@pytest.mark.parametrize(
    "make",
    [
        lambda: np.ones((4096, 4096), bool),
        lambda: spiral(2000),
        lambda: np.ones((1, 1_000_000), bool),
        lambda: np.ones((1_000_000, 1), bool),
        lambda: np.random.default_rng(0).random((1500, 1500)) < 0.41,  # about to percolate
        lambda: np.indices((600, 600))[1] % 2 == 0,
    ],
    ids=["frame", "spiral", "strip", "column", "noise", "comb"],
)
def test_images(device, make):
    image = make()
    rows, columns = (axis.astype(np.int32) for axis in image.nonzero())
    wanted = ["size", "local0", "var_local1"]
    found = shoal.cluster_cells(None, columns, rows, columns=wanted, device=device)
    labels = ndimage.label(image, np.ones((3, 3)))[0][image] - 1
    equal(found.labels, labels)
    sizes = np.bincount(labels)
    equal(found.measurements["size"], sizes.astype(np.int32))
    means = [np.bincount(labels, axis) / sizes for axis in (columns, rows)]
    spread = np.bincount(labels, (rows - means[1][labels]) ** 2) / sizes
    np.testing.assert_allclose(found.measurements["local0"], means[0] + 0.5, 2**-23)
    np.testing.assert_allclose(found.measurements["var_local1"], spread + 1 / 12, 1e-6)


def test_one_heavy_cell_at_the_end_of_a_long_strip(device):
    channels, weights = np.arange(1_000_000), np.full(1_000_000, 2.0**-64)
    weights[-1] = 1
    found = shoal.cluster_cells(None, channels, None, weights, device=device)
    check_axis(found, 0, channels, weights, lambda channel: channel)


def test_sums_do_not_depend_on_the_threads():
    cells = event(100_000, 90)
    one, three = (shoal.cluster_cells(*cells, device="cpu", threads=k) for k in (1, 3))
    for name, column in one.measurements.items():
        equal(column, three.measurements[name])


@pytest.mark.parametrize("scale", [1, 1.5625])
def test_a_stream_with_a_hot_pixel(device, scale):
    rng = np.random.default_rng(0)
    columns, rows = rng.integers(0, 64, (2, 30_000))
    columns[::20] = rows[::20] = 7
    time = scale * (2**45 + np.arange(30_000) + rng.integers(0, 3000, 30_000))
    found = shoal.cluster_cells(
        None, columns, rows, time=time, time_window=50 * scale, device=device
    )
    equal(found.labels, scipy_labels(0 * rows, columns, rows, time, 50 * scale))
    assert (found.measurements["time"][found.labels] <= time).all()


def test_integer_times_are_compared_exactly(device):
    time = np.array([-(2**63), 2**63 - 1, 2**63 - 3, 2**63 - 6])
    found = shoal.cluster_cells(None, [0] * 4, None, time=time, time_window=3, device=device)
    assert found.labels.tolist() == [0, 1, 1, 2]
    equal(found.measurements["time"], time[[0, 2, 3]])


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"module": [1.0, 1.0]}, TypeError, "module has dtype float64"),
        ({"module": 1}, ValueError, "module is a single value"),
        ({"module": [-1, 2**63]}, ValueError, "must all fit"),
        ({"channel1": [1]}, ValueError, r"channel1 has shape \(1\)"),
        ({"channel0": [0, 2**31 - 1]}, ValueError, "cell 1 has a channel"),
        ({"activation": [1, -1]}, ValueError, "cell 1 has an activation"),
        ({"connectivity": 6}, ValueError, "connectivity is 6"),
        ({"diameter": "mean"}, ValueError, "diameter is 'mean'"),
        ({"columns": ["phi"]}, ValueError, "'phi'"),
        ({"columns": ["time"]}, ValueError, "needs the cells' time"),
        ({"time_window": 1}, ValueError, "needs the cells' time"),
        ({"time_window": 0, "time": [1, 2]}, ValueError, "time_window is 0"),
        ({"time_window": 1, "time": [1, np.nan]}, ValueError, "cell 1 has a time"),
        ({"detector": "odd.json"}, TypeError, "shoal.Detector"),
    ],
)
def test_bad_input_is_refused_by_name(device, options, error, words):
    cells = {"module": [1, 1], "channel0": [0, 1], "channel1": [0, 0]}
    with pytest.raises(error, match=words):
        shoal.cluster_cells(**(cells | options), device=device)


def test_tensors_stay_where_they_are(device):
    torch = pytest.importorskip("torch")
    cells = np.c_[event(5000, 40)[1:3]]
    table = torch.tensor(cells, device=device)
    found = shoal.cluster_cells(0 * table[:, 0], *table.T, table[:, 0].half())
    assert found.labels.device == found.measurements["local0"].device == table.device
    equal(found.labels.cpu().numpy(), scipy_labels(0 * cells[:, 0], *cells.T))


PIXELS = UniformAxis(10, -1, 1), UniformAxis(4, 0, 8)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"modules": [3, 3]}, "row 1 .* same id"),
        ({"design": [0, 1]}, "row 1 .* design"),
        ({"designs": PIXELS}, "pairs of axes"),
        ({"designs": [([0, 2, 1], [0, 1])]}, "from 2 to 1"),
        ({"designs": [(UniformAxis(0, 0, 1), [0, 1])]}, "0 channels"),
        ({"shift": [0.5, 0.5]}, "shift has shape"),
        ({"shift": [[0, 0], [0, np.nan]]}, "row 1 .* shift"),
        ({"dimensions": [3, 1]}, "row 0 .* dimensions"),
        ({"subspace": [[0, 1], [1, 1]]}, "row 1 .* subspace"),
    ],
)
def test_a_bad_detector_is_refused(options, words):
    with pytest.raises(ValueError, match=words):
        Detector(**({"modules": [3, 4], "designs": [PIXELS]} | options))


def acts_file(path, *entries):
    listed = [
        levels | {"value": {"geometric": {"segmentation": {"binningdata": binning}}}}
        for levels, binning in entries
    ]
    path.write_text(json.dumps({"entries": listed}))
    return path


def test_acts_entries_go_by_the_most_specific(device, tmp_path):
    strip = {"type": "equidistant", "bins": 1, "min": -30, "max": 30}
    digitization = acts_file(
        tmp_path / "digi.json",
        ({"volume": 200}, [{"type": "equidistant", "bins": 10, "min": 0, "max": 10}, strip]),
        ({"volume": 200, "layer": 2}, [{"type": "arbitrary", "boundaries": [0, 4, 10]}, strip]),
        (
            {"volume": 200, "layer": 2, "sensitive": 5},
            [{"type": "arbitrary", "edges": [0, 8, 10]}] * 2,
        ),
    )
    conditions = acts_file(
        tmp_path / "shift.json", ({"volume": 200, "layer": 4}, {"shift": [0.25, 1]})
    )
    detector = pickle.loads(pickle.dumps(Detector.from_acts_json(digitization, conditions)))
    ids = Detector.trackml_id(200, [2, 2, 4, 6], [5, 6, 5, 5]) + np.uint64(1)
    found = shoal.cluster_cells(
        ids, [0] * 4, [0] * 4, detector=detector, device=device
    ).measurements
    assert found["local0"].tolist() == [4, 2, 0.75, 0.5]
    assert found["local1"].tolist() == [4, 0, 1, 0]
    assert found["dimensions"].tolist() == [2, 1, 1, 1]
    equal(found["geometry_id"], ids)
    with pytest.raises(ValueError, match="cell 0 has a module"):
        shoal.cluster_cells([9 << 56], [0], [0], detector=detector, device=device)


@pytest.mark.parametrize("text", ["", "[1]", '{"entries": [{}]}', '{"entries": []}', "a,b\n1,2\n"])
@pytest.mark.parametrize("read", [Detector.from_acts_json, Detector.from_trackml])
def test_a_wrong_file_is_named(tmp_path, read, text):
    (tmp_path / "wrong").write_text(text)
    with pytest.raises(ValueError, match="wrong"):
        read(tmp_path / "wrong")


def read_table(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt") as file:
        names = [name or "row" for name in file.readline().strip().split(",")]
        return np.genfromtxt(file, delimiter=",", names=names, dtype=None)


def test_open_data_detector(real_data, device):
    table, file = (
        read_table(real_data / "odd-cells.csv"),
        real_data / "odd-digi-geometric-config.json",
    )
    cells = [table[name] for name in ("geometry_id", "channel0", "channel1", "value")]
    found = shoal.cluster_cells(*cells, detector=Detector.from_acts_json(file), device=device)
    assert found.n_clusters == 609
    equal(found.labels, scipy_labels(*cells[:3]))
    assert shoal.cluster_cells(*cells, connectivity=4, device=device).n_clusters == 627

    entries = json.loads(file.read_text())["entries"]

    def binning(id):
        levels = {"volume": id >> 56, "layer": id >> 36 & 0xFFF, "sensitive": id >> 8 & 0xFFFFF}
        matches = [e for e in entries if all(e.get(k, 0) in (0, v) for k, v in levels.items())]
        return max(matches, key=len)["value"]["geometric"]["segmentation"]["binningdata"]

    for axis in (0, 1):
        axes = [binning(id)[axis] for id in cells[0].tolist()]
        low, high, bins = (np.array([a[key] for a in axes]) for key in ("min", "max", "bins"))
        pitch = (high - low) / bins
        check_axis(found, axis, cells[1 + axis], cells[3], lambda c, a=low, b=pitch: a + c * b)


def test_trackml_cells_land_on_their_hits(real_data, device):
    cells, hits = (
        read_table(real_data / f"trackml-event000000001-{k}.csv.gz") for k in ("cells", "hits")
    )
    file = real_data / "trackml-detectors.csv.gz"
    modules, hit = read_table(file), hits[np.searchsorted(hits["hit_id"], cells["hit_id"])]
    ids, known = (
        Detector.trackml_id(t["volume_id"], t["layer_id"], t["module_id"]) for t in (hit, modules)
    )
    detector = Detector.from_trackml(file)
    found = shoal.cluster_cells(
        ids, cells["ch0"], cells["ch1"], cells["value"], detector=detector, device=device
    )
    assert found.n_clusters == 5525
    equal(found.labels, scipy_labels(ids, cells["ch0"], cells["ch1"]))

    table, first = found.measurements, hit[np.unique(found.labels, return_index=True)[1]]
    on = modules[np.searchsorted(known, table["geometry_id"])]
    misses = [
        on[f"c{k}"]
        + on[f"rot_{k}u"] * table["local0"]
        + on[f"rot_{k}v"] * table["local1"]
        - first[k]
        for k in "xyz"
    ]
    assert np.quantile(np.linalg.norm(misses, axis=0), 0.98) < 0.002  # a few hits touch, and merge

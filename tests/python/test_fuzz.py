"""The parsers on mutated input. SHOAL_TEST_SEED picks other mutations."""

import gzip
import json
import os
import random
import re

import numpy as np
import pytest

import shoal
from shoal import _native
from shoal._files import text
from shoal._files.tables import ReadOptions

pytestmark = pytest.mark.filterwarnings("error")

WORDS = [
    *(bytes([byte]) for byte in b"\n\r\t ,;|\"'#%=@+-.e019[]{}:/\0\xff"),
    *b"nan inf NaN Infinity null true [] {} 1e999 1e-320 4294967296 x source".split(),
    b"9" * 25,
    "\ufeff".encode(),
    "\u00b2".encode(),
    "\u0663".encode(),
    "\u00a0".encode(),
    "\u2028".encode(),
]


@pytest.fixture
def rng():
    return random.Random(int(os.environ.get("SHOAL_TEST_SEED", "1")))


def mutant(rng, original):
    """Changes bytes, words or lines, so that many mutants get past the first checks."""
    for _ in range(rng.randint(1, 3)):
        parts = re.findall(rng.choice([rb"(?s).", rb"(?s)[-\w.]+|.", rb".*\n|.+"]), original)
        at = rng.randint(0, len(parts))
        new = rng.choice(
            [rng.choice(WORDS)] * 4 + [b"", rng.choice(WORDS) * 200, rng.choice(parts or WORDS)]
        )
        parts[at : at + rng.choice([0, 1, 1, 1, 1, 2, len(parts)])] = [new]
        original = b"".join(parts)
    return original


def is_formula(cell):
    return cell[:1] in (b"=", b"@", b"\t") or (
        cell[:1] in (b"+", b"-") and not re.fullmatch(rb".[\d.]*([eE][-+]?\d+)?", cell)
    )


def test_appending_labels(rng):
    appended = 0
    for _ in range(5000):
        lines = mutant(rng, b"1,-2.5,a\n+3e-2,4,b c\n,,\n-")
        labels = np.array(rng.choices([-(2**31), -1, 7], k=rng.randint(0, 5)), np.int32)
        found, rows = _native.append_labels(lines, labels)
        if rows:
            pairs = zip(lines.split(b"\n")[:-1], labels, strict=False)
            assert found == b"".join(b"%s,%d\n" % pair for pair in pairs), lines
            assert not any(map(is_formula, re.split(rb"[,\n]", lines))), lines
        appended += rows
    assert appended > 1000


EVEN = {"type": "equidistant", "bins": 4, "min": -1.0, "max": 1.0}
UNEVEN = {"type": "arbitrary", "boundaries": [0, 1, 3]}


def acts_file(binning):
    value = {"geometric": {"segmentation": {"binningdata": binning}}}
    entries = [{"volume": 1, "value": value}, {"volume": 2, "layer": 3, "value": value}]
    return json.dumps({"entries": entries}).encode()


DESIGNS, SHIFTS = acts_file([EVEN, UNEVEN]), acts_file({"shift": [0.1, 0]})
TRACKML = (
    b"volume_id,layer_id,module_id,module_maxhu,module_hv,pitch_u,pitch_v\n"
    b"8,2,1,8.4,36,0.05,0.05625\n13,2,2,24,54,0.08,1.2\n"
)


def read_detector(folder, name, content):
    (folder / "designs.json").write_bytes(DESIGNS)
    (path := folder / name).write_bytes(content)
    if name == "shifts.json":
        return shoal.Detector.from_acts_json(folder / "designs.json", path)
    read = shoal.Detector.from_acts_json if name == "designs.json" else shoal.Detector.from_trackml
    return read(path)


@pytest.mark.parametrize(
    ("name", "original"),
    [
        ("designs.json", DESIGNS),
        ("shifts.json", SHIFTS),
        ("detectors.csv", TRACKML),
        ("detectors.csv.gz", gzip.compress(TRACKML, mtime=0)),
    ],
    ids=["designs", "shifts", "trackml", "gzipped"],
)
def test_a_detector_file_is_read_or_refused(rng, tmp_path, name, original):
    read_detector(tmp_path, name, original)
    refusals = []
    for _ in range(500):
        try:
            read_detector(tmp_path, name, mutant(rng, original))
        except ValueError as error:
            refusals.append(str(error))
    assert refusals
    assert [words for words in refusals if name not in words] == []


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("designs.json", DESIGNS.replace(b'"layer": 3', b'"layer": 4096')),
        ("designs.json", b"[" * 100_000),
        ("shifts.json", SHIFTS.replace(b"0.1", b"NaN")),
        ("detectors.csv", TRACKML.replace(b"0.08", b"1e-320")),
        ("detectors.csv", TRACKML.replace(b"13,", b"13.5,")),
        ("detectors.csv", TRACKML.replace(b"13,", b"nan,")),
        ("detectors.csv.gz", TRACKML),
        ("detectors.csv.gz", gzip.compress(TRACKML, mtime=0)[:10] + b"\xff" * 40),
    ],
    ids=["layer", "nesting", "shift", "pitch", "fraction", "nan", "not gzip", "damaged"],
)
def test_bad_detector_files_are_named(tmp_path, name, content):
    with pytest.raises(ValueError, match=name):
        read_detector(tmp_path, name, content)


TABLES = [
    ("dbscan", b"title\nid,x,y\na,0,0\nb,0.5,1\nc,-2,3e1\n"),
    ("dbscan", b'x;y;"na;me"\n0,5;1;"a\nb"\n1,5;2;c\n'),
    ("dbscan", b"# by hand\nx y\n1 0 0\n2 0 1\n3 5 5\n"),
    ("dbscan", b"3\n0 0 0\n0 1 0\n5 5 5\n"),
    ("dbscan", b"# 3 2 0.5 2\n0 1 2\n3 4 5\n"),
    ("components", b"# FromNodeId\tToNodeId\n0\t1\n1\t2\n% end\n"),
    ("components", b"source,target\na,b\nb,#c\n"),
    ("components", b"%%MatrixMarket matrix coordinate pattern general\n3 3 2\n1 2\n2 3\n"),
]


def run_on_table(command, folder, subcommand, content):
    (path := folder / "table.txt").write_bytes(content)
    done = command(subcommand, path, "--device", "cpu", *["--eps", 1] * (subcommand == "dbscan"))
    last = done.stderr.rpartition("shoal: ")[2]
    names_cause = re.search(r"table\.txt|^(eps|min_samples) is|columns are named", last)
    assert done.returncode == 0 or (done.stdout == "" and names_cause), (content, last)
    return done


def test_a_table_is_read_or_refused_by_name(rng, tmp_path, command):
    for subcommand, original in TABLES:
        assert run_on_table(command, tmp_path, subcommand, original).returncode == 0
        for _ in range(4):
            run_on_table(command, tmp_path, subcommand, mutant(rng, original))


def test_an_endless_number_is_not_taken_for_a_count(tmp_path, command):
    run_on_table(command, tmp_path, "dbscan", b"9" * 5000 + b"\n0 0\n0 1\n")


def test_the_header_is_one_of_the_rows(rng):
    """Without DuckDB, so that many more mutants can be tried."""
    headers = 0
    for _ in range(3000):
        content = mutant(rng, rng.choice(TABLES)[1]).decode(errors="replace")
        rows = [re.split("[,; \t]", line) for line in content.split("\n") if line.strip()] or [[""]]
        head = [cells + [""] * (max(map(len, rows)) - len(cells)) for cells in rows]
        options = ReadOptions(
            header=rng.choice([None, None, True, False]),
            id_names=frozenset(rng.choice([(), ("source", "target")])),
            number_names=frozenset("xy"),
        )
        if found := text.find_header(head, options):
            row, is_header = found
            assert 0 <= row < len(head), content
            assert options.header in (None, is_header), content
            headers += is_header
    assert headers > 300

"""What is written by hand because it differs between systems."""

import ctypes
import itertools
import re
import sys
from pathlib import Path

import numpy as np
import pytest

from shoal import _native
from shoal._system import link_file
from test_abi import declared


def is_float(text):
    try:
        float(text)
    except ValueError:
        return False
    return True


def test_a_signed_cell_with_an_exponent_is_no_formula_if_it_is_a_number():
    for length in range(5):
        for rest in map("".join, itertools.product("1.eE+-", repeat=length)):
            cell = f"-{rest}"
            if "e" in cell.lower():
                _, rows = _native.append_labels(f"{cell}\n".encode(), np.zeros(1, np.int32))
                assert rows == is_float(cell), cell


@pytest.mark.linux
def test_the_memory_is_the_machines():
    kilobytes = re.search(r"MemTotal: *(\d+)", Path("/proc/meminfo").read_text())[1]
    assert _native.physical_memory() >= int(kilobytes) * 1024 > 0  # a container may show less


@pytest.mark.parametrize("mode", [0o644, 0o444])
def test_a_link_can_be_read_and_removed(tmp_path, mode):
    source, link = tmp_path / "source", tmp_path / "link"
    source.write_bytes(b"rows")
    source.chmod(mode)
    link_file(link, source)
    assert link.read_bytes() == b"rows"
    link.unlink()
    assert source.read_bytes() == b"rows"


@pytest.mark.skipif(sys.platform != "win32", reason="test_abi.py checks this on Linux")
def test_the_dll_exports_the_header():
    library = ctypes.CDLL(str(Path(_native.__file__).parent / "bin/libshoal.dll"))
    names = [*declared("libshoal"), "shoal_parallel_for"]
    absent = [name for name in names if not hasattr(library, name)]
    assert absent == ["shoal_private_dbscan_ranks", "shoal_parallel_for"]

"""Holds the binary interface to abi.txt, so that a program keeps running with later releases.

After adding to a header, record it: `python tests/python/test_abi.py > tests/python/abi.txt`.
A change that these tests refuse breaks existing programs, and needs a new SOVERSION.
"""

import re
import subprocess
import tempfile
import textwrap
from pathlib import Path

import pytest

INCLUDE = Path(__file__).parents[2] / "include"
HEADER = (INCLUDE / "shoal.h").read_text("utf-8")
LEGEND = """\
# The binary interface on 64-bit Linux, which test_abi.py writes and holds: each library's symbols,
# each enumerator's value, and each struct's size with its fields as name=offset+size."""


def recorded():
    text = Path(__file__).with_name("abi.txt").read_text()
    return {name: items.split() for name, items in re.findall(r"^(\w+):(.*(?:\n .*)*)", text, re.M)}


def marked(header):
    return re.findall(r"^SHOAL_API [^(]*?(\w+)\(", header.read_text("utf-8"), re.M)


def declared(library):
    header = INCLUDE / f"{library.removeprefix('lib')}.h"
    private = ["shoal_private_dbscan_ranks"] if library == "libshoal" else []  # for libshoal_mpi
    return sorted(marked(header) + private)


def measure(header):
    """The header's enums and structs as the compiler lays them out, in the form of abi.txt."""
    code = re.sub(r"/\*.*?\*/", "", header, flags=re.S)
    prints = []
    for kind, name, body in re.findall(r"typedef (enum|struct) (\w+) \{(.*?)\}", code, re.S):
        prints.append(f'"\\n{name} sizeof=%zu", sizeof({name})')
        if kind == "enum":
            prints += [f'" {item}=%d", {item}' for item in re.findall(r"(\w+)[^,]*", body)]
            continue
        body = re.sub(r"\(\*(\w+)\)\(.*?\)|\[.*?\]", r"\1", body, flags=re.S)  # to plain names
        prints += [
            f'" {field}=%zu+%zu", offsetof({name}, {field}), sizeof(({name} *)0)->{field}'
            for field in re.findall(r"(\w+)[,;]", body)
        ]
    main = "".join(f"printf({arguments});" for arguments in prints)
    with tempfile.TemporaryDirectory() as folder:
        source = f"{code}\n#include <stdio.h>\nint main(void) {{ {main} }}"
        subprocess.run(["cc", "-xc", "-", "-o", f"{folder}/a"], input=source, text=True, check=True)
        lines = subprocess.check_output(f"{folder}/a", text=True).strip().splitlines()
    return {name: items for name, *items in map(str.split, lines)}


def breaks(header):
    """What the header has lost, moved or squeezed in since abi.txt was written."""
    types, found = measure(header), []
    for name, old in recorded().items():
        if name.startswith("lib"):
            continue
        new = types.get(name, [])
        old_size = int(old[0].removeprefix("sizeof="))
        can_grow = old[1] == "size=0+8"
        found += [f"{name}: lost {item}" for item in old[can_grow:] if item not in new]
        for item in new:
            field = re.search(r"=(\d+)\+", item)
            # In what was padding, an older program passes any bytes.
            if field and item not in old and int(field[1]) < old_size:
                found.append(f"{name}: gained {item}")
    return found


@pytest.mark.parametrize("library", ["libshoal", "libshoal_mpi"])
@pytest.mark.linux
def test_the_exports_are_the_header_and_the_record(build_dir, library):
    if library == "libshoal_mpi" and not (build_dir / "shoal-mpi").exists():
        pytest.skip("this build has no MPI")
    line = ["nm", "-Dj", "--defined-only", build_dir / f"src/{library}.so"]
    exported = sorted(subprocess.check_output(line, text=True).split())
    # The Python module comes in one wheel with its library, so what only it calls is not recorded.
    steps = marked(INCLUDE.parent / "src/parts/stored/stored.h") if library == "libshoal" else []
    assert all(name.startswith("shoal_private_") for name in steps)
    assert exported == sorted(declared(library) + steps)
    assert declared(library) == recorded()[library]


@pytest.mark.linux
def test_the_types_keep_their_layouts():
    assert breaks(HEADER) == []


@pytest.mark.parametrize(
    ("old", "new", "allowed"),
    [
        ("} shoal_dbscan_options;", "double more; } shoal_dbscan_options;", True),
        ("} shoal_status;", ", SHOAL_ERROR_MORE } shoal_status;", True),
        ("} shoal_outcome;", "double more; } shoal_outcome;", False),
        ("bool reverse;", "bool reverse, more;", False),
        ("bool reverse;", "", False),
        ("walk_min, walk_add;", "walk_add, walk_min;", False),
        ("SHOAL_OP_MAX = 3", "SHOAL_OP_MAX = 4", False),
    ],
)
@pytest.mark.linux
def test_only_appending_is_allowed(old, new, allowed):
    assert old in HEADER
    assert (breaks(HEADER.replace(old, new)) == []) == allowed


if __name__ == "__main__":
    print(LEGEND)
    libraries = {library: declared(library) for library in ("libshoal", "libshoal_mpi")}
    for name, items in (libraries | measure(HEADER)).items():
        print(textwrap.fill(f"{name}: {' '.join(items)}", 100, subsequent_indent="    "))

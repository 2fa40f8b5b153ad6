"""The direction of the includes and imports, as docs/architecture.md draws it."""

import ast
import re
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
LAYERS = [
    *("core", "cpu", "cuda", "primitives", "space"),
    *("scan", "graph", "tracks", "cells", "neighbors", "dbscan", "hdbscan", "summary"),
    *("timepix", "parts", "ranks", "mpi"),
]
OPERATIONS = "dbscan|(?<!can)cell|track|graph_|neighbor|search|summar"


def sources_in(folder):
    found = [path for path in (ROOT / "src" / folder).rglob("*.*") if path.suffix != ".txt"]
    assert found
    return found


@pytest.mark.parametrize("folder", [path.name for path in ROOT.glob("src/*") if path.is_dir()])
def test_a_folder_includes_only_those_before_it(folder):
    allowed = LAYERS[: LAYERS.index(folder) + 1]
    for path in sources_in(folder):
        for header in re.findall(r'#include "(.+)"', path.read_text("utf-8")):
            is_public = (ROOT / "include" / header).exists()
            assert is_public or header.split("/")[0] in allowed, f"{path} includes {header}"


@pytest.mark.parametrize("folder", ["core", "cpu", "cuda"])
def test_the_core_and_the_runtimes_name_no_operation(folder):
    for path in sources_in(folder):
        code = re.sub(r"/\*.*?\*/", "", path.read_text("utf-8"), flags=re.DOTALL)
        assert not re.findall(OPERATIONS, code, re.IGNORECASE), path


def test_the_package_has_no_circle_of_imports():
    package = ROOT / "python"
    imports = {
        ".".join(path.relative_to(package).with_suffix("").parts): {
            node.module
            for node in ast.walk(ast.parse(path.read_text("utf-8")))
            if isinstance(node, ast.ImportFrom)
        }
        for path in package.rglob("*.py")
    }
    assert "shoal._detector_files" in imports["shoal._detector"]
    TopologicalSorter(imports).prepare()

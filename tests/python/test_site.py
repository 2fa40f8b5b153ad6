"""The manual as a site. `make docs` builds the whole, and these check that it can fail."""

import re
import shutil
import sys
from importlib import import_module
from pathlib import Path

import pytest

import shoal

ROOT = Path(__file__).parents[2]
README = "# A\n\n## Documentation\n\n### Begin\n\n| Page |\n|---|\n| [B](docs/b.md) |\n"
README += "| [E](docs/search.md) |\n"


@pytest.fixture
def hooks(monkeypatch):
    pytest.importorskip("mkdocstrings")
    monkeypatch.syspath_prepend(ROOT / "docs/site")
    yield import_module("pages")
    del sys.modules["pages"]


@pytest.mark.parametrize("name", ["shoal.h", "shoal_mpi.h"])
def test_the_reference_has_all_of_a_c_header(hooks, name):
    header = (ROOT / "include" / name).read_text()
    page = hooks.reference_of(ROOT / "include" / name)
    functions = re.findall(r"(?m)^SHOAL_API [^(]*?(\w+)\(", header)
    types = re.findall(r"typedef (?:enum|struct) (\w+)", header)
    assert {*functions, *types} <= {*re.findall(r'(?:\{#|id=")(\w+)', page)} != set()
    lost = set(re.findall(r"[a-z]{2,}", header)) - set(re.findall(r"[a-z]{2,}", page))
    assert lost <= {  # the licence and the preprocessor's lines
        *("icense", "dentifier", "pache", "ifndef", "ifdef", "else", "endif", "include", "define"),
        *(
            "stdbool",
            "stddef",
            "stdint",
            "attribute",
            "visibility",
            "cplusplus",
            "extern",
            "linked",
        ),
    }


def test_the_reference_has_the_declarations_of_cpp_and_no_bodies(hooks):
    page = hooks.reference_of(ROOT / "include/shoal.hpp")
    assert {"Context", "view", "fields", "dbscan", "Index"} <= {*re.findall(r"\{#(\w+)", page)}
    assert "    void set_threads(int threads);\n" in page
    assert not re.search(r"private:|namespace|return \S+;|context\.call", page)


def test_the_reference_has_the_whole_package(hooks):
    pages = hooks.python_reference()
    assert set(re.findall(r"::: shoal\.(\w+)", pages["shoal"])) == set(shoal.__all__)
    assert "::: shoal.sklearn.DBSCAN\n" in pages["shoal.sklearn"]


@pytest.mark.usefixtures("hooks")
@pytest.mark.parametrize(
    ("name", "text", "complaint"),
    [
        ("b.md", "[a](../README.md#begin) [c](../c.c) `[d](d.md)` [e](search.md)", None),
        ("b.md", "[gone](gone.md)", "gone.md"),
        ("b.md", "[gone](../README.md#gone)", "#gone"),
        ("b.md", "[gone](../gone.c)", "gone.c"),
        ("new.md", "# New", "docs/new.md needs a row"),
    ],
)
def test_a_broken_link_or_an_unlisted_page_fails(name, text, complaint, tmp_path, caplog):
    from mkdocs.commands.build import build
    from mkdocs.config import load_config
    from mkdocs.exceptions import Abort

    shutil.copytree(ROOT / "docs/site", tmp_path / "docs/site")
    files = {"README.md": README, "docs/b.md": "# B", "c.c": "", "python/shoal/_api.py": ""}
    files["docs/search.md"] = "# Not the results of a search"
    files |= {f"include/{header.name}": "" for header in (ROOT / "include").iterdir()}
    for path, content in (files | {f"docs/{name}": text}).items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(content)
    config = load_config(str(tmp_path / "docs/site/mkdocs.yml"))
    if complaint is None:
        build(config)
        site = tmp_path / "build/site"
        links = dict(re.findall(r'href="([^"]*)">(\w)</a>', (site / "b.html").read_text()))
        assert links.items() >= {"source/c.c.html": "c", "search-method.html": "e"}.items()
        assert "Not the results" in (site / "search-method.html").read_text()
        assert "Not the results" not in (site / "search.html").read_text()
    else:
        with pytest.raises(Abort):
            build(config)
        assert complaint in caplog.text

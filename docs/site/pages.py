"""MkDocs' hooks. The pages are written to be read in the repository, and this makes a site of them.

The README is the first page, and its tables of pages are the navigation. A page that is in none of
them fails the build, as does a link that leads nowhere.
"""

import ast
import posixpath
import re
from pathlib import Path

from headers import reference_of
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.exceptions import PluginError
from mkdocs.structure.files import File, Files, InclusionLevel

ROOT = Path(__file__).parents[2]
HEADERS = {"C": "shoal.h", "C++": "shoal.hpp", "C over MPI": "shoal_mpi.h"}
# What is not a link, because it is code, or else a link's target.
CODE_OR_TARGET = re.compile(r"(?s)```.*?```|`[^`\n]*`|(?<=\]\()(?P<path>[^)#:]+)(?=[)#])")


def sections_of(readme: str) -> list[dict[str, list[dict[str, str]]]]:
    """Each heading under Documentation, with the pages that begin its table's rows."""
    _, *parts = re.split(r"(?m)^### (.*)", readme.partition("\n## Documentation\n")[2])
    row = re.compile(r"(?m)^\| \[(.*?)\]\(docs/([^)#]*)\)")
    return [
        {heading: [{title: page} for title, page in row.findall(table)]}
        for heading, table in zip(parts[::2], parts[1::2], strict=True)
    ]


def public_names(module: Path) -> list[str]:
    """Those of its __all__, or else of the functions and classes that it defines."""
    body = ast.parse(module.read_text()).body
    for node in body:
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "__all__":
            return list(ast.literal_eval(node.value))
    defined = [node.name for node in body if isinstance(node, (ast.FunctionDef, ast.ClassDef))]
    return [name for name in defined if not name.startswith("_")]


def python_reference() -> dict[str, str]:
    """A page for the package, and for each of its public modules."""
    package = ROOT / "python/shoal"
    modules = {f"shoal.{path.stem}": path for path in sorted(package.glob("[!_]*.py"))}
    pages = {}
    for name, path in ({"shoal": package / "_api.py"} | modules).items():
        members = sorted(public_names(path), key=lambda own: (own[0].isupper(), own))
        pages[name] = f"# {name}\n\n" + "\n".join(f"::: {name}.{own}\n" for own in members)
    return pages


def listing_of(source: Path) -> str:
    """A page that shows a file, or all the files of a folder."""
    page = f"# {source.relative_to(ROOT).as_posix()}\n"
    for path in sorted(source.iterdir()) if source.is_dir() else [source]:
        if path.is_file():
            language = "cmake" if path.name == "CMakeLists.txt" else path.suffix[1:] or "text"
            page += f"\n## {path.name}\n" * source.is_dir()
            page += f"\n````{language}\n{path.read_text()}````\n"
    return page


def relinked(text: str, folder: str, listed: set[Path]) -> str:
    """A page of this folder, with links for the site. `listed` gains the sources that it names."""

    def target_of(match: re.Match[str]) -> str:
        if not match["path"]:
            return match[0]
        path = posixpath.normpath(posixpath.join(folder, match["path"]))
        if path.startswith("docs/"):
            return path.removeprefix("docs/")
        if path == "README.md":
            return "index.md"
        if path.removeprefix("include/") in HEADERS.values():
            return f"reference/{path.removeprefix('include/')}.md"
        if (ROOT / path).exists():
            listed.add(ROOT / path)
        return f"source/{path.lstrip('.')}.md"

    return CODE_OR_TARGET.sub(target_of, text)


def on_config(config: MkDocsConfig) -> None:
    reference = [{f"Python: {name}": f"reference/{name}.md"} for name in python_reference()]
    reference += [{title: f"reference/{name}.md"} for title, name in HEADERS.items()]
    sections = sections_of((ROOT / "README.md").read_text())
    listed = {
        page for part in sections for rows in part.values() for row in rows for page in row.values()
    }
    for page in sorted(Path(config.docs_dir).glob("*.md")):
        if page.name not in listed:
            raise PluginError(f"docs/{page.name} needs a row under the README's Documentation")
    config.nav = [{"shoal": "index.md"}, *sections, {"Reference": reference}]


def on_files(files: Files, config: MkDocsConfig) -> None:
    def add(name: str, text: str, level: InclusionLevel = InclusionLevel.INCLUDED) -> None:
        files.append(File.generated(config, name, content=text, inclusion=level))

    sources: set[Path] = set()
    for page in files.documentation_pages():
        page.content_string = relinked(page.content_string, "docs", sources)
        if page.dest_uri == "search.html":  # which the theme has for its results
            page.dest_uri = "search-method.html"
    add("index.md", relinked((ROOT / "README.md").read_text(), "", sources))
    for name, text in python_reference().items():
        add(f"reference/{name}.md", text)
    for name in HEADERS.values():
        add(f"reference/{name}.md", reference_of(ROOT / "include" / name))
    for source in sources:
        name = source.relative_to(ROOT).as_posix().lstrip(".")
        add(f"source/{name}.md", listing_of(source), InclusionLevel.NOT_IN_NAV)

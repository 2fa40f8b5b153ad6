"""The pages' C examples, commands and links. test_project.py runs their Python."""

import csv
import json
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from tpx3_files import write_example

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
TABLE = "east,north,latitude,longitude,geometry_id,channel0,channel1\n" + "1,2,3,4,5,6,7\n" * 20
AXIS = {"bins": 10, "min": 0, "max": 1, "type": "equidistant"}
DIGITIZATION = {
    "entries": [{"value": {"geometric": {"segmentation": {"binningdata": [AXIS] * 2}}}}]
}


def found_in_pages(pattern):
    return [
        pytest.param(text, id=page.name)
        for page in PAGES
        for text in re.findall(pattern, page.read_text())
    ]


@pytest.mark.parametrize("code", found_in_pages(r"(?s)```c\n(.*?)```"))
def test_c_examples_run(code, build_dir, tmp_path):
    (tmp_path / "example.c").write_text(code)
    folders = [f"-I{ROOT}/include", f"-L{build_dir}/src", f"-Wl,-rpath,{build_dir}/src"]
    subprocess.check_call(
        ["cc", "-Wall", "-Werror", "example.c", *folders, "-lshoal"], cwd=tmp_path
    )
    assert subprocess.call([tmp_path / "a.out"]) == 0


@pytest.mark.parametrize("line", found_in_pages(r"```sh\nshoal (.*)"))
def test_commands_run(line, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    words = shlex.split(line)
    Path(words[1]).write_text(TABLE)
    write_example(Path("run.tpx3"))
    Path("digitization.json").write_text(json.dumps(DIGITIZATION))
    done = command(*words)
    assert done.returncode == 0, done.stderr
    with Path(words[words.index("-o") + 1]).open() as written:
        assert {row["cluster"] for row in csv.DictReader(written)} == {"0"}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists()
        headings = re.findall(r"(?m)^#+ (.*)", target.read_text()) if anchor else [""]
        assert anchor in [heading.lower().replace(" ", "-") for heading in headings]

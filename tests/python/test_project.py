"""What the project promises about itself: its documented examples, and its exports."""

import re
import subprocess
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

import pytest

import shoal
from tpx3_files import write_example

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLES = [
    pytest.param(code, id=page.name)
    for page in PAGES
    for code in re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
]


@pytest.mark.parametrize("code", EXAMPLES)
def test_documented_examples_run(code, python, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_example(Path("run.tpx3"))
    for extra in re.findall(r"(?:import|from) (astropy|dask)", code):
        pytest.importorskip(extra)
    if "mpi4py" not in code:
        exec(code, {})
    elif find_spec("shoal._native_mpi"):
        python(code)  # MPI would stay in this process, and disturb later runs of mpiexec
    else:
        pytest.skip("this build has no MPI")


@pytest.mark.linux
def test_only_libshoal_mpi_needs_mpi(build_dir):
    for binary in (build_dir / "src/libshoal.so", shoal._native.__file__):
        needed = subprocess.check_output(["readelf", "-d", binary], text=True)
        assert "libc.so" in needed
        assert "libmpi" not in needed


def test_the_package_and_the_library_have_one_version():
    assert version("shoal") == shoal.__version__


def test_the_package_exports_only_what_it_lists():
    public = {name for name in dir(shoal) if not name.startswith("_")}
    assert public - {"dask", "sklearn", "mpi"} == set(shoal.__all__)


def test_names_are_there_however_they_are_first_used(python):
    assert python("from shoal import *; print(fof.__name__)") == "fof\n"
    assert python("from shoal import Tracks; print(Tracks.__name__)") == "Tracks\n"
    assert python("import shoal; print('scan' in dir(shoal))") == "True\n"
    assert python("import shoal; print(hasattr(shoal, 'dbscam'))") == "False\n"

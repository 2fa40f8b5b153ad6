import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from shoal import _native

HAS_GPU = bool(_native.find_gpus()[0])

# JAX would otherwise take most of the GPU's memory at once.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


def pytest_runtest_setup(item):
    if item.get_closest_marker("posix") and os.name != "posix":
        pytest.skip("it needs POSIX's processes, files or compiler")
    if item.get_closest_marker("linux") and sys.platform != "linux":
        pytest.skip("it needs Linux's /proc or binary tools")


@pytest.fixture(params=["cpu", "cuda"] if HAS_GPU else ["cpu"])
def device(request):
    return request.param


@pytest.fixture
def gpu():
    if not HAS_GPU:
        pytest.skip("there is no GPU")


@pytest.fixture
def _ctrl_c():
    """Lets SIGINT through, here and in children. A shell's background jobs start ignoring it."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def _folder_from(variable):
    if not os.environ.get(variable):
        pytest.skip(f"{variable} is not set")
    return Path(os.environ[variable]).resolve()


@pytest.fixture
def real_data():
    return _folder_from("SHOAL_TEST_DATA")


@pytest.fixture
def build_dir():
    return _folder_from("SHOAL_BUILD_DIR")


@pytest.fixture
def command(capfd):
    """Runs `shoal ...` in this process, and returns its status and output."""
    pytest.importorskip("duckdb")
    from shoal._command.main import main

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        return subprocess.CompletedProcess(arguments, status, *capfd.readouterr())

    return run


@pytest.fixture
def python():
    """Runs a script in a process of its own, and returns what it printed."""
    return lambda script: subprocess.check_output([sys.executable, "-c", script], text=True)

"""The command as a process: help, pipes, terminals and Ctrl-C."""

import os
import shlex
import signal
import subprocess
import sys
from contextlib import contextmanager
from subprocess import PIPE

import pytest

from shoal._command.arguments import parser

pytest.importorskip("duckdb")

SHOAL = [sys.executable, "-m", "shoal"]
FROM_INPUT = [*SHOAL, "dbscan", "-", "--linking-length", "1"]


@pytest.mark.parametrize(
    "name",
    ["dbscan", "hdbscan", "eps", "neighbors", "cells", "components", "tracks", "scan", "info"],
)
def test_help_has_an_example_that_parses(name, capsys):
    with pytest.raises(SystemExit):
        parser().parse_args([name, "--help"])
    example = shlex.split(capsys.readouterr().out.partition("example:")[2])
    assert parser().parse_args(example[1:]).command == name


def test_help_imports_no_large_library(python):
    large = {"numpy", "duckdb", "rich", "shoal._api"}
    script = f"import sys, shoal._command.main; print({large} & {{*sys.modules}})"
    assert python(script) == "set()\n"


def test_standard_input_and_a_closed_pipe():
    with subprocess.Popen(FROM_INPUT, stdin=PIPE, stdout=PIPE, stderr=PIPE) as child:
        child.stdin.write(b"x,y\n9,9\n" + b"1,2\n" * 100_000)
        child.stdin.close()
        assert child.stdout.readline() == b"x,y,cluster\n"
        child.stdout.close()
        *_, summary, last = child.stderr.read().splitlines()
        assert summary.startswith(b"100,001 points")
        assert last.startswith(b"warning: one cluster has")
    assert child.returncode == 141  # as after SIGPIPE


@contextmanager
def waiting_on_a_terminal(folder):
    """A run that has shown its progress bar, and still waits for its input."""
    screen, terminal = pytest.importorskip("pty", exc_type=ImportError).openpty()
    environment = os.environ | {"TMPDIR": str(folder), "TERM": "xterm"}
    line = [*FROM_INPUT, "-o", folder / "out.csv"]
    with subprocess.Popen(line, stdin=PIPE, stderr=terminal, env=environment) as child:
        os.close(terminal)
        shown = b""
        while b"reading" not in shown:
            shown += os.read(screen, 1024)
        yield child
    os.close(screen)


def test_slow_work_shows_a_bar_and_ends_well(tmp_path):
    with waiting_on_a_terminal(tmp_path) as child:
        child.communicate(b"x,y\n1,2\n")
    assert (tmp_path / "out.csv").read_text() == "x,y,cluster\n1,2,-1\n"


@pytest.mark.usefixtures("_ctrl_c")
def test_ctrl_c_leaves_nothing_behind(tmp_path):
    with waiting_on_a_terminal(tmp_path) as child:
        child.send_signal(signal.SIGINT)
        assert child.wait(timeout=60) == 128 + signal.SIGINT
    assert list(tmp_path.iterdir()) == []

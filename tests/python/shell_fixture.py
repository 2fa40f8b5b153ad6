"""A plug-in for the tests that type whole command lines."""

import shlex

import pytest


@pytest.fixture
def shell(command, tmp_path, monkeypatch):
    """Runs `shoal` with this line in an empty folder, and checks its status."""
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        done = command(*shlex.split(line))
        assert done.returncode == status, done.stderr
        return done

    return run

"""shoal info"""

import os
import shlex
from pathlib import Path

from shoal import _native
from shoal._command.job import Job

# An editable install has its Python files elsewhere, but all that was built is here.
_HOME = Path(_native.__file__).parent


def _linker_flags() -> list[str]:
    """A library is named by its path, since a wheel cannot hold the link that -l looks for."""
    folder = _HOME / "lib"
    libraries = [path.as_posix() for path in folder.glob("*shoal.*")]
    if not libraries:
        raise FileNotFoundError(f"{folder} has no library; install shoal again")
    return libraries if os.name == "nt" else [*libraries, f"-Wl,-rpath,{folder}"]


def _describe_machine() -> None:
    print(f"version:         {_native.version()}")
    print(f"instruction set: {_native.instruction_set()}")
    print(f"threads:         {_native.default_threads()}")
    gpus, why_none = _native.find_gpus()
    for index, (name, memory, major, minor) in enumerate(gpus):
        print(f"GPU cuda:{index}:      {name}, {memory / 2**30:.0f} GiB, sm_{major}{minor}")
    if not gpus:
        print(f"GPUs:            none: {why_none}")


def run(job: Job) -> None:
    given = job.arguments
    flags = [f"-I{(_HOME / 'include').as_posix()}"] if given.cflags else []
    flags += _linker_flags() if given.libs else []
    if flags and given.cmake_dir:
        raise ValueError("--cmake-dir is for CMake, and goes with neither --cflags nor --libs")
    if given.cmake_dir:
        print(_HOME / "lib/cmake/shoal")
    elif flags:
        print(shlex.join(flags))
    else:
        _describe_machine()

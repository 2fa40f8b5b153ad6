"""shoal info"""

from shoal import _native
from shoal._command.job import Job


def run(_: Job) -> None:
    print(f"version:         {_native.version()}")
    print(f"instruction set: {_native.instruction_set()}")
    print(f"threads:         {_native.default_threads()}")
    gpus, why_none = _native.find_gpus()
    for index, (name, memory, major, minor) in enumerate(gpus):
        print(f"GPU cuda:{index}:      {name}, {memory / 2**30:.0f} GiB, sm_{major}{minor}")
    if not gpus:
        print(f"GPUs:            none: {why_none}")

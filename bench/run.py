"""Times shoal beside its installable peers, checks the answers and prints Markdown tables.

make bench                              # on the CPU, two threads
make bench BENCH_ARGS="--device cuda"   # on the GPU, at full size
"""

import argparse
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import Bench

# Each is imported when its turn comes, so that it needs only its own peers.
SUITES = {
    "cells": "cell_suite.run",
    "cliffs": "cliff_suite.run",
    "command": "command_suite.run",
    "dbscan": "dbscan_suite.run",
    "dbscan-options": "option_suite.run",
    "dbscan-shapes": "dbscan_suite.run_shapes",
    "dimensions": "search_suite.run_sweep",
    "graphs": "graph_suite.run",
    "growth": "dbscan_suite.run_growth",
    "hdbscan": "hdbscan_suite.run",
    "mpi": "ranks_suite.run",
    "mpi-scaling": "ranks_suite.run_scaling",
    "nearest": "nearest_suite.run",
    "parts": "parts_suite.run",
    "billion": "parts_suite.run_billion",
    "python": "python_suite.run",
    "scan": "scan_suite.run",
    "search": "search_suite.run",
    "timepix": "timepix_suite.run",
}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"of {', '.join(SUITES)} (all)")
    parser.add_argument("--build", type=Path, default="build/main", help="the build folder")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--threads", type=int, default=2, help="for shoal and the peers (2)")
    parser.add_argument("--scale", type=float, help="of large workloads (0.1 on a CPU, else 1)")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    if unknown := set(arguments.suites) - set(SUITES):
        parser.error(f"there is no suite {unknown.pop()}")
    scale = arguments.scale or (0.1 if arguments.device == "cpu" else 1)
    with TemporaryDirectory() as folder:
        bench = Bench(
            arguments.build,
            Path(folder),
            arguments.device,
            arguments.threads,
            scale,
            arguments.seed,
        )
        for suite in arguments.suites or SUITES:
            print(f"\n## {suite}: {bench.device}, scale {scale}, seed {bench.seed}\n")
            module, function = SUITES[suite].split(".")
            getattr(import_module(module), function)(bench)


if __name__ == "__main__":
    main()

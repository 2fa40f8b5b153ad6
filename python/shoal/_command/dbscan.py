"""shoal dbscan"""

import argparse
import sys
import time

import numpy as np

import shoal
from shoal._command import output, plot
from shoal._command.columns import choose_coordinates
from shoal._command.tables import TextOptions, read_table


def _tell(message: str) -> None:
    print(message, file=sys.stderr)


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def run(arguments: argparse.Namespace) -> None:
    output.check_destination(arguments.output, output.TABLE_SUFFIXES)
    if arguments.plot:
        plot.check_destination(arguments.plot)
    text = TextOptions(arguments.encoding, arguments.header, arguments.separator, arguments.decimal)
    table = read_table(arguments.file, text)
    if table.titles:
        _tell(f"left out {_count(table.titles, 'title row')} above the table")
    chosen = choose_coordinates(table, arguments.columns)
    names = [table.names[column] for column in chosen]
    if arguments.columns is None:
        _tell(
            f"coordinates: {', '.join(names) if len(names) <= 8 else _count(len(names), 'column')}"
        )
    points = table.points(chosen)

    began = time.perf_counter()
    found = shoal.dbscan(
        points,
        arguments.eps,
        arguments.min_samples,
        min_cluster_size=arguments.min_cluster_size,
        device=arguments.device,
        threads=arguments.threads,
    )
    seconds = time.perf_counter() - began
    noise = int(np.count_nonzero(found.labels < 0))
    summary = f"{_count(found.n_clusters, 'cluster')}, {noise:,} noise"
    _tell(f"{_count(len(points), 'point')}: {summary} ({found.device}, {seconds:.3f} s)")
    if len(points) and found.n_clusters == 0:
        _tell("warning: every point is noise; raise --eps or lower --min-samples")
    if found.n_clusters == 1 and noise == 0:
        _tell("warning: all points are in one cluster; lower --eps to split it")

    output.write_labelled(table, found.labels, arguments.output)
    if arguments.plot:
        plot.draw(arguments.plot, points, found.labels, names, f"{arguments.file.name}: {summary}")

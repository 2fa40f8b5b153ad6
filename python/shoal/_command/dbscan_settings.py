"""What shoal dbscan takes from its flags, and what it says of its result."""

import argparse
from typing import NamedTuple

from shoal._arguments import length
from shoal._command.job import Job
from shoal._command.points import Points
from shoal._command.sweep import is_giant
from shoal._command.times import check_time_flags
from shoal._command.units import length_for
from shoal._files.support import counted, tell
from shoal._files.tables import Table

_USUAL_MIN_SAMPLES = 5
_UNITS = {"geo": ", which is in metres,", "sky": ", which is in degrees,"}
_HINT = "shoal eps suggests an eps"


def min_samples_for(table: Table, arguments: argparse.Namespace) -> int:
    given = (arguments.min_samples, table.min_samples, _USUAL_MIN_SAMPLES)
    return next(number for number in given if number is not None)


def check_flags(arguments: argparse.Namespace) -> None:
    check_time_flags(arguments)
    if arguments.linking_length is None:
        return
    if (arguments.eps, arguments.min_samples) != (None, None):
        raise ValueError("--linking-length takes the place of --eps and --min-samples")
    if arguments.weights and not (arguments.clusters or arguments.outlines):
        raise ValueError(
            "with --linking-length, --weights is only for the table of --clusters or --outlines"
        )


def settings_for(
    table: Table, points: Points, arguments: argparse.Namespace
) -> tuple[float, int, int]:
    """Eps, min_samples and min_cluster_size."""
    size = arguments.min_cluster_size
    if arguments.linking_length is not None:
        eps = length_for("--linking-length", arguments.linking_length, points)
        return length("--linking-length", eps), 1, 2 if size is None else size
    given = table.eps if arguments.eps is None else arguments.eps
    assert given is not None
    eps = length_for("--eps", given, points)
    return eps, min_samples_for(table, arguments), 1 if size is None else size


def check_eps_given(table: Table, arguments: argparse.Namespace) -> None:
    if (arguments.linking_length, arguments.eps, table.eps) == (None, None, None):
        raise ValueError(f"give --eps or --linking-length; shoal eps {table.path} suggests one")


class Outcome(NamedTuple):
    rows: int
    left_out: int
    clusters: int
    noise: int
    """With the rows that were left out."""
    largest: int
    has_core: bool


def _warn(found: Outcome, min_samples: int, metric: str) -> None:
    count, noise = found.rows - found.left_out, found.noise - found.left_out
    reach = "--eps" if min_samples > 1 else "--eps or --linking-length"
    if found.clusters == 0 and noise > 0:
        least = "--min-cluster-size" if found.has_core else "--min-samples"
        unit = _UNITS.get(metric, "")
        tell(f"warning: every point is noise; raise {reach}{unit} or lower {least}. {_HINT}")
    if found.clusters == 1 and noise == 0:
        tell(f"warning: all points are in one cluster; lower {reach} to split it. {_HINT}")
    elif found.clusters > 0 and is_giant(found.largest, noise, count):
        tell(
            f"warning: one cluster has {found.largest / count:.0%} of the points; lower {reach} to "
            f"split it. {_HINT}, and shoal hdbscan needs none"
        )


def sum_up(job: Job, found: Outcome, min_samples: int, device: str) -> str:
    """Returns what was found, in a few words."""
    summary = f"{counted(found.clusters, 'cluster')}, {found.noise:,} noise"
    job.sum_up(counted(found.rows, "point"), summary, device)
    _warn(found, min_samples, job.arguments.metric)
    return summary

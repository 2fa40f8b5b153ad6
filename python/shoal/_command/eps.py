"""shoal eps"""

from typing import Any

import shoal
from shoal._command import plot
from shoal._command.dbscan_settings import min_samples_for
from shoal._command.filters import read_kept
from shoal._command.job import Job
from shoal._command.places import check_rows, write_rows
from shoal._command.points import read_groups, read_points
from shoal._command.sweep import Sweep, is_giant, rounded
from shoal._command.units import LENGTH_UNITS
from shoal._eps import knee_and_curve
from shoal._files.support import counted, tell
from shoal._files.tables import Values


def _find_sweep(job: Job, points: Values, min_samples: int, space: dict[str, Any]) -> Sweep | None:
    try:
        hierarchy = job.compute(shoal.hdbscan, points, 2**31, min_samples, **space).hierarchy
        return Sweep(hierarchy.sweep(threads=job.arguments.threads), len(hierarchy))
    except MemoryError as error:
        tell(f"warning: the sweep is left out: {error}")
        return None


def _show_sweep(sweep: Sweep, eps: float) -> dict[str, float]:
    """Returns the values that it names."""
    knee = sweep.at(eps)
    gives_giant = is_giant(knee.largest, knee.noise, sweep.count)
    better = sweep.better_than(knee) if gives_giant else None
    named = {"knee": knee} | ({"better": better} if better else {})
    for line in sweep.table(named):
        tell(line)
    if gives_giant:
        tell(f"warning: {sweep.describe_giant(knee, better)}")
    return {name: cut.eps for name, cut in named.items()}


def run(job: Job) -> None:
    arguments = job.arguments
    outputs = job.plan_outputs(pictures=[arguments.plot], has_places=True)
    table = job.read(arguments.file)
    kept = read_kept(table, arguments)
    points, k = read_points(table, arguments, kept), min_samples_for(table, arguments)
    check_rows(arguments.output, table, points)
    groups = read_groups(table, arguments.groups)
    space = points.space | {"groups": groups, "on_nan": arguments.on_nan}
    # The sweep's shares are of the rows that are kept.
    rows = slice(None) if kept is None else kept
    taken, own_space = (
        points.values[rows],
        space | {"groups": None if groups is None else groups[rows]},
    )
    knee, curve, device = job.compute(knee_and_curve, taken, k, **own_space)
    eps = rounded(knee)  # up, since on a lattice many distances are just the knee
    job.sum_up(counted(len(taken), "point"), f"try --eps {eps:g} --min-samples {k}", device)
    sweep = _find_sweep(job, taken, k, own_space) if arguments.sweep else None
    marks = _show_sweep(sweep, eps) if sweep else {"knee": eps}
    if arguments.output:
        distances = job.compute(shoal.k_distances, points.values, k, **space, mask=kept)
        write_rows(outputs, arguments.output, table, points, {"k_distance": distances})
    if arguments.plot:
        unit = f" {LENGTH_UNITS.get(arguments.metric, points.unit or '')}".rstrip()
        title = f"{arguments.file.name}: eps {eps:g}{unit} at min_samples {k}"
        y_name = f"{max(k, 2)}-distance{unit and ','}{unit}"
        plot.draw_curve(outputs.draft(arguments.plot), curve, sweep, marks, y_name, title)
    outputs.draft(None).write_text(f"{eps:g}\n", newline="\n")

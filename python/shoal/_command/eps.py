"""shoal eps"""

from typing import Any

import shoal
from shoal._command import plot
from shoal._command.dbscan import min_samples_for
from shoal._command.job import Job
from shoal._command.points import Points, read_groups, read_points
from shoal._command.sweep import Sweep, is_giant, rounded
from shoal._eps import knee_and_curve
from shoal._files.support import counted, tell


def _find_sweep(job: Job, points: Points, min_samples: int, space: dict[str, Any]) -> Sweep | None:
    try:
        hierarchy = job.compute(shoal.hdbscan, points.values, 2**31, min_samples, **space).hierarchy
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
    outputs = job.plan_outputs(pictures=[arguments.plot])
    table = job.read(arguments.file)
    points, k = read_points(table, arguments), min_samples_for(table, arguments)
    space = points.space | {
        "groups": read_groups(table, arguments.groups),
        "on_nan": arguments.on_nan,
    }
    knee, curve, device = job.compute(knee_and_curve, points.values, k, **space)
    eps = rounded(knee)  # up, since on a lattice many distances are just the knee
    job.sum_up(counted(len(points.values), "point"), f"try --eps {eps:g} --min-samples {k}", device)
    sweep = _find_sweep(job, points, k, space) if arguments.sweep else None
    marks = _show_sweep(sweep, eps) if sweep else {"knee": eps}
    if arguments.output:
        distances = job.compute(shoal.k_distances, points.values, k, **space)
        outputs.write(arguments.output, table, {"k_distance": distances})
    if arguments.plot:
        unit = {"geo": " m", "haversine": " rad"}.get(arguments.metric, "")
        title = f"{arguments.file.name}: eps {eps:g}{unit} at min_samples {k}"
        y_name = f"{max(k, 2)}-distance{unit and ','}{unit}"
        plot.draw_curve(outputs.draft(arguments.plot), curve, sweep, marks, y_name, title)
    outputs.draft(None).write_text(f"{eps:g}\n")

"""shoal eps"""

from decimal import ROUND_CEILING, Context

import shoal
from shoal._command import plot
from shoal._command.dbscan import min_samples_for
from shoal._command.job import Job
from shoal._command.points import read_groups, read_points
from shoal._eps import knee_and_curve
from shoal._files.support import counted

_DIGITS = 4


def run(job: Job) -> None:
    arguments = job.arguments
    outputs = job.plan_outputs(picture=arguments.plot)
    table = job.read(arguments.file)
    points, k = read_points(table, arguments), min_samples_for(table, arguments)
    space = points.space | {
        "groups": read_groups(table, arguments.groups),
        "on_nan": arguments.on_nan,
    }
    knee, curve, device = job.compute(knee_and_curve, points.values, k, **space)
    # Rounded up, since on a lattice many distances are just the knee.
    eps = f"{float(Context(_DIGITS, ROUND_CEILING).create_decimal(repr(knee))):g}"
    unit = {"geo": " m", "haversine": " rad"}.get(arguments.metric, "")
    job.sum_up(counted(len(points.values), "point"), f"try --eps {eps} --min-samples {k}", device)
    if arguments.output:
        distances = job.compute(shoal.k_distances, points.values, k, **space)
        outputs.write(arguments.output, table, {"k_distance": distances})
    if arguments.plot:
        title = f"{arguments.file.name}: eps {eps}{unit} at min_samples {k}"
        plot.draw_curve(
            outputs.draft(arguments.plot),
            curve,
            knee,
            f"{max(k, 2)}-distance{unit and ','}{unit}",
            title,
        )
    outputs.draft(None).write_text(f"{eps}\n")

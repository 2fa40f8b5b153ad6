"""A picture of the clusters."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shoal._command import output

_MAX_DRAWN = 300_000  # more only cover each other
_NOISE_GREY = "#c4c4c4"


def check_destination(path: Path) -> None:
    output.check_destination(path, (".png", ".pdf", ".svg"))
    if find_spec("matplotlib") is None:
        raise RuntimeError("--plot needs matplotlib: pip install 'shoal[plot]'")


def draw(
    path: Path, points: NDArray[Any], labels: NDArray[np.int32], names: list[str], title: str
) -> None:
    """The first two coordinates to scale; a single coordinate, against the cluster."""
    from matplotlib import colormaps
    from matplotlib.figure import Figure

    if len(points) > _MAX_DRAWN:
        drawn = np.random.default_rng(0).choice(len(points), _MAX_DRAWN, replace=False)
        points, labels = points[drawn], labels[drawn]
        title += f" ({_MAX_DRAWN:,} points drawn)"
    is_plane = len(names) > 1
    x, y = points[:, 0], points[:, 1] if is_plane else labels
    colours = np.delete(colormaps["tab10"](np.arange(10)), 7, axis=0)  # all but its grey
    size = np.clip(50_000 / max(len(points), 1), 0.5, 25)

    figure = Figure(figsize=(9, 6.5), dpi=130, layout="constrained")
    axes = figure.subplots()
    noise = labels < 0
    for shown, colour in ((noise, _NOISE_GREY), (~noise, colours[labels[~noise] % len(colours)])):
        axes.scatter(x[shown], y[shown], s=size, color=colour, linewidths=0, rasterized=True)
    axes.set_title(title, parse_math=False)
    axes.set_xlabel(names[0], parse_math=False)
    axes.set_ylabel(names[1] if is_plane else "cluster", parse_math=False)
    axes.set_aspect("equal" if is_plane else "auto")
    with output.drafted(path) as draft:
        figure.savefig(draft, bbox_inches="tight")

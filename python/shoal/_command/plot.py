"""Pictures: the clusters, and the k-distance curve with the sweep."""

from pathlib import Path
from typing import Any

import numpy as np

from shoal._command.points import ANGLE_UNITS, Points
from shoal._command.sweep import Sweep
from shoal._files.tables import Values
from shoal._points import restored

_MOST_DOTS = 30_000  # more points are painted straight into pixels
_PIXELS = 900  # along the longer side; fewer than the picture has, so that none is lost
_BATCH = 1 << 20
_SWEEP_STEPS = 600
NOISE_GREY = (0.77, 0.77, 0.77, 1.0)


def new_axes(title: str, x_name: str, y_name: str) -> Any:
    from matplotlib.figure import Figure

    axes = Figure(figsize=(9, 9), dpi=130, layout="constrained").subplots()
    axes.set_title(title, parse_math=False)
    axes.set_xlabel(x_name, parse_math=False)
    axes.set_ylabel(y_name, parse_math=False)
    return axes


def colours() -> Values:
    from matplotlib import colormaps

    return np.delete(colormaps["tab10"](np.arange(10)), 7, axis=0)  # all but its grey


def _draw_dots(axes: Any, x: Values, y: Values, labels: Values) -> None:
    size, noise, palette = np.clip(50_000 / max(len(x), 1), 2, 25), labels < 0, colours()
    for shown, colour in ((noise, NOISE_GREY), (~noise, palette[labels[~noise] % len(palette)])):
        axes.scatter(x[shown], y[shown], s=size, color=colour, linewidths=0, rasterized=True)


def _paint(axes: Any, x: Values, y: Values, labels: Values, aspect: float) -> None:
    """Every point is drawn. A pixel has a cluster's colour unless most of its points are noise."""
    left, right, bottom, top = (float(end) for end in (x.min(), x.max(), y.min(), y.max()))
    side = max(right - left, (top - bottom) * aspect) / min(_PIXELS, 2 * len(x) ** 0.5) or 1
    width, height = int((right - left) / side) + 1, int((top - bottom) * aspect / side) + 1
    shown, lead = np.full(width * height, -2), np.zeros(width * height)
    for begin in range(0, len(x), _BATCH):
        part = slice(begin, begin + _BATCH)
        rows = ((y[part] - np.float64(bottom)) * (aspect / side)).astype(int).clip(0, height - 1)
        pixels = rows * width + ((x[part] - np.float64(left)) / side).astype(int).clip(0, width - 1)
        np.maximum.at(shown, pixels, labels[part].astype(int))
        lead += np.bincount(pixels, np.where(labels[part] < 0, -1, 1), len(lead))
    palette = colours()
    image = palette[shown % len(palette)]
    image[lead < 0], image[shown == -2] = NOISE_GREY, 0
    extent = left, left + width * side, bottom, bottom + height * side / aspect
    axes.imshow(
        image.reshape(height, width, 4), origin="lower", extent=extent, interpolation="nearest"
    )


def draw_clusters(path: Path, points: Points, labels: Values, title: str) -> None:
    """The first two coordinates to scale, or a map. A single one is drawn against the cluster."""
    values: Values = restored(points.origin, points.values)[:, :2]
    is_plane = len(points.names) > 1
    if not (finite := np.isfinite(values).all(axis=1)).all():
        values, labels = values[finite], labels[finite]
    (x, y, *_), names, aspect = [*values.T, labels], [*points.names, "cluster"][:2], 1.0
    metric = points.space["metric"]
    if metric in ANGLE_UNITS and len(x):
        if metric != "sky":
            x, y, names = y, x, names[::-1]
        turn = 2 * np.pi if metric == "haversine" else 360
        aspect = 1 / max(np.cos((y.min() + y.max()) * np.pi / turn), 0.2)
        # A field that lies across the date line, or across 0 on the sky, is drawn in one piece.
        for joined in (x % turn, (x + turn / 2) % turn - turn / 2):
            x = joined if np.ptp(joined) < np.ptp(x) - turn / 4 else x
    axes = new_axes(
        title,
        *(
            f"{name}, {points.unit}" if points.unit and name in points.names else name
            for name in names
        ),
    )
    if len(x) > _MOST_DOTS:
        _paint(axes, x, y, labels, aspect if is_plane else (np.ptp(x) or 1) / (np.ptp(y) or 1))
    else:
        _draw_dots(axes, x, y, labels)
    axes.ticklabel_format(useOffset=False, scilimits=(-5, 8))  # a grid's coordinates in full
    if metric == "sky":
        axes.invert_xaxis()  # east is to the left, as it is seen from below
        axes.xaxis.set_major_formatter(lambda angle, _: f"{round(angle, 9) % 360:.9g}")
    axes.set_aspect(aspect if is_plane else "auto")
    axes.figure.savefig(path, bbox_inches="tight")


def _draw_sweep(axes: Any, sweep: Sweep, top: float) -> None:
    """Beside the curve, on its axis of distances."""
    steps = np.linspace(0, top, _SWEEP_STEPS)
    _, n_clusters, noise, largest = np.array([sweep.at(eps) for eps in steps]).T
    grid = axes.figure.add_gridspec(1, 3, width_ratios=(5, 3, 3))
    axes.set_subplotspec(grid[0])
    shares, counts = (axes.figure.add_subplot(grid[k], sharey=axes) for k in (1, 2))
    shares.plot(100 * noise / sweep.count, steps, color="tab:gray", label="not core")
    shares.plot(100 * largest / sweep.count, steps, color="tab:orange", label="largest cluster")
    shares.set_xlabel("points at that eps, %")
    shares.legend(loc="upper center")
    counts.plot(n_clusters, steps, color="tab:purple")
    counts.set_xlabel("clusters at that eps")
    for panel in (shares, counts):
        panel.tick_params(labelleft=False)


def draw_curve(
    path: Path,
    curve: list[float],
    sweep: Sweep | None,
    marks: dict[str, float],
    y_name: str,
    title: str,
) -> None:
    axes = new_axes(title, "points, % (sorted)", y_name)
    axes.figure.set_size_inches(13 if sweep else 8, 5)
    axes.plot(np.linspace(0, 100, len(curve)), curve)
    top = min(curve[-1], 5 * marks["knee"]) * 1.05  # outliers would flatten the knee
    if sweep:
        _draw_sweep(axes, sweep, top)
    for (name, eps), colour in zip(marks.items(), ("tab:red", "tab:green"), strict=False):
        for panel in axes.figure.axes:
            label = f"{name}: eps {eps:g}" if panel is axes else None
            panel.axhline(eps, color=colour, linestyle="--", label=label)
    axes.set_ylim(0, top)
    axes.legend(loc="upper left")
    axes.figure.savefig(path)

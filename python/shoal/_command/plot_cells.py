"""The picture of `shoal cells`: an image of the centroids, and the spectrum of the sizes."""

from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np

from shoal._files.spool import Batch
from shoal._files.tables import Values

Batches = Callable[[], Iterable[Batch]]  # called once for each pass

_AXES = ("local0", "local1")
_MOST_BINS = 520  # a bin for each pixel of a quad, and fewer than the picture has dots
_FEWEST_BINS = 32
_MOST_STRETCH = 4  # a narrower image is not drawn to scale
_LINEAR_COUNTS = 30  # beyond, colours are logarithmic, or a hot pixel would hide the rest
_LINEAR_SIZES = 60  # beyond, sizes get a logarithmic axis


def _bins(batches: Batches, axis: str, count: int, in_channels: bool) -> tuple[float, float, int]:
    """The lowest edge, the width and the number. In channels, bins hold whole ones."""
    ends = [
        float(end(own[axis])) for own in batches() if len(own[axis]) for end in (np.min, np.max)
    ]
    low, high = min(ends, default=0), max(ends, default=0)
    most = int(np.clip(4 * count**0.5, _FEWEST_BINS, _MOST_BINS))  # or lone dots would vanish
    if not in_channels:
        return low, (high - low) / most or 1, most
    low = float(np.floor(low))
    width = (high - low) // most + 1
    return low, width, int((high - low) // width) + 1


def _bin_of(values: Values, low: float, width: float, count: int) -> Values:
    return np.asarray(((values - np.float64(low)) / width).astype(int).clip(0, count - 1))


def _draw_image(axes: Any, batches: Batches, count: int, in_channels: bool) -> None:
    from matplotlib import colormaps
    from matplotlib.colors import LogNorm, PowerNorm

    across, up = (_bins(batches, axis, count, in_channels) for axis in _AXES)
    image = np.zeros(up[2] * across[2], np.int64)
    for own in batches():
        bins = _bin_of(own[_AXES[1]], *up) * across[2] + _bin_of(own[_AXES[0]], *across)
        image += np.bincount(bins, minlength=len(image))
    most = image.max(initial=1)
    wide, tall = (width * bins for _, width, bins in (across, up))
    drawn = axes.imshow(
        image.reshape(up[2], across[2]),
        cmap=colormaps["magma"].with_extremes(bad="black"),  # 0 has no logarithm
        origin="lower",
        extent=(across[0], across[0] + wide, up[0], up[0] + tall),
        norm=LogNorm(0.5, most) if most > _LINEAR_COUNTS else PowerNorm(0.5, 0, most),
        interpolation="nearest",
        aspect="equal" if max(wide / tall, tall / wide) <= _MOST_STRETCH else "auto",
    )
    axes.figure.colorbar(
        drawn, ax=axes, label=f"clusters in a bin of {across[1]:.3g} x {up[1]:.3g}"
    )
    unit = ", channels" if in_channels else ""
    axes.set(xlabel=_AXES[0] + unit, ylabel=_AXES[1] + unit)


def _draw_spectrum(axes: Any, batches: Batches) -> None:
    from matplotlib.ticker import MaxNLocator

    spectrum: Counter[int] = Counter()
    for own in batches():
        sizes, counts = np.unique(own["size"], return_counts=True)
        spectrum.update(dict(zip(sizes.tolist(), counts.tolist(), strict=True)))
    axes.set(title="sizes", xlabel="cells in a cluster", ylabel="clusters", yscale="log")
    axes.set_ylim(0.5, 2 * max(spectrum.values(), default=5))
    if max(spectrum, default=0) > _LINEAR_SIZES:
        axes.set_xscale("log")
        axes.plot([*spectrum], [*spectrum.values()], ".")
    else:
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.bar([*spectrum], [*spectrum.values()])


def draw_cells(
    path: Path, batches: Batches, count: int, title: str, *, in_channels: bool, overlaid: str | None
) -> None:
    """Of `count` clusters. `overlaid` is what there are several of in one image, if anything."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(14, 7), dpi=130, layout="constrained")
    figure.suptitle(title, parse_math=False)
    image, spectrum = figure.subplots(1, 2, width_ratios=(4, 3))
    image.set_title(f"centroids, with all {overlaid} overlaid" if overlaid else "centroids")
    _draw_image(image, batches, count, in_channels)
    _draw_spectrum(spectrum, batches)
    figure.savefig(path)

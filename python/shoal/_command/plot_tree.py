"""The picture of a condensed tree: each cluster is a bar that narrows as its points leave."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from shoal._command.plot import NOISE_GREY, colours, new_axes
from shoal._files.tables import Values

_MOST_CLUSTERS = 400  # smaller ones would be thinner than a pixel
_MOST_STEPS = 200  # in one outline
_FILL = 0.7  # the share of its room that a bar fills


@dataclass
class _Cluster:
    size: int
    birth: float = 0.0
    centre: float = 0.0
    parent_centre: float = 0.0
    filled: float = 0.0  # how much of its width its children have taken


def _common_labels(tree: dict[str, Values], labels: Values) -> Values:
    """Of each cluster: the label that all its points have, or -1."""
    count, parents, children = len(labels), tree["parent"], tree["child"]
    is_point = children < count
    least = np.full(max(parents.max(), children.max()) + 1 - count, len(labels))
    greatest = np.full(len(least), -1)
    np.minimum.at(least, parents[is_point] - count, labels[children[is_point]])
    np.maximum.at(greatest, parents[is_point] - count, labels[children[is_point]])
    for parent, child in (np.c_[parents, children][~is_point][::-1] - count).tolist():
        least[parent] = min(least[parent], least[child])
        greatest[parent] = max(greatest[parent], greatest[child])
    return np.where(least == greatest, least, -1)


def _lay_out(tree: dict[str, Values], count: int) -> dict[int, _Cluster]:
    """The largest clusters, each within the width of its parent."""
    sizes = np.bincount(tree["parent"] - count, tree["child_size"]).astype(int)
    shown = np.sort(np.argsort(-sizes, kind="stable")[:_MOST_CLUSTERS])
    roots = len(sizes) - np.count_nonzero(tree["child"] >= count)
    clusters: dict[int, _Cluster] = {}
    all_roots = _Cluster(0)
    for number in shown.tolist():
        own, row = _Cluster(int(sizes[number])), number - roots
        parent = clusters[tree["parent"][row] - count] if row >= 0 else all_roots
        own.birth = tree["lambda_val"][row] if row >= 0 else 0
        own.centre = parent.centre - parent.size / 2 + parent.filled + own.size / 2
        own.parent_centre = parent.centre if row >= 0 else own.centre
        parent.filled += own.size
        clusters[number] = own
    return clusters


def draw_tree(path: Path, tree: dict[str, Values], labels: Values, title: str) -> None:
    axes = new_axes(title, "points", "distance")
    axes.figure.set_size_inches(10, 7)
    joins = tree["lambda_val"] > 0
    if joins.any():
        count, palette = len(labels), colours()
        common, clusters = _common_labels(tree, labels), _lay_out(tree, count)
        order = np.lexsort([tree["lambda_val"], tree["parent"]])
        starts = np.searchsorted(tree["parent"][order], count + np.arange(len(common) + 1))
        first = tree["lambda_val"][joins].min() / 1.2  # where a root is drawn from
        for number, cluster in clusters.items():
            rows = order[starts[number] : starts[number + 1]]
            left = cluster.size - np.r_[0, tree["child_size"][rows].cumsum()]
            lambdas = np.r_[cluster.birth, tree["lambda_val"][rows]].clip(first)
            steps = np.unique(np.linspace(0, len(rows), _MOST_STEPS).round().astype(int))
            half, label = _FILL * left[steps] / 2, common[number]
            axes.fill_betweenx(
                1 / lambdas[steps],
                cluster.centre - half,
                cluster.centre + half,
                step="post",
                color=NOISE_GREY if label < 0 else palette[label % len(palette)],
                linewidth=0.5,
            )
            axes.hlines(1 / lambdas[0], cluster.parent_centre, cluster.centre, NOISE_GREY, zorder=0)
        axes.set_yscale("log")
    axes.figure.savefig(path)

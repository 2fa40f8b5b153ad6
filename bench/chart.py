"""Draws docs/speed.png from the tables of docs/performance.md."""

import re
from pathlib import Path

from matplotlib.figure import Figure

DOCS = Path(__file__).parents[1] / "docs"
PANELS = [
    ("DBSCAN on the GPU", "ArborX", "DBSCAN on an H100"),
    ("DBSCAN on two CPU threads", "scikit-learn", "DBSCAN on two CPU threads"),
]


def _ratios(page, heading, peer):
    section = page.split(f"## {heading}\n")[1].split("\n## ")[0]
    header, *rows = (line[2:-2].split(" | ") for line in section.split("\n") if line[:2] == "| ")
    found = {row[0]: re.search(r"([\d.]+)x", row[header.index(peer)]) for row in rows}
    return {name: float(ratio[1]) for name, ratio in found.items() if ratio}


def main():
    page = (DOCS / "performance.md").read_text()
    figure = Figure(figsize=(9, 2.6), dpi=100, layout="constrained")
    for axes, (heading, peer, title) in zip(figure.subplots(1, 2), PANELS, strict=True):
        ratios = _ratios(page, heading, peer)
        bars = axes.barh(list(ratios), list(ratios.values()))
        axes.bar_label(bars, fmt="{:.3g}x", padding=3)
        axes.set(title=title, xlabel=f"times as fast as {peer}")
        axes.invert_yaxis()
        axes.margins(x=0.15)
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(DOCS / "speed.png")


if __name__ == "__main__":
    main()

"""Writes the demo's points as CSV: shapes that only a density method separates, over noise."""

import sys

import numpy as np

rng = np.random.default_rng(0)


def curve(x, y, width):
    return np.c_[x, y] + rng.normal(0, width, (len(x), 2))


turn = np.sqrt(rng.uniform(0.02, 1, 18_000)) * 3.5 * np.pi
angle = rng.uniform(0, 2 * np.pi, 9_000)
along = rng.uniform(55, 125, 9_000)
shapes = [
    curve(27 + 2.1 * turn * np.cos(turn), 35 + 2.1 * turn * np.sin(turn), 0.6),
    curve(27 - 2.1 * turn * np.cos(turn), 35 - 2.1 * turn * np.sin(turn), 0.6),
    curve(78 + 17 * np.cos(angle), 47 + 17 * np.sin(angle), 0.8),
    curve(along, 13 + 6 * np.sin(along / 4), 0.7),
    *(rng.normal(at, 2.2, (3_000, 2)) for at in [(78, 47), (112, 60), (118, 44), (106, 32)]),
    rng.uniform((0, 0), (130, 72), (6_000, 2)),
]
points = rng.permutation(np.concatenate(shapes))
np.savetxt(sys.argv[1], points, fmt="%.3f", delimiter=",", header="x,y", comments="")

"""Points whose clusters cross every cut of space, in a random order."""

import numpy as np

SIDE = 400


def _shuffled(is_taken):
    return np.random.default_rng(0).permutation(np.argwhere(is_taken)).astype(np.float32)


def serpent():
    """At an eps of 1, a single line that winds through the square."""
    y, x = np.indices((SIDE, SIDE))
    return _shuffled((y % 2 == 0) | (x == np.where(y % 4 == 1, SIDE - 1, 0)))


def lattice():
    """Cuts pass through its points, and many a border point has two clusters in reach."""
    return _shuffled(np.random.default_rng(1).random((SIDE, SIDE)) < 0.72)

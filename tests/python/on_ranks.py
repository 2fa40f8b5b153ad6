"""What each rank runs for test_mpi.py. The argument is the device."""

import sys

import numpy as np
import pytest
from mpi4py import MPI

import shoal
from oracle import blobs, expected_dbscan

comm, device = MPI.COMM_WORLD, sys.argv[1]
is_last = comm.rank == comm.size - 1
points = blobs(3000, 2) % 80
own = np.array_split(np.arange(len(points)), comm.size)[comm.rank]

found = shoal.mpi.dbscan(comm, points[own], 0.5, 8, device=device)
labels, core = expected_dbscan(points, 0.5, 8)
assert (found.labels.dtype, found.n_clusters) == (np.int64, labels.max() + 1)
np.testing.assert_array_equal(found.labels, labels[own])
np.testing.assert_array_equal(found.core, core[own])

mixed = points[own].astype(np.float64 if is_last else np.float32)
for settings in ({"box": 7.3}, {"metric": "geo", "min_cluster_size": 5}):
    length = 0.05 if "box" in settings else 2e4
    expected = shoal.fof(points, length, **settings).labels
    found = shoal.mpi.fof(comm, mixed, length, **settings, device=device)
    np.testing.assert_array_equal(found.labels, expected[own])
    found = shoal.mpi.fof(comm, points if is_last else [], length, **settings, device=device)
    np.testing.assert_array_equal(found.labels, expected if is_last else [])

weights = np.random.default_rng(0).normal(1, 1, len(points))
found = shoal.mpi.dbscan(comm, points[own], 0.5, 8, weights=weights[own], device=device)
np.testing.assert_array_equal(
    found.labels, shoal.dbscan(points, 0.5, 8, weights=weights).labels[own]
)

frames = np.arange(len(points)) * 7 // 1000 % 5
for groups in frames, np.array(["e", "d", "c", "b", "a"])[frames]:
    found = shoal.mpi.dbscan(comm, points[own], 1, 4, groups=groups[own], device=device)
    expected = shoal.dbscan(points, 1, 4, groups=frames).labels
    np.testing.assert_array_equal(found.labels, expected[own])

mask = frames != 2
found = shoal.mpi.fof(comm, points[own] - 40, 1e-6, metric="cosine", mask=mask[own], device=device)
expected = shoal.fof(points - 40, 1e-6, metric="cosine", mask=mask).labels
assert expected.max() > 10
np.testing.assert_array_equal(found.labels, expected[own])

ticks = 2**62 + np.arange(len(points)) // 2 * 100 + np.arange(len(points))
np.testing.assert_array_equal(shoal.mpi.fof(comm, ticks[own], 2, device=device).labels, own // 2)

for wrong, kind in [
    ({"points": "text"}, TypeError),
    ({"points": np.ones((5, 4))}, ValueError),
    ({"weights": np.ones(len(own), np.longdouble)}, TypeError),
    ({"groups": np.ones(len(own))}, TypeError),
    ({"metric": "taxi"}, ValueError),
    ({"device": "cuda:99"}, RuntimeError),
    ({"progress": 1}, TypeError),
]:
    with pytest.raises(kind, match=f"on rank {comm.size - 1}: "):
        shoal.mpi.dbscan(comm, **{"points": points[own], "eps": 1} | (wrong if is_last else {}))
with pytest.raises(ValueError, match=f"on rank {comm.size - 1}: linking_length is 0"):
    shoal.mpi.fof(comm, points[own], 0 if is_last else 1)
print("done")

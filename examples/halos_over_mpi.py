"""Haloes in a periodic box, of which each rank makes its own particles.

mpiexec -n 4 python examples/halos_over_mpi.py
"""

import numpy as np
from mpi4py import MPI

import shoal.mpi

comm, side = MPI.COMM_WORLD, 100
centres = np.random.default_rng(0).uniform(0, side, (20, 3))
rng = np.random.default_rng(comm.rank)
particles = rng.normal(centres[rng.integers(20, size=10_000)], 0.3)

found = shoal.mpi.fof(comm, particles, 0.3, box=side, min_cluster_size=32)
members = comm.reduce(np.count_nonzero(found.labels >= 0))
if comm.rank == 0:
    print(f"{found.n_clusters} haloes with {members} particles")

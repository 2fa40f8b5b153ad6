"""The objects in lidar sweeps: all frames in one call, with rays that had no return."""

import numpy as np

import shoal

FRAMES, RAYS = 20, 4000
rng = np.random.default_rng(0)
centres = np.array([[8, 2, 0.75], [15, -4, 1.5], [5, -2, 0.9]])
sizes = np.array([[4.2, 1.8, 1.5], [9, 2.5, 3], [0.5, 0.5, 1.8]])  # a car, a bus, a person

frame = np.arange(FRAMES).repeat(RAYS)
hit = rng.integers(0, len(centres), len(frame))
points = sizes[hit] * rng.uniform(-0.5, 0.5, (len(frame), 3))
points[hit == 0, :2] @= np.array([[1, 1], [-1, 1]]) / np.sqrt(2)  # the car stands at 45 degrees
points += centres[hit]
points[:, 0] -= 0.2 * frame  # the sensor moves
points[rng.random(len(frame)) < 0.05] = np.nan  # no return

above_ground = points[:, 2] >= 0.1
found = shoal.dbscan(
    points, 0.7, 8, groups=frame, mask=above_ground, on_nan="noise", min_cluster_size=30
)
objects = shoal.summarize(points, found, oriented=True)
print(f"{found.n_clusters / FRAMES:g} objects a frame")
for row in np.flatnonzero(frame[objects["representative"]] == 0):
    own, along_axes = objects["extents"][row], objects["upper"][row] - objects["lower"][row]
    print("{:.1f} x {:.1f} x {:.1f} m".format(*own), end="; ")
    print("along x, y and z it takes {:.1f} x {:.1f} x {:.1f} m".format(*along_axes))

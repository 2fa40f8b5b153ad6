"""The objects in lidar sweeps: all frames in one call, with rays that had no return."""

import numpy as np

import shoal

FRAMES, RAYS = 20, 4000
rng = np.random.default_rng(0)
centres = np.array([[8, 2, 0.75], [15, -4, 1.5], [5, -2, 0.9]])
sizes = np.array([[4.2, 1.8, 1.5], [9, 2.5, 3], [0.5, 0.5, 1.8]])  # a car, a bus, a person

frame = np.arange(FRAMES).repeat(RAYS)
hit = rng.integers(0, len(centres), len(frame))
points = centres[hit] + sizes[hit] * rng.uniform(-0.5, 0.5, (len(frame), 3))
points[:, 0] -= 0.2 * frame  # the sensor moves
points[points[:, 2] < 0.1] = np.nan  # the ground
points[rng.random(len(frame)) < 0.05] = np.nan  # no return

found = shoal.dbscan(points, 0.7, 8, groups=frame, on_nan="noise", min_cluster_size=30)
objects = shoal.summarize(points, found.labels)
print(f"{found.n_clusters / FRAMES:g} objects a frame")
for box in (objects["upper"] - objects["lower"])[frame[objects["representative"]] == 0]:
    print("{:.1f} x {:.1f} x {:.1f} m".format(*box))

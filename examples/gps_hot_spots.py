"""Where do people stop? Hot spots in GPS fixes, here on both sides of the date line in Fiji."""

import numpy as np

import shoal

rng = np.random.default_rng(0)
stops = np.array([[-16.80, 180.0], [-16.79, 179.93], [-16.85, -179.95]])  # latitude, longitude
fixes = np.r_[
    stops.repeat(300, axis=0) + rng.normal(0, 0.0002, (900, 2)),  # about 20 m
    rng.uniform([-16.9, 179.9], [-16.7, 180.1], (600, 2)),  # on the way
]
fixes[:, 1] = (fixes[:, 1] + 180) % 360 - 180
minutes = rng.uniform(0.5, 1.5, len(fixes))  # that each fix stands for

# A hot spot has 30 minutes or more within 50 m.
found = shoal.dbscan(fixes, eps=50, min_samples=30, metric="geo", weights=minutes)
spots = shoal.summarize(fixes, found, weights=minutes)
for (north, east), time, radius in zip(
    spots["centroid"], spots["weight"], spots["radius"], strict=True
):
    print(f"{north:.3f}, {abs(east):.3f}{'W' if east < 0 else 'E'}: {time:.0f} min, {radius:.0f} m")

print("The next fix is at spot", shoal.predict(fixes, found, [[-16.8501, -179.9499]])[0])

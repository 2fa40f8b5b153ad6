"""A UMAP of handwritten digits, from exact neighbours. It needs umap-learn."""

import numpy as np
from sklearn.datasets import load_digits
from umap import UMAP

import shoal

K = 15
images, digits = load_digits(return_X_y=True)

# UMAP counts a point as the first of its own neighbours, and computes in float32.
indices, distances = shoal.knn(images, K, include_self=True)
neighbors = indices, distances.astype(np.float32)
plane = UMAP(n_neighbors=K, precomputed_knn=neighbors, random_state=0).fit_transform(images)

nearest = shoal.knn(plane, 1).indices[:, 0]
agreement = np.mean(digits[nearest] == digits)
print(f"{agreement:.0%} of the images lie next to one of the same digit")

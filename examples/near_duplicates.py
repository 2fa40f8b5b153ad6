"""Keep one of each set of near-duplicate embeddings."""

import numpy as np

import shoal

rng = np.random.default_rng(0)
originals = rng.standard_normal((3000, 256), dtype=np.float32)
copies = originals[:100].repeat(3, axis=0) + rng.normal(0, 0.1, (300, 256))
embeddings = np.r_[originals, copies]

nearest = shoal.k_distances(embeddings, 2, metric="cosine")
print("Distances to the nearest, by percentile:", np.percentile(nearest, [1, 10, 15, 50]).round(3))

found = shoal.fof(embeddings, 0.05, metric="cosine")
keep = found.labels < 0
keep[shoal.summarize(embeddings, found.labels, metric="cosine")["representative"]] = True
print(f"{found.n_clusters} sets of duplicates; {keep.sum()} of {len(keep)} embeddings stay")

"""Drop each embedding that is a near-duplicate of one that stays."""

import numpy as np

import shoal


def rows_to_keep(embeddings, radius):
    """No two kept rows are within the radius, and every other row is within it of a kept one.

    One row for each group of `fof` would not do: groups chain, so their ends can be far apart.
    """
    graph = shoal.radius_graph(embeddings, radius, metric="cosine")
    keep = np.ones(len(embeddings), bool)
    for row in np.flatnonzero(np.diff(graph.offsets)):
        if keep[row]:
            keep[graph.neighbors[graph.offsets[row] : graph.offsets[row + 1]]] = False
    return keep


rng = np.random.default_rng(0)
originals = rng.standard_normal((3000, 256), dtype=np.float32)
copies = originals[:100].repeat(3, axis=0) + rng.normal(0, 0.1, (300, 256))
embeddings = np.r_[originals, copies]

nearest = shoal.k_distances(embeddings, 2, metric="cosine")
print("Distances to the nearest, by percentile:", np.percentile(nearest, [1, 10, 15, 50]).round(3))

keep = rows_to_keep(embeddings, 0.05)
print(f"{(~keep).sum()} duplicates; {keep.sum()} of {len(keep)} embeddings stay")

"""From a network's edge scores to track candidates, without leaving the GPU.

Only counts come back to the host. The event and the "network" here are stand-ins.
"""

import torch

import shoal

LAYERS, PARTICLES, NOISE_HITS = 10, 10_000, 50_000
device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)

# Hits as (radius, angle): straight tracks through the layers, and noise, in a random order.
radius = torch.arange(1.0, LAYERS + 1, device=device).repeat(PARTICLES)
angle = torch.linspace(0, 6, PARTICLES, device=device).repeat_interleave(LAYERS)
noise = torch.rand(NOISE_HITS, 2, device=device) * torch.tensor([LAYERS, 6], device=device)
hit_ids = torch.randperm(len(radius) + NOISE_HITS, device=device)
hits = torch.cat([torch.stack([radius, angle], dim=1), noise])[hit_ids]

# Candidate edges go to the next layer: to the same particle's hit, and to another's.
inner = torch.nonzero(radius < LAYERS).squeeze(1)
others = (inner + 1 + 50 * LAYERS) % len(radius)
edges = torch.argsort(hit_ids)[torch.stack([inner.repeat(2), torch.cat([inner + 1, others])])]

used = shoal.remove_unused_nodes(edges, features=[hits, hit_ids])
hits, hit_ids = used.features
source, target = hits[used.edges]
scores = torch.exp(-10 * (source[:, 1] - target[:, 1]).abs())
tracks = shoal.build_tracks(used.edges, scores, cut=0.5, method="junctions", order=hits[:, 0])

# A row of hit ids for each track, from the inside out.
track_hits = hit_ids[tracks.nodes].reshape(tracks.n_tracks, LAYERS)
print(f"{tracks.n_tracks} tracks of {LAYERS} hits, on {track_hits.device.type}")

"""From scored edges to track candidates."""

from collections.abc import Callable
from dataclasses import dataclass

from shoal._arguments import choice, integer, real
from shoal._arrays import Array, ArrayLike, Operand, lend_column
from shoal._choices import METHODS
from shoal._context import borrowed
from shoal._graphs import node_count


@dataclass(frozen=True, kw_only=True, eq=False)
class Tracks:
    """Track candidates. The arrays are of the edges' kind, on their device."""

    labels: Array
    """int32: each node's track, numbered from 0 by lowest node, or -1."""
    n_tracks: int
    offsets: Array
    """int64: track t is nodes[offsets[t] : offsets[t + 1]]."""
    nodes: Array
    """int32: each track's nodes, ascending by `order` and then by index."""
    device: str
    """Where the work was done: "cpu" or "cuda:N"."""


def build_tracks(
    edges: ArrayLike,
    scores: ArrayLike | None,
    n_nodes: int | None = None,
    *,
    cut: float = 0.5,
    method: str = "components",
    min_size: int = 3,
    order: ArrayLike | None = None,
    walk_min: float = 0.1,
    walk_add: float = 0.6,
    device: str = "auto",
    threads: int | None = None,
    progress: Callable[[float], object] | None = None,
) -> Tracks:
    """Keep the edges with score > cut, group their nodes, and drop groups under `min_size`.

    Args:
        edges: int32 or int64 node ids of shape (2, E).
        scores: a float for each edge. With None, every edge scores 1.
        n_nodes: by default the length of `order`, or one more than the greatest id.
        method: "components"; "junctions", which first drops each edge that is not the best out of
            its source and the best into its target; or "walk", which repeatedly takes the
            best-scoring path.
        order: a number for each node, such as its radius. It points the edges outwards and sorts
            each track's nodes. The walk needs it.
        walk_min, walk_add: in a branched component the walk uses an edge if its score is above
            `walk_add`, or is the best at both ends and at least `walk_min`.
        device, threads, progress: as for `dbscan`.
    """
    given = Operand("edges", edges, if_empty="int64")
    library, min_size = given.library, integer("min_size", min_size)
    settings = choice("method", method, METHODS), real("cut", cut), min_size
    thresholds = real("walk_min", walk_min), real("walk_add", walk_add)
    inputs = given.lend(), lend_column("scores", scores, given), lend_column("order", order, given)
    if n_nodes is None and order is not None and (shape := Operand("order", order).shape):
        n_nodes = shape[0]
    with borrowed(device, threads, library.stream) as context:
        count = node_count(context, given, n_nodes)
        labels = library.empty(context, (count,), "int32")
        offsets = library.empty(context, (count // max(min_size, 1) + 1,), "int64")
        nodes = library.empty(context, (count,), "int32")
        outputs = library.lend(labels), library.lend(offsets), library.lend(nodes)
        tracks, members, used = context.build_tracks(
            *inputs, *outputs, *settings, *thresholds, progress
        )
    return Tracks(
        labels=library.deliver(labels),
        n_tracks=tracks,
        offsets=library.deliver(offsets, tracks + 1),
        nodes=library.deliver(nodes, members),
        device=used,
    )

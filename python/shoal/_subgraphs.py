"""Cutting a graph down: to its used nodes, or to its good edges."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from shoal._arguments import real
from shoal._arrays import Array, ArrayLike, Operand
from shoal._context import borrowed
from shoal._features import Feature, Features
from shoal._graphs import node_count


@dataclass(frozen=True, kw_only=True, eq=False)
class UsedNodes:
    """A graph without its unused nodes."""

    edges: Array
    """The same edges, in order and of the same dtype, with the nodes' new ids."""
    kept: Array
    """The old id of each new node, ascending, of the edges' dtype."""
    features: Any
    """The kept rows: None, one array or a list, as given, each of its own kind and device."""
    device: str
    """Where the work was done: "cpu" or "cuda:N"."""


@dataclass(frozen=True, kw_only=True, eq=False)
class CutEdges:
    """The edges that passed a cut, in order."""

    edges: Array
    scores: Array
    features: Any
    """The kept rows: None, one array or a list, as given, each of its own kind and device."""
    device: str
    """Where the work was done: "cpu" or "cuda:N"."""


def remove_unused_nodes(
    edges: ArrayLike,
    n_nodes: int | None = None,
    *,
    features: Any = None,
    device: str = "auto",
    threads: int | None = None,
    progress: Callable[[float], object] | None = None,
) -> UsedNodes:
    """Keep the nodes that an edge touches, and renumber them in ascending order.

    Args:
        edges: int32 or int64 node ids of shape (2, E).
        n_nodes: by default the features' number of rows, or one more than the greatest id.
        features: an array with a row for each node, or a list of them: of any dtype and library,
            on any device.
        device, threads, progress: as for `dbscan`.
    """
    given = Operand("edges", edges, if_empty="int64")
    following, library = Features(features, given), given.library
    if n_nodes is None and following.each:
        n_nodes = following.each[0].given.shape[0]
    with borrowed(device, threads, library.stream) as context:
        nodes = node_count(context, given, n_nodes)
        room = min(nodes, 2 * given.shape[-1] if given.shape else 0)
        new_edges = library.empty(context, given.shape, given.dtype)
        kept = library.empty(context, (room,), given.dtype)
        count, used = context.remove_unused_nodes(
            given.lend(),
            nodes,
            library.lend(new_edges),
            library.lend(kept),
            [feature.given.lend() for feature in following.each],
            [feature.empty(context, room) for feature in following.each],
            progress,
        )
    return UsedNodes(
        edges=library.deliver(new_edges),
        kept=library.deliver(kept, count),
        features=following.deliver(count),
        device=used,
    )


def cut_edges(
    edges: ArrayLike,
    scores: ArrayLike,
    cut: float,
    *,
    features: Any = None,
    device: str = "auto",
    threads: int | None = None,
    progress: Callable[[float], object] | None = None,
) -> CutEdges:
    """Keep the edges with score > cut, in order. NaN goes.

    Args:
        edges: int32 or int64 node ids of shape (2, E).
        scores: a float for each edge. With float32 scores, `cut` is rounded to float32 first.
        features: an array with a row for each edge, or a list of them: of any dtype and library,
            on any device.
        device, threads, progress: as for `dbscan`.
    """
    given, cut = Operand("edges", edges, if_empty="int64"), real("cut", cut)
    compared = Operand("scores", scores, given, widen_half=True)
    following, library = Features(features, given), given.library
    kept_scores = Feature("scores", scores, given)
    arrays = [*following.each, kept_scores]
    with borrowed(device, threads, library.stream) as context:
        count, _ = context.cut_edges(given.lend(), compared.lend(), cut, None, [], [], None)
        kept_edges = library.empty(context, (2, count), given.dtype)
        _, used = context.cut_edges(
            given.lend(),
            compared.lend(),
            cut,
            library.lend(kept_edges),
            [array.given.lend() for array in arrays],
            [array.empty(context, count) for array in arrays],
            progress,
        )
    return CutEdges(
        edges=library.deliver(kept_edges),
        scores=kept_scores.deliver(count),
        features=following.deliver(count),
        device=used,
    )

"""Graphs given as edge lists."""

from collections.abc import Callable
from dataclasses import dataclass

from shoal import _native
from shoal._arguments import integer
from shoal._arrays import Array, ArrayLike, Operand
from shoal._context import borrowed

_MAX_NODES = 2**31 - 1


@dataclass(frozen=True, kw_only=True, eq=False)
class Components:
    """The connected components of a graph."""

    labels: Array
    """int32, of the edges' kind and on their device: numbered from 0 by lowest node."""
    n_components: int
    device: str
    """Where the work was done: "cpu" or "cuda:N"."""


def node_count(context: _native.Context, edges: Operand, n_nodes: int | None) -> int:
    nodes = context.count_nodes(edges.lend()) if n_nodes is None else integer("n_nodes", n_nodes)
    if not 0 <= nodes <= _MAX_NODES:
        raise ValueError(f"n_nodes is {nodes}; it must be from 0 to {_MAX_NODES}")
    return nodes


def connected_components(
    edges: ArrayLike,
    n_nodes: int | None = None,
    *,
    device: str = "auto",
    threads: int | None = None,
    progress: Callable[[float], object] | None = None,
) -> Components:
    """Label each node with its connected component. An isolated node is one of its own.

    Args:
        edges: int32 or int64 node ids of shape (2, E). Direction, repeats and self-loops do not
            matter.
        n_nodes: by default, one more than the greatest id.
        device, threads, progress: as for `dbscan`.
    """
    given = Operand("edges", edges, if_empty="int64")
    library = given.library
    with borrowed(device, threads, library.stream) as context:
        nodes = node_count(context, given, n_nodes)
        labels = library.empty(context, (nodes,), "int32")
        count, used = context.connected_components(given.lend(), library.lend(labels), progress)
    return Components(labels=library.deliver(labels), n_components=count, device=used)

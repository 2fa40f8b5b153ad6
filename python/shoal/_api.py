"""What the package exports."""

from shoal._axes import UniformAxis
from shoal._cell_stream import CellStream, StreamClusters
from shoal._cells import CellClusters, cluster_cells
from shoal._context import release_memory, set_memory_limit
from shoal._dbscan import Clustering, dbscan, dbscan_graph, fof
from shoal._detector import Detector
from shoal._eps import k_distances, suggest_eps
from shoal._flatten import flatten
from shoal._graphs import Components, connected_components
from shoal._hdbscan import hdbscan
from shoal._hierarchy import HDBSCANClustering, Hierarchy
from shoal._index import Index
from shoal._nearest import Neighbors, knn
from shoal._predict import predict
from shoal._radius_graph import RadiusGraph, radius_graph
from shoal._scan import Reduction, reduce_by_key, scan
from shoal._subgraphs import CutEdges, UsedNodes, cut_edges, remove_unused_nodes
from shoal._summary import summarize
from shoal._timepix import iter_tpx3, read_tpx3
from shoal._tracks import Tracks, build_tracks
from shoal._types import Array, ArrayLike

__all__ = [
    "Array",
    "ArrayLike",
    "CellClusters",
    "CellStream",
    "Clustering",
    "Components",
    "CutEdges",
    "Detector",
    "HDBSCANClustering",
    "Hierarchy",
    "Index",
    "Neighbors",
    "RadiusGraph",
    "Reduction",
    "StreamClusters",
    "Tracks",
    "UniformAxis",
    "UsedNodes",
    "build_tracks",
    "cluster_cells",
    "connected_components",
    "cut_edges",
    "dbscan",
    "dbscan_graph",
    "flatten",
    "fof",
    "hdbscan",
    "iter_tpx3",
    "k_distances",
    "knn",
    "predict",
    "radius_graph",
    "read_tpx3",
    "reduce_by_key",
    "release_memory",
    "remove_unused_nodes",
    "scan",
    "set_memory_limit",
    "suggest_eps",
    "summarize",
]

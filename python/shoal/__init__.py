"""Exact DBSCAN and friends-of-friends, with the same labels on every CPU and GPU."""

from shoal import _native
from shoal._context import release_memory, set_memory_limit
from shoal._dbscan import Clustering, dbscan, fof
from shoal._graphs import Components, connected_components
from shoal._scan import Reduction, reduce_by_key, scan

__all__ = [
    "Clustering",
    "Components",
    "Reduction",
    "connected_components",
    "dbscan",
    "fof",
    "reduce_by_key",
    "release_memory",
    "scan",
    "set_memory_limit",
]
__version__ = _native.version()

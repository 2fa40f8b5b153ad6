"""The clusters at every eps, and those that HDBSCAN selects from them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from shoal import _native
from shoal._arguments import check_format, choice, integer, real
from shoal._arrays import Array, ArrayLike, Library, library_of
from shoal._choices import SELECTIONS
from shoal._context import borrowed, present_device
from shoal._units import Unit, length_in

_PICKLE_FORMAT = 2
_NO_MAXIMUM = 2**63 - 1


@dataclass(frozen=True, kw_only=True, eq=False)
class HDBSCANClustering:
    """The clusters that HDBSCAN selects. The arrays are of the points' kind, on their device."""

    __module__ = "shoal"  # pickles name it so, and outlive a change of the private modules

    labels: Array
    """int32: each point's cluster, from 0 by lowest member, or -1."""
    n_clusters: int
    probabilities: Array
    """float64: how firmly a point belongs to its cluster, from 0 for noise to 1."""
    outlier_scores: Array
    """float64: GLOSH, from 0 in the densest part of a cluster to 1."""
    core_distances: Array
    """float64: the least eps that makes a point core. NaN for a row that was left out."""
    hierarchy: "Hierarchy"
    min_cluster_size: int
    device: str
    """Where the work was done: "cpu" or "cuda:N"."""
    _limits: Array = field(repr=False)

    def __getstate__(self) -> dict[str, Any]:
        return {"format": _PICKLE_FORMAT, **vars(self)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        check_format("HDBSCANClustering", state["format"], _PICKLE_FORMAT)
        vars(self).update({name: value for name, value in state.items() if name != "format"})


class Selection:
    """The settings of one selection, and room for its results."""

    def __init__(
        self,
        min_cluster_size: int,
        method: str,
        epsilon: float,
        max_cluster_size: int | None,
        allow_single_cluster: bool,
    ) -> None:
        self.min_cluster_size = integer("min_cluster_size", min_cluster_size)
        most = _NO_MAXIMUM if max_cluster_size is None else max_cluster_size
        self.settings = (
            self.min_cluster_size,
            integer("max_cluster_size", most),
            real("epsilon", epsilon),
            choice("method", method, SELECTIONS),
            bool(allow_single_cluster),
        )

    def lend_outputs(self, context: _native.Context, library: Library, count: int) -> list[object]:
        self._library = library
        self._outputs = [
            library.empty(context, (count,), "int32"),
            *(library.empty(context, (count,), "float64") for _ in range(3)),
            library.empty(context, (count // max(self.min_cluster_size, 1),), "float64"),
        ]
        return [library.lend(output) for output in self._outputs]

    def result(self, n_clusters: int, hierarchy: "Hierarchy") -> HDBSCANClustering:
        labels, probabilities, scores, cores = map(self._library.deliver, self._outputs[:4])
        return HDBSCANClustering(
            labels=labels,
            n_clusters=n_clusters,
            probabilities=probabilities,
            outlier_scores=scores,
            core_distances=cores,
            hierarchy=hierarchy,
            min_cluster_size=self.min_cluster_size,
            device=hierarchy.device,
            _limits=self._library.deliver(self._outputs[4], n_clusters),
        )


@dataclass(frozen=True)
class Settings:
    """What a hierarchy was built with. A graph's has the metric "precomputed"."""

    min_samples: int
    metric: str
    box: tuple[float, ...] | None = None
    groups: ArrayLike | None = None
    on_nan: str = "error"
    has_mask: bool = False
    _unit: Unit | None = None


class Hierarchy:
    """The clusters of some points at every eps, as `hdbscan` finds them.

    It never changes, and may serve several threads at once. Its methods search nothing. They run on
    its device, and give arrays of the points' kind, or NumPy's once it has been pickled.
    """

    __module__ = "shoal"

    _built: "_native.Hierarchy"
    _device: str
    _nbytes: int
    _count: int
    _settings: Settings
    _like_points: Array | None

    def __init__(self) -> None:
        raise TypeError("a Hierarchy comes from shoal.hdbscan(points).hierarchy")

    def _take(
        self, made: "_native.Made", count: int, settings: Settings, like: Array | None
    ) -> None:
        """`like` recalls the points' library and device, and must keep little memory alive."""
        self._built, self._device, self._nbytes = made
        self._count, self._settings, self._like_points = count, settings, like

    @property
    def min_samples(self) -> int:
        return self._settings.min_samples

    @property
    def metric(self) -> str:
        return self._settings.metric

    @property
    def box(self) -> tuple[float, ...] | None:
        return self._settings.box

    @property
    def device(self) -> str:
        """Where it lies and computes: "cpu" or "cuda:N"."""
        return self._device

    @property
    def nbytes(self) -> int:
        """The memory that it holds."""
        return self._nbytes

    def __len__(self) -> int:
        return self._count

    def __repr__(self) -> str:
        return (
            f"<shoal.Hierarchy of {self._count} points, min_samples {self.min_samples}, "
            f"{self.metric}, on {self._device}>"
        )

    def select(
        self,
        min_cluster_size: int = 5,
        *,
        method: str = "eom",
        epsilon: float = 0,
        max_cluster_size: int | None = None,
        allow_single_cluster: bool = False,
        threads: int | None = None,
        progress: Callable[[float], object] | None = None,
    ) -> HDBSCANClustering:
        """What `hdbscan` gives for these settings, at this hierarchy's min_samples."""
        epsilon = self._length("epsilon", epsilon)
        wanted = Selection(
            min_cluster_size, method, epsilon, max_cluster_size, allow_single_cluster
        )
        library = library_of(self._like_points)
        with borrowed("auto", threads, library.stream) as context:
            outputs = wanted.lend_outputs(context, library, self._count)
            n_clusters = context.select(self._built, wanted.settings, outputs, progress)
        return wanted.result(n_clusters, self)

    def cut(self, eps: float, *, min_cluster_size: int = 1, threads: int | None = None) -> Array:
        """The int32 labels of `dbscan(points, eps, min_samples)` on its core points, and else -1.

        Clusters with fewer core points than `min_cluster_size` become noise too.
        """
        settings = self._length("eps", eps), integer("min_cluster_size", min_cluster_size)
        library = library_of(self._like_points)
        with borrowed("auto", threads, library.stream) as context:
            labels = library.empty(context, (self._count,), "int32")
            context.cut(self._built, *settings, library.lend(labels))
        return library.deliver(labels)

    def sweep(self, *, threads: int | None = None) -> dict[str, Array]:
        """The columns `eps`, `n_clusters`, `noise` and `largest`, which describe `cut(eps)`.

        There is a row for each eps at which the cut changes, ascending. `noise` and `largest`
        count points.
        """
        dtypes = {"eps": "float64", "n_clusters": "int32", "noise": "int32", "largest": "int32"}
        return self._table(dtypes, None, threads)

    def condensed(
        self, min_cluster_size: int = 5, *, threads: int | None = None
    ) -> dict[str, Array]:
        """The condensed tree, as the columns `parent`, `child`, `lambda_val` and `child_size`.

        A row is a cluster or a point that leaves its parent. Points count from 0, and clusters from
        the number of points, parents first. The clusters' rows come before the points'.
        """
        dtypes = {
            "parent": "int32",
            "child": "int32",
            "lambda_val": "float64",
            "child_size": "int32",
        }
        return self._table(dtypes, integer("min_cluster_size", min_cluster_size), threads)

    def linkage(self, *, threads: int | None = None) -> Array:
        """The float64 matrix of shape (n - 1, 4) that `scipy.cluster.hierarchy` takes.

        Parts that never join, such as groups, stand at an infinite height.
        """
        library = library_of(self._like_points)
        with borrowed("auto", threads, library.stream) as context:
            matrix = library.empty(context, (max(self._count - 1, 0), 4), "float64")
            context.linkage(self._built, library.lend(matrix))
        return library.deliver(matrix)

    def _length(self, name: str, value: Any) -> float:
        return real(name, length_in(name, value, self.metric, self._settings._unit))

    def _table(
        self, dtypes: dict[str, str], min_cluster_size: int | None, threads: int | None
    ) -> dict[str, Array]:
        library = library_of(self._like_points)
        with borrowed("auto", threads, library.stream) as context:
            columns = {
                name: library.empty(context, (2 * self._count,), dtype)
                for name, dtype in dtypes.items()
            }
            lent = [library.lend(column) for column in columns.values()]
            rows = context.hierarchy_table(self._built, min_cluster_size, lent)
        return {name: library.deliver(column, rows) for name, column in columns.items()}

    def __getstate__(self) -> dict[str, Any]:
        with borrowed("auto", None, 0) as context:
            links, heights, cores = (
                Library().empty(context, (self._count,), dtype)
                for dtype in ("int32", "float64", "float64")
            )
            context.export_hierarchy(self._built, links, heights, cores)
        settings, groups = dict(vars(self._settings)), self._settings.groups
        if groups is not None:
            settings["groups"] = library_of(groups).on_host(groups)
        arrays = {"links": links, "heights": heights, "core_distances": cores}
        return {"format": _PICKLE_FORMAT, **arrays, "settings": settings, "device": self._device}

    def __setstate__(self, state: dict[str, Any]) -> None:
        check_format("Hierarchy", state["format"], _PICKLE_FORMAT)
        arrays = (
            Library().adopt(name, state[name]) for name in ("links", "heights", "core_distances")
        )
        with borrowed(present_device(state["device"]), None, 0) as context:
            made = context.import_hierarchy(*arrays)
        self._take(made, len(state["links"]), Settings(**state["settings"]), None)

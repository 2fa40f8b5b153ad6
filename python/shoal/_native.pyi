from collections.abc import Callable, Sequence

from shoal._types import HostArray

Space = tuple[
    int,
    int,
    Sequence[float] | None,
    object | None,
    object | None,
    object | None,
    object | None,
    float,
]
Selection = tuple[int, int, float, int, bool]
Made = tuple[Hierarchy, str, int]
Problem = tuple[object, object | None, Space, float, int, int, object | None]
Step = tuple[dict[str, Buffer], str]

NUMBERING_WORDS: int
NUMBERING_ROWS: int

def version() -> str: ...
def instruction_set() -> str: ...
def default_threads() -> int: ...
def physical_memory() -> int: ...
def find_gpus() -> tuple[list[tuple[str, int, int, int]], str]: ...
def scan_dtype(name: str, /) -> str: ...
def append_labels(lines: bytes, labels: object, /) -> tuple[bytes, int]: ...
def fit_lines(lines: bytes, fits: object, /) -> None: ...
def fit_cells(text: object, ends: object, fits: object, /) -> None: ...
def time_since(marks: object, times: object, elapsed: object, /) -> None: ...

class PixelSet:
    def __init__(self, module: object, x: object, y: object, /) -> None: ...
    def find(self, module: object, x: object, y: object, found: object, /) -> None: ...

class Tpx3Decoder:
    def room(self, n_bytes: int, /) -> int: ...

class Layout:
    def __init__(self, places: Sequence[tuple[int, int, int, str, int]], /) -> None: ...

class Imported:
    def __init__(self, capsule: object, /) -> None: ...
    def describe(self) -> tuple[int, list[int], list[int], tuple[int, int, int], str]: ...

def device_of(address: int, /) -> str: ...
def capsule_of(
    address: int,
    shape: Sequence[int],
    strides: Sequence[int],
    dtype: str,
    device: str,
    owner: object,
    /,
) -> object: ...

class Buffer:
    def is_on_host(self) -> bool: ...
    def capsule(self) -> object: ...
    def numpy(self) -> HostArray: ...

class CellStream:
    @property
    def open_clusters(self) -> int: ...
    @property
    def held_cells(self) -> int: ...

class Detector: ...
class Hierarchy: ...
class Index: ...

class Context:
    def configure(
        self,
        device: str,
        threads: int,
        stream: int,
        host_limit: int,
        gpu_limit: int,
        hears_signals: bool,
        /,
    ) -> None: ...
    def allocate(self, shape: Sequence[int], dtype: str, device: str, /) -> Buffer: ...
    def copy_to_host(self, array: object, /) -> Buffer: ...
    def dbscan(
        self,
        points_or_offsets: object,
        neighbors: object | None,
        weights: object | None,
        labels: object,
        core: object,
        space: Space,
        eps: float,
        min_samples: int,
        min_cluster_size: int,
        progress: Callable[[float], object] | None,
        link: object | None,
        /,
    ) -> tuple[int, str]: ...
    def sample_chunk(self, chunk: Problem, stride: int, /) -> Step: ...
    def cut_space(self, like: Problem, spots: object, parts: int, /) -> Step: ...
    def deal_chunk(
        self, chunk: Problem, first_row: int, cuts: object, only_counts: bool, /
    ) -> Step: ...
    def cluster_part(self, part: Problem, rows: object, roles: object, /) -> Step: ...
    def join_links(self, rows: object, names: object, /) -> Step: ...
    def settle_part(
        self,
        labels: object,
        names: object,
        is_open: object,
        rivals: object,
        roots: object,
        joined_names: object,
        min_cluster_size: int,
        /,
    ) -> Step: ...
    def mark_roots(
        self, roots: object, sizes: object, min_cluster_size: int, first_row: int, blocks: object, /
    ) -> Step: ...
    def rank_roots(self, numbering: object, /) -> None: ...
    def collect_chunk(
        self,
        rows: object,
        coded: object,
        numbering: object,
        first_row: int,
        labels: object,
        core: object,
        /,
    ) -> None: ...
    def batch_members(self, labels: object, firsts: object, /) -> Step: ...
    def predict(
        self,
        points_or_index: object,
        labels: object,
        core: object,
        queries: object,
        predicted: object,
        space: Space,
        eps: float,
        progress: Callable[[float], object] | None,
        /,
    ) -> None: ...
    def hdbscan(
        self,
        points: object,
        space: Space,
        min_samples: int,
        selection: Selection,
        outputs: Sequence[object],
        progress: Callable[[float], object] | None,
        /,
    ) -> tuple[int, Made]: ...
    def hdbscan_graph(
        self,
        offsets: object | None,
        neighbors: object | None,
        distances: object,
        alpha: float,
        min_samples: int,
        selection: Selection,
        outputs: Sequence[object],
        progress: Callable[[float], object] | None,
        /,
    ) -> tuple[int, Made]: ...
    def select(
        self,
        hierarchy: Hierarchy,
        selection: Selection,
        outputs: Sequence[object],
        progress: Callable[[float], object] | None,
        /,
    ) -> int: ...
    def cut(
        self, hierarchy: Hierarchy, eps: float, min_cluster_size: int, labels: object, /
    ) -> None: ...
    def hierarchy_table(
        self, hierarchy: Hierarchy, min_cluster_size: int | None, columns: Sequence[object], /
    ) -> int: ...
    def linkage(self, hierarchy: Hierarchy, matrix: object, /) -> None: ...
    def export_hierarchy(
        self, hierarchy: Hierarchy, links: object, heights: object, core_distances: object, /
    ) -> None: ...
    def import_hierarchy(
        self, links: object, heights: object, core_distances: object, /
    ) -> Made: ...
    def hdbscan_predict(
        self,
        points_or_index: object,
        labels: object,
        core_distances: object,
        limits: object,
        queries: object,
        predicted: object,
        space: Space,
        min_samples: int,
        progress: Callable[[float], object] | None,
        /,
    ) -> None: ...
    def k_distances(
        self,
        points: object,
        distances: object,
        space: Space,
        k: int,
        progress: Callable[[float], object] | None,
        /,
    ) -> None: ...
    def suggest_eps(
        self, points: object, space: Space, k: int, progress: Callable[[float], object] | None, /
    ) -> tuple[float, list[float], str]: ...
    def summarize(
        self,
        points: object,
        labels: object,
        weights: object | None,
        space: Space,
        values: Sequence[object],
        oriented: bool,
        members: bool,
        progress: Callable[[float], object] | None,
        /,
    ) -> dict[str, Buffer]: ...
    def create_index(
        self, points: object, space: Space, progress: Callable[[float], object] | None, /
    ) -> tuple[Index, str, int]: ...
    def index_contents(self, index: Index, /) -> tuple[Buffer, Buffer | None]: ...
    def knn(
        self,
        points_or_index: object,
        queries: object | None,
        space: Space,
        indices: object,
        distances: object,
        k: int,
        include_self: bool,
        progress: Callable[[float], object] | None,
        /,
    ) -> str: ...
    def radius_degrees(
        self,
        points_or_index: object,
        queries: object | None,
        space: Space,
        degrees: object,
        radius: float,
        include_self: bool,
        progress: Callable[[float], object] | None,
        /,
    ) -> None: ...
    def radius_graph(
        self,
        points_or_index: object,
        queries: object | None,
        space: Space,
        offsets: object,
        radius: float,
        max_neighbors: int,
        include_self: bool,
        distances: bool,
        progress: Callable[[float], object] | None,
        /,
    ) -> tuple[Buffer, Buffer | None, str]: ...
    def graph_edges(
        self, offsets: object, neighbors: object, each_pair_once: bool, /
    ) -> Buffer: ...
    def scan(
        self,
        values: object,
        keys: object | None,
        out: object,
        op: int,
        axis: int,
        exclusive: bool,
        reverse: bool,
        progress: Callable[[float], object] | None,
        /,
    ) -> None: ...
    def count_nodes(self, edges: object, /) -> int: ...
    def connected_components(
        self, edges: object, labels: object, progress: Callable[[float], object] | None, /
    ) -> tuple[int, str]: ...
    def remove_unused_nodes(
        self,
        edges: object,
        nodes: int,
        new_edges: object,
        kept: object,
        features: Sequence[object],
        kept_features: Sequence[object],
        progress: Callable[[float], object] | None,
        /,
    ) -> tuple[int, str]: ...
    def cut_edges(
        self,
        edges: object,
        scores: object,
        cut: float,
        kept_edges: object | None,
        features: Sequence[object],
        kept_features: Sequence[object],
        progress: Callable[[float], object] | None,
        /,
    ) -> tuple[int, str]: ...
    def build_tracks(
        self,
        edges: object,
        scores: object | None,
        order: object | None,
        labels: object,
        offsets: object,
        nodes: object,
        method: int,
        cut: float,
        min_size: int,
        walk_min: float,
        walk_add: float,
        progress: Callable[[float], object] | None,
        /,
    ) -> tuple[int, int, str]: ...
    def create_detector(
        self,
        axes: Sequence[tuple[int, float, float, Sequence[float]]],
        arrays: Sequence[object | None],
        /,
    ) -> Detector: ...
    def cluster_cells(
        self,
        inputs: Sequence[object | None],
        outputs: Sequence[object | None],
        blocks: Sequence[object],
        layout: Layout,
        room: int,
        settings: tuple[Detector | None, int, int, float, float],
        progress: Callable[[float], object] | None,
        /,
    ) -> tuple[int, int, str]: ...
    def create_stream(
        self,
        settings: tuple[Detector | None, int, int, float, float],
        lateness: float,
        gives_labels: bool,
        /,
    ) -> CellStream: ...
    def push_cells(
        self,
        stream: CellStream,
        inputs: Sequence[object | None] | None,
        lists: Sequence[object | None],
        blocks: Sequence[object],
        layout: Layout,
        room: int,
        progress: Callable[[float], object] | None,
        /,
    ) -> tuple[int, int, int, str]: ...
    def create_tpx3_decoder(
        self, places: Sequence[tuple[int, int, int, int, bool]], /
    ) -> Tpx3Decoder: ...
    def decode_tpx3(
        self,
        decoder: Tpx3Decoder,
        data: object,
        is_last: bool,
        hits: Sequence[object],
        triggers: Sequence[object],
        /,
    ) -> tuple[int, int, int, str]: ...
    def count_runs(self, keys: object, /) -> int: ...
    def reduce_by_key(
        self,
        keys: object,
        values: object,
        run_keys: object,
        run_values: object,
        op: int,
        axis: int,
        progress: Callable[[float], object] | None,
        /,
    ) -> None: ...

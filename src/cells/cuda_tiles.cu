/* Sorted cells on the GPU, in one pass over the input.
 *
 * A block loads a tile and some cells beyond it. It owns those from the tile's first cut to the
 * next tile's. It links, numbers and measures them in shared memory, and learns from the other
 * blocks only how many clusters they have. */
#include "cells/cuda_tiles.cuh"

#include "cells/cuda_links.cuh"
#include "core/overlap.h"
#include "primitives/program.h"

enum { TILE_BLOCKS = 4 /* on a multiprocessor */ };

/* The first warps get the long clusters, so the others do the chores. */
enum { HELPERS = TILE_THREADS / 2, FIRST_HELPER = TILE_THREADS - HELPERS };
static_assert(HELPERS * CELLS_PER_LINE >= LONG_TILE, "the helpers prefetch a whole tile at once");

/* What a tile tells the others, if not its number of clusters. */
enum { COUNT_PENDING = -1, COUNT_GAVE_UP = -2 };

SHOAL_FN void prefetch_tile(const cells_state *state, uint32_t number, uint32_t count) {
    const uint32_t first = number * state->tile_cells, helper = own_thread() - FIRST_HELPER;
    if (helper < HELPERS)
        prefetch_cells(state, first + helper * CELLS_PER_LINE,
                       min(first + state->tile_cells, count));
}

/* ---- Counting the clusters before a tile ---- */

/* Adds those of the tiles since this block's last, of which each other block has one. Returns false
 * on all threads if one of them gave up. */
SHOAL_FN bool add_clusters_since_last(const cells_state *state, int32_t number, tile_memory *tile) {
    enum { AT_ONCE = 5 };
    const volatile int32_t *counts = (int32_t *)state->tile_scratch;
    __syncwarp();
    int32_t sum = 0;
    bool fit = true;
    const int32_t helper = (int32_t)own_thread() - FIRST_HELPER;
    for (int32_t first = max(number - (int32_t)gridDim.x + 1, state->first_tile) + helper;
         helper >= 0 && first < number; first += AT_ONCE * HELPERS) {
        int32_t seen[AT_ONCE];
        SHOAL_UNROLL
        for (int k = 0; k < AT_ONCE; k++)
            seen[k] = first + k * HELPERS < number ? counts[first + k * HELPERS] : 0;
        SHOAL_UNROLL
        for (int k = 0; k < AT_ONCE; k++) {
            while (seen[k] == COUNT_PENDING)
                seen[k] = counts[first + k * HELPERS];
            fit &= seen[k] != COUNT_GAVE_UP;
            sum += seen[k];
        }
    }
    __syncwarp();
    sum = sum_of_lanes(sum);
    if (own_lane() == 0)
        atomicAdd(&tile->clusters_before, sum);
    return __syncthreads_and(fit);
}

/* ---- Measuring ---- */

/* `first` is the tile's first cell in the input. Returns whether the sensor has the cells. */
template <column_layout LAYOUT, bool HAS_EDGES>
SHOAL_FN bool sum_cluster(const cells_state *state, const tile_memory *tile, uint32_t first,
                          int root, sensor *on, cluster_sums *sums) {
    const detector_tables *detector = &state->detector;
    const cell_place origin = load_place<LAYOUT>(state, first + root);
    if (HAS_EDGES && !find_sensor(detector, module_at<LAYOUT>(state, origin), on))
        return false;
    const double *edges[2] = {NULL, NULL};
    SHOAL_UNROLL
    for (int axis = 0; axis < 2 && HAS_EDGES; axis++)
        edges[axis] = edges_of(detector, on, axis);

    /* Without edges the sums count from the root, so that they need not wait for its place. */
    const int32_t start[2] = {HAS_EDGES ? origin.channels[0] : 0,
                              HAS_EDGES ? origin.channels[1] : 0};
    *sums = sums_about(start);
    uint32_t key = tile->keys[root];
    const uint32_t first_row = key / ONE_ROW * ONE_ROW, first_column = key % ONE_ROW / ONE_COLUMN;
    float weight = tile->weights[root];
    for (uint32_t cell = root + 1, row = 0, last_row = 0, owner = root;; cell++) {
        const uint32_t next_key = tile->keys[cell], next_owner = tile->roots[cell];
        const float next_weight = tile->weights[cell];
        if (owner == root) {
            const int32_t channels[2] = {start[0] +
                                             (int32_t)(key % ONE_ROW / ONE_COLUMN - first_column),
                                         start[1] + (int32_t)row};
            if (HAS_EDGES && !has_cell(on, channels))
                return false;
            add_cell(sums, edges, channels, weight);
            last_row = row;
        }
        key = next_key, owner = next_owner, weight = next_weight;
        row = (key - first_row) / ONE_ROW;
        if (key & IS_CUT || row > last_row + 1) /* a row has none of the cluster */
            break;
    }
    SHOAL_UNROLL
    for (int axis = 0; axis < 2 && !HAS_EDGES; axis++) {
        sums->origin[axis] = origin.channels[axis];
        sums->lowest[axis] += origin.channels[axis];
        sums->highest[axis] += origin.channels[axis];
    }
    return HAS_EDGES || (find_sensor(detector, module_at<LAYOUT>(state, origin), on) &&
                         has_cell(on, sums->lowest) && has_cell(on, sums->highest));
}

/* The first sums come before the wait for the other blocks' counts, which arrive meanwhile. Returns
 * the clusters before the tile, or COUNT_GAVE_UP. */
template <column_layout LAYOUT, bool HAS_EDGES>
SHOAL_FN int32_t measure_clusters(const cells_state *state, tile_memory *tile, int32_t number,
                                  tile_clusters clusters) {
    for (int k = own_thread(); k < TILE_THREADS || k < clusters.count; k += TILE_THREADS) {
        const bool has_one = k < clusters.count;
        const int root = has_one ? listed_root(tile, clusters, k) : 0;
        sensor on = {}; /* left undefined, these would hold their registers through all phases */
        cluster_sums sums = {};
        const bool fit =
            !has_one || sum_cluster<LAYOUT, HAS_EDGES>(
                            state, tile, (uint32_t)number * state->tile_cells, root, &on, &sums);
        if (k < TILE_THREADS && !add_clusters_since_last(state, number, tile))
            return COUNT_GAVE_UP;
        if (!fit)
            state->counters->result = TILES_GAVE_UP;
        else if (has_one && tile->clusters_before + tile->parent[root] < state->room)
            write_measurement(state, tile->clusters_before + tile->parent[root], &on, &sums,
                              HAS_EDGES);
    }
    __syncwarp();
    return tile->clusters_before;
}

/* They are in no cluster's sums, but must be on a sensor too. */
template <column_layout LAYOUT>
SHOAL_FN void check_dropped_cells(const cells_state *state, uint32_t first, uint32_t dropped) {
    for (; dropped; dropped &= dropped - 1) {
        sensor on;
        const cell_place cell =
            load_place<LAYOUT>(state, first + own_thread() * OWN_CELLS + lowest_bit(dropped));
        if (!find_sensor(&state->detector, module_at<LAYOUT>(state, cell), &on) ||
            !has_cell(&on, cell.channels))
            state->counters->result = TILES_GAVE_UP;
    }
    __syncwarp();
}

SHOAL_FN void write_labels(const tile_memory *tile, int begin, int end, int32_t before,
                           int32_t *labels) {
    SHOAL_UNROLL
    for (int quad = 0; quad < OWN_CELLS / QUAD; quad++) {
        const int first = (quad * TILE_THREADS + own_thread()) * QUAD;
        const ushort4 loaded = *(const ushort4 *)&tile->roots[first];
        const int roots[QUAD] = {loaded.x, loaded.y, loaded.z, loaded.w};
        int32_t found[QUAD];
        SHOAL_UNROLL
        for (int k = 0; k < QUAD; k++)
            found[k] = max(before + tile->parent[roots[k]], NO_SET);
        if (first >= begin && first + QUAD <= end && (uintptr_t)labels % sizeof(int4) == 0) {
            *(int4 *)(labels + first) = make_int4(found[0], found[1], found[2], found[3]);
        } else if (first < end) {
            SHOAL_UNROLL
            for (int k = 0; k < QUAD; k++)
                if (first + k >= begin && first + k < end)
                    labels[first + k] = found[k];
        }
    }
}

/* The thread's cells before this one of the tile. */
SHOAL_FN uint32_t own_cells_before(int cell) {
    return low_bits(min(max(cell - (int)own_thread() * OWN_CELLS, 0), OWN_CELLS));
}

/* Takes the clusters up to the end of the block's last tile, and returns those up to this one's
 * end. It returns COUNT_GAVE_UP if this tile or an earlier one is unfit, and then none waits for
 * more. */
template <column_layout LAYOUT, bool HAS_EDGES>
SHOAL_FN int32_t cluster_tile(const cells_state *state, tile_memory *tile, int32_t number,
                              int32_t count, int32_t before) {
    volatile int32_t *counts = (int32_t *)state->tile_scratch;
    const uint32_t first = (uint32_t)number * state->tile_cells;
    cell_marks marks;
    const bool fit = fill_tile<LAYOUT>(state, tile, first, count, &marks);
    if (number == state->first_tile + blockIdx.x)
        await_others(tile->arrival);
    const int begin = tile->cuts[0], end = min(tile->cuts[1], (int)(count - first));
    if (!fit || begin == NO_CUT || tile->cuts[1] == NO_CUT) {
        if (own_thread() == 0) {
            counts[number] = COUNT_GAVE_UP;
            state->counters->result = TILES_GAVE_UP;
        }
        return COUNT_GAVE_UP;
    }
    const uint32_t own = own_cells_before(end) & ~own_cells_before(begin);
    link_breaks(state, tile, own & marks.heads & ~marks.cuts & ~marks.dropped);
    __syncthreads();
    const tile_clusters clusters =
        number_clusters(tile, climb_to_roots(tile) & own & ~marks.dropped, marks.cuts);
    if (own_thread() == 0) {
        counts[number] = clusters.count;
        tile->clusters_before = before;
    }
    if (marks.descends && !state->counters->has_descent)
        state->counters->has_descent = 1;
    check_dropped_cells<LAYOUT>(state, first, own & marks.dropped);
    __syncthreads();

    prefetch_tile(state, number + gridDim.x, count);
    before = measure_clusters<LAYOUT, HAS_EDGES>(state, tile, number, clusters);
    if (before == COUNT_GAVE_UP)
        return COUNT_GAVE_UP;
    write_labels(tile, begin, end, before, state->sets.labels + first);
    return before + clusters.count;
}

template <column_layout LAYOUT, bool HAS_EDGES>
static __global__ void __launch_bounds__(TILE_THREADS, TILE_BLOCKS)
    tiles_kernel(const __grid_constant__ cells_state state) {
    __shared__ tile_memory tile;
    const int32_t count = (int32_t)length_within(state.n_cells, state.count);
    const int32_t tiles = min(((uint32_t)max(count, 0) + state.tile_cells - 1) / state.tile_cells,
                              (uint32_t)state.pause_tile);
    const int32_t own_first = state.first_tile + blockIdx.x;
    int32_t *counts = (int32_t *)state.tile_scratch;
    prefetch_tile(&state, own_first, max(count, 0));
#pragma unroll 1
    for (int32_t number = state.first_tile + (int32_t)thread_number(); number < tiles;
         number += gridDim.x * TILE_THREADS)
        counts[number] = COUNT_PENDING;
    uint32_t *blocks_ended = (uint32_t *)state.frame.workspace;
    if (thread_number() == 0)
        *blocks_ended = 0;
    if (thread_number() == 0 && state.first_tile == 0) {
        state.counters->clusters = state.counters->has_descent = 0;
        state.counters->result = count < 0 ? TILES_GAVE_UP : TILES_DONE;
    }
    /* Those values are not needed until the first tile is filled. */
    const uint32_t arrival = arrive();
    if (threadIdx.x == 0)
        tile.arrival = arrival;
    if (own_first >= tiles)
        await_others(arrival);

    /* No tile of a launch asks for its last one's count. So that passes the total on, unless
     * the tiles gave up. */
    int32_t clusters = state.first_tile > 0 ? max(counts[state.first_tile - 1], 0) : 0;
    for (int32_t number = own_first; number < tiles && clusters != COUNT_GAVE_UP;
         number += gridDim.x) {
        clusters = cluster_tile<LAYOUT, HAS_EDGES>(&state, &tile, number, count, clusters);
        if (number == tiles - 1 && own_thread() == 0)
            state.counters->clusters = counts[number] = max(clusters, 0);
    }
    if (state.pause_tile == INT32_MAX && is_last_to_end(blocks_ended)) {
        const cell_counters *counters = state.counters;
        report_tiles(&state, (int64_t)counters->clusters,
                     counters->result == TILES_GAVE_UP ? TILES_GAVE_UP
                     : counters->has_descent           ? TILES_DONE_IF_NO_REPEAT
                                                       : TILES_DONE);
    }
}

size_t shoal_cuda_cell_tile_bytes(const shoal_context *, int32_t cells) {
    return sizeof(int32_t) * (size_t)divide_up(cells, SHORT_TILE);
}

#define TILE_KERNEL(...) {(const void *)tiles_kernel<__VA_ARGS__>, TILE_THREADS}
#define TILE_KERNELS(layout) {TILE_KERNEL(layout, false), TILE_KERNEL(layout, true)}

/* The first labels go to the host beside the last launch, in vain if the tiles then give up. About
 * this many cross the bus in that time. */
enum { EARLY_LABELS = 1 << 19 };

/* Shorter tiles end sooner, but their windows overlap more. That pays while they leave half of the
 * GPU idle. */
static int32_t tile_cells_for(int64_t cells, int resident) {
    const int64_t warps = divide_up(cells, (resident / 2 + 1) * WARP_CELLS);
    return (int32_t)SHOAL_MIN(SHOAL_MAX(warps * WARP_CELLS, SHORT_TILE), LONG_TILE);
}

void shoal_cuda_cluster_in_tiles(shoal_context *context, const void *given, int64_t cells) {
    static resident_kernel kernels[][2] = {TILE_KERNELS(ANY_COLUMNS), TILE_KERNELS(NARROW_QUADS),
                                           TILE_KERNELS(QUADS)};
    if (!given) {
        for (auto &of_layout : kernels)
            for (resident_kernel &kernel : of_layout)
                shoal_cuda_resident_blocks(context, &kernel);
        return;
    }
    cells_state state = *(const cells_state *)given;
    resident_kernel *kernel = &kernels[layout_of(state.in)][state.detector.has_edges];
    const int resident = shoal_cuda_resident_blocks(context, kernel);
    state.tile_cells = tile_cells_for(cells, resident);
    const int64_t whole_windows = (cells - WINDOW_CELLS) / state.tile_cells;
    state.pause_tile = (int32_t)shoal_begin_ahead(context, state.in, CELL_COLUMNS, whole_windows,
                                                  state.tile_cells);
    if (state.pause_tile > 0)
        shoal_cuda_launch_together(context, kernel, &state, SHOAL_MIN(state.pause_tile, resident));
    shoal_end_ahead(context);
    const int64_t labelled = SHOAL_MIN((int64_t)state.pause_tile * state.tile_cells, EARLY_LABELS);
    if (labelled > 0)
        shoal_note_final(context, state.sets.labels, labelled * (int64_t)sizeof(int32_t));
    state.first_tile = state.pause_tile;
    state.pause_tile = INT32_MAX;
    shoal_cuda_launch_together(
        context, kernel, &state,
        SHOAL_MIN(cells / state.tile_cells + 1 - state.first_tile, resident));
}

/* Sorted cells on the GPU, in one pass over the input.
 *
 * A block loads a tile and some cells beyond it. It owns those from the first cut after the tile's
 * first cell to that after the next tile's, a cut being where the module changes or a row is
 * skipped. It links, numbers and measures them in shared memory, and learns from the other blocks
 * only how many clusters they have. */
#include "cuda/primitives.cuh"
#include "cuda/program.cuh"

#include "common/cells/measure.h"
#include "common/union_find.h"
#include "cuda/cell_loads.cuh"

enum {
    TILE_THREADS = 256,
    TILE_BLOCKS = 4, /* on a multiprocessor */
    TILE_WARPS = TILE_THREADS / WARP_SIZE,
    WINDOW_CELLS = TILE_THREADS * QUAD, /* a cut must come between the tile's end and this one's */
    /* Mostly three cells a thread then, and in a tracker at most one cluster. */
    USUAL_ROUNDS = 3,
    TILE_CELLS = USUAL_ROUNDS * TILE_THREADS - 16,
    /* A key is a row number and a column. The number grows by 2 at a cut, so keys ascend. */
    ONE_ROW = 1 << COLUMN_BITS,
    NEAR_KEYS = 16, /* the row above mostly begins within this many */
};

/* What a tile tells the others, if not its number of clusters. */
enum { COUNT_PENDING = -1, COUNT_GAVE_UP = -2 };

/* One scan finds each cell's place among the kept ones, in the low half, and its row's number. */
enum { ROW_SHIFT = 16, PLACE_MASK = (1 << ROW_SHIFT) - 1, NO_CUT = INT32_MAX };

/* The arrays hold the cells that the threshold keeps. */
typedef struct tile_memory {
    cell_record cells[WINDOW_CELLS]; /* a tag is the row's number, above the root */
    uint64_t modules[WINDOW_CELLS];
    int32_t padded_keys[NEAR_KEYS + WINDOW_CELLS];
    int32_t parent[WINDOW_CELLS]; /* and then each cell's cluster */
    uint16_t roots[WINDOW_CELLS]; /* of each cluster */
    uint32_t root_bits[WARP_SIZE];
    int32_t warp_sums[TILE_WARPS];
    int32_t cuts[2]; /* around the block's own cells: the cell, above its place among the kept */
    int32_t clusters_before;
} tile_memory;

SHOAL_FN int32_t *keys_of(tile_memory *tile) {
    return tile->padded_keys + NEAR_KEYS;
}

/* ---- Filling the tile ---- */

/* A thread loads four cells in a row. These are their scan's results before each, and after all. */
typedef struct quad_places {
    int32_t before[QUAD + 1];
} quad_places;

SHOAL_FN bool is_cut(const quad_places *places, int k) {
    return places->before[k + 1] - places->before[k] >= 2 << ROW_SHIFT;
}

SHOAL_FN bool stays(const quad_places *places, int k) {
    return (places->before[k + 1] ^ places->before[k]) & 1;
}

SHOAL_FN loaded_cell cell_of_lane_before(const loaded_cell *cell) {
    return {__shfl_up_sync(ALL_LANES, cell->module, 1),
            {__shfl_up_sync(ALL_LANES, cell->channels[0], 1),
             __shfl_up_sync(ALL_LANES, cell->channels[1], 1)},
            0};
}

/* Sums the places within the thread. Returns whether its cells are in order. */
SHOAL_FN bool compare_neighbors(const cells_state *state, const loaded_cell cells[QUAD],
                                loaded_cell before, int present, quad_places *places) {
    bool sorted = true, descends = false;
    places->before[0] = 0;
    SHOAL_UNROLL
    for (int k = 0; k < QUAD; before = cells[k++]) {
        const loaded_cell *cell = &cells[k];
        const bool same = cell->module == before.module;
        const uint32_t step = (uint32_t)cell->channels[1] - (uint32_t)before.channels[1];
        descends |= cell->module < before.module;
        sorted &= !same | (cell->channels[1] > before.channels[1]) |
                  ((step == 0) & (cell->channels[0] >= before.channels[0]));
        places->before[k + 1] = places->before[k] + (cell->weight >= 0 && k < present) +
                                ((same && k < present ? min(step, 2U) : 2) << ROW_SHIFT);
    }
    if (descends && !state->tally->has_descent)
        state->tally->has_descent = 1;
    return sorted;
}

/* Offers the thread's first cut as that after the tile's first cell, or after the next tile's. */
SHOAL_FN void note_cut(tile_memory *tile, const quad_places *places) {
    const int first = own_thread() * QUAD, side = first >= TILE_CELLS;
    int32_t cut = NO_CUT;
    SHOAL_UNROLL
    for (int k = QUAD - 1; k >= 0; k--)
        if (is_cut(places, k) && (k > 0 || first != side * TILE_CELLS))
            cut = (first + k) << ROW_SHIFT | (places->before[k] & PLACE_MASK);
    if (first < WINDOW_CELLS - TILE_CELLS || side)
        atomicMin(&tile->cuts[side], cut);
}

SHOAL_FN bool has_dropped_cells(const detector_tables *detector, const loaded_cell cells[QUAD]) {
    bool known = true;
    SHOAL_UNROLL
    for (int k = 0; k < QUAD; k++)
        if (sensor on; cells[k].weight < 0)
            known &=
                find_sensor(detector, cells[k].module, &on) && has_cell(&on, cells[k].channels);
    return known;
}

/* Returns whether the tile is fit, on all threads. */
template <column_layout LAYOUT>
SHOAL_FN bool fill_tile(const cells_state *state, tile_memory *tile, uint32_t first, uint32_t count,
                        quad_places *places) {
    const int lane = own_thread() % WARP_SIZE, warp = own_thread() / WARP_SIZE;
    const uint32_t own_first = first + own_thread() * QUAD;
    loaded_cell cells[QUAD], before_warp;
    bool fit = load_cells<LAYOUT>(state, own_first, count, cells);
    load_place<LAYOUT>(state, min(max(first + warp * (WARP_SIZE * QUAD), 1U), count) - 1,
                       &before_warp);
    const loaded_cell before = cell_of_lane_before(&cells[QUAD - 1]);
    fit &= compare_neighbors(state, cells, lane ? before : before_warp, (int)(count - own_first),
                             places);
    if (state->threshold >= 0)
        fit &= has_dropped_cells(&state->detector, cells);
    __syncwarp();

    const int32_t through_lane = sum_through_lane(places->before[QUAD]);
    if (lane == WARP_SIZE - 1)
        tile->warp_sums[warp] = through_lane;
    if (own_thread() < 2)
        tile->cuts[own_thread()] = NO_CUT;
    fit = __syncthreads_and(fit);
    int32_t start = through_lane - places->before[QUAD];
    SHOAL_UNROLL
    for (int other = 0; other < TILE_WARPS - 1; other++)
        start += other < warp ? tile->warp_sums[other] : 0;
    SHOAL_UNROLL
    for (int k = 0; k <= QUAD; k++)
        places->before[k] += start;

    SHOAL_UNROLL
    for (int k = 0; k < QUAD; k++) {
        const int place = places->before[k] & PLACE_MASK, row = places->before[k + 1] >> ROW_SHIFT;
        const loaded_cell *cell = &cells[k];
        if (!stays(places, k))
            continue;
        tile->cells[place] = {{cell->channels[0], cell->channels[1]}, cell->weight, 0};
        tile->modules[place] = cell->module;
        keys_of(tile)[place] = row * ONE_ROW + ONE_ROW / 2 + cell->channels[0];
    }
    note_cut(tile, places);
    __syncthreads();
    return fit;
}

/* ---- Linking. A thread has every TILE_THREADS-th of the block's own cells, ROUNDS in all, and
 * works on them side by side, so that their loads overlap. ---- */

/* For each cell, the first up to it whose key is at least `least`. */
template <int ROUNDS>
SHOAL_FN void search_keys(const int32_t *keys, const int32_t least[ROUNDS], int cells[ROUNDS]) {
    for (bool far = true; far;) {
        far = false;
        SHOAL_UNROLL
        for (int k = 0; k < ROUNDS; k++)
            if (keys[cells[k] - NEAR_KEYS] >= least[k]) {
                cells[k] -= NEAR_KEYS;
                far = true;
            }
    }
    SHOAL_UNROLL
    for (int step = NEAR_KEYS / 2; step > 0; step /= 2) {
        SHOAL_UNROLL
        for (int k = 0; k < ROUNDS; k++)
            cells[k] -= keys[cells[k] - step] >= least[k] ? step : 0;
    }
}

/* Makes the lowest cell that touches each from before its parent. The others that do are of that
 * cluster already, unless nothing lies between the left or above left, and the above right. A break
 * is those two in one word, or -1. */
template <int ROUNDS>
SHOAL_FN void link_to_lowest(tile_memory *tile, const int cells[ROUNDS], int corner,
                             int breaks[ROUNDS]) {
    const int32_t *keys = keys_of(tile);
    int32_t least[ROUNDS], key[ROUNDS];
    int lowest[ROUNDS], beyond_left[ROUNDS];
    bool has_left[ROUNDS];
    SHOAL_UNROLL
    for (int k = 0; k < ROUNDS; k++) {
        lowest[k] = cells[k];
        least[k] = keys[cells[k]] - ONE_ROW - corner;
        has_left[k] = keys[cells[k]] - keys[cells[k] - 1] <= 1;
    }
    search_keys<ROUNDS>(keys, least, lowest);
    SHOAL_UNROLL
    for (int k = 0; k < ROUNDS; k++) {
        key[k] = keys[beyond_left[k] = lowest[k]];
        breaks[k] = key[k] <= least[k] + 2 * corner ? lowest[k] : cells[k] - has_left[k];
    }
    for (bool more = corner; more;) {
        more = false;
        SHOAL_UNROLL
        for (int k = 0; k < ROUNDS; k++) {
            key[k] = keys[beyond_left[k] += key[k] == least[k]];
            more |= key[k] == least[k];
        }
    }
    SHOAL_UNROLL
    for (int k = 0; k < ROUNDS; k++) {
        tile->parent[cells[k]] = breaks[k];
        breaks[k] = key[k] == least[k] + 2 * corner && (has_left[k] || beyond_left[k] > lowest[k])
                        ? (has_left[k] ? cells[k] - 1 : lowest[k]) << ROW_SHIFT | beyond_left[k]
                        : -1;
    }
}

template <int ROUNDS> SHOAL_FN void mend_breaks(tile_memory *tile, int breaks[ROUNDS]) {
    for (;;) {
        int pair = -1;
        SHOAL_UNROLL
        for (int k = 0; k < ROUNDS; k++)
            pair = max(pair, breaks[k]);
        if (pair < 0)
            return;
        SHOAL_UNROLL
        for (int k = 0; k < ROUNDS; k++)
            breaks[k] = breaks[k] == pair ? -1 : breaks[k];
        unite_unseen(tile->parent, pair >> ROW_SHIFT, pair & PLACE_MASK);
    }
}

template <int ROUNDS>
SHOAL_FN void climb_to_roots(const tile_memory *tile, const int cells[ROUNDS], int roots[ROUNDS]) {
    SHOAL_UNROLL
    for (int k = 0; k < ROUNDS; k++)
        roots[k] = tile->parent[cells[k]];
    for (int moved = 1; moved;) {
        moved = 0;
        SHOAL_UNROLL
        for (int k = 0; k < ROUNDS; k++) {
            const int above = tile->parent[roots[k]];
            roots[k] = tile->parent[above];
            moved |= roots[k] ^ above;
        }
    }
}

/* Tags the kept cells from `begin` to `end`, replaces their parents by the tile's own cluster
 * numbers, and lists the roots. Returns their count. Threads beyond the end repeat the
 * last cell. */
template <int ROUNDS>
SHOAL_FN int number_clusters(tile_memory *tile, int begin, int end, bool joins_corners) {
    const int thread = own_thread(), lane = thread % WARP_SIZE;
    int cells[ROUNDS], breaks[ROUNDS], roots[ROUNDS];
    SHOAL_UNROLL
    for (int k = 0; k < ROUNDS; k++)
        cells[k] = min(begin + k * TILE_THREADS + thread, end - 1);
    link_to_lowest<ROUNDS>(tile, cells, joins_corners, breaks);
    __syncthreads();
    mend_breaks<ROUNDS>(tile, breaks);
    __syncthreads();
    climb_to_roots<ROUNDS>(tile, cells, roots);
    SHOAL_UNROLL
    for (int k = 0; k < ROUNDS; k++) {
        tile->cells[cells[k]].tag = keys_of(tile)[cells[k]] >> COLUMN_BITS << ROW_SHIFT | roots[k];
        roots[k] -= begin;
        const uint32_t bits = __ballot_sync(ALL_LANES, roots[k] == k * TILE_THREADS + thread);
        if (lane == 0)
            tile->root_bits[k * TILE_WARPS + thread / WARP_SIZE] = bits;
    }
    if (thread == 0)
        tile->cells[end].tag = INT32_MAX; /* a row that stops every sum */
    __syncthreads();

    const uint32_t own = lane < ROUNDS * TILE_WARPS ? tile->root_bits[lane] : 0;
    const int through = sum_through_lane(count_bits(own));
    SHOAL_UNROLL
    for (int k = 0; k < ROUNDS; k++) {
        const uint32_t root = roots[k], word = root / WORD_BITS;
        const int cluster = __shfl_sync(ALL_LANES, through, word) -
                            count_bits(__shfl_sync(ALL_LANES, own, word) >> root % WORD_BITS);
        tile->parent[cells[k]] = cluster;
        if (roots[k] == k * TILE_THREADS + thread)
            tile->roots[cluster] = (uint16_t)cells[k];
    }
    return __shfl_sync(ALL_LANES, through, WARP_SIZE - 1);
}

/* ---- Counting the clusters before a tile ---- */

/* Adds those of the tiles since this block's last, of which each other block has one. Returns false
 * on all threads if one of them gave up. */
SHOAL_FN bool add_clusters_since_last(const volatile int32_t *counts, int32_t number,
                                      tile_memory *tile) {
    enum { AT_ONCE = 3 };
    int32_t sum = 0;
    bool fit = true;
    for (int32_t first = max(number - (int32_t)gridDim.x + 1, 0) + own_thread(); first < number;
         first += AT_ONCE * TILE_THREADS) {
        int32_t seen[AT_ONCE];
        SHOAL_UNROLL
        for (int k = 0; k < AT_ONCE; k++)
            seen[k] = first + k * TILE_THREADS < number ? counts[first + k * TILE_THREADS] : 0;
        SHOAL_UNROLL
        for (int k = 0; k < AT_ONCE; k++) {
            while (seen[k] == COUNT_PENDING)
                seen[k] = counts[first + k * TILE_THREADS];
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

SHOAL_FN void prefetch_module(const detector_tables *detector, uint64_t id) {
    if (detector->is_dense && id - detector->lowest_id < detector->slot_count)
        asm volatile(
            "prefetch.global.L1 [%0];" ::"l"(&detector->slots[id - detector->lowest_id].design));
}

/* Returns whether the sensor has the cells. */
template <bool HAS_EDGES>
SHOAL_FN bool sum_cluster(const detector_tables *detector, const tile_memory *tile, int root,
                          sensor *on, cluster_sums *sums) {
    const cell_record *next = &tile->cells[root];
    cell_record cell = *next;
    *sums = sums_about(cell.channels);
    const double *edges[2] = {NULL, NULL};
    if (!HAS_EDGES) /* the sums need no sensor, and it arrives meanwhile */
        prefetch_module(detector, tile->modules[root]);
    else if (!find_sensor(detector, tile->modules[root], on))
        return false;
    SHOAL_UNROLL
    for (int axis = 0; axis < 2 && HAS_EDGES; axis++)
        edges[axis] = edges_of(detector, on, axis);
    /* The cluster ends where a row has none of it. */
    for (int32_t last_tag = cell.tag; cell.tag <= last_tag; cell = *++next) {
        if ((cell.tag & PLACE_MASK) != root)
            continue;
        if (HAS_EDGES && !has_cell(on, cell.channels))
            return false;
        add_cell(sums, edges, cell.channels, cell.weight);
        last_tag = (cell.tag | PLACE_MASK) + (1 << ROW_SHIFT);
    }
    return (HAS_EDGES || find_sensor(detector, tile->modules[root], on)) &&
           has_cell(on, sums->lowest) && has_cell(on, sums->highest);
}

/* The first sums come before the wait for the other blocks' counts, which arrive meanwhile. Returns
 * the clusters before the tile, or COUNT_GAVE_UP. */
template <bool HAS_EDGES>
SHOAL_FN int32_t measure_clusters(const cells_state *state, tile_memory *tile, int32_t number,
                                  int clusters) {
    for (int round = 0; round == 0 || round < clusters; round += TILE_THREADS) {
        const int cluster = round + own_thread();
        sensor on;
        cluster_sums sums;
        const bool fit =
            cluster >= clusters ||
            sum_cluster<HAS_EDGES>(&state->detector, tile, tile->roots[cluster], &on, &sums);
        if (round == 0 && !add_clusters_since_last((int32_t *)state->tile_scratch, number, tile))
            return COUNT_GAVE_UP;
        const int32_t row = tile->clusters_before + cluster;
        if (!fit)
            state->tally->verdict = TILES_GAVE_UP;
        else if (cluster < clusters && row < state->room)
            write_measurement(state, row, &on, &sums, HAS_EDGES);
    }
    return tile->clusters_before;
}

/* All that write_labels needs of the places, in one register: the first, above a bit a cell. */
SHOAL_FN uint32_t kept_cells(const quad_places *places) {
    uint32_t kept = (places->before[0] & PLACE_MASK) << QUAD;
    SHOAL_UNROLL
    for (int k = 0; k < QUAD; k++)
        kept |= stays(places, k) << k;
    return kept;
}

/* For the cells that the thread loaded, as far as they are from `begin` to `end`. */
SHOAL_FN void write_labels(const tile_memory *tile, uint32_t kept, int begin, int end,
                           int32_t before, int32_t *labels) {
    const int first = own_thread() * QUAD;
    int32_t found[QUAD];
    SHOAL_UNROLL
    for (int k = 0, place = kept / (1 << QUAD); k < QUAD; place += kept >> k++ & 1)
        found[k] = kept >> k & 1 ? before + tile->parent[place] : NO_SET;
    if (first >= begin && first + QUAD <= end && (uintptr_t)labels % sizeof(int4) == 0) {
        *(int4 *)(labels + first) = make_int4(found[0], found[1], found[2], found[3]);
        return;
    }
    SHOAL_UNROLL
    for (int k = 0; k < QUAD; k++)
        if (first + k >= begin && first + k < end)
            labels[first + k] = found[k];
}

/* Takes the clusters up to the end of the block's last tile, and returns those up to this one's
 * end. It returns COUNT_GAVE_UP if this tile or an earlier one is unfit, and then none waits for
 * more. */
template <column_layout LAYOUT, bool HAS_EDGES>
SHOAL_FN int32_t cluster_tile(const cells_state *state, tile_memory *tile, int32_t number,
                              int32_t count, int32_t before) {
    volatile int32_t *counts = (int32_t *)state->tile_scratch;
    const uint32_t first = (uint32_t)number * TILE_CELLS, next = first + gridDim.x * TILE_CELLS;
    quad_places places;
    prefetch_cells(state, next, min(next + TILE_CELLS, (uint32_t)count));
    const bool fit = fill_tile<LAYOUT>(state, tile, first, count, &places);
    const uint32_t kept = kept_cells(&places);
    const int32_t opening = number > 0 ? tile->cuts[0] : 0, closing = tile->cuts[1];
    if (!fit || opening == NO_CUT || closing == NO_CUT) {
        if (own_thread() == 0) {
            counts[number] = COUNT_GAVE_UP;
            state->tally->verdict = TILES_GAVE_UP;
        }
        return COUNT_GAVE_UP;
    }

    const int begin = opening & PLACE_MASK, end = closing & PLACE_MASK;
    int clusters = 0;
    if (end - begin > USUAL_ROUNDS * TILE_THREADS)
        clusters = number_clusters<QUAD>(tile, begin, end, state->joins_corners);
    else if (end > begin)
        clusters = number_clusters<USUAL_ROUNDS>(tile, begin, end, state->joins_corners);
    if (own_thread() == 0) {
        counts[number] = clusters;
        tile->clusters_before = before;
    }
    __syncthreads();

    before = measure_clusters<HAS_EDGES>(state, tile, number, clusters);
    if (before == COUNT_GAVE_UP)
        return COUNT_GAVE_UP;
    write_labels(tile, kept, opening >> ROW_SHIFT, min(closing >> ROW_SHIFT, (int)(count - first)),
                 before, state->sets.labels + first);
    return before + clusters;
}

template <column_layout LAYOUT, bool HAS_EDGES>
static __global__ void __launch_bounds__(TILE_THREADS, TILE_BLOCKS)
    tiles_kernel(const __grid_constant__ cells_state state) {
    __shared__ tile_memory tile;
    const int32_t count = (int32_t)length_within(state.n_cells, state.count);
    const int32_t tiles = (int32_t)divide_up(max(count, 0), TILE_CELLS);
    prefetch_cells(&state, blockIdx.x * TILE_CELLS,
                   min((int32_t)(blockIdx.x + 1) * TILE_CELLS, max(count, 0)));
    for (int64_t number = thread_number(); number < tiles; number += gridDim.x * TILE_THREADS)
        ((int32_t *)state.tile_scratch)[number] = COUNT_PENDING;
    if (thread_number() == 0) {
        state.tally->clusters = state.tally->has_descent = 0;
        state.tally->verdict = count < 0 ? TILES_GAVE_UP : TILES_DONE;
    }
    if (own_thread() < NEAR_KEYS)
        tile.padded_keys[own_thread()] = -2 * ONE_ROW;
    meet();

    int32_t clusters = 0;
    for (int32_t number = blockIdx.x; number < tiles && clusters != COUNT_GAVE_UP;
         number += gridDim.x) {
        clusters = cluster_tile<LAYOUT, HAS_EDGES>(&state, &tile, number, count, clusters);
        if (number == tiles - 1 && own_thread() == 0)
            state.tally->clusters = (uint64_t)max(clusters, 0);
    }
    meet();
    if (thread_number() == 0) {
        const cell_tally *tally = state.tally;
        report_tiles(&state, (int64_t)tally->clusters,
                     tally->verdict == TILES_GAVE_UP ? TILES_GAVE_UP
                     : tally->has_descent            ? TILES_DONE_IF_NO_REPEAT
                                                     : TILES_DONE);
    }
}

size_t shoal_cuda_cell_tile_bytes(const shoal_context *, int32_t cells) {
    return sizeof(int32_t) * (size_t)divide_up(cells, TILE_CELLS);
}

#define TILE_KERNELS(layout)                                                                       \
    {                                                                                              \
        {(const void *)tiles_kernel<layout, false>, TILE_THREADS}, {                               \
            (const void *)tiles_kernel<layout, true>, TILE_THREADS                                 \
        }                                                                                          \
    }

void shoal_cuda_cluster_in_tiles(shoal_context *context, const void *opaque, int64_t cells) {
    static resident_kernel kernels[][2] = {TILE_KERNELS(ANY_COLUMNS), TILE_KERNELS(NARROW_QUADS),
                                           TILE_KERNELS(QUADS)};
    const cells_state *state = (const cells_state *)opaque;
    if (!state) {
        for (int k = 0; k < 2 * COUNT_OF(kernels); k++)
            shoal_cuda_resident_blocks(context, &kernels[k / 2][k % 2]);
        return;
    }
    resident_kernel *kernel = &kernels[layout_of(state->in)][state->detector.has_edges];
    const int resident = shoal_cuda_resident_blocks(context, kernel);
    shoal_cuda_launch_together(context, kernel, state, SHOAL_MIN(cells / TILE_CELLS + 1, resident));
}

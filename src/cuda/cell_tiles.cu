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
    SUMMING_THREADS = TILE_THREADS - WARP_SIZE,
    WINDOW_CELLS = TILE_THREADS * QUAD,
    TILE_CELLS = SUMMING_THREADS * QUAD, /* a cut must come among the last warp's cells */
    WINDOW_WORDS = WINDOW_CELLS / WORD_BITS,
    /* A key is a row number and a column. The number grows by 2 at a cut, so keys ascend in a tile.
     */
    ONE_ROW = 1 << COLUMN_BITS,
    NEAR_KEYS = 16, /* the row above mostly begins within this many */
};

/* What a tile tells the others, if not its number of clusters. */
enum { COUNT_PENDING = -1, COUNT_GAVE_UP = -2 };

/* One scan finds each cell's place among the kept ones, in the low half, and its row's number. */
enum { ROW_SHIFT = 16, PLACE_MASK = (1 << ROW_SHIFT) - 1, NO_CUT = -1 };

/* The arrays hold the cells that the threshold keeps. */
typedef struct tile_memory {
    cell_record cells[WINDOW_CELLS]; /* a tag is the row's number, above the root */
    uint64_t modules[WINDOW_CELLS];
    int32_t padded_keys[NEAR_KEYS + WINDOW_CELLS];
    int32_t parent[WINDOW_CELLS]; /* and then each cell's cluster */
    uint16_t roots[WINDOW_CELLS]; /* of each cluster */
    uint32_t root_bits[WINDOW_WORDS];
    int32_t warp_sums[TILE_WARPS];
    int32_t cuts[2], kept_before_cuts[2]; /* where the block's own cells begin and end */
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

/* For the first warp and the last: notes the first cut after the warp's first cell. */
SHOAL_FN void note_cut(tile_memory *tile, int side, const quad_places *places) {
    const int lane = own_thread() % WARP_SIZE;
    int cut = NO_CUT, kept = 0;
    SHOAL_UNROLL
    for (int k = QUAD - 1; k >= 0; k--)
        if (is_cut(places, k) && (k > 0 || lane > 0)) {
            cut = own_thread() * QUAD + k;
            kept = places->before[k] & PLACE_MASK;
        }
    const uint32_t having = __ballot_sync(ALL_LANES, cut != NO_CUT);
    if (lane == (having ? lowest_bit(having) : 0)) {
        tile->cuts[side] = cut;
        tile->kept_before_cuts[side] = kept;
    }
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
    load_place<LAYOUT>(state, min(max(first + warp * (WARP_SIZE * QUAD), 1U), count) - 1,
                       &before_warp);
    bool fit = load_cells<LAYOUT>(state, own_first, count, cells);
    const loaded_cell before = cell_of_lane_before(&cells[QUAD - 1]);
    fit &= compare_neighbors(state, cells, lane ? before : before_warp, (int)(count - own_first),
                             places);
    if (state->threshold >= 0)
        fit &= has_dropped_cells(&state->detector, cells);
    __syncwarp();

    const int32_t through_lane = sum_through_lane(places->before[QUAD]);
    if (lane == WARP_SIZE - 1)
        tile->warp_sums[warp] = through_lane;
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
    if (warp == 0 || warp == TILE_WARPS - 1)
        note_cut(tile, warp != 0, places);
    __syncthreads();
    return fit;
}

/* ---- Linking. From here on, a thread has every TILE_THREADS-th of the kept cells. ---- */

SHOAL_FN int cell_of_thread(int k) {
    return k * TILE_THREADS + own_thread();
}

/* The first cell, up to `cell`, whose key is at least `least`. */
SHOAL_FN int first_key_from(const int32_t *keys, int cell, int32_t least) {
    while (keys[cell - NEAR_KEYS] >= least)
        cell -= NEAR_KEYS;
    SHOAL_UNROLL
    for (int step = NEAR_KEYS / 2; step > 0; step /= 2)
        cell -= keys[cell - step] >= least ? step : 0;
    return cell;
}

/* Makes the lowest cell that touches this one from before its parent. The others that do are of
 * that cluster already, unless nothing lies between the left or above left, and the above right.
 * Returns those two in one word, or -1. */
SHOAL_FN int link_to_lowest(tile_memory *tile, int cell, int corner) {
    const int32_t *keys = keys_of(tile), own = keys[cell], above = own - ONE_ROW;
    const bool has_left = own - keys[cell - 1] <= 1;
    const int lowest = first_key_from(keys, cell, above - corner);
    int32_t key = keys[lowest];
    tile->parent[cell] = key <= above + corner ? lowest : cell - has_left;

    int beyond_left = lowest;
    while (key < above)
        key = keys[++beyond_left];
    return key == above + corner && (has_left || beyond_left > lowest)
               ? (has_left ? cell - 1 : lowest) << ROW_SHIFT | beyond_left
               : -1;
}

/* Gives the thread's cells their roots, and marks the roots. Cells of other blocks are their own.
 */
SHOAL_FN void find_roots(tile_memory *tile, int begin, int end, bool joins_corners,
                         int roots[QUAD]) {
    int breaks[QUAD];
    SHOAL_UNROLL
    for (int k = 0; k < QUAD; k++) {
        const int cell = cell_of_thread(k);
        breaks[k] = -1;
        if (cell >= begin && cell < end)
            breaks[k] = link_to_lowest(tile, cell, joins_corners);
        else
            tile->parent[cell] = cell;
        __syncwarp();
    }
    __syncthreads();
    for (int pair; (pair = max(max(breaks[0], breaks[1]), max(breaks[2], breaks[3]))) >= 0;) {
        SHOAL_UNROLL
        for (int k = 0; k < QUAD; k++)
            breaks[k] = breaks[k] == pair ? -1 : breaks[k];
        unite(tile->parent, pair >> ROW_SHIFT, pair & PLACE_MASK);
    }
    __syncthreads();

    SHOAL_UNROLL
    for (int k = 0; k < QUAD; k++)
        roots[k] = tile->parent[cell_of_thread(k)];
    for (int moved = 1; moved;) {
        moved = 0;
        SHOAL_UNROLL
        for (int k = 0; k < QUAD; k++) {
            const int above = tile->parent[roots[k]];
            roots[k] = tile->parent[above];
            moved |= roots[k] ^ above;
        }
    }
    SHOAL_UNROLL
    for (int k = 0; k < QUAD; k++) {
        const int cell = cell_of_thread(k);
        /* Past the end, the row's number stops the sums. */
        tile->cells[cell].tag =
            cell < end ? keys_of(tile)[cell] >> COLUMN_BITS << ROW_SHIFT | roots[k] : INT32_MAX;
        const uint32_t bits =
            __ballot_sync(ALL_LANES, roots[k] == cell && cell >= begin && cell < end);
        if (cell % WARP_SIZE == 0)
            tile->root_bits[cell / WORD_BITS] = bits;
    }
    __syncthreads();
}

/* Replaces the parents by the tile's own cluster numbers, and lists the roots. Returns their count.
 */
SHOAL_FN int number_roots(tile_memory *tile, int begin, int end, const int roots[QUAD]) {
    static_assert(WINDOW_WORDS - WARP_SIZE <= 0, "a lane counts each word");
    const int lane = own_thread() % WARP_SIZE;
    const uint32_t own = lane < WINDOW_WORDS ? tile->root_bits[lane] : 0;
    const int through = sum_through_lane(count_bits(own));
    SHOAL_UNROLL
    for (int k = 0; k < QUAD; k++) {
        const uint32_t root = roots[k], word = root / WORD_BITS;
        const int cell = cell_of_thread(k);
        const int cluster = __shfl_sync(ALL_LANES, through, word) -
                            count_bits(__shfl_sync(ALL_LANES, own, word) >> root % WORD_BITS);
        tile->parent[cell] = cluster;
        if (roots[k] == cell && cell >= begin && cell < end)
            tile->roots[cluster] = (uint16_t)root;
    }
    return __shfl_sync(ALL_LANES, through, WARP_SIZE - 1);
}

/* ---- Counting the clusters before a tile ---- */

/* Those of the tiles since this block's last, of which each other block has one. For one warp. */
SHOAL_FN int32_t clusters_since_last(const volatile int32_t *counts, int32_t tile) {
    enum { AT_ONCE = 8 };
    int32_t sum = 0;
    bool gave_up = false;
    for (int32_t first = max(tile - (int32_t)gridDim.x + 1, 0) + own_thread() % WARP_SIZE;
         first < tile; first += AT_ONCE * WARP_SIZE) {
        int32_t seen[AT_ONCE];
        for (bool pending = true; pending;) {
            SHOAL_UNROLL
            for (int k = 0; k < AT_ONCE; k++)
                seen[k] = first + k * WARP_SIZE < tile ? counts[first + k * WARP_SIZE] : 0;
            pending = false;
            SHOAL_UNROLL
            for (int k = 0; k < AT_ONCE; k++)
                pending |= seen[k] == COUNT_PENDING;
        }
        SHOAL_UNROLL
        for (int k = 0; k < AT_ONCE; k++) {
            gave_up |= seen[k] == COUNT_GAVE_UP;
            sum += seen[k];
        }
    }
    return __any_sync(ALL_LANES, gave_up) ? COUNT_GAVE_UP : sum_of_lanes(sum);
}

/* ---- Measuring ---- */

/* Returns whether the sensor has the cells. */
template <bool HAS_EDGES>
SHOAL_FN bool sum_cluster(const detector_tables *detector, const tile_memory *tile, int root,
                          sensor *on, cluster_sums *sums) {
    const cell_record *next = &tile->cells[root];
    cell_record cell = *next;
    *sums = sums_about(cell.channels);
    const double *edges[2] = {NULL, NULL};
    if (!find_sensor(detector, tile->modules[root], on))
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
    return has_cell(on, sums->lowest) && has_cell(on, sums->highest);
}

/* Unlike __syncthreads, warps may reach this by different paths. */
SHOAL_FN void meet_counting_warp() {
    __syncwarp();
    asm volatile("barrier.sync 1, %0;" ::"n"((int)TILE_THREADS) : "memory");
}

/* The first sums are made while the last warp finds out where they go. */
template <bool HAS_EDGES>
SHOAL_FN bool measure_clusters(const cells_state *state, const tile_memory *tile, int clusters) {
    bool fit = true;
    for (int round = 0; round == 0 || round < clusters; round += SUMMING_THREADS) {
        const int cluster = round + own_thread();
        sensor on;
        cluster_sums sums;
        if (cluster < clusters)
            fit &= sum_cluster<HAS_EDGES>(&state->detector, tile, tile->roots[cluster], &on, &sums);
        if (round == 0)
            meet_counting_warp();
        const int32_t before = tile->clusters_before;
        if (cluster < clusters && fit && before != COUNT_GAVE_UP && before + cluster < state->room)
            write_measurement(state, before + cluster, &on, &sums, HAS_EDGES);
    }
    return fit;
}

/* For the cells that the thread loaded, as far as they are from `begin` to `end`. */
SHOAL_FN void write_labels(const tile_memory *tile, const quad_places *places, int begin, int end,
                           int32_t before, int32_t *labels) {
    const int first = own_thread() * QUAD;
    int32_t found[QUAD];
    SHOAL_UNROLL
    for (int k = 0; k < QUAD; k++)
        found[k] =
            stays(places, k) ? before + tile->parent[places->before[k] & PLACE_MASK] : NO_SET;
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
    if (!fill_tile<LAYOUT>(state, tile, first, count, &places) ||
        (number > 0 && tile->cuts[0] == NO_CUT) || tile->cuts[1] == NO_CUT) {
        if (own_thread() == 0) {
            counts[number] = COUNT_GAVE_UP;
            state->tally->verdict = TILES_GAVE_UP;
        }
        return COUNT_GAVE_UP;
    }

    int roots[QUAD];
    const int begin = number > 0 ? tile->kept_before_cuts[0] : 0, end = tile->kept_before_cuts[1];
    find_roots(tile, begin, end, state->joins_corners, roots);
    const int clusters = number_roots(tile, begin, end, roots);
    if (own_thread() == 0)
        counts[number] = clusters;
    __syncthreads();

    if (own_thread() >= SUMMING_THREADS) {
        const int32_t since = clusters_since_last(counts, number);
        if (own_thread() == SUMMING_THREADS)
            tile->clusters_before = since == COUNT_GAVE_UP ? since : before + since;
        meet_counting_warp();
    } else if (!measure_clusters<HAS_EDGES>(state, tile, clusters)) {
        state->tally->verdict = TILES_GAVE_UP;
    }
    before = tile->clusters_before;
    if (before == COUNT_GAVE_UP)
        return COUNT_GAVE_UP;
    write_labels(tile, &places, number > 0 ? tile->cuts[0] : 0,
                 min(tile->cuts[1], (int)(count - first)), before, state->sets.labels + first);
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
            shoal_cuda_residency(context, &kernels[k / 2][k % 2]);
        return;
    }
    resident_kernel *kernel = &kernels[layout_of(state->in)][state->detector.has_edges];
    const int resident = shoal_cuda_residency(context, kernel).blocks;
    shoal_cuda_launch_together(context, kernel, state, SHOAL_MIN(cells / TILE_CELLS + 1, resident));
}

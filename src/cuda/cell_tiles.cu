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

#ifndef V_THREADS
#define V_THREADS 384
#define V_CELLS 3
#define V_TILE 1024
#define V_BLOCKS 3
#endif

enum {
    TILE_THREADS = V_THREADS, /* about one for each cluster of a tracker's tile */
    SUMMING_THREADS = TILE_THREADS - WARP_SIZE,
    CELLS_PER_THREAD = V_CELLS,
    TILE_CELLS = V_TILE,
    WINDOW_CELLS = TILE_THREADS * CELLS_PER_THREAD,
    WINDOW_WORDS = WINDOW_CELLS / WORD_BITS,
    TILE_WORDS = TILE_CELLS / WORD_BITS,
    SPARE_WORDS = WINDOW_WORDS - TILE_WORDS, /* in which a cut must come */
    TILE_BLOCKS = V_BLOCKS,
    MAX_STRIDE = 1 << 16, /* so that offsets in a window are 32-bit */
};

/* What a tile tells the others, if not its number of clusters. */
enum { COUNT_PENDING = -1, COUNT_GAVE_UP = -2 };

/* Between cuts, a search meets only two rows. So two bits of the row, the column and two flags make
 * a key whose differences tell the neighbours. */
enum : uint32_t {
    AFTER_CUT = 1,
    DROPPED = 2,
    KEY_FLAGS = 3,
    ONE_COLUMN = 4,
    ONE_ROW = 1U << 30,
    COLUMN_LIMIT = 1U << 25, /* in size */
};

typedef struct tile_memory {
    cell_record cells[WINDOW_CELLS]; /* a tag is the root, above the key's flags */
    uint64_t modules[WINDOW_CELLS];
    uint32_t keys[WINDOW_CELLS];
    int32_t parent[WINDOW_CELLS];
    uint16_t roots[WINDOW_CELLS]; /* of each cluster */
    uint32_t cut_bits[WINDOW_WORDS];
    __align__(8) uint32_t root_bits[WINDOW_WORDS];
    int32_t clusters_before;
} tile_memory;

static_assert(WINDOW_WORDS <= 2 * WARP_SIZE && WINDOW_WORDS % 2 == 0 &&
                  SPARE_WORDS - WARP_SIZE <= 0,
              "a warp scans the words");

SHOAL_FN int cell_of_thread(int k) {
    return k * TILE_THREADS + (int)threadIdx.x;
}

/* ---- Loading ---- */

/* The bytes of a value. Nothing is computed from them yet, so that all loads are in flight at once.
 */
SHOAL_FN uint2 load_bytes(const column *from, int64_t first, int cell) {
    const char *at = from->data + first * from->stride + cell * (int32_t)from->stride;
    if (from->dtype == SHOAL_INT32 || from->dtype == SHOAL_UINT32 || from->dtype == SHOAL_FLOAT32)
        return make_uint2(__ldg((const uint32_t *)at), 0);
    if (from->dtype >= SHOAL_INT64)
        return __ldg((const uint2 *)at);
    return make_uint2(
        from->dtype >= SHOAL_INT16 ? __ldg((const uint16_t *)at) : __ldg((const uint8_t *)at), 0);
}

SHOAL_FN int64_t integer_of_bytes(uint2 bytes, shoal_dtype dtype) {
    if (dtype == SHOAL_INT32)
        return (int32_t)bytes.x;
    if (dtype == SHOAL_INT16 || dtype == SHOAL_INT8)
        return dtype == SHOAL_INT16 ? (int16_t)bytes.x : (int8_t)bytes.x;
    return (int64_t)((uint64_t)bytes.y << 32 | bytes.x);
}

/* Negative if the cell is dropped, and NaN if it is refused. */
SHOAL_FN float weight_of_bytes(uint2 bytes, shoal_dtype dtype, double threshold) {
    if (dtype == SHOAL_FLOAT32) {
        const float value = __uint_as_float(bytes.x);
        return !(value >= 0 && value <= FLT_MAX) ? NAN : value > (float)threshold ? value : -1;
    }
    const int64_t whole = integer_of_bytes(bytes, dtype);
    const double value = dtype == SHOAL_FLOAT64  ? __longlong_as_double(whole)
                         : dtype == SHOAL_UINT64 ? (double)(uint64_t)whole
                                                 : (double)whole;
    return !is_activation(value) ? NAN : value > threshold ? (float)value : -1;
}

/* With USUAL, the channels are known to be int32 and the activations float32. */
template <bool USUAL> SHOAL_FN column typed_column(const cells_state *state, int which) {
    column typed = state->in[which];
    if (USUAL && which != CELL_MODULE)
        typed.dtype = which == CELL_ACTIVATION ? SHOAL_FLOAT32 : SHOAL_INT32;
    return typed;
}

/* Beyond the input's end, its last cell stands in. Returns whether the values are fit for a tile.
 */
template <bool USUAL>
SHOAL_FN bool load_cells(const cells_state *state, tile_memory *tile, int64_t first, int last) {
    uint2 bytes[CELL_COLUMNS][CELLS_PER_THREAD];
    SHOAL_UNROLL
    for (int which = CELL_CHANNEL0; which < CELL_COLUMNS; which++) {
        const column from = typed_column<USUAL>(state, which);
        SHOAL_UNROLL
        for (int k = 0; k < CELLS_PER_THREAD; k++)
            bytes[which][k] = (USUAL && which != CELL_MODULE) || from.data
                                  ? load_bytes(&from, first, min(cell_of_thread(k), last))
                                  : make_uint2(which == CELL_ACTIVATION, 0);
    }
    bool fit = true;
    SHOAL_UNROLL
    for (int k = 0; k < CELLS_PER_THREAD; k++) {
        cell_record cell;
        SHOAL_UNROLL
        for (int axis = 0; axis < 2; axis++) {
            const shoal_dtype dtype = typed_column<USUAL>(state, CELL_CHANNEL0 + axis).dtype;
            const int64_t channel = integer_of_bytes(bytes[CELL_CHANNEL0 + axis][k], dtype);
            cell.channels[axis] = (int32_t)channel;
            fit &= is_channel(channel, dtype);
        }
        cell.weight =
            weight_of_bytes(bytes[CELL_ACTIVATION][k],
                            typed_column<USUAL>(state, CELL_ACTIVATION).dtype, state->threshold);
        cell.tag = 0;
        fit &= !isnan(cell.weight) & ((uint32_t)cell.channels[0] + COLUMN_LIMIT < 2 * COLUMN_LIMIT);
        tile->cells[cell_of_thread(k)] = cell;
        tile->modules[cell_of_thread(k)] =
            (uint64_t)integer_of_bytes(bytes[CELL_MODULE][k], state->in[CELL_MODULE].dtype);
    }
    return fit;
}

/* The block's next tile arrives in L2 while it works on this one. */
SHOAL_FN void prefetch_tile(const cells_state *state, int64_t first, int64_t count) {
    enum { CELLS_PER_LINE = 16 };
    const int64_t cell = first + threadIdx.x * CELLS_PER_LINE;
    if (threadIdx.x >= TILE_CELLS / CELLS_PER_LINE || cell >= count)
        return;
    SHOAL_UNROLL
    for (int which = CELL_CHANNEL0; which < CELL_COLUMNS; which++)
        if (const column *from = &state->in[which]; from->data)
            asm volatile("prefetch.global.L2 [%0];" ::"l"(from->data + cell * from->stride));
}

/* Makes the keys and marks the cuts. Returns whether the cells are in order. */
SHOAL_FN bool compare_neighbors(const cells_state *state, tile_memory *tile, int last) {
    bool sorted = true, descends = false;
    SHOAL_UNROLL
    for (int k = 0; k < CELLS_PER_THREAD; k++) {
        const int i = cell_of_thread(k);
        const cell_record cell = tile->cells[i];
        const int2 before = *(const int2 *)tile->cells[max(i - 1, 0)].channels;
        const uint64_t module = tile->modules[i], module_before = tile->modules[max(i - 1, 0)];
        const uint32_t step = (uint32_t)cell.channels[1] - (uint32_t)before.y;
        const bool cut = module != module_before || step > 1 || i > last || i == 0;
        descends |= module < module_before;
        sorted &= module != module_before || cell.channels[1] > before.y ||
                  (step == 0 && cell.channels[0] >= before.x);
        tile->keys[i] = (uint32_t)cell.channels[1] * ONE_ROW +
                        (uint32_t)cell.channels[0] * ONE_COLUMN + (cell.weight < 0 ? DROPPED : 0) +
                        (cut ? AFTER_CUT : 0);
        const uint32_t cuts = __ballot_sync(ALL_LANES, cut);
        if (i % WARP_SIZE == 0)
            tile->cut_bits[i / WORD_BITS] = cuts;
    }
    if (descends && !state->tally->has_descent)
        state->tally->has_descent = 1;
    return sorted;
}

/* The first cut after this word's first cell, within SPARE_WORDS words, or -1. */
SHOAL_FN int first_cut(const tile_memory *tile, int word) {
    const int lane = threadIdx.x % WARP_SIZE;
    const uint32_t bits =
        lane < SPARE_WORDS ? tile->cut_bits[word + lane] & ~(uint32_t)(lane == 0) : 0;
    const uint32_t having = __ballot_sync(ALL_LANES, bits != 0);
    const int place = (word + lane) * WORD_BITS + lowest_bit(bits);
    return having ? __shfl_sync(ALL_LANES, place, lowest_bit(having)) : -1;
}

/* ---- Linking ---- */

/* Makes the lowest cell that touches cell `i` its parent. The others that do also touch each other
 * in turn, but for one break. Returns the cell before that break, which is left to unite, or -1. */
SHOAL_FN int link_to_lowest(tile_memory *tile, int i, uint32_t corner) {
    const uint32_t own = tile->keys[i];
    int lowest = i, apart = -1;
    uint32_t last_gap = 0;
    uint32_t key = own & DROPPED ? AFTER_CUT : own;
    for (int other = i - 1; !(key & AFTER_CUT); other--) {
        key = tile->keys[other];
        const uint32_t gap = (own | KEY_FLAGS) - (key | KEY_FLAGS);
        if (gap > ONE_ROW + corner)
            break;
        if ((gap <= ONE_COLUMN || gap >= ONE_ROW - corner) && !(key & DROPPED)) {
            const uint32_t jump = gap - last_gap; /* left to above, or across a missing above */
            if (jump == ONE_ROW - corner - ONE_COLUMN || jump == 2 * ONE_COLUMN)
                apart = lowest;
            lowest = other;
            last_gap = gap;
        }
    }
    tile->parent[i] = lowest;
    return apart;
}

/* Gives each of the thread's cells its root, or -1 if it has none here, and marks the roots. */
SHOAL_FN void find_roots(tile_memory *tile, int begin, int end, bool joins_corners,
                         int roots[CELLS_PER_THREAD]) {
    int apart[CELLS_PER_THREAD];
    SHOAL_UNROLL
    for (int k = 0; k < CELLS_PER_THREAD; k++) {
        const int i = cell_of_thread(k);
        apart[k] = i >= begin && i < end ? link_to_lowest(tile, i, joins_corners * ONE_COLUMN) : -1;
        __syncwarp();
    }
    __syncthreads();
    SHOAL_UNROLL
    for (int k = 0; k < CELLS_PER_THREAD; k++) {
        if (apart[k] >= 0)
            unite_unseen(tile->parent, apart[k], tile->parent[cell_of_thread(k)]);
        __syncwarp();
    }
    __syncthreads();
    SHOAL_UNROLL
    for (int k = 0; k < CELLS_PER_THREAD; k++) {
        const int i = cell_of_thread(k);
        const uint32_t flags = tile->keys[i] & KEY_FLAGS;
        int root = -1;
        if (i >= begin && i < end && !(flags & DROPPED))
            for (int above = tile->parent[i]; above != root; above = tile->parent[root])
                root = above;
        roots[k] = root;
        tile->cells[i].tag = root * (KEY_FLAGS + 1) + flags;
        const uint32_t bits = __ballot_sync(ALL_LANES, root == i);
        if (i % WARP_SIZE == 0)
            tile->root_bits[i / WORD_BITS] = bits;
    }
    __syncthreads();
}

/* Replaces the parents by the tile's own cluster numbers, and lists the roots. Returns their count.
 */
SHOAL_FN int number_roots(tile_memory *tile, const int roots[CELLS_PER_THREAD]) {
    const int lane = threadIdx.x % WARP_SIZE;
    const uint64_t *pairs = (const uint64_t *)tile->root_bits;
    const int own = 2 * lane < WINDOW_WORDS ? __popcll(pairs[lane]) : 0,
              through = sum_through_lane(own);
    SHOAL_UNROLL
    for (int k = 0; k < CELLS_PER_THREAD; k++) {
        const int root = roots[k], pair = max(root, 0) / 64;
        const int cluster =
            __shfl_sync(ALL_LANES, through, pair) - __popcll(pairs[pair] >> (root & 63));
        tile->parent[cell_of_thread(k)] = root < 0 ? NO_SET : cluster;
        if (root == cell_of_thread(k))
            tile->roots[cluster] = (uint16_t)root;
    }
    return __shfl_sync(ALL_LANES, through, WARP_SIZE - 1);
}

/* ---- Counting the clusters before a tile ---- */

/* Those of the tiles since this block's last, of which each other block has one. For one warp. */
SHOAL_FN int32_t clusters_since_last(const int32_t *counts, int32_t tile) {
    enum { AT_ONCE = 8 };
    int32_t sum = 0;
    bool gave_up = false;
    for (int32_t first = max(tile - (int32_t)gridDim.x + 1, 0) + threadIdx.x % WARP_SIZE;
         first < tile; first += AT_ONCE * WARP_SIZE) {
        int32_t seen[AT_ONCE];
        for (bool pending = true; pending;) {
            SHOAL_UNROLL
            for (int k = 0; k < AT_ONCE; k++)
                seen[k] = first + k * WARP_SIZE < tile
                              ? *(const volatile int32_t *)&counts[first + k * WARP_SIZE]
                              : 0;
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
    return __any_sync(ALL_LANES, gave_up)
               ? COUNT_GAVE_UP
               : __shfl_sync(ALL_LANES, sum_through_lane(sum), WARP_SIZE - 1);
}

/* ---- Measuring ---- */

/* Returns whether the sensor has the cells. */
template <bool HAS_EDGES>
SHOAL_FN bool sum_cluster(const cells_state *state, const tile_memory *tile, int root, sensor *on,
                          cluster_sums *sums) {
    cell_record cell = tile->cells[root];
    *sums = sums_about(cell.channels);
    const double *edges[2] = {NULL, NULL};
    if (!find_sensor(&state->detector, tile->modules[root], on))
        return false;
    SHOAL_UNROLL
    for (int axis = 0; axis < 2 && HAS_EDGES; axis++)
        edges[axis] = edges_of(&state->detector, on, axis);
    int i = root;
    do {
        if (cell.tag >> 2 == root) {
            if (HAS_EDGES && !has_cell(on, cell.channels))
                return false;
            add_cell(sums, edges, cell.channels, cell.weight);
        }
        cell = tile->cells[++i];
    } while (!(cell.tag & AFTER_CUT) && cell.channels[1] - 1 <= sums->highest[1]);
    return has_cell(on, sums->lowest) && has_cell(on, sums->highest);
}

/* Unlike __syncthreads, warps may reach this by different paths. */
SHOAL_FN void meet_counting_warp() {
    __syncwarp();
    asm volatile("barrier.sync 1, %0;" ::"n"(TILE_THREADS) : "memory");
}

/* The first sums are made while the last warp finds out where they go. */
template <bool USUAL>
SHOAL_FN bool measure_clusters(const cells_state *state, const tile_memory *tile, int clusters) {
    bool fit = true;
    for (int round = 0; round == 0 || round < clusters; round += SUMMING_THREADS) {
        const int cluster = round + threadIdx.x;
        sensor on;
        cluster_sums sums;
#ifdef V_EARLY
        if (round == 0)
            meet_counting_warp();
#endif
        if (cluster < clusters)
            fit &= !USUAL && state->detector.has_edges
                       ? sum_cluster<true>(state, tile, tile->roots[cluster], &on, &sums)
                       : sum_cluster<false>(state, tile, tile->roots[cluster], &on, &sums);
#ifndef V_EARLY
        if (round == 0)
            meet_counting_warp();
#endif
        const int32_t before = tile->clusters_before;
        if (cluster < clusters && fit && before != COUNT_GAVE_UP && before + cluster < state->room)
            write_measurement(state, before + cluster, &on, &sums);
    }
    return fit;
}

SHOAL_FN bool has_dropped_cells(const cells_state *state, const tile_memory *tile) {
    bool fit = true;
    for (int i = threadIdx.x; i < TILE_CELLS; i += TILE_THREADS) {
        sensor on;
        if (tile->keys[i] & DROPPED)
            fit &= find_sensor(&state->detector, tile->modules[i], &on) &&
                   has_cell(&on, tile->cells[i].channels);
    }
    return fit;
}

SHOAL_FN void give_up(const cells_state *state) {
    state->tally->verdict = TILES_GAVE_UP;
}

/* Takes the clusters up to the end of the block's last tile, and returns those up to this one's
 * end. It returns COUNT_GAVE_UP if this tile or an earlier one is unfit, and then none waits for
 * more. */
template <bool USUAL>
SHOAL_FN int32_t cluster_tile(const cells_state *state, tile_memory *tile, int32_t number,
                              int32_t count, int32_t before) {
    int32_t *counts = (int32_t *)state->tile_scratch;
    const int64_t first = (int64_t)number * TILE_CELLS;
    const int last = (int)min(count - 1 - first, (int64_t)WINDOW_CELLS);
    bool fit = load_cells<USUAL>(state, tile, first, last);
    prefetch_tile(state, first + (int64_t)gridDim.x * TILE_CELLS, count);
    __syncthreads();
    fit &= compare_neighbors(state, tile, last);
    fit = __syncthreads_and(fit);
    int begin = number == 0 ? 0 : first_cut(tile, 0), end = first_cut(tile, TILE_WORDS);
    if (!fit || begin < 0 || end < 0) {
        if (threadIdx.x == 0) {
            *(volatile int32_t *)&counts[number] = COUNT_GAVE_UP;
            give_up(state);
        }
        return COUNT_GAVE_UP;
    }

    int roots[CELLS_PER_THREAD];
    end = min(end, last + 1);
    find_roots(tile, begin, end, state->joins_corners, roots);
    const int clusters = number_roots(tile, roots);
    if (threadIdx.x == 0)
        *(volatile int32_t *)&counts[number] = clusters;
    __syncthreads();

    if (threadIdx.x < SUMMING_THREADS) {
        fit = measure_clusters<USUAL>(state, tile, clusters);
    } else {
        const int32_t since = clusters_since_last(counts, number);
        if (threadIdx.x == SUMMING_THREADS)
            tile->clusters_before = since == COUNT_GAVE_UP ? since : before + since;
        meet_counting_warp();
    }
    before = tile->clusters_before;
    if (before == COUNT_GAVE_UP)
        return COUNT_GAVE_UP;
    SHOAL_UNROLL
    for (int k = 0; k < CELLS_PER_THREAD; k++)
        if (const int i = cell_of_thread(k); i >= begin && i < end)
            state->sets.labels[first + i] =
                tile->parent[i] + (tile->parent[i] == NO_SET ? 0 : before);
    if (!fit || (state->threshold >= 0 && !has_dropped_cells(state, tile)))
        give_up(state);
    __syncthreads();
    return before + clusters;
}

template <bool USUAL>
static __global__ void __launch_bounds__(TILE_THREADS, BLOCKS_THAT_FIT(TILE_BLOCKS))
    tiles_kernel(const __grid_constant__ cells_state state) {
    extern __shared__ __align__(16) char shared[];
    if (USUAL)
        __builtin_assume(!state.detector.has_edges);
    int32_t count = (int32_t)length_within(state.n_cells, state.count);
    SHOAL_UNROLL
    for (int which = CELL_CHANNEL0; which < CELL_COLUMNS; which++)
        count = llabs(state.in[which].stride) <= MAX_STRIDE ? count : -1;
    const int32_t tiles = (int32_t)divide_up(max(count, 0), TILE_CELLS);
    prefetch_tile(&state, (int64_t)blockIdx.x * TILE_CELLS, count);
    for (int64_t tile = thread_number(); tile < tiles; tile += gridDim.x * TILE_THREADS)
        ((int32_t *)state.tile_scratch)[tile] = COUNT_PENDING;
    if (thread_number() == 0) {
        state.tally->clusters = state.tally->has_descent = 0;
        state.tally->verdict = count < 0 ? TILES_GAVE_UP : TILES_DONE;
    }
    meet();

    int32_t clusters = 0;
    for (int32_t tile = blockIdx.x; tile < tiles && clusters != COUNT_GAVE_UP; tile += gridDim.x) {
        clusters = cluster_tile<USUAL>(&state, (tile_memory *)shared, tile, count, clusters);
        if (tile == tiles - 1 && threadIdx.x == 0)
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

void shoal_cuda_cluster_in_tiles(shoal_context *context, const void *opaque, int64_t cells) {
    static resident_kernel kernels[] = {
        {(const void *)tiles_kernel<false>, TILE_THREADS, sizeof(tile_memory)},
        {(const void *)tiles_kernel<true>, TILE_THREADS, sizeof(tile_memory)}};
    if (!opaque) {
        for (resident_kernel &kernel : kernels)
            shoal_cuda_residency(context, &kernel);
        return;
    }
    const cells_state &state = *(const cells_state *)opaque;
    const column *in = state.in;
    resident_kernel *kernel =
        &kernels[in[CELL_CHANNEL0].dtype == SHOAL_INT32 && in[CELL_CHANNEL1].dtype == SHOAL_INT32 &&
                 in[CELL_ACTIVATION].dtype == SHOAL_FLOAT32 && !state.detector.has_edges];
    const int resident = shoal_cuda_residency(context, kernel).blocks;
    shoal_cuda_launch_together(context, kernel, &state,
                               SHOAL_MIN(cells / TILE_CELLS + 1, resident));
}

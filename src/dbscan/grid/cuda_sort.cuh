/* A radix sort that carries float32 points along, lowest digit first. Gathering them after a sort
 * of their keys would take as long again, since each would be a random read. A key is cheaper to
 * compute than to carry, so only the last pass stores it.
 *
 * One kernel counts the digits of all passes. In a pass, a block orders a tile in shared memory,
 * and learns where its points go by looking back at the counts of the tiles before it (Adinets and
 * Merrill, "Onesweep", 2022). */
#pragma once

#include "dbscan/grid/index.h"

#if GRID_BITS == 32

enum {
    SORT_THREADS = DIGITS, /* each looks after one digit */
    SORT_WARPS = SORT_THREADS / WARP_SIZE,
    LONG_SORT_TILE = 2 * SHORT_SORT_TILE,
    LEAST_FOR_LONG_TILES = 1 << 20,
    MOST_COUNTING_BLOCKS = 2048,
    LOOK_BACK_STEP = 4, /* tiles whose counts are loaded at once */
};

/* A tile's word for a digit is zero, and then has one of these beside a count. */
#define OF_THIS_TILE 0x40000000U
#define THROUGH_THIS_TILE 0x80000000U

typedef struct carrying_pass {
    grid_layout layout;
    input_points input;
    ordered_points from, to; /* the first pass has no `from`, and only the last has keys */
    grid_tallies *tallies;
    uint32_t *tile_words;
    int32_t number, passes, digit_bits, tiles;
} carrying_pass;

/* A point and its row, in three dimensions by one load. */
SHOAL_FN point load_entry(const cloud *points, int32_t i, int32_t *row) {
    const padded_point padded = ((const padded_point *)points->data)[i];
    *row = GRID_AXES == 2 ? load_row(points, i) : __float_as_int(padded.at[POINT_SLOTS - 1]);
    return unpad(padded);
}

SHOAL_FN uint64_t boxed_key(const carrying_pass &pass, point p) {
    return key_of(&pass.layout, false, pass.layout.first_cell, p);
}

SHOAL_FN uint32_t digit_of(const carrying_pass &pass, int number, uint64_t key) {
    return (uint32_t)(key >> number * pass.digit_bits) & ((1U << pass.digit_bits) - 1);
}

/* Also clears the tiles' words. */
static __global__ void __launch_bounds__(SORT_THREADS)
    count_digits(const __grid_constant__ carrying_pass pass) {
    __shared__ uint32_t counts[MOST_CARRIED_PASSES][DIGITS];
    for (int number = 0; number < pass.passes; number++)
        counts[number][threadIdx.x] = 0;
    await_kernel_before();
    __syncthreads();
    const int32_t step = gridDim.x * SORT_THREADS;
    for (int64_t k = thread_number(); k < (int64_t)pass.passes * pass.tiles * DIGITS; k += step)
        pass.tile_words[k] = 0;
#pragma unroll 4
    for (int32_t row = (int32_t)thread_number(); row < pass.input.count; row += step) {
        const uint64_t key = boxed_key(pass, input_point(&pass.input, row));
        SHOAL_UNROLL
        for (int number = 0; number < MOST_CARRIED_PASSES; number++)
            if (number < pass.passes)
                atomicAdd(&counts[number][digit_of(pass, number, key)], 1);
    }
    __syncthreads();
    for (int number = 0; number < pass.passes; number++)
        if (counts[number][threadIdx.x] > 0)
            atomicAdd(&pass.tallies->digits[number][threadIdx.x], counts[number][threadIdx.x]);
}

SHOAL_FN uint32_t lanes_with_digit(uint32_t digit) {
    uint32_t peers = ALL_LANES;
    SHOAL_UNROLL
    for (int bit = 0; bit < DIGIT_BITS; bit++) {
        uint32_t alike; /* written out, since the compiler takes twice the instructions */
        asm volatile(
            "{ .reg .pred is_set; .reg .b32 bit; and.b32 bit, %1, %2; setp.ne.u32 is_set, bit, 0; "
            "vote.sync.ballot.b32 %0, is_set, 0xffffffff; @!is_set not.b32 %0, %0; }"
            : "=r"(alike)
            : "r"(digit), "r"(1U << bit));
        peers &= alike;
    }
    return peers;
}

/* The points with this thread's digit in all earlier tiles. */
SHOAL_FN uint32_t look_back(const volatile uint32_t *words, int32_t tile) {
    uint32_t sum = 0;
    for (;;) {
        uint32_t seen[LOOK_BACK_STEP];
        SHOAL_UNROLL
        for (int k = 0; k < LOOK_BACK_STEP; k++)
            seen[k] = tile > k ? words[(int64_t)(tile - 1 - k) * DIGITS] : THROUGH_THIS_TILE;
        SHOAL_UNROLL
        for (int k = 0; k < LOOK_BACK_STEP && seen[k] != 0; k++, tile--) {
            sum += seen[k] % OF_THIS_TILE;
            if (seen[k] & THROUGH_THIS_TILE)
                return sum;
        }
    }
}

template <int TILE> struct sort_memory {
    char points[TILE * CLOUD_POINT_BYTES];
    uint16_t starts[SORT_WARPS][DIGITS]; /* of each warp's points with a digit; first their count */
    uint16_t digits[TILE];
    int32_t moves[DIGITS]; /* from a place in the tile to that among all points */
};

template <int TILE, bool IS_FIRST>
static __global__ void __launch_bounds__(SORT_THREADS, 2)
    carry_points(const __grid_constant__ carrying_pass pass) {
    enum { OWN = TILE / SORT_THREADS };
    extern __shared__ __align__(16) char shared_bytes[];
    __shared__ int32_t taken;
    sort_memory<TILE> &memory = *(sort_memory<TILE> *)shared_bytes;
    const cloud ordered = {memory.points, TILE};
    const int warp = threadIdx.x / WARP_SIZE;
    for (int k = 0; k < SORT_WARPS; k++)
        memory.starts[k][threadIdx.x] = 0;
    await_kernel_before();
    if (threadIdx.x == 0) /* tiles begin in order, so none waits for one that cannot run */
        taken = (int32_t)atomicAdd(&pass.tallies->tiles_taken[pass.number], 1);
    __syncthreads();
    const int32_t tile = taken, length = min(pass.input.count - tile * TILE, TILE);

    /* Spare items repeat the last point, and go to the very end. */
    point points[OWN];
    int32_t rows[OWN];
    uint32_t ranks[OWN]; /* among the warp's points with that digit, above the digit */
    const int32_t first = warp * OWN * WARP_SIZE + own_lane();
    SHOAL_UNROLL
    for (int k = 0; k < OWN; k++) {
        const int32_t i = tile * TILE + min(first + k * WARP_SIZE, length - 1);
        rows[k] = i;
        points[k] =
            IS_FIRST ? input_point(&pass.input, i) : load_entry(&pass.from.points, i, &rows[k]);
    }
    SHOAL_UNROLL
    for (int k = 0; k < OWN; k++) {
        const uint32_t digit = digit_of(pass, pass.number, boxed_key(pass, points[k])) |
                               (first + k * WARP_SIZE < length ? 0 : DIGITS - 1);
        const uint32_t peers = lanes_with_digit(digit);
        const uint32_t rank = memory.starts[warp][digit] + count_bits(peers & low_bits(own_lane()));
        __syncwarp();
        if (peers >> own_lane() == 1)
            memory.starts[warp][digit] = (uint16_t)(rank + 1);
        __syncwarp();
        ranks[k] = rank << DIGIT_BITS | digit;
    }
    __syncthreads();

    int32_t count = 0;
    for (int k = 0; k < SORT_WARPS; k++)
        count += memory.starts[k][threadIdx.x];
    volatile uint32_t *words =
        pass.tile_words + (int64_t)pass.number * pass.tiles * DIGITS + threadIdx.x;
    words[(int64_t)tile * DIGITS] = OF_THIS_TILE | count;
    __shared__ int32_t warp_sums[2][SORT_WARPS];
    const int32_t in_all_tiles = (int32_t)pass.tallies->digits[pass.number][threadIdx.x];
    const int2 before = {sum_before_thread(count, warp_sums[0]),
                         sum_before_thread(in_all_tiles, warp_sums[1])};
    for (int k = 0, start = before.x; k < SORT_WARPS; k++) {
        const int32_t own = memory.starts[k][threadIdx.x];
        memory.starts[k][threadIdx.x] = (uint16_t)start;
        start += own;
    }
    __syncthreads();
    SHOAL_UNROLL
    for (int k = 0; k < OWN; k++) {
        const int32_t at = memory.starts[warp][ranks[k] % DIGITS] + (ranks[k] >> DIGIT_BITS);
        store_point(&ordered, at, points[k], rows[k]);
        memory.digits[at] = (uint16_t)(ranks[k] % DIGITS);
    }
    const uint32_t earlier = look_back(words, tile);
    words[(int64_t)tile * DIGITS] = THROUGH_THIS_TILE | (earlier + count);
    memory.moves[threadIdx.x] = before.y + (int32_t)earlier - before.x;
    __syncthreads();

#pragma unroll 4
    for (int32_t at = threadIdx.x; at < length; at += SORT_THREADS) {
        int32_t row;
        const point p = load_entry(&ordered, at, &row);
        const int32_t i = at + memory.moves[memory.digits[at]];
        store_point(&pass.to.points, i, p, row);
        if (pass.to.keys.data)
            set_key(pass.to.keys, i, boxed_key(pass, p));
    }
    if (pass.to.keys.data && tile == 0 && threadIdx.x == 0)
        pad_cloud(&pass.to.points, pass.input.count, load_point(&ordered, 0));
}

template <int TILE> static bool allows_tile() {
    return allow_shared_bytes(carry_points<TILE, true>, sizeof(sort_memory<TILE>)) &&
           allow_shared_bytes(carry_points<TILE, false>, sizeof(sort_memory<TILE>));
}

/* The passes go back and forth, and end in the sorted points. */
template <int TILE> static void sort_in_tiles(shoal_context *context, const grid_state *grid) {
    carrying_pass pass = {grid->layout, grid->input};
    pass.tallies = grid->tallies;
    pass.tile_words = (uint32_t *)grid->sort_workspace;
    pass.passes = (int32_t)divide_up(grid->layout.key_bits, DIGIT_BITS);
    pass.digit_bits = (int32_t)divide_up(grid->layout.key_bits, pass.passes);
    pass.tiles = (int32_t)divide_up(grid->input.count, TILE);
    launch(context, count_digits,
           chained(SHOAL_MIN(pass.tiles, MOST_COUNTING_BLOCKS), SORT_THREADS), pass);
    for (; pass.number < pass.passes; pass.number++) {
        const int left = pass.passes - 1 - pass.number;
        pass.from = pass.to;
        pass.to = left % 2 ? grid->packed : grid->sorted;
        pass.to.keys.data = left ? NULL : pass.to.keys.data;
        launch(context, pass.number ? carry_points<TILE, false> : carry_points<TILE, true>,
               chained(pass.tiles, SORT_THREADS, sizeof(sort_memory<TILE>)), pass);
    }
}

/* Every GPU has the shared memory for a short tile. */
static void sort_carrying(shoal_context *context, const void *state, int64_t count) {
    if (count >= LEAST_FOR_LONG_TILES && allows_tile<LONG_SORT_TILE>()) {
        sort_in_tiles<LONG_SORT_TILE>(context, (const grid_state *)state);
    } else {
        allows_tile<SHORT_SORT_TILE>();
        sort_in_tiles<SHORT_SORT_TILE>(context, (const grid_state *)state);
    }
}

#define SORT_CARRYING sort_carrying
#else
#define SORT_CARRYING NULL /* float64 points weigh more than the gather costs */
#endif

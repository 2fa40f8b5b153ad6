/* Programs as cooperative kernels: the GPU's side of primitives/program.h. */
#pragma once

#include <cooperative_groups.h>
#include <cuda/atomic>

#include "core/program.h"
#include "cuda/launch.cuh"

enum {
    PROGRAM_THREADS = 1024, /* few, large blocks meet soonest */
    PROGRAM_WARPS = PROGRAM_THREADS / WARP_SIZE,
    BATCH = 4, /* the loads that a thread has in flight */
    BATCH_STRIDE = PROGRAM_THREADS,
    FREE_HOPS = 0,
    /* A block takes this many items in a row, so that it finds in its L1 what it wrote before. */
    LONGEST_STRETCH = 16 * PROGRAM_THREADS,
    MAX_PROGRAM_BLOCKS = PROGRAM_THREADS, /* one thread reads one block's total */
};

typedef struct runner {
    int32_t *block_totals;
} runner;

#define SHOAL_STEP(name, type)
#define SHOAL_BATCH_STEP(name, type)
#define SHOAL_MARK_STEP(name, type)
#define is_leader(run) (blockIdx.x == 0 && threadIdx.x == 0)
#define begin_phase(run, name, share) ((void)0)

/* It also empties the L1 caches. A single block is not launched cooperatively. */
SHOAL_FN void meet() {
    if (gridDim.x == 1)
        __syncthreads();
    else
        cooperative_groups::this_grid().sync();
}

/* meet() in two halves, with room for work between them. Before CUDA 12.2 there are no halves. */
SHOAL_FN uint32_t arrive() {
#if CUDART_VERSION >= 12020
    if (gridDim.x > 1)
        return cooperative_groups::this_grid().barrier_arrive();
#endif
    __syncthreads();
    return 0;
}

SHOAL_FN void await_others(uint32_t arrival) {
#if CUDART_VERSION >= 12020
    if (gridDim.x > 1)
        return cooperative_groups::this_grid().barrier_wait((uint32_t)arrival);
#endif
    meet();
}

/* For a kernel's end, where it is quicker than meeting. It is true on one thread, which sees what
 * all have written. The counter starts at zero. */
SHOAL_FN bool is_last_to_end(uint32_t *blocks_ended) {
    __syncthreads();
    if (threadIdx.x != 0)
        return false;
    cuda::atomic_ref<uint32_t, cuda::thread_scope_device> counter(*blocks_ended);
    return counter.fetch_add(1, cuda::memory_order_acq_rel) == gridDim.x - 1;
}

SHOAL_FN uint64_t settled(runner *, const uint64_t *word) {
    const uint64_t value = __ldcg(word);
    meet(); /* or a quick block's next step could change what a slow one has yet to read */
    return value;
}

SHOAL_FN int32_t whole_warps(uint32_t items) {
    return (int32_t)((items + WARP_SIZE - 1) / WARP_SIZE * WARP_SIZE);
}

/* Calls visit(item, end) with all threads of the block, for items `step` apart. The lanes of a warp
 * are brought together each time, or atomics would leave them running one by one. */
template <typename Visit>
SHOAL_FN void share_items(int64_t begin, int64_t end, int step, Visit visit) {
    while (begin < end) {
        const uint32_t round = (uint32_t)min(end - begin, (int64_t)gridDim.x * LONGEST_STRETCH);
        const int32_t stretch = whole_warps((round + gridDim.x - 1) / gridDim.x);
        const int64_t first = begin + blockIdx.x * stretch;
        const int32_t length = (int32_t)min(end - first, (int64_t)stretch);
        for (int32_t done = 0; done < length; done += step) {
            visit(first + done + threadIdx.x, first + length);
            __syncwarp();
        }
        begin += round;
    }
}

#define RUN_WITHOUT_BARRIER(run, step, state, begin, end)                                          \
    share_items(begin, end, PROGRAM_THREADS, [&](int64_t item_, int64_t end_) {                    \
        if (item_ < end_)                                                                          \
            step(state, item_);                                                                    \
    })

#define RUN(run, step, state, begin, end)                                                          \
    (RUN_WITHOUT_BARRIER(run, step, state, begin, end), meet())

#define RUN_BATCHES(run, step, state, items)                                                       \
    (share_items(0, items, BATCH * BATCH_STRIDE,                                                   \
                 [&](int64_t first_, int64_t end_) { step(state, first_, end_); }),                \
     meet())

/* sum_before_thread for a program's block. `total` is the sum over all of it. */
SHOAL_FN int32_t scan_block(int32_t value, int32_t *total) {
    __shared__ int32_t warp_sums[PROGRAM_WARPS];
    __syncthreads(); /* the last call's readers */
    const int32_t before = sum_before_thread(value, warp_sums);
    *total = sum_of_lanes(warp_sums[own_lane()]);
    return before;
}

typedef struct word_span {
    int32_t begin, end;
} word_span;

SHOAL_FN word_span words_of_block(int64_t count) {
    const uint32_t share = ((uint32_t)count + gridDim.x - 1) / gridDim.x;
    return {(int32_t)min(blockIdx.x * share, (uint32_t)count),
            (int32_t)min((blockIdx.x + 1) * share, (uint32_t)count)};
}

/* Each block ranks its own words from zero, and then adds the totals of the blocks before it. */
SHOAL_FN int32_t rank_words(runner *run, bitmap_word *words, int64_t count, word_unit unit) {
    const word_span own = words_of_block(count);
    int32_t own_total = 0, first_rank = 0;
    for (int64_t first = own.begin; first < own.end; first += PROGRAM_THREADS) {
        const int64_t word = first + threadIdx.x;
        const uint32_t bits = word < own.end ? words[word].bits : 0;
        int32_t added;
        const int32_t rank =
            own_total + scan_block(unit == WORD_IS_SIZE ? bits : count_bits(bits), &added);
        if (first == own.begin)
            first_rank = rank;
        else if (word < own.end)
            words[word].rank = rank;
        own_total += added;
    }
    if (threadIdx.x == 0)
        run->block_totals[blockIdx.x] = own_total;
    meet();

    __shared__ int32_t before_block;
    int32_t total;
    const int32_t before =
        scan_block(threadIdx.x < gridDim.x ? run->block_totals[threadIdx.x] : 0, &total);
    if (threadIdx.x == blockIdx.x)
        before_block = before;
    __syncthreads();
    for (int64_t word = own.begin + threadIdx.x; word < own.end; word += PROGRAM_THREADS)
        words[word].rank =
            before_block + (word < own.begin + PROGRAM_THREADS ? first_rank : words[word].rank);
    meet();
    return total;
}

template <typename Test>
SHOAL_FN int32_t mark_and_rank(runner *run, int64_t items, bitmap_word *bitmap, Test test) {
    const word_span own = words_of_block(bitmap_words(items));
    const int lane = threadIdx.x % WARP_SIZE;
    for (int32_t first = own.begin + threadIdx.x / WARP_SIZE; first < own.end;
         first += BATCH * PROGRAM_WARPS) {
        bool marked[BATCH];
        SHOAL_UNROLL
        for (int k = 0; k < BATCH; k++) {
            const int64_t item = (int64_t)(first + k * PROGRAM_WARPS) * WORD_BITS + lane;
            marked[k] = first + k * PROGRAM_WARPS < own.end && item < items && test(item);
        }
        SHOAL_UNROLL
        for (int k = 0; k < BATCH; k++) {
            const uint32_t bits = __ballot_sync(ALL_LANES, marked[k]);
            if (lane == 0 && first + k * PROGRAM_WARPS < own.end)
                bitmap[first + k * PROGRAM_WARPS].bits = bits;
        }
    }
    __syncthreads();
    return rank_words(run, bitmap, bitmap_words(items), WORD_OF_MARKS);
}

#define RUN_MARKS(run, test, state, items, bitmap)                                                 \
    mark_and_rank(run, items, bitmap, [&](int64_t item_) { return test(state, item_); })

/* `items` is about the size of the longest step. Without a state, this only loads the kernel. */
#define SHOAL_PROGRAM(name, type)                                                                  \
    static __global__ void __launch_bounds__(PROGRAM_THREADS, 1)                                   \
        name##_kernel(const __grid_constant__ type state) {                                        \
        runner run = {(int32_t *)((const program_frame *)&state)->workspace};                      \
        name(&run, &state);                                                                        \
    }                                                                                              \
    static void launch_##name(shoal_context *context, const void *state, int64_t items) {          \
        static resident_kernel kernel = {(const void *)name##_kernel, PROGRAM_THREADS};            \
        const int resident = shoal_cuda_resident_blocks(context, &kernel);                         \
        const int64_t wanted = SHOAL_MIN(items / PROGRAM_THREADS + 1, MAX_PROGRAM_BLOCKS);         \
        if (state)                                                                                 \
            shoal_cuda_launch_together(context, &kernel, state, SHOAL_MIN(wanted, resident));      \
    }

/* Edges a-b, b-c, c-d in neighbouring lanes all get the source a, which makes flat trees. */
SHOAL_FN int32_t start_of_chain(uint32_t lanes, int32_t source, int32_t target) {
    const int lane = threadIdx.x % WARP_SIZE;
    const bool follows = (__shfl_up_sync(lanes, target, 1) == source) & (lanes << 1 >> lane & 1);
    const uint32_t starts = __ballot_sync(lanes, !follows);
    return __shfl_sync(lanes, source, highest_bit(starts & low_bits(lane + 1)));
}

SHOAL_FN bool repeats_lane_before(uint32_t lanes, int32_t a, int32_t b) {
    return (__shfl_up_sync(lanes, a, 1) == a) & (__shfl_up_sync(lanes, b, 1) == b) &
           (lanes << 1 >> threadIdx.x % WARP_SIZE & 1);
}

/* Adds 1 to a counter and returns what it held. The lanes that want the same one share an atomic,
 * or a giant set would queue them all. Every lane must call this. */
SHOAL_FN int32_t draw_ticket(int32_t *counters, int32_t index, bool wanted) {
    const int lane = threadIdx.x % WARP_SIZE;
    const uint32_t peers = __match_any_sync(ALL_LANES, wanted ? index : -1);
    int32_t first = 0;
    if (wanted && lane == lowest_bit(peers))
        first = atomicAdd(&counters[index], count_bits(peers));
    return __shfl_sync(ALL_LANES, first, lowest_bit(peers)) + count_bits(peers & low_bits(lane));
}

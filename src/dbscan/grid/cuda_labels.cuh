/* Taking many labels to their rows. Written at once, each would be a random write to memory that no
 * cache holds. So they are first dealt into windows of consecutive rows, and then written window by
 * window. Every row has one label, so each window's share is known. */
#pragma once

#include "core/overlap.h"
#include "dbscan/grid/label.h"

enum {
    DEALING_THREADS = LABEL_WINDOWS,
    THREAD_LABELS = 8,
    DEALT_TILE = DEALING_THREADS * THREAD_LABELS
};

/* On a multiprocessor. Looking labels up would otherwise take registers that cost a block. */
#if __CUDA_ARCH__ == 900
#define DEALING_BLOCKS 4
#else
#define DEALING_BLOCKS 2
#endif

/* A block puts a part of a window in order in shared memory, and reads all of the window for that.
 */
enum { PART_THREADS = 1024, MOST_PART_LABELS = 24000, MOST_PARTS = 4 };

/* A row's window is its product with `scale`, over 2^32. */
SHOAL_HOST_FN int64_t window_start(uint32_t scale, int64_t window) {
    return divide_up(window << 32, scale);
}

typedef struct __align__(8) row_label {
    int32_t row, label;
} row_label;

static __global__ void __launch_bounds__(DEALING_THREADS, DEALING_BLOCKS)
    deal_labels(const __grid_constant__ grid_state grid, uint32_t scale) {
    __shared__ row_label ordered[DEALT_TILE];
    __shared__ int32_t starts[LABEL_WINDOWS], moves[LABEL_WINDOWS],
        warp_totals[DEALING_THREADS / WARP_SIZE];
    starts[threadIdx.x] = 0;
    await_kernel_before();
    __syncthreads();
    const int32_t first = blockIdx.x * DEALT_TILE,
                  length = min(grid.input.count - first, DEALT_TILE);
    row_label own[THREAD_LABELS];
    int32_t ranks[THREAD_LABELS];
    SHOAL_UNROLL
    for (int k = 0; k < THREAD_LABELS; k++) {
        const int32_t i = first + min(k * DEALING_THREADS + (int32_t)threadIdx.x, length - 1);
        own[k] = {load_row(&grid.packed.points, i),
                  i < grid.nodes ? label_of_leader(&grid, i) : grid.root[i]};
    }
    SHOAL_UNROLL
    for (int k = 0; k < THREAD_LABELS; k++)
        if (k * DEALING_THREADS + threadIdx.x < length)
            ranks[k] = atomicAdd(&starts[__umulhi(own[k].row, scale)], 1);
    __syncthreads();

    const int32_t count = starts[threadIdx.x];
    const uint32_t earlier =
        count ? atomicAdd(&grid.tallies->window_lengths[threadIdx.x], count) : 0;
    const int32_t start = sum_before_thread(count, warp_totals);
    starts[threadIdx.x] = start;
    __syncthreads();
    SHOAL_UNROLL
    for (int k = 0; k < THREAD_LABELS; k++)
        if (k * DEALING_THREADS + threadIdx.x < length)
            ordered[starts[__umulhi(own[k].row, scale)] + ranks[k]] = own[k];
    moves[threadIdx.x] = (int32_t)(window_start(scale, threadIdx.x) + earlier - start);
    __syncthreads();
    for (int32_t at = threadIdx.x; at < length; at += DEALING_THREADS)
        ((row_label *)grid.labels_in_transit)[at + moves[__umulhi(ordered[at].row, scale)]] =
            ordered[at];
}

SHOAL_FN void deliver_label(const grid_state *grid, int32_t row, int32_t coded_label) {
    if (grid->output.labels)
        decode_into(&grid->output, row, coded_label);
    else
        grid->coded_labels[row] = coded_label;
}

static __global__ void __launch_bounds__(PART_THREADS)
    order_labels(const __grid_constant__ grid_state grid, uint32_t scale, int32_t part_labels,
                 uint32_t first_window) {
    extern __shared__ int32_t labels[];
    const uint32_t window = first_window + blockIdx.y;
    const int32_t begin = (int32_t)window_start(scale, window),
                  end = (int32_t)min(window_start(scale, window + 1), (int64_t)grid.input.count);
    const int32_t first = begin + blockIdx.x * part_labels, length = min(end - first, part_labels);
    await_kernel_before();
#pragma unroll 8
    for (int32_t i = begin + threadIdx.x; i < end; i += PART_THREADS) {
        const row_label dealt = ((const row_label *)grid.labels_in_transit)[i];
        if (dealt.row >= first && dealt.row - first < length)
            labels[dealt.row - first] = dealt.label;
    }
    __syncthreads();
    for (int32_t at = threadIdx.x; at < length; at += PART_THREADS)
        deliver_label(&grid, first + at, labels[at]);
}

/* For windows too large for that. They are at least in the L2 cache. */
SHOAL_FN void place_label(const grid_state *grid, int32_t i) {
    const row_label dealt = ((const row_label *)grid->labels_in_transit)[i];
    deliver_label(grid, dealt.row, dealt.label);
}

SHOAL_EACH(place_label, grid_state)

static uint32_t window_scale(const grid_state *grid) {
    return (uint32_t)(((int64_t)LABEL_WINDOWS << 32) / grid->input.count);
}

static void order_windows(shoal_context *context, const void *state, int64_t windows) {
    const grid_state *grid = (const grid_state *)state;
    const uint32_t scale = window_scale(grid), first = (uint32_t)take_first_item(context);
    const int64_t window = window_start(scale, 1), parts = divide_up(window, MOST_PART_LABELS);
    const int64_t part_labels = divide_up(window, parts);
    launch(context, order_labels,
           launch_shape{dim3((unsigned)parts, (unsigned)windows - first), PART_THREADS, true,
                        sizeof(int32_t) * part_labels},
           *grid, scale, (int32_t)part_labels, first);
}

static void place_windows(shoal_context *context, const void *state, int64_t windows) {
    const grid_state *grid = (const grid_state *)state;
    const uint32_t scale = window_scale(grid);
    context->overlap.first_item = window_start(scale, take_first_item(context));
    launch_place_label(context, grid,
                       SHOAL_MIN(window_start(scale, windows), (int64_t)grid->input.count));
}

static void deliver_labels(shoal_context *context, const void *state, int64_t count) {
    const grid_state *grid = (const grid_state *)state;
    const uint32_t scale = window_scale(grid);
    launch(context, deal_labels, chained(divide_up(count, DEALT_TILE), DEALING_THREADS), *grid,
           scale);
    const int64_t window = window_start(scale, 1); /* others may have a row less */
    const bool fits_shared = window <= MOST_PARTS * MOST_PART_LABELS &&
                             allow_shared_bytes(order_labels, sizeof(int32_t) * MOST_PART_LABELS);
    shoal_launch_last(context, fits_shared ? order_windows : place_windows, grid, LABEL_WINDOWS,
                      grid->output.labels, (int64_t)sizeof(int32_t) * (window - 1));
}

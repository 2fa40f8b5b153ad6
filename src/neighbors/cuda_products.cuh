/* The products' filter on the tensor cores, in 8-bit integers.
 *
 * Points are stored as the instructions want them, so a warp loads its operands straight into
 * registers, and the warps of a block share them through the L1 cache. */
#pragma once

#include "cuda/launch.cuh"
#include "neighbors/pairs.h"

typedef int8_t quantum;

enum {
    PRODUCT_AXES = 64,
    OCTET = 8, /* points, stored together. Four lanes hold one, with 16 of 64 axes each. */
    WARP_QUERY_OCTETS = 8,
    WARP_POINT_OCTETS = 4,
    WARPS_DOWN = PRODUCT_BLOCK / (WARP_QUERY_OCTETS * OCTET),
    WARPS_ACROSS = 2,
    PRODUCT_THREADS = WARPS_DOWN * WARPS_ACROSS * WARP_SIZE,
    BLOCK_POINTS = 2048, /* that a block's queries meet while they are in its cache */
};

#define PRODUCT_COST 0.01
#define EXACT_COST 30.0

SHOAL_FN quantum *quantum_at(void *all, int64_t axes, int64_t row, int64_t axis) {
    return (quantum *)all + row / OCTET * OCTET * axes +
           (axis / PRODUCT_AXES * OCTET + row % OCTET) * PRODUCT_AXES + axis % PRODUCT_AXES;
}

/* Adds the products of two octets of queries with one of points, over 32 axes. A lane gets those of
 * query lane / 4 of each octet with points 2 * (lane % 4) and the next. */
SHOAL_FN void multiply_octets(int2 *upper, int2 *lower, uint2 first, uint2 second, uint2 points) {
#if __CUDA_ARCH__ >= 800
    asm("mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, "
        "{%8, %9}, {%0, %1, %2, %3};"
        : "+r"(upper->x), "+r"(upper->y), "+r"(lower->x), "+r"(lower->y)
        : "r"(first.x), "r"(second.x), "r"(first.y), "r"(second.y), "r"(points.x), "r"(points.y));
#else
    SHOAL_UNROLL
    for (int k = 0; k < 4; k++) {
        int2 *sums = k / 2 ? lower : upper;
        const uint2 queries = k / 2 ? second : first;
        asm("mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {%0, %1}, {%2}, {%3}, {%0, %1};"
            : "+r"(sums->x), "+r"(sums->y)
            : "r"(k % 2 ? queries.y : queries.x), "r"(k % 2 ? points.y : points.x));
    }
#endif
}

typedef int2 warp_sums[WARP_QUERY_OCTETS][WARP_POINT_OCTETS];

/* Each product, less its point's half norm. */
SHOAL_FN void multiply_tile(const search_state *search, uint32_t query, uint32_t first,
                            warp_sums sums) {
    const int32_t axes = search->products.axes, octet_loads = axes * OCTET / (int)sizeof(uint4);
    const uint4 *own =
        (uint4 *)((quantum *)search->queries.quantised + (int64_t)query * axes) + own_lane();
    const uint4 *others =
        (uint4 *)((quantum *)search->points.quantised + (int64_t)first * axes) + own_lane();
    SHOAL_UNROLL
    for (int across = 0; across < WARP_POINT_OCTETS; across++) {
        const int2 norms = __ldg(
            (const int2 *)(search->points.half_norms + first + across * OCTET) + own_lane() % 4);
        SHOAL_UNROLL
        for (int down = 0; down < WARP_QUERY_OCTETS; down++)
            sums[down][across] = make_int2(-norms.x, -norms.y);
    }
#pragma unroll 1
    for (int32_t left = axes; left > 0;
         left -= PRODUCT_AXES, own += WARP_SIZE, others += WARP_SIZE) {
        uint4 points[WARP_POINT_OCTETS];
        SHOAL_UNROLL
        for (int across = 0; across < WARP_POINT_OCTETS; across++)
            points[across] = __ldg(others + across * octet_loads);
        SHOAL_UNROLL
        for (int down = 0; down < WARP_QUERY_OCTETS; down += 2) {
            const uint4 a = __ldg(own + down * octet_loads),
                        b = __ldg(own + (down + 1) * octet_loads);
            SHOAL_UNROLL
            for (int k = 0; k < 2 * WARP_POINT_OCTETS; k++) {
                const int across = k % WARP_POINT_OCTETS;
                const uint4 c = points[across];
                if (k < WARP_POINT_OCTETS)
                    multiply_octets(&sums[down][across], &sums[down + 1][across], {a.x, a.y},
                                    {b.x, b.y}, {c.x, c.y});
                else
                    multiply_octets(&sums[down][across], &sums[down + 1][across], {a.z, a.w},
                                    {b.z, b.w}, {c.z, c.w});
            }
        }
    }
}

/* A byte for each octet of queries. Nearly always all are zero, which the greatest sums show. */
SHOAL_FN uint64_t pairs_that_pass(const warp_sums sums, const int32_t least[WARP_QUERY_OCTETS]) {
    bool any = false;
    SHOAL_UNROLL
    for (int down = 0; down < WARP_QUERY_OCTETS; down++) {
        int32_t greatest = INT32_MIN;
        SHOAL_UNROLL
        for (int across = 0; across < WARP_POINT_OCTETS; across++)
            greatest = max(max(greatest, sums[down][across].x), sums[down][across].y);
        any |= greatest >= least[down];
    }
    uint64_t passed = 0;
    if (any) {
        SHOAL_UNROLL
        for (int k = 0; k < WARP_QUERY_OCTETS * WARP_POINT_OCTETS; k++) {
            const int down = k / WARP_POINT_OCTETS;
            const int2 pair = sums[down][k % WARP_POINT_OCTETS];
            passed |= (uint64_t)((pair.x >= least[down]) | (pair.y >= least[down]) << 1) << 2 * k;
        }
    }
    return passed;
}

static __global__ void __launch_bounds__(PRODUCT_THREADS, 2)
    products_kernel(const __grid_constant__ search_state search, stop_signal stop) {
    const uint32_t warp = threadIdx.x / WARP_SIZE;
    const uint32_t query = (search.batch.begin / PRODUCT_BLOCK + blockIdx.x) * PRODUCT_BLOCK +
                           warp / WARPS_ACROSS * WARP_QUERY_OCTETS * OCTET;
    const uint32_t begin = search.products.slab.begin + blockIdx.y * BLOCK_POINTS;
    uint32_t end = min(begin + BLOCK_POINTS, (uint32_t)search.products.slab.end);
    if (search.each_pair_once)
        end = min(end, query + WARP_QUERY_OCTETS * OCTET);
    if (begin >= end || is_stopped(stop))
        return;
    int32_t least[WARP_QUERY_OCTETS];
    SHOAL_UNROLL
    for (int down = 0; down < WARP_QUERY_OCTETS; down++)
        least[down] = search.queries.half_norms[query + down * OCTET + own_lane() / 4] -
                      search.products.half_bound;

    enum { WARP_POINTS = WARP_POINT_OCTETS * OCTET };
    for (uint32_t first = begin + warp % WARPS_ACROSS * WARP_POINTS; first < end;
         first += WARPS_ACROSS * WARP_POINTS) {
        warp_sums sums;
        multiply_tile(&search, query, first, sums);
        for (uint64_t passed = pairs_that_pass(sums, least); passed; passed &= passed - 1) {
            const int bit = __ffsll((long long)passed) - 1;
            try_candidate(&search, query + bit / 8 * OCTET + own_lane() / 4,
                          first + bit % 8 / 2 * OCTET + own_lane() % 4 * 2 + bit % 2);
        }
        __syncwarp();
    }
}

static void launch_multiply_slab(shoal_context *context, const void *state, int64_t) {
    const search_state *search = (const search_state *)state;
    const range batch = search->batch, slab = search->products.slab;
    launch_stoppable(context, products_kernel,
                     dim3(divide_up(batch.end, PRODUCT_BLOCK) - batch.begin / PRODUCT_BLOCK,
                          divide_up(slab.end - slab.begin, BLOCK_POINTS)),
                     PRODUCT_THREADS, *search);
}

/* The products' filter on the tensor cores, in 8-bit integers, for GPUs other than Hopper.
 *
 * Points are stored as the instructions want them, so a warp loads its operands straight into
 * registers, and the warps of a block share them through the L1 cache. */
#pragma once

#include "neighbors/products/cuda_hopper.cuh"

enum {
    WARP_QUERY_OCTETS = 8,
    WARP_POINT_OCTETS = 4,
    WARPS_DOWN = PRODUCT_BLOCK / (WARP_QUERY_OCTETS * OCTET),
    WARPS_ACROSS = 2,
    PRODUCT_THREADS = WARPS_DOWN * WARPS_ACROSS * WARP_SIZE,
    BLOCK_POINTS = 2048, /* that a block's queries meet while they are in its cache */
};

enum { SLAB_QUANTA = 1 << 25 };

#define PRODUCT_COST 0.01
#define EXACT_COST 30.0
#define LEAST_FOR_PREFIX 1e13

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
SHOAL_FN void multiply_tile(const product_state *products, uint32_t query, uint32_t first,
                            warp_sums sums) {
    enum { OCTET_LOADS = OCTET_BYTES / sizeof(uint4), TILE_LOADS = TILE_BYTES / sizeof(uint4) };
    const int32_t axes = products->axes, point = own_lane() / 4, axis = own_lane() % 4 * BRICK_AXES;
    const uint4 *own = (uint4 *)quantum_at(&products->queries, axes, query + point, axis);
    const uint4 *others = (uint4 *)quantum_at(&products->points, axes, first + point, axis);
    SHOAL_UNROLL
    for (int across = 0; across < WARP_POINT_OCTETS; across++) {
        const int2 norms = __ldg(
            (const int2 *)(products->points.half_norms + first + across * OCTET) + own_lane() % 4);
        SHOAL_UNROLL
        for (int down = 0; down < WARP_QUERY_OCTETS; down++)
            sums[down][across] = make_int2(-norms.x, -norms.y);
    }
#pragma unroll 1
    for (int32_t left = axes; left > 0;
         left -= AXIS_STEP, own += TILE_LOADS, others += TILE_LOADS) {
        uint4 points[WARP_POINT_OCTETS];
        SHOAL_UNROLL
        for (int across = 0; across < WARP_POINT_OCTETS; across++)
            points[across] = __ldg(others + across * OCTET_LOADS);
        SHOAL_UNROLL
        for (int down = 0; down < WARP_QUERY_OCTETS; down += 2) {
            const uint4 a = __ldg(own + down * OCTET_LOADS),
                        b = __ldg(own + (down + 1) * OCTET_LOADS);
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

/* Nearly always there is none, which the greatest sums show. The rare others go through local
 * memory, so that one copy of add_candidate serves them all. */
SHOAL_FN void add_candidates(const product_state *products, uint32_t query, uint32_t first,
                             const warp_sums sums, const int32_t thresholds[WARP_QUERY_OCTETS]) {
    int2 excesses[WARP_QUERY_OCTETS * WARP_POINT_OCTETS];
    uint64_t passed = 0;
    SHOAL_UNROLL
    for (int down = 0; down < WARP_QUERY_OCTETS; down++) {
        int32_t greatest = INT32_MIN;
        SHOAL_UNROLL
        for (int across = 0; across < WARP_POINT_OCTETS; across++)
            greatest = max(max(greatest, sums[down][across].x), sums[down][across].y);
        if (greatest < thresholds[down])
            continue;
        SHOAL_UNROLL
        for (int across = 0; across < WARP_POINT_OCTETS; across++) {
            const int k = down * WARP_POINT_OCTETS + across;
            const int2 pair = excesses[k] = sums[down][across];
            passed |= (uint64_t)((pair.x >= thresholds[down]) | (pair.y >= thresholds[down]) << 1)
                      << 2 * k;
        }
    }
    for (; passed; passed &= passed - 1) {
        const int bit = __ffsll((long long)passed) - 1, octet = bit / 2;
        add_candidate(products, query + octet / WARP_POINT_OCTETS * OCTET + own_lane() / 4,
                      first + octet % WARP_POINT_OCTETS * OCTET + own_lane() % 4 * 2 + bit % 2,
                      ((const int32_t *)excesses)[bit]);
    }
    __syncwarp();
}

static __global__ void __launch_bounds__(PRODUCT_THREADS, 2)
    products_kernel(const __grid_constant__ product_state products, stop_signal stop) {
    const uint32_t warp = threadIdx.x / WARP_SIZE;
    const uint32_t query = products.batch.begin + blockIdx.x * PRODUCT_BLOCK +
                           warp / WARPS_ACROSS * WARP_QUERY_OCTETS * OCTET;
    const uint32_t begin = products.slab.begin + blockIdx.y * BLOCK_POINTS;
    uint32_t end = min(begin + BLOCK_POINTS, (uint32_t)products.slab.end);
    if (products.each_pair_once)
        end = min(end, query + WARP_QUERY_OCTETS * OCTET);
    if (begin >= end || is_stopped(stop))
        return;
    int32_t thresholds[WARP_QUERY_OCTETS];
    SHOAL_UNROLL
    for (int down = 0; down < WARP_QUERY_OCTETS; down++)
        thresholds[down] = products.thresholds[query + down * OCTET + own_lane() / 4];

    enum { WARP_POINTS = WARP_POINT_OCTETS * OCTET };
    for (uint32_t first = begin + warp % WARPS_ACROSS * WARP_POINTS; first < end;
         first += WARPS_ACROSS * WARP_POINTS) {
        warp_sums sums;
        multiply_tile(&products, query, first, sums);
        add_candidates(&products, query, first, sums, thresholds);
    }
}

static void launch_multiply(shoal_context *context, const void *state, int64_t queries) {
    const product_state *products = (const product_state *)state;
    if (!multiply_on_hopper(context, products, queries))
        launch_stoppable(context, products_kernel,
                         {dim3(divide_up(queries, PRODUCT_BLOCK),
                               divide_up(products->slab.end - products->slab.begin, BLOCK_POINTS)),
                          PRODUCT_THREADS},
                         *products);
}

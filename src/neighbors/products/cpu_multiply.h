/* The products' filter in vectors, whose multiply-add takes two 16-bit axes a lane, or on Arm four
 * 8-bit ones. */
#pragma once

#include "core/platform.h"
#include "cpu/launch.h"
#include "cpu/vector.h"
#include "neighbors/products/candidates.h"

enum {
    PANEL_QUERIES = 4, /* whose sums with a panel fill the registers */
    TASK_QUERIES = 64, /* that meet a panel while it is in the first cache */
    SLAB_QUANTA = 1 << 23,
};

#define PRODUCT_COST 0.25
#define EXACT_COST 16.0
#define LEAST_FOR_PREFIX 5e9

#ifdef __aarch64__

/* Arm's dot product does the work of four instructions, but older cores lack it. */
#ifdef __ARM_FEATURE_DOTPROD
#define WITH_DOT_PRODUCT
#elif defined(__clang__)
#define WITH_DOT_PRODUCT __attribute__((target("dotprod")))
#else
#define WITH_DOT_PRODUCT __attribute__((target("arch=armv8.2-a+dotprod")))
#endif

WITH_DOT_PRODUCT static inline vector_i32 add_dot_products(vector_i32 sums, vector_i32 a,
                                                           vector_i32 b) {
    __asm__("sdot %0.4s, %1.16b, %2.16b" : "+w"(sums) : "w"(a), "w"(b));
    return sums;
}

#endif

SHOAL_FN vector_i32 add_products(vector_i32 sums, vector_i32 a, vector_i32 b, bool by_dot_product) {
    (void)by_dot_product;
#ifdef __AVX2__
    /* Written out, since gcc would copy each sum to another register and back. */
    __asm__("vpaddd %1, %0, %0" : "+x"(sums) : "x"(_mm256_madd_epi16((__m256i)a, (__m256i)b)));
    return sums;
#elif defined(__x86_64__)
    return sums + (vector_i32)_mm_madd_epi16((__m128i)a, (__m128i)b);
#elif defined(__aarch64__)
    _Static_assert(2 * MAX_QUANTUM * MAX_QUANTUM <= INT16_MAX, "two products add up in 16 bits");
    if (by_dot_product)
        return add_dot_products(sums, a, b);
    const int16x8_t low = vmull_s8(vget_low_s8((int8x16_t)a), vget_low_s8((int8x16_t)b)),
                    high = vmull_high_s8((int8x16_t)a, (int8x16_t)b);
    return (vector_i32)vpadalq_s16((int32x4_t)sums, vpaddq_s16(low, high));
#else
    return sums + (a << 16 >> 16) * (b << 16 >> 16) + (a >> 16) * (b >> 16);
#endif
}

SHOAL_RARE_FN void add_candidates(const product_state *products, int64_t query, int64_t first,
                                  uint64_t passed, const int32_t *excesses) {
    for (; passed; passed &= passed - 1) {
        const int k = __builtin_ctzll(passed);
        add_candidate(products, (int32_t)query + k / PANEL_POINTS,
                      (int32_t)first + k % PANEL_POINTS, excesses[k]);
    }
}

SHOAL_FN void multiply_panel(const product_state *products, int64_t query, int64_t first,
                             bool by_dot_product) {
    typedef int32_t __attribute__((may_alias)) lane_of_axes;
    const int64_t axes = products->axes;
    const lane_of_axes *own = (lane_of_axes *)quantum_at(&products->queries, axes, query, 0);
    const vector_i32 *others = (vector_i32 *)quantum_at(&products->points, axes, first, 0);
    vector_i32 sums[PANEL_QUERIES * PANEL_VECTORS] = {{0}};
    for (int64_t axis = 0; axis < axes;
         axis += AXIS_STEP, own += PANEL_POINTS, others += PANEL_VECTORS) {
        SHOAL_UNROLL
        for (int k = 0; k < PANEL_QUERIES * PANEL_VECTORS; k++)
            sums[k] = add_products(sums[k], (vector_i32){0} + own[k / PANEL_VECTORS],
                                   others[k % PANEL_VECTORS], by_dot_product);
    }
    const vector_i32 *norms = (vector_i32 *)(products->points.half_norms + first);
    vector_i32 all_fail = (vector_i32){0} - 1;
    SHOAL_UNROLL
    for (int k = 0; k < PANEL_QUERIES * PANEL_VECTORS; k++) {
        sums[k] -= norms[k % PANEL_VECTORS];
        all_fail &= sums[k] < products->thresholds[query + k / PANEL_VECTORS];
    }
    if (signs_32(all_fail) == low_bits(LANES_32))
        return;
    vector_i32 excesses[PANEL_QUERIES * PANEL_VECTORS];
    uint64_t passed = 0;
    SHOAL_UNROLL
    for (int k = 0; k < PANEL_QUERIES * PANEL_VECTORS; k++) {
        excesses[k] = sums[k];
        passed |= (uint64_t)signs_32(sums[k] >= products->thresholds[query + k / PANEL_VECTORS])
                  << k * LANES_32;
    }
    add_candidates(products, query, first, passed, (const int32_t *)excesses);
}

SHOAL_FN void multiply_panels(const product_state *products, int64_t begin, int64_t end,
                              bool by_dot_product) {
    const range slab = products->slab;
    for (int64_t task = begin; task < end; task++) {
        const int64_t queries = products->batch.begin + task * TASK_QUERIES;
        const int64_t last =
            products->each_pair_once ? SHOAL_MIN(slab.end, queries + TASK_QUERIES) : slab.end;
        for (int64_t first = slab.begin; first < last; first += PANEL_POINTS)
            for (int64_t query = queries; query < queries + TASK_QUERIES; query += PANEL_QUERIES)
                multiply_panel(products, query, first, by_dot_product);
    }
}

static void multiply_tasks(const void *job, int64_t begin, int64_t end) {
    multiply_panels(job, begin, end, false);
}

#ifdef __aarch64__
WITH_DOT_PRODUCT static void dot_tasks(const void *job, int64_t begin, int64_t end) {
    multiply_panels(job, begin, end, true);
}
#endif

static void launch_multiply(shoal_context *context, const void *state, int64_t queries) {
#ifdef __aarch64__
    shoal_loop_body *body = shoal_has_dot_product() ? dot_tasks : multiply_tasks;
#else
    shoal_loop_body *body = multiply_tasks;
#endif
    shoal_parallel_for(context, divide_up(queries, TASK_QUERIES), 1, body, state);
}

/* The products' filter in 16-bit vectors, whose multiply-add takes two axes a lane. */
#pragma once

#include "cpu/launch.h"
#include "cpu/vector.h"
#include "neighbors/pairs.h"

typedef int16_t quantum;

enum {
    PRODUCT_AXES = 2,
    PANEL_VECTORS = 2,
    PANEL_POINTS = PANEL_VECTORS * LANES_32, /* stored together, by pairs of axes */
    PANEL_QUERIES = 4,                       /* whose sums with a panel fill the registers */
    TASK_QUERIES = 64,                       /* that meet a panel while it is in the first cache */
};

#define PRODUCT_COST 0.25
#define EXACT_COST 16.0

SHOAL_FN quantum *quantum_at(void *all, int64_t axes, int64_t row, int64_t axis) {
    return (quantum *)all + row / PANEL_POINTS * PANEL_POINTS * axes +
           (axis / 2 * PANEL_POINTS + row % PANEL_POINTS) * 2 + axis % 2;
}

SHOAL_FN vector_i32 products_of_pairs(vector_i32 a, vector_i32 b) {
#ifdef __AVX2__
    return (vector_i32)_mm256_madd_epi16((__m256i)a, (__m256i)b);
#elif defined(__x86_64__)
    return (vector_i32)_mm_madd_epi16((__m128i)a, (__m128i)b);
#else
    return (a << 16 >> 16) * (b << 16 >> 16) + (a >> 16) * (b >> 16);
#endif
}

static __attribute__((noinline)) void try_candidates(const search_state *search, int64_t query,
                                                     int64_t first, uint64_t passed) {
    for (; passed; passed &= passed - 1) {
        const int k = __builtin_ctzll(passed);
        try_candidate(search, (int32_t)query + k / PANEL_POINTS, (int32_t)first + k % PANEL_POINTS);
    }
}

SHOAL_FN void multiply_panel(const search_state *search, int64_t query, int64_t first) {
    typedef int32_t __attribute__((may_alias)) axis_pair;
    const int64_t axes = search->products.axes;
    const axis_pair *own = (axis_pair *)quantum_at(search->queries.quantised, axes, query, 0);
    const vector_i32 *others = (vector_i32 *)quantum_at(search->points.quantised, axes, first, 0);
    vector_i32 sums[PANEL_QUERIES * PANEL_VECTORS] = {{0}};
    for (int64_t axis = 0; axis < axes; axis += 2, own += PANEL_POINTS, others += PANEL_VECTORS) {
        SHOAL_UNROLL
        for (int k = 0; k < PANEL_QUERIES * PANEL_VECTORS; k++)
            sums[k] += products_of_pairs((vector_i32){0} + own[k / PANEL_VECTORS],
                                         others[k % PANEL_VECTORS]);
    }
    const vector_i32 *norms = (vector_i32 *)(search->points.half_norms + first);
    uint64_t passed = 0;
    SHOAL_UNROLL
    for (int k = 0; k < PANEL_QUERIES * PANEL_VECTORS; k++) {
        const int32_t least =
            search->queries.half_norms[query + k / PANEL_VECTORS] - search->products.half_bound;
        passed |= (uint64_t)signs_32(sums[k] - norms[k % PANEL_VECTORS] > least - 1)
                  << k * LANES_32;
    }
    if (passed)
        try_candidates(search, query, first, passed);
}

static void multiply_tasks(const void *job, int64_t begin, int64_t end) {
    const search_state search = *(const search_state *)job;
    const range slab = search.products.slab;
    for (int64_t task = begin; task < end; task++) {
        const int64_t queries = (search.batch.begin / TASK_QUERIES + task) * TASK_QUERIES;
        const int64_t last =
            search.each_pair_once ? SHOAL_MIN(slab.end, queries + TASK_QUERIES) : slab.end;
        for (int64_t first = slab.begin; first < last; first += PANEL_POINTS)
            for (int64_t query = queries; query < queries + TASK_QUERIES; query += PANEL_QUERIES)
                multiply_panel(&search, query, first);
    }
}

static void launch_multiply_slab(shoal_context *context, const void *state, int64_t items) {
    const range batch = ((const search_state *)state)->batch;
    (void)items;
    shoal_parallel_for(context, divide_up(batch.end, TASK_QUERIES) - batch.begin / TASK_QUERIES, 1,
                       multiply_tasks, state);
}

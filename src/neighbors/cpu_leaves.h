/* Testing a query against the 32 points of a leaf or boxes of a group, in vectors, axis by axis. */
#pragma once

#include "cpu/launch.h"
#include "cpu/vector.h"
#include "neighbors/state.h"

enum { LEAF_AXES = 1, LEAF_VECTORS = FAN / LANES_32 };

SHOAL_FN vector_f32 greater_of(vector_f32 a, vector_f32 b) {
#ifdef __AVX2__
    return _mm256_max_ps(a, b);
#else
    return (vector_f32)(((a > b) & (vector_i32)a) | (~(a > b) & (vector_i32)b));
#endif
}

SHOAL_FN vector_f32 size_of(vector_f32 value) {
    return (vector_f32)((vector_i32)value & INT32_MAX);
}

SHOAL_FN uint32_t at_most(const vector_f32 sums[LEAF_VECTORS], float bound) {
    uint32_t mask = 0;
    SHOAL_UNROLL
    for (int k = 0; k < LEAF_VECTORS; k++)
        mask |= signs_32(sums[k] <= bound) << k * LANES_32;
    return mask;
}

SHOAL_FN uint32_t points_in_reach(const float *leaf, const float *query, int64_t axes, float sure,
                                  float reach, uint32_t *sure_mask) {
    vector_f32 sums[LEAF_VECTORS] = {{0}};
    for (int64_t at = 0; at < axes * FAN; at += FAN) {
        SHOAL_UNROLL
        for (int k = 0; k < LEAF_VECTORS; k++)
            sums[k] = add_squares(sums[k], query[at] - ((const vector_f32 *)(leaf + at))[k]);
    }
    *sure_mask = at_most(sums, sure);
    return at_most(sums, reach);
}

SHOAL_FN uint32_t boxes_in_reach(const float *lows, const float *query, int64_t axes, float reach) {
    const float *highs = lows + axes * FAN;
    vector_f32 sums[LEAF_VECTORS] = {{0}};
    for (int64_t at = 0; at < axes * FAN; at += FAN) {
        SHOAL_UNROLL
        for (int k = 0; k < LEAF_VECTORS; k++) {
            const vector_f32 gap = greater_of(((const vector_f32 *)(lows + at))[k] - query[at],
                                              query[at] - ((const vector_f32 *)(highs + at))[k]);
            sums[k] = add_squares(sums[k], greater_of(gap, (vector_f32){0}));
        }
    }
    return at_most(sums, reach);
}

/* For any metric and periods. A point is a box whose corners are the same. */
SHOAL_FN uint32_t spans_in_reach(const search_state *search, const float *lows, const float *highs,
                                 const float *query, float sure, float reach, uint32_t *sure_mask) {
    const shoal_metric metric = search->rule.metric;
    vector_f32 sums[LEAF_VECTORS] = {{0}};
    for (int64_t at = 0; at < (int64_t)search->tree.axes * FAN; at += FAN) {
        SHOAL_UNROLL
        for (int k = 0; k < LEAF_VECTORS; k++) {
            const vector_f32 below = ((const vector_f32 *)(lows + at))[k] - query[at],
                             above = query[at] - ((const vector_f32 *)(highs + at))[k];
            const vector_f32 direct = greater_of(greater_of(below, above), (vector_f32){0});
            const vector_f32 around =
                size_of(search->tree.periods[at] - greater_of(-below, -above));
            const vector_f32 gap = -greater_of(-direct, -around);
            if (uses_squares(metric))
                sums[k] = add_squares(sums[k], gap);
            else if (metric == SHOAL_METRIC_MANHATTAN)
                sums[k] += gap;
            else
                sums[k] = greater_of(sums[k], gap);
        }
    }
    for (int k = 0; k < LEAF_VECTORS && !uses_squares(metric); k++)
        sums[k] *= sums[k];
    *sure_mask = at_most(sums, sure);
    return at_most(sums, reach);
}

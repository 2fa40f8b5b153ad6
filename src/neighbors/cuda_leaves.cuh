/* Testing a query against the 32 points of a leaf or boxes of a group: a lane each, and four axes
 * to a load. */
#pragma once

#include "cuda/launch.cuh"
#include "neighbors/state.h"

enum { LEAF_AXES = 4 };

SHOAL_FN float add_squares(float sum, float4 values) {
    return fmaf(values.w, values.w,
                fmaf(values.z, values.z, fmaf(values.y, values.y, fmaf(values.x, values.x, sum))));
}

SHOAL_FN uint32_t points_in_reach(const float *leaf, const float *query, int32_t axes, float sure,
                                  float reach, uint32_t *sure_mask) {
    const float4 *point = (const float4 *)leaf + own_lane(), *own = (const float4 *)query;
    float sum = 0;
#pragma unroll 1
    for (int32_t left = axes; left > 0; left -= LEAF_AXES, point += FAN, own += FAN) {
        const float4 a = __ldg(point), b = __ldg(own);
        sum = add_squares(sum, make_float4(a.x - b.x, a.y - b.y, a.z - b.z, a.w - b.w));
    }
    *sure_mask = __ballot_sync(ALL_LANES, sum <= sure);
    return __ballot_sync(ALL_LANES, sum <= reach);
}

SHOAL_FN float gap_to(float low, float high, float value) {
    return fmaxf(fmaxf(low - value, value - high), 0);
}

SHOAL_FN uint32_t boxes_in_reach(const float *lows, const float *query, int32_t axes, float reach) {
    const float4 *low = (const float4 *)lows + own_lane(), *own = (const float4 *)query;
    const float4 *high = low + (int64_t)axes * (FAN / LEAF_AXES);
    float sum = 0;
#pragma unroll 1
    for (int32_t left = axes; left > 0; left -= LEAF_AXES, low += FAN, high += FAN, own += FAN) {
        const float4 a = __ldg(low), b = __ldg(high), q = __ldg(own);
        sum = add_squares(sum, make_float4(gap_to(a.x, b.x, q.x), gap_to(a.y, b.y, q.y),
                                           gap_to(a.z, b.z, q.z), gap_to(a.w, b.w, q.w)));
    }
    return __ballot_sync(ALL_LANES, sum <= reach);
}

SHOAL_FN float add_gap(shoal_metric metric, float sum, float low, float high, float value,
                       float period) {
    const float gap =
        fminf(gap_to(low, high, value), fabsf(period - fmaxf(value - low, high - value)));
    return uses_squares(metric)               ? fmaf(gap, gap, sum)
           : metric == SHOAL_METRIC_MANHATTAN ? sum + gap
                                              : fmaxf(sum, gap);
}

/* For any metric and periods. A point is a box whose corners are the same. */
SHOAL_FN uint32_t spans_in_reach(const search_state *search, const float *lows, const float *highs,
                                 const float *query, float sure, float reach, uint32_t *sure_mask) {
    const shoal_metric metric = search->rule.metric;
    float sum = 0;
#pragma unroll 1
    for (int64_t at = 0; at < (int64_t)search->tree.axes * (FAN / LEAF_AXES); at += FAN) {
        const float4 a = __ldg((const float4 *)lows + at + own_lane()),
                     b = __ldg((const float4 *)highs + at + own_lane()),
                     q = __ldg((const float4 *)query + at),
                     period = __ldg((const float4 *)search->tree.periods + at);
        sum = add_gap(metric, sum, a.x, b.x, q.x, period.x);
        sum = add_gap(metric, sum, a.y, b.y, q.y, period.y);
        sum = add_gap(metric, sum, a.z, b.z, q.z, period.z);
        sum = add_gap(metric, sum, a.w, b.w, q.w, period.w);
    }
    sum = uses_squares(metric) ? sum : sum * sum;
    *sure_mask = __ballot_sync(ALL_LANES, sum <= sure);
    return __ballot_sync(ALL_LANES, sum <= reach);
}

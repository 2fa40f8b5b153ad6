/* Points on the GPU: each padded to a power of two, so that one load brings it. In three
 * dimensions the padding is its row; otherwise the rows follow the points. */
#pragma once

#include "cuda/launch.cuh"
#include "dbscan/grid/point.h"

enum {
    POINT_SLOTS = GRID_AXES == 2 ? 2 : 4,
    HAS_PADDING = GRID_AXES == 3,
    NEIGHBOR_BATCH = 16, /* tested between two looks at the count */
    /* Tested in one step of a loop. More overlap more loads, and waste more on short rows. */
    NEIGHBOR_STEP = GRID_AXES == 2 ? 4 : 2,
    /* With this few lanes still searching, the warp is faster taking their ranges one by one. */
    MAX_HELPED_LANES = 10,
    MOST_SHORT_SHIFT = 29,
};

typedef struct __align__(SHOAL_MIN(POINT_SLOTS * sizeof(real), 16)) padded_point {
    real at[POINT_SLOTS];
} padded_point;

#define CLOUD_POINT_BYTES (sizeof(padded_point) + (HAS_PADDING ? 0 : sizeof(int32_t)))

SHOAL_HOST_FN int32_t *row_slot(const cloud *points, int32_t i) {
    padded_point *all = (padded_point *)points->data;
    return !HAS_PADDING ? (int32_t *)(all + points->capacity) + i
                        : (int32_t *)&all[i].at[POINT_SLOTS - 1];
}

SHOAL_FN point unpad(padded_point padded) {
    point p;
    EACH_AXIS (axis)
        p.at[axis] = padded.at[axis];
    return p;
}

SHOAL_FN point load_point(const cloud *points, int32_t i) {
    return unpad(((const padded_point *)points->data)[i]);
}

SHOAL_FN void store_point(const cloud *points, int32_t i, point p, int32_t row) {
    padded_point padded = {};
    memcpy(&padded.at[POINT_SLOTS - 1], &row, sizeof row);
    EACH_AXIS (axis)
        padded.at[axis] = p.at[axis];
    ((padded_point *)points->data)[i] = padded;
    if (!HAS_PADDING)
        *row_slot(points, i) = row;
}

SHOAL_FN uint32_t exact_mask(const pair_test *within, const cloud *points, int32_t begin, int count,
                             point p) {
    uint32_t near = 0;
#pragma unroll(sizeof(real) == sizeof(float) ? 1 : 2)
    for (int k = 0; k < count; k++)
        near |= (uint32_t)are_neighbors(within, p, load_point(points, begin + k)) << k;
    return near;
}

/* Bit k: point begin + k is a neighbour of `p`, for a count of 0 to 32. */
SHOAL_FN uint32_t neighbor_mask(const pair_test *within, const cloud *points, int32_t begin,
                                int count, point p) {
#if GRID_BITS == 32
    /* From the last to the first, so that one funnel shift takes in each sign. */
    const padded_point *first = (const padded_point *)points->data + begin;
    uint32_t near = 0;
    float closest_call = INFINITY;
#pragma unroll 1
    for (int k = (count - 1) & -NEIGHBOR_STEP; k >= 0; k -= NEIGHBOR_STEP) {
        SHOAL_UNROLL
        for (int step = NEIGHBOR_STEP - 1; step >= 0; step--) {
            const point other = unpad(first[k + step]);
            float excess = within->start;
            EACH_AXIS (axis) {
                const float difference = other.at[axis] - p.at[axis];
                excess = fmaf(difference, difference, excess);
            }
            near = __funnelshift_l(__float_as_uint(excess), near, 1);
            closest_call = fminf(closest_call, fabsf(excess));
        }
    }
    if (closest_call > within->doubt)
        return near & low_bits(count);
#endif
    return exact_mask(within, points, begin, count, p);
}

/* What the marked points from `begin` on count for. */
SHOAL_FN int32_t worth_of(uint32_t near, const int32_t *weights, int32_t begin) {
    if (!weights)
        return count_bits(near);
    int32_t sum = 0;
    for (; near; near &= near - 1)
        sum += weights[begin + lowest_bit(near)];
    return sum;
}

/* All of `lanes` search the range of lane `owner`, and return what it still wants. */
SHOAL_FN int32_t help_lane(uint32_t lanes, int owner, const pair_test *within, const cloud *points,
                           const int32_t *weights, range candidates, point p, int32_t wanted) {
    EACH_AXIS (axis)
        p.at[axis] = __shfl_sync(lanes, p.at[axis], owner);
    wanted = __shfl_sync(lanes, wanted, owner);
    const int32_t end = __shfl_sync(lanes, candidates.end, owner);
    const int32_t own_offset =
        NEIGHBOR_STEP * count_bits(lanes & low_bits(threadIdx.x % WARP_SIZE));
    for (int32_t left = end - __shfl_sync(lanes, candidates.begin, owner); left > 0 && wanted > 0;
         left -= NEIGHBOR_STEP * count_bits(lanes)) {
        const int32_t own_left = max(left - own_offset, 0);
        const uint32_t near =
            neighbor_mask(within, points, end - own_left, min(own_left, NEIGHBOR_STEP), p);
        if (weights) {
            wanted -= sum_of_some_lanes(lanes, worth_of(near, weights, end - own_left));
            continue;
        }
        SHOAL_UNROLL
        for (int step = 0; step < NEIGHBOR_STEP; step++)
            wanted -= count_bits(__ballot_sync(lanes, near >> step & 1));
    }
    return wanted;
}

/* Counts down from `wanted` by 1 or the weight for each neighbour of `p`, and may stop at zero or
 * below. A point beside a crowd has thousands of candidates, which it would test alone long after
 * the kernel's end. */
SHOAL_FN int32_t count_down(uint32_t lanes, const pair_test *within, const cloud *points,
                            const int32_t *weights, range candidates, point p, int32_t wanted) {
    uint32_t searching;
    do {
        const int count = wanted > 0 ? min(candidates.end - candidates.begin, NEIGHBOR_BATCH) : 0;
        wanted -= worth_of(neighbor_mask(within, points, candidates.begin, count, p), weights,
                           candidates.begin);
        candidates.begin += count;
        searching = __ballot_sync(lanes, wanted > 0 && candidates.begin < candidates.end);
    } while (count_bits(searching) > MAX_HELPED_LANES);
    for (; searching; searching &= searching - 1) {
        const int owner = lowest_bit(searching);
        const int32_t left =
            help_lane(lanes, owner, within, points, weights, candidates, p, wanted);
        wanted = threadIdx.x % WARP_SIZE == owner ? left : wanted;
    }
    return wanted;
}

/* Within a short span of keys, the difference of their low words has the right sign. `step` is 2
 * for wide keys, and the span is not empty. */
SHOAL_FN range find_low_words(const uint32_t *words, int step, range span, uint32_t low,
                              uint32_t high) {
    range found = {span.begin, span.begin};
    for (uint32_t left = span.end - span.begin; left > 1; left -= left / 2) {
        const range middle = {found.begin + (int32_t)(left / 2), found.end + (int32_t)(left / 2)};
        found.begin =
            (int32_t)(words[(int64_t)middle.begin * step] - low) < 0 ? middle.begin : found.begin;
        found.end =
            (int32_t)(words[(int64_t)middle.end * step] - high) < 0 ? middle.end : found.end;
    }
    found.begin += (words[(int64_t)found.begin * step] - low) >> 31;
    found.end += (words[(int64_t)found.end * step] - high) >> 31;
    return found;
}

/* The positions of the keys in [low, high). Searching both ends at once overlaps the loads. */
SHOAL_FN range find_keys(const key_table *table, uint64_t low, uint64_t high) {
    const range bracket = bracket_keys(table, low, high);
    const uint32_t *words = (const uint32_t *)table->keys.data;
    if (bracket.begin == bracket.end)
        return bracket;
    if (table->shift <= MOST_SHORT_SHIFT)
        return table->keys.is_wide
                   ? find_low_words(words, 2, bracket, (uint32_t)low, (uint32_t)high)
                   : find_low_words(words, 1, bracket, (uint32_t)low, (uint32_t)high);
    range found = {bracket.begin, bracket.begin};
    for (uint32_t left = bracket.end - bracket.begin; left > 0; left /= 2) {
        found.begin = narrow_bound(table->keys, found.begin, left, low);
        found.end = narrow_bound(table->keys, found.end, left, high);
    }
    return found;
}

/* Bit k: values[k] is not `value`, for a count of 0 to 32. */
SHOAL_FN uint32_t differing_mask(const int32_t *values, int count, int32_t value) {
    enum { STEP = 4 };
    uint32_t differing = 0;
#pragma unroll 1
    for (int k = 0; k < count; k += STEP) {
        SHOAL_UNROLL
        for (int step = 0; step < STEP; step++)
            differing |= (uint32_t)(values[k + step] != value) << (k + step);
    }
    return differing & low_bits(count);
}

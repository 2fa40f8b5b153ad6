/* Points on the CPU: one array for each axis and one of rows, tested a vector at a time. */
#pragma once

#include "cpu/launch.h"
#include "cpu/vector.h"
#include "dbscan/grid/point.h"

#define CLOUD_POINT_BYTES (sizeof(point) + sizeof(int32_t))

enum { NEIGHBOR_BATCH = 32 }; /* tested between two looks at the count */

/* A vector of coordinates, and one of as many integers. */
#if GRID_BITS == 32
typedef vector_f32 vector_real;
typedef vector_i32 vector_whole;
#define signs_of_lanes signs_32
#else
typedef vector_f64 vector_real;
typedef vector_i64 vector_whole;
#define signs_of_lanes signs_64
#endif

SHOAL_FN real *axis_values(const cloud *points, int axis) {
    return (real *)points->data + axis * points->capacity;
}

SHOAL_FN vector_real coordinates_from(const cloud *points, int axis, int64_t first) {
    return *(const vector_real *)(axis_values(points, axis) + first);
}

SHOAL_FN point load_point(const cloud *points, int64_t i) {
    point p;
    EACH_AXIS (axis)
        p.at[axis] = axis_values(points, axis)[i];
    return p;
}

SHOAL_FN int32_t *row_slot(const cloud *points, int32_t i) {
    return (int32_t *)axis_values(points, GRID_AXES) + i;
}

SHOAL_FN void store_point(const cloud *points, int32_t i, point p, int32_t row) {
    *row_slot(points, i) = row;
    EACH_AXIS (axis)
        axis_values(points, axis)[i] = p.at[axis];
}

/* neighbor_mask sets bit k if point begin + k is a neighbour of `p`, for a count of 0 to 32. Its
 * loops run at least once, so that ranges of up to one vector all take the same branches. */
#if GRID_BITS == 32

SHOAL_FN uint32_t neighbor_mask(const pair_test *within, const cloud *points, int32_t begin,
                                int count, point p) {
    uint32_t near = 0, doubtful = 0;
    int k = 0;
    do {
        vector_f32 excess = within->start - (vector_f32){0};
        EACH_AXIS (axis)
            excess = add_squares(excess, coordinates_from(points, axis, begin + k) - p.at[axis]);
        const vector_f32 size = (vector_f32)((vector_i32)excess & INT32_MAX);
        near |= signs_32((vector_i32)excess) << k;
        doubtful |= signs_32(size <= within->doubt) << k;
        k += LANES_32;
    } while (k < count);
    for (doubtful &= low_bits(count); doubtful; doubtful &= doubtful - 1) {
        k = lowest_bit(doubtful);
        near &= ~(1U << k);
        near |= (uint32_t)are_neighbors(within, p, load_point(points, begin + k)) << k;
    }
    return near & low_bits(count);
}

#else

/* add_difference, lane by lane. Too much time makes the sum a NaN, which is within no bound. */
SHOAL_FN vector_f64 add_differences(const pair_test *within, int axis, vector_f64 sum,
                                    vector_f64 difference) {
    const vector_i64 size = (vector_i64)difference & INT64_MAX, was = (vector_i64)sum;
    if (axis == SPACE_AXES)
        return (vector_f64)(was | (vector_i64)((vector_f64)size > within->time_eps));
    if (!GRID_SLICED)
        return sum + difference * difference;
    if (within->metric == SHOAL_METRIC_MANHATTAN)
        return sum + (vector_f64)size;
    return (vector_f64)(was ^ ((was ^ size) & (vector_i64)((vector_f64)size > sum)));
}

SHOAL_FN uint32_t neighbor_mask(const pair_test *within, const cloud *points, int32_t begin,
                                int count, point p) {
    uint32_t near = 0;
    int k = 0;
    do {
        vector_f64 sum = {0};
        EACH_AXIS (axis)
            sum = add_differences(within, axis, sum,
                                  coordinates_from(points, axis, begin + k) - p.at[axis]);
        near |= signs_64((vector_i64)(sum <= within->bound)) << k;
        k += LANES_64;
    } while (k < count);
    return near & low_bits(count);
}

#endif

/* What the marked points from `begin` on count for. */
SHOAL_FN int32_t worth_of(uint32_t near, const int32_t *weights, int32_t begin, int count) {
    if (!weights)
        return count_bits(near);
    vector_i32 sums = {0}, bit;
    for (int k = 0; k < LANES_32; k++)
        bit[k] = 1 << k;
    int k = 0;
    do {
        sums += *(const vector_i32 *)(weights + begin + k) & ((bit & (int32_t)(near >> k)) == bit);
        k += LANES_32;
    } while (k < count);
    return sum_of_vector(sums);
}

/* Counts down from `wanted` by 1 or the weight for each neighbour of `p`, and may stop at zero or
 * below. */
SHOAL_FN int32_t count_down(uint32_t lanes, const pair_test *within, const cloud *points,
                            const int32_t *weights, range candidates, point p, int32_t wanted) {
    (void)lanes;
    if (weights && candidates.begin == candidates.end) /* counting costs less than this branch */
        return wanted;
    do {
        const int count = SHOAL_MIN(candidates.end - candidates.begin, NEIGHBOR_BATCH);
        wanted -= worth_of(neighbor_mask(within, points, candidates.begin, count, p), weights,
                           candidates.begin, count);
        candidates.begin += count;
    } while (candidates.begin < candidates.end && wanted > 0);
    return wanted;
}

enum { KEY_WINDOW = 8 };

/* lower_bound within the next `count` keys, at most KEY_WINDOW. Wide keys have 63 bits, so their
 * difference has the right sign. Narrow ones use all 32, and `key` may lie past them. */
SHOAL_FN int32_t bound_in_window(key_list keys, int32_t begin, int count, uint64_t key) {
    uint32_t below = 0;
    if (keys.is_wide) {
        const uint64_t *wide = (const uint64_t *)keys.data + begin;
        SHOAL_UNROLL
        for (int k = 0; k < KEY_WINDOW; k += LANES_64)
            below |= signs_64((vector_i64)(*(const vector_u64 *)(wide + k) - key)) << k;
    } else if (key > 0) {
        const uint32_t *narrow = (const uint32_t *)keys.data + begin;
        const uint32_t last_below = (uint32_t)SHOAL_MIN(key - 1, UINT32_MAX);
        SHOAL_UNROLL
        for (int k = 0; k < KEY_WINDOW; k += LANES_32)
            below |= signs_32(*(const vector_u32 *)(narrow + k) <= last_below) << k;
    }
    return begin + lowest_bit(~(below & low_bits(count)));
}

/* Most brackets are short, and comparing all their keys costs less than one mispredicted branch. A
 * long one is narrowed for both ends at once, so that the two searches overlap. */
SHOAL_FN range find_keys(const key_table *table, uint64_t low, uint64_t high) {
    const range bracket = bracket_keys(table, low, high);
    range found = {bracket.begin, bracket.begin};
    int32_t left = bracket.end - bracket.begin;
    for (; left > KEY_WINDOW; left /= 2) {
        found.begin = narrow_bound(table->keys, found.begin, left, low);
        found.end = narrow_bound(table->keys, found.end, left, high);
    }
    found.begin = bound_in_window(table->keys, found.begin, left, low);
    found.end = bound_in_window(table->keys, found.end, left, high);
    return found;
}

/* Bit k: values[k] is not `value`, for a count of 0 to 32. */
SHOAL_FN uint32_t differing_mask(const int32_t *values, int count, int32_t value) {
    uint32_t same = 0;
    int k = 0;
    do {
        same |= signs_32(*(const vector_i32 *)(values + k) == value) << k;
        k += LANES_32;
    } while (k < count);
    return ~same & low_bits(count);
}

/* Points on the CPU: one array for each axis, tested a vector at a time. */
#pragma once

#include "common/grid/point.h"
#include "cpu/vector.h"

#define CLOUD_POINT_BYTES sizeof(point)

enum { NEIGHBOR_BATCH = 32 }; /* tested between two looks at the count */

SHOAL_FN real *axis_values(const cloud *points, int axis) {
    return (real *)points->data + axis * points->capacity;
}

SHOAL_FN point load_point(const cloud *points, int32_t i) {
    point p;
    EACH_AXIS (axis)
        p.at[axis] = axis_values(points, axis)[i];
    return p;
}

SHOAL_FN void store_point(const cloud *points, int32_t i, point p) {
    EACH_AXIS (axis)
        axis_values(points, axis)[i] = p.at[axis];
}

/* neighbor_mask sets bit k if point begin + k is a neighbour of `p`, for a count of 0 to 32. Its
 * loops run at least once, so that ranges of up to one vector all take the same branches. */
#if GRID_BITS == 32

SHOAL_FN uint32_t neighbor_mask(const reach *within, const cloud *points, int32_t begin, int count,
                                point p) {
    uint32_t near = 0, doubtful = 0;
    int k = 0;
    do {
        vector_f32 excess = (vector_f32){0} + within->start;
        EACH_AXIS (axis) {
            const vector_f32 difference =
                *(const vector_f32 *)(axis_values(points, axis) + begin + k) - p.at[axis];
            excess += difference * difference;
        }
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

SHOAL_FN uint32_t neighbor_mask(const reach *within, const cloud *points, int32_t begin, int count,
                                point p) {
    uint32_t near = 0;
    int k = 0;
    do {
        vector_f64 sum = {0}; /* are_neighbors, lane by lane */
        EACH_AXIS (axis) {
            const vector_f64 difference =
                *(const vector_f64 *)(axis_values(points, axis) + begin + k) - p.at[axis];
            sum += difference * difference;
        }
        near |= signs_64((vector_i64)(sum <= within->eps_squared)) << k;
        k += LANES_64;
    } while (k < count);
    return near & low_bits(count);
}

#endif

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

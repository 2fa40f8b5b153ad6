/* Points on the GPU: each padded to a power of two, so that one load brings it. */
#pragma once

#include "common/grid/point.h"

enum {
    POINT_SLOTS = GRID_AXES == 2 ? 2 : 4,
    NEIGHBOR_BATCH = 16, /* tested between two looks at the count */
    /* Tested in one step of a loop. More keep more loads in flight, and waste more on short rows. */
    NEIGHBOR_STEP = GRID_AXES == 2 ? 4 : 2,
};

typedef struct __align__(SHOAL_MIN(POINT_SLOTS * sizeof(real), 16)) padded_point {
    real at[POINT_SLOTS];
} padded_point;

#define CLOUD_POINT_BYTES sizeof(padded_point)

SHOAL_FN point unpad(padded_point padded) {
    point p;
    EACH_AXIS (axis)
        p.at[axis] = padded.at[axis];
    return p;
}

SHOAL_FN point load_point(const cloud *points, int32_t i) {
    return unpad(((const padded_point *)points->data)[i]);
}

SHOAL_FN void store_point(const cloud *points, int32_t i, point p) {
    padded_point padded = {};
    EACH_AXIS (axis)
        padded.at[axis] = p.at[axis];
    ((padded_point *)points->data)[i] = padded;
}

SHOAL_FN uint32_t exact_mask(const reach *within, const cloud *points, int32_t begin, int count,
                             point p) {
    uint32_t near = 0;
#pragma unroll(sizeof(real) == sizeof(float) ? 1 : 2)
    for (int k = 0; k < count; k++)
        near |= (uint32_t)are_neighbors(within, p, load_point(points, begin + k)) << k;
    return near;
}

/* Bit k: point begin + k is a neighbour of `p`, for a count of 0 to 32. */
SHOAL_FN uint32_t neighbor_mask(const reach *within, const cloud *points, int32_t begin, int count,
                                point p) {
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

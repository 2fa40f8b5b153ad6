/* Boxes whose axes follow their points. Around a tilted sheet or line such a box is thin, where one
 * along the coordinates' axes is as thick as it is wide.
 *
 * Lengths are in units of eps, from one of the box's points. They stay under MOST_TILTED and the
 * axes are orthonormal to 2^-40, so rounding moves the square of a gap near 1 by less than
 * TILT_MARGIN. */
#pragma once

#include "dbscan/grid/cloud.h"

#define MOST_TILTED 0x1p8
#define TILT_MARGIN 0x1p-30

typedef struct arrow {
    double at[GRID_AXES];
} arrow;

/* Where no axes fit, the scale is zero, and everything is in reach. */
typedef struct tilted_box {
    point origin;
    double scale;
    arrow axes[GRID_AXES], lower, upper;
} tilted_box;

SHOAL_FN double dot(arrow a, arrow b) {
    double sum = 0;
    EACH_AXIS (axis)
        sum += a.at[axis] * b.at[axis];
    return sum;
}

SHOAL_FN arrow arrow_to(const tilted_box *around, point p) {
    arrow way;
    EACH_AXIS (axis)
        way.at[axis] = ((double)p.at[axis] - around->origin.at[axis]) * around->scale;
    return way;
}

/* What is left of `way` at right angles to the axes so far. The others are still zero. */
SHOAL_FN arrow across_axes(const tilted_box *around, arrow way) {
    EACH_AXIS (k) {
        const double along = dot(way, around->axes[k]);
        EACH_AXIS (axis)
            way.at[axis] -= along * around->axes[k].at[axis];
    }
    return way;
}

/* Towards the point of a sample that lies furthest off the axes so far. Short steps along the
 * coordinates' axes stand in where none does. */
SHOAL_FN arrow next_axis(const tilted_box *around, const cloud *points, range held) {
    enum { SAMPLES = 8 };
    arrow best = {{0}};
    for (int k = -GRID_AXES; k < SAMPLES; k++) {
        const int64_t past = (int64_t)(held.end - held.begin - 1) * SHOAL_MAX(k + 1, 0) / SAMPLES;
        arrow way = arrow_to(around, load_point(points, held.begin + (int32_t)past));
        EACH_AXIS (axis)
            way.at[axis] += k + GRID_AXES == axis ? 0x1p-40 : 0;
        way = across_axes(around, across_axes(around, way));
        best = dot(way, way) > dot(best, best) ? way : best;
    }
    const double length = sqrt(dot(best, best));
    EACH_AXIS (axis)
        best.at[axis] /= length;
    return best;
}

/* All lanes must call this. */
SHOAL_FN tilted_box tilted_box_of(const pair_test *within, const cloud *points, range held) {
    tilted_box none, around;
    memset(&none, 0, sizeof none);
    around = none;
    around.origin = load_point(points, held.begin);
    around.scale = 1 / sqrt(within->bound);
    EACH_AXIS (k)
        around.axes[k] = next_axis(&around, points, held);
    bool fits = true; /* NaN fails every test */
    EACH_AXIS (k)
        EACH_AXIS (other)
            fits &= fabs(dot(around.axes[k], around.axes[other]) - (k == other)) < 0x1p-40;
    for (int64_t i = (int64_t)held.begin + own_lane(); i < held.end; i += LANES) {
        const arrow way = arrow_to(&around, load_point(points, (int32_t)i));
        EACH_AXIS (k) {
            const double along = dot(way, around.axes[k]);
            fits &= fabs(along) < MOST_TILTED;
            around.lower.at[k] = SHOAL_MIN(around.lower.at[k], along);
            around.upper.at[k] = SHOAL_MAX(around.upper.at[k], along);
        }
    }
    EACH_AXIS (k) {
        around.lower.at[k] = least_of_all(around.lower.at[k]);
        around.upper.at[k] = -least_of_all(-around.upper.at[k]);
    }
    return lanes_where(!fits) ? none : around;
}

/* For a point that reaches the plain box of the same members. It may be true in vain. */
SHOAL_FN bool reaches_tilted_box(point p, const tilted_box *around) {
    const arrow way = arrow_to(around, p);
    arrow gaps;
    EACH_AXIS (k) {
        const double along = dot(way, around->axes[k]);
        const double gap = SHOAL_MAX(around->lower.at[k] - along, along - around->upper.at[k]);
        gaps.at[k] = SHOAL_MAX(gap, 0.0);
    }
    return !(dot(gaps, gaps) > 1 + TILT_MARGIN);
}

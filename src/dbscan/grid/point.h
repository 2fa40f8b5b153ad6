/* Points and boxes of the variant being compiled: GRID_AXES is 2 or 3, GRID_BITS is 32 or 64,
 * and GRID_SLICED is 1 for the metrics without squares, which take any input as float64.
 * GRID_TIMED is 1 where the last axis is time, which can make 4 with a unit vector. One dimension
 * runs as two, with zeros on the second axis. */
#pragma once

#include "dbscan/grid/state.h"

#ifndef GRID_TABLE /* on its own, this is the first variant */
#define GRID_AXES 2
#define GRID_BITS 32
#define GRID_SLICED 0
#define GRID_TIMED 0
#endif

#if GRID_BITS == 32
typedef float real;
#else
typedef double real;
#endif

enum {
    SPACE_AXES = GRID_AXES - GRID_TIMED,
    KEY_AXES = SHOAL_MIN(GRID_AXES, GRID_MAX_AXES),
    CORNER_BITS = KEY_AXES - GRID_SLICED,
    ROW_CELLS = GRID_SLICED ? 2 * SLICES + 1 : 3,
    GRID_ROWS = GRID_AXES == 2 ? 3 : 9,
    ROWS_BEHIND = GRID_ROWS / 2 + 1, /* the own row included */
};

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is declared
#define EACH_AXIS(axis)                                                                            \
    SHOAL_UNROLL                                                                                   \
    for (int axis = 0; (axis) < GRID_AXES; (axis)++)
#define EACH_KEY_AXIS(axis)                                                                        \
    SHOAL_UNROLL                                                                                   \
    for (int axis = 0; (axis) < KEY_AXES; (axis)++)
// NOLINTEND(bugprone-macro-parentheses)

typedef struct point {
    real at[GRID_AXES];
} point;

typedef struct box {
    point lower, upper;
} box;

SHOAL_FN point input_point(const input_points *input, int32_t row) {
    point p;
    EACH_AXIS (axis) {
        const bool padding = GRID_AXES == 2 && axis >= input->dimensions;
        p.at[axis] = padding       ? 0
                     : GRID_SLICED ? (real)input_value(input, row, axis)
                                   : *(const real *)input_address(input, row, axis);
    }
    return p;
}

/* The point as its key sees it: a unit vector is projected on the plane. */
SHOAL_FN point on_grid(const grid_layout *layout, point p) {
#if GRID_AXES == 4
    const point given = p;
    for (int axis = 0; axis < 2; axis++)
        p.at[axis] = given.at[0] * layout->plane.axes[axis][0] +
                     given.at[1] * layout->plane.axes[axis][1] +
                     given.at[2] * layout->plane.axes[axis][2];
    p.at[2] = given.at[3];
#else
    (void)layout;
#endif
    return p;
}

SHOAL_FN bool are_neighbors(const pair_test *within, point a, point b) {
    double sum = 0;
    SHOAL_UNROLL
    for (int axis = 0; axis < SPACE_AXES; axis++)
        sum = add_difference(GRID_SLICED ? within->metric : SHOAL_METRIC_EUCLIDEAN, sum,
                             (double)a.at[axis] - b.at[axis]);
    const double delay = fabs((double)a.at[GRID_AXES - 1] - b.at[GRID_AXES - 1]);
    return (sum <= within->bound) & (!GRID_TIMED | (delay <= within->time_eps));
}

SHOAL_FN box box_of_point(point p) {
    const box made = {p, p};
    return made;
}

SHOAL_FN box join_boxes(box a, box b) {
    EACH_AXIS (axis) {
        a.lower.at[axis] = SHOAL_MIN(a.lower.at[axis], b.lower.at[axis]);
        a.upper.at[axis] = SHOAL_MAX(a.upper.at[axis], b.upper.at[axis]);
    }
    return a;
}

/* Rounding is monotonic, so if the box's nearest spot fails the exact test, all its points do. */
SHOAL_FN bool reaches_box(const pair_test *within, point p, box around) {
    point nearest;
    EACH_AXIS (axis) {
        const real above_lower = SHOAL_MAX(p.at[axis], around.lower.at[axis]);
        nearest.at[axis] = SHOAL_MIN(above_lower, around.upper.at[axis]);
    }
    return are_neighbors(within, p, nearest);
}

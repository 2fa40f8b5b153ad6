/* Finding core points where each has thousands of neighbours, and counting cannot stop early.
 *
 * The points of a leaf are decided together, against their bounding box. A node that lies wholly in
 * reach of all of it counts with its total, and one that lies partly in reach gives bounds. Only if
 * those leave a doubt are the points of such leaves met, and only as long as the doubt lasts.
 *
 * Weights are rounded down to whole units here. A point that this leaves in doubt gets the exact
 * sum. */
#pragma once

#include "neighbors/walk/search.h"
#include "space/weights.h"

enum { UNIT_BITS = 23 }; /* of the heaviest weight */

/* Of the positive units under a node, and of the negative ones. */
typedef struct unit_totals {
    int64_t gain, loss;
} unit_totals;

typedef struct bulk_state {
    search_state search;
    weight_rule weighing;
    int32_t unit_shift; /* from the weights' fixed point */
    int64_t enough;     /* the least number of units that makes a point core */
    int32_t *units;     /* by place, for whole leaves; NULL if every point is one unit */
    unit_totals *totals;
    int32_t level;           /* that is added up */
    const bitmap_word *open; /* the places to decide; NULL for all */
    bitmap_word *core;
} bulk_state;

enum { FEW_AXES = 3 };

typedef struct bulk_kernels {
    shoal_kernel *round_weight, *total_node, *decide_leaf;
    /* For Euclidean distances in FEW_AXES. Alone, it leaves a GPU the registers for more warps. */
    shoal_kernel *decide_usual_leaf;
} bulk_kernels;

DECLARE_KERNELS(bulk_kernels)

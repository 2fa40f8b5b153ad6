/* Listing the candidates of a box of queries, from the leaves that are partly in its reach.
 *
 * The filter works in float32, from the box's centre and in units of eps. With r the box's radius,
 * a query and a candidate are together at most 1 + 2r long, and the filter's roundings add up to
 * less than (d + 8) 2^-23 of that squared. A pair within this band gets the contract's test. */
#pragma once

#include <assert.h>
#include <stddef.h>

#include "dbscan/bulk/nodes.h"

enum { MOST_CANDIDATES = (LANES > 1 ? 7 : 6) * FAN, LIST_SLOTS = 36 * FAN };
static_assert(MOST_CANDIDATES <= INT32_MAX >> UNIT_BITS, "a list's units are summed in 32 bits");

typedef struct __attribute__((aligned(16))) local_frame {
    double centre[MOST_HELD_AXES], scale;
    float narrow_centre[MOST_HELD_AXES], narrow_scale; /* the same, where the tree's filter holds */
    float half_sides[MOST_HELD_AXES], radius, band;
} local_frame;

/* The points that are in reach of some of the box, but not of all. */
typedef struct __attribute__((aligned(16))) candidate_list {
    float slots[LIST_SLOTS]; /* of each its axes, and then its squared length */
    int32_t units[MOST_CANDIDATES], places[MOST_CANDIDATES];
} candidate_list;

typedef struct local_block {
    float at[MOST_HELD_AXES][OWN];
} local_block;

/* For squares, `at` is -2 times the query and `start` its squared length. From that comes off 1,
 * less the band, so that a negative result is a sure neighbour. */
typedef struct query_batch {
    int32_t leaf;
    uint32_t members;
    local_block block;
    float start[OWN];
    int64_t sums[OWN]; /* of the candidates so far */
} query_batch;

SHOAL_FN int slots_of(bulk_shape shape) {
    return shape.axes / 4 * 4 + 4;
}

/* Whether the list might not hold another leaf's candidates. */
SHOAL_FN bool is_full(bulk_shape shape, int length) {
    return length > SHOAL_MIN(LIST_SLOTS / slots_of(shape), MOST_CANDIDATES) - FAN;
}

/* The usual family of leaves, whose loop is compiled apart: all its places are allowed, each point
 * is one unit, and the tree's filter holds. */
SHOAL_FN bool is_plain_family(const bulk_state *state, range allowed, int32_t family) {
    const int32_t first = family * FAN * FAN;
    return !state->units && state->search.test != TEST_EXACTLY && state->search.tree.axes != 2 &&
           first >= allowed.begin && allowed.end - first >= FAN * FAN;
}

SHOAL_FN float add_local(bulk_shape shape, float sum, float size) {
    return uses_squares(shape.metric)               ? multiply_add(size, size, sum)
           : shape.metric == SHOAL_METRIC_MANHATTAN ? sum + size
                                                    : SHOAL_MAX(sum, size);
}

SHOAL_FN local_frame frame_of(const search_state *search, bulk_shape shape,
                              const query_box *around) {
    local_frame frame;
    frame.scale = 1 / radius_of(shape.metric, search->bound);
    frame.narrow_scale = (float)frame.scale;
    float measure = 0;
    SHOAL_UNROLL
    for (int axis = 0; axis < MOST_HELD_AXES; axis++) {
        const double lower = around->lower[axis], upper = around->upper[axis];
        const double middle = lower == upper ? lower : lower / 2 + upper / 2;
        const double centre = search->test == TEST_EXACTLY ? middle : (float)middle;
        frame.centre[axis] = centre;
        frame.narrow_centre[axis] = (float)centre;
        frame.half_sides[axis] =
            (float)fmin(SHOAL_MAX(upper - centre, centre - lower) * frame.scale, 0x1p30);
        measure = add_local(shape, measure, frame.half_sides[axis]);
    }
    frame.radius = uses_squares(shape.metric) ? sqrtf(measure) : measure;
    frame.band =
        (float)(shape.axes + 8) * 0x1p-23F * (1 + 2 * frame.radius) * (1 + 2 * frame.radius);
    return frame;
}

SHOAL_FN held_block hold_leaf(const point_tree *tree, bulk_shape shape, bool is_wide,
                              int32_t leaf) {
    return hold_block(tree, shape, is_wide, tree->points.leaves, leaf);
}

SHOAL_FN void move_block(bulk_shape shape, bool is_wide, bool is_filtered, const local_frame *frame,
                         held_block held, local_block *block) {
    SHOAL_UNROLL
    for (int axis = 0; axis < MOST_HELD_AXES; axis++)
        for (int k = 0; axis < shape.axes && k < OWN; k++)
            block->at[axis][k] =
                is_filtered ? (narrow_value(held, axis, k) - frame->narrow_centre[axis]) *
                                  frame->narrow_scale
                            : (float)((held_value(held, is_wide, axis, k) - frame->centre[axis]) *
                                      frame->scale);
}

SHOAL_FN void load_block(const search_state *search, bulk_shape shape, const local_frame *frame,
                         int32_t leaf, local_block *block) {
    const point_tree *tree = &search->tree;
    if (search->test != TEST_EXACTLY)
        move_block(shape, false, true, frame, hold_leaf(tree, shape, false, leaf), block);
    else if (tree->points.input.is_float64)
        move_block(shape, true, false, frame, hold_leaf(tree, shape, true, leaf), block);
    else
        move_block(shape, false, false, frame, hold_leaf(tree, shape, false, leaf), block);
}

SHOAL_FN float squared_length(bulk_shape shape, const local_block *block, int k) {
    float sum = 0;
    SHOAL_UNROLL
    for (int axis = 0; axis < MOST_HELD_AXES; axis++)
        if (axis < shape.axes)
            sum = multiply_add(block->at[axis][k], block->at[axis][k], sum);
    return sum;
}

SHOAL_FN void load_queries(const search_state *search, bulk_shape shape, const local_frame *frame,
                           query_batch *batch) {
    load_block(search, shape, frame, batch->leaf, &batch->block);
    for (int k = 0; k < OWN; k++) {
        batch->start[k] =
            (uses_squares(shape.metric) ? squared_length(shape, &batch->block, k) : 0) -
            (1 - frame->band);
        batch->sums[k] = 0;
        SHOAL_UNROLL
        for (int axis = 0; axis < MOST_HELD_AXES; axis++)
            if (axis < shape.axes && uses_squares(shape.metric))
                batch->block.at[axis][k] *= -2;
    }
}

/* The same as reach_of_family, for a leaf's points. What the filter cannot tell is partly in reach.
 */
SHOAL_FN family_reach reach_of_leaf(bulk_shape shape, const local_frame *frame, range allowed,
                                    int32_t leaf, const local_block *block) {
    uint32_t partly = 0, wholly = 0;
    for (int k = 0; k < OWN; k++) {
        float nearest = 0, furthest = 0;
        SHOAL_UNROLL
        for (int axis = 0; axis < MOST_HELD_AXES; axis++)
            if (axis < shape.axes) {
                const float size = fabsf(block->at[axis][k]), gap = size - frame->half_sides[axis];
                nearest = add_local(shape, nearest, SHOAL_MAX(gap, 0.0F));
                furthest = add_local(shape, furthest, size + frame->half_sides[axis]);
            }
        partly |= lanes_where(nearest <= 1 + frame->band) << k;
        wholly |= lanes_where(furthest < 1 - frame->band) << k;
    }
    const bool is_cut =
        !shape.is_plain && (leaf * FAN < allowed.begin || allowed.end - leaf * FAN < FAN);
    const uint32_t in_group =
        is_cut ? members_between(leaf, allowed.begin, allowed.end) : UINT32_MAX;
    const family_reach found = {partly & in_group, wholly & in_group};
    return found;
}

/* The units of some of a leaf's points. */
SHOAL_FN unit_totals units_of(const bulk_state *state, int32_t leaf, uint32_t members) {
    int32_t gain = 0, loss = 0;
    for (int k = 0; k < OWN; k++) {
        const int32_t units =
            state->units[leaf * FAN + own_member(k)] & -(int32_t)(members >> own_member(k) & 1);
        gain += SHOAL_MAX(units, 0);
        loss += SHOAL_MIN(units, 0);
    }
    const unit_totals totals = {sum_of_lanes(gain), sum_of_lanes(loss)};
    return totals;
}

/* Takes a leaf out of the doubtful units, but for `kept`. */
SHOAL_FN void settle_leaf(const bulk_state *state, int32_t leaf, uint32_t inside, uint32_t kept,
                          unit_bounds *bounds) {
    if (!state->units) {
        const int points = children_of(&state->search.tree, 0, leaf);
        bounds->sure += count_bits(inside);
        bounds->doubtful.gain += count_bits(kept) - points;
        return;
    }
    const unit_totals all = state->totals[leaf], sure = units_of(state, leaf, inside),
                      left = units_of(state, leaf, kept);
    bounds->sure += sure.gain + sure.loss;
    bounds->doubtful.gain += left.gain - all.gain;
    bounds->doubtful.loss += left.loss - all.loss;
}

SHOAL_FN void list_candidates(const bulk_state *state, bulk_shape shape, int32_t leaf,
                              const local_block *block, uint32_t members, candidate_list *list,
                              int length) {
    int at = length + count_bits(members & low_bits(own_lane()));
    for (uint32_t left = members >> own_lane() & low_bits(OWN); left;
         left = OWN > 1 ? left & (left - 1) : 0, at++) {
        const int k = OWN > 1 ? lowest_bit(left) : 0;
        float *slots = list->slots + (ptrdiff_t)at * slots_of(shape);
        SHOAL_UNROLL
        for (int axis = 0; axis < MOST_HELD_AXES; axis++)
            if (axis < shape.axes)
                slots[axis] = block->at[axis][k];
        slots[shape.axes] = squared_length(shape, block, k);
        list->places[at] = leaf * FAN + own_member(k);
        if (!shape.is_plain && state->units)
            list->units[at] = state->units[list->places[at]];
    }
}

/* Building the tree of boxes.
 *
 * Sorts split spans of the points in halves, each along its own widest axis, until they are leaves.
 * So a node is a span of 32^k places, and the tree needs no pointers. */
#pragma once

#include <float.h>

#include "neighbors/lanes.h"
#include "neighbors/pairs.h"

#ifdef __CUDACC__
#include "neighbors/cuda_leaves.cuh"
#else
#include "neighbors/cpu_leaves.h"
#endif

SHOAL_FN int64_t axis_offset(int32_t axis) {
    return (int64_t)((uint32_t)axis / LEAF_AXES) * LEAF_AXES * FAN + (uint32_t)axis % LEAF_AXES;
}

/* Its square is infinite in float32, so no search reaches another group. */
#define GROUP_SPACING 0x1p64F

/* Clamping brings no two points further apart, and nor does folding. */
SHOAL_FN double clamped(double value, double most) {
    return SHOAL_MAX(SHOAL_MIN(value, most), -most);
}

/* Exactly, for a period that is a power of two: to within half a period of zero. */
SHOAL_FN double wrapped(double value, double period) {
    return value - period * rint(value / period);
}

/* A long period would blur its points too, so it is halved until it is short: the box is laid over
 * itself. */
SHOAL_FN double short_period(const search_state *search, int32_t axis) {
    const double period = search->rule.periods[axis];
    const int excess = ilogb(period) + ilogb(search->tree.scale) - ilogb(search->tree.crease);
    return excess > 0 ? ldexp(period, -excess) : period;
}

SHOAL_FN bool is_periodic(const search_state *search, int32_t axis) {
    return search->rule.periods && search->rule.periods[axis] < INFINITY;
}

SHOAL_FN void store_period(const search_state *search, int32_t axis) {
    search->tree.periods[axis_offset(axis)] =
        axis < search->points.input.dimensions && is_periodic(search, axis)
            ? (float)(short_period(search, axis) * search->tree.scale)
            : FLT_MAX;
}

/* Far from the centre, float32 would blur a float64 point by more than eps. So the axis is folded
 * back and forth like a carpenter's rule, and `*folded` is set. */
SHOAL_FN float scaled_value(const search_state *search, const input_points *input, int32_t row,
                            int32_t axis, bool *folded) {
    if (axis == input->dimensions)
        return (float)input->groups[row] * GROUP_SPACING;
    const double value = input_value(input, row, axis), scale = search->tree.scale;
    if (!search->tree.is_rounded)
        return (float)clamped(value * scale, search->tree.clamp);
    if (is_periodic(search, axis)) {
        const double period = short_period(search, axis);
        *folded |= period < search->rule.periods[axis];
        return (float)((value < period ? value : fmod(value, period)) * scale);
    }
    const double crease = search->tree.crease, offset = (value - search->centre[axis]) * scale;
    if (fabs(offset) <= crease)
        return (float)offset;
    *folded = true;
    const double period = 4 * crease;
    const double turn = wrapped(wrapped(clamped(value * scale, DBL_MAX), period) -
                                    wrapped(clamped(search->centre[axis] * scale, DBL_MAX), period),
                                period);
    return (float)(2 * clamped(turn, crease) - turn);
}

SHOAL_FN float split_value(const search_state *search, int32_t row, int32_t axis) {
    bool folded = false;
    return scaled_value(search, &search->points.input, row, axis, &folded);
}

SHOAL_FN int32_t row_at(const point_set *set, int64_t place) {
    return set->rows ? set->rows[place] : (int32_t)place;
}

/* In the tree's order, the input's rows come at random. So a CPU asks for them this far ahead. */
enum { PLACES_AHEAD = 16 };

SHOAL_FN int32_t row_ahead(const point_set *set, int64_t place, int ahead) {
    return row_at(set, SHOAL_MIN(place + ahead, (int64_t)set->input.count - 1));
}

/* The first coordinate of a leaf's point, or of a group's corner. */
SHOAL_FN float *leaf_slot(float *leaves, int32_t axes, int64_t place) {
    return leaves + (place >> FAN_BITS) * FAN * axes + (place & (FAN - 1)) * LEAF_AXES;
}

/* The lower corner of a node's box. The upper one is FAN * axes further on. */
SHOAL_FN float *box_of(const box_tree *tree, int level, int32_t node) {
    const int64_t group = tree->first_group[level] + (node >> FAN_BITS);
    return leaf_slot(tree->boxes, tree->axes, 2 * group * FAN + (node & (FAN - 1)));
}

SHOAL_FN bool is_first_sort(const search_state *search) {
    return search->level == 0;
}

SHOAL_FN void choose_split(const search_state *search, int32_t span) {
    enum { SPLIT_SAMPLES = 16 };
    const input_points *input = &search->points.input;
    const int64_t begin = (int64_t)span << search->tree.span_bits;
    const int64_t count = SHOAL_MIN(input->count - begin, (int64_t)1 << search->tree.span_bits);
    int32_t rows[SPLIT_SAMPLES];
    SHOAL_UNROLL
    for (int k = 0; k < SPLIT_SAMPLES; k++) {
        const int64_t place = begin + sample_place(count, k, SPLIT_SAMPLES);
        rows[k] = is_first_sort(search) ? (int32_t)place : search->points.rows[place];
    }
    uint64_t best = UINT64_MAX; /* the complement of the spread, above its axis */
    for (int32_t axis = own_lane(); axis < search->tree.used_axes; axis += LANES) {
        float values[SPLIT_SAMPLES], mean = 0, spread = 0;
        SHOAL_UNROLL
        for (int k = 0; k < SPLIT_SAMPLES; k++)
            mean += values[k] = split_value(search, rows[k], axis);
        SHOAL_UNROLL
        for (int k = 0; k < SPLIT_SAMPLES; k++)
            spread += fabsf(values[k] - mean * (1.0F / SPLIT_SAMPLES));
        best = SHOAL_MIN(best, (~ordered_bits(spread) >> 32 << 32) | (uint32_t)axis);
    }
    const int32_t axis = (int32_t)least_of_lanes(best);
    const tree_split split = {axis, split_value(search, rows[SPLIT_SAMPLES / 2], axis)};
    if (own_lane() == 0)
        search->tree.splits[span] = split;
}

/* The top bits of a float are fine near the pivot, however far the outliers are. */
SHOAL_FN void key_by_split(const search_state *search, int32_t place) {
    const box_tree *tree = &search->tree;
    const int32_t row = is_first_sort(search) ? place : search->points.rows[place];
    const uint64_t span = (uint64_t)place >> tree->span_bits;
    const tree_split split = tree->splits[span];
    if (!is_first_sort(search) && split.axis < search->points.input.dimensions)
        prefetch(input_address(&search->points.input,
                               row_ahead(&search->points, place, PLACES_AHEAD), split.axis));
    const float offset = split_value(search, row, split.axis) - split.pivot;
    int32_t bits;
    memcpy(&bits, &offset, sizeof bits);
    const uint32_t ordered = (uint32_t)bits ^ ((uint32_t)(bits >> 31) | 0x80000000U);
    const uint64_t key = span << SPLIT_KEY_BITS | ordered >> (32 - SPLIT_KEY_BITS);
    if (is_first_sort(search))
        search->points.rows[place] = row;
    if (tree->key_bytes == sizeof(uint32_t))
        ((uint32_t *)tree->keys)[place] = (uint32_t)key;
    else
        ((uint64_t *)tree->keys)[place] = key;
}

/* For whole leaves: the last is filled with points at infinity, which neighbour nothing. */
SHOAL_FN void store_in_leaf(const search_state *search, const point_set *set, int32_t place) {
    float *slot = leaf_slot(set->leaves, search->tree.axes, place);
    prefetch(input_address(&set->input, row_ahead(set, place, PLACES_AHEAD), 0));
    const int32_t row = place < set->input.count ? row_at(set, place) : -1;
    bool folded = false;
    for (int32_t axis = 0; axis < search->tree.axes; axis++)
        slot[axis_offset(axis)] = row < 0 ? INFINITY
                                  : axis < search->tree.used_axes
                                      ? scaled_value(search, &set->input, row, axis, &folded)
                                      : 0;
    if (folded && !racy_load(&search->counters->has_folds))
        racy_store(&search->counters->has_folds, 1);
}

SHOAL_FN void store_point(const search_state *search, int32_t place) {
    store_in_leaf(search, &search->points, place);
}

SHOAL_FN void store_query(const search_state *search, int32_t place) {
    store_in_leaf(search, &search->queries, place);
}

/* For whole groups, too: a node without points has an empty box. */
SHOAL_FN void bound_node(const search_state *search, int32_t node) {
    const box_tree *tree = &search->tree;
    const int32_t level = search->level, count = search->points.input.count;
    const int64_t below = level ? nodes_at(count, level - 1) : count, first = (int64_t)node * FAN;
    const int children = (int)SHOAL_MIN(below - first, (int64_t)FAN);
    const int64_t upper = (int64_t)FAN * tree->axes;
    float *box = box_of(tree, level, node);
    const float *child = children <= 0 ? box
                         : level       ? box_of(tree, level - 1, (int32_t)first)
                                       : leaf_slot(search->points.leaves, tree->axes, first);
    for (int32_t axis = 0; axis < tree->axes; axis++) {
        const float *lows = child + axis_offset(axis), *highs = lows + (level ? upper : 0);
        float low = INFINITY, high = -INFINITY;
        for (int k = 0; k < children; k++) {
            low = SHOAL_MIN(low, lows[k * LEAF_AXES]);
            high = SHOAL_MAX(high, highs[k * LEAF_AXES]);
        }
        box[axis_offset(axis)] = low;
        box[axis_offset(axis) + upper] = high;
    }
}

SHOAL_FN int32_t *set_under(const box_tree *tree, int level, int64_t node) {
    return &tree->sets[(int64_t)tree->first_group[level] * FAN + node];
}

/* What stands for a core point's set: see NO_CORE. */
SHOAL_FN int32_t set_of(const search_state *search, int32_t row, search_pass pass) {
    return pass == PASS_LINK ? row : (int32_t)search->labels[row];
}

/* Notes whether the core points under a node are all in one set by now. */
SHOAL_FN void sum_up_sets(const search_state *search, int32_t node) {
    const int32_t level = search->level, count = search->points.input.count;
    const int64_t below = level ? nodes_at(count, level - 1) : count, first = (int64_t)node * FAN;
    uint32_t with_core = low_bits((int)SHOAL_MIN(below - first, (int64_t)FAN));
    KEEP_LANES(with_core, k,
               level
                   ? *set_under(&search->tree, level - 1, first + k) != NO_CORE
                   : !search->core || is_marked(search->core, row_at(&search->points, first + k)));
    uint64_t least = UINT64_MAX, inverted_greatest = UINT64_MAX;
    FOR_LANES (k, with_core) {
        const int32_t member =
            level ? *set_under(&search->tree, level - 1, first + k)
                  : set_of(search, row_at(&search->points, first + k), search->pass);
        const uint64_t root = (uint32_t)(member == MIXED_SETS || search->pass != PASS_LINK
                                             ? member
                                             : find_root(search->parent, member));
        least = SHOAL_MIN(least, root);
        inverted_greatest = SHOAL_MIN(inverted_greatest, ~root);
    }
    least = least_of_lanes(least);
    const bool one_set = least == ~least_of_lanes(inverted_greatest);
    if (own_lane() != 0)
        return;
    *set_under(&search->tree, level, node) = !with_core ? NO_CORE
                                             : one_set  ? (int32_t)least
                                                        : MIXED_SETS;
    if (level == 0)
        search->tree.core_masks[node] = with_core;
}

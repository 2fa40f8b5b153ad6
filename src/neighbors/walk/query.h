/* One lane's query, and the contract's measure from it to the tree's points and boxes. */
#pragma once

#include "neighbors/walk/search.h"
#include "primitives/launch.h"

typedef struct tree_query {
    int test;
    block_layout layout;
    shoal_metric metric;
    int32_t place;
    bool is_live;  /* false in a spare lane, and once the search has all that it wants */
    range allowed; /* the places that it may find */
    double bound;
    float reach, sure; /* the filter's: beyond the first is outside, up to the second inside */
} tree_query;

/* The order in which a node's children are taken. The last is for exact tests only. */
typedef enum child_order { ANY_ORDER, NEAREST_FIRST, NEAREST_THEN_LOWEST } child_order;

enum { NO_CHILD = -1 };

/* A block of the tree: a leaf's points, or a family's boxes. */
typedef struct tree_block {
    const void *values;
    int64_t first;
    bool has_boxes;
} tree_block;

SHOAL_FN tree_block leaf_block(const search_state *search, const tree_query *query, int32_t leaf) {
    const tree_block block = {search->tree.points.leaves, leaf * block_length(query->layout),
                              false};
    return block;
}

SHOAL_FN tree_block family_block(const search_state *search, const tree_query *query, int level,
                                 int32_t family) {
    const int64_t number = search->tree.first_family[level] + family;
    const tree_block block = {search->tree.boxes, 2 * number * block_length(query->layout), true};
    return block;
}

SHOAL_FN double period_along(const distance_rule *rule, int32_t axis) {
    return rule->periods ? rule->periods[axis] : INFINITY;
}

/* From the query at a place to member k of a block: the measure of a point, and for a box the least
 * that a point in it can have. */
SHOAL_FN double exact_gap(const search_state *search, const tree_query *query, int32_t place,
                          tree_block block, int k) {
    const point_tree *tree = &search->tree;
    const block_layout layout = query->layout;
    const bool is_filtered = query->test != TEST_EXACTLY; /* and so in float32 */
    const bool is_wide = !is_filtered && tree->points.input.is_float64;
    const bool asks_wide = !is_filtered && search->queries.input.is_float64;
    const bool plain = query->test > 0 || is_plain(tree->rule);
    const int32_t dimensions = query->test > 0 ? query->test : tree->points.input.dimensions;
    const int64_t own = point_offset(layout, place), lows = block.first + (k << layout.chunk_bits);
    double sum = 0;
    for (int32_t axis = 0; axis < dimensions; axis++) {
        const int64_t along = axis_offset(layout, axis);
        const double value = stored_value(search->queries.leaves, asks_wide, own + along);
        const double low = stored_value(block.values, is_wide, lows + along);
        const double high = block.has_boxes ? stored_value(block.values, is_wide,
                                                           lows + along + block_length(layout))
                                            : low;
        if (!plain)
            sum = add_difference(tree->rule.metric, sum,
                                 gap_along(period_along(&tree->rule, axis), value, low, high));
        else if (block.has_boxes)
            sum = add_difference(SHOAL_METRIC_EUCLIDEAN, sum,
                                 value - SHOAL_MIN(SHOAL_MAX(value, low), high));
        else
            sum = add_difference(SHOAL_METRIC_EUCLIDEAN, sum, value - low);
    }
    return sum;
}

SHOAL_FN double exact_measure(const search_state *search, const tree_query *query, int32_t place,
                              int32_t point) {
    return exact_gap(search, query, place, leaf_block(search, query, point >> FAN_BITS),
                     point & (FAN - 1));
}

/* Of the members that the filter let through with some doubt, those within the search's bound. */
SHOAL_RARE_FN uint32_t settle_doubt(const search_state *search, int32_t place, tree_block block,
                                    uint32_t near) {
    const tree_query query = {.test = FILTER_ANY_AXES, .layout = layout_of_tree(&search->tree)};
    for (uint32_t left = near; left; left &= left - 1)
        if (exact_gap(search, &query, place, block, lowest_bit(left)) > search->bound)
            near ^= 1U << lowest_bit(left);
    return near;
}

/* Bits that sort as the gaps do, but that may be equal for close ones. */
SHOAL_FN uint32_t rank_of_exact_gap(double gap) {
    return (uint32_t)(ordered_bits(gap) >> 32) & INT32_MAX;
}

SHOAL_FN uint32_t rank_of_reach(const tree_query *query) {
    return query->test == TEST_EXACTLY ? rank_of_exact_gap(query->bound)
                                       : bits_of_float(query->reach);
}

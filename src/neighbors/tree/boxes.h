/* Kernels that fill the leaves, and the nodes above them. */
#pragma once

#include "neighbors/tree/order.h"

SHOAL_FN void put_value(void *values, bool is_float64, int64_t offset, double value) {
    if (is_float64)
        ((double *)values)[offset] = value;
    else
        ((float *)values)[offset] = (float)value;
}

/* For whole leaves. */
SHOAL_FN void store_in_leaf(const build_state *build, int32_t place) {
    const point_set *set = &build->stored;
    const block_layout layout = layout_of_tree(&build->tree);
    prefetch_ahead(set, place, 0);
    const int32_t row = row_at(set, SHOAL_MIN(place, set->input.count - 1));
    const int64_t first = point_offset(layout, place);
#ifdef __CUDACC__
    if (!set->input.is_float64 && layout.chunk_bits == WIDE_CHUNK_BITS) { /* one store a chunk */
        for (int32_t axis = 0; axis < layout.axes; axis += 4) {
            float at[4];
            SHOAL_UNROLL
            for (int k = 0; k < 4; k++)
                at[k] = axis + k < set->input.dimensions
                            ? *(const float *)input_address(&set->input, row, axis + k)
                            : 0;
            *(float4 *)((float *)set->leaves + first + axis_offset(layout, axis)) = {at[0], at[1],
                                                                                     at[2], at[3]};
        }
        return;
    }
#endif
    for (int32_t axis = 0; axis < layout.axes; axis++)
        put_value(set->leaves, set->input.is_float64, first + axis_offset(layout, axis),
                  axis < set->input.dimensions ? input_value(&set->input, row, axis) : 0);
}

SHOAL_FN void bound_along(const point_tree *tree, int level, int32_t node, int32_t source,
                          int32_t axis, bool is_float64) {
    const block_layout layout = layout_of_tree(tree);
    const void *below = level ? tree->boxes : tree->points.leaves;
    const int64_t lows = axis_offset(layout, axis) +
                         (level ? corner_offset(layout, node_index(tree, level - 1, source * FAN))
                                : point_offset(layout, source * FAN));
    const int64_t highs = lows + (level ? block_length(layout) : 0);
    double low = INFINITY, high = -INFINITY;
    for (int k = 0; k < FAN; k++) {
        low = SHOAL_MIN(low, stored_value(below, is_float64, lows + (k << layout.chunk_bits)));
        high = SHOAL_MAX(high, stored_value(below, is_float64, highs + (k << layout.chunk_bits)));
    }
    const int64_t own =
        corner_offset(layout, node_index(tree, level, node)) + axis_offset(layout, axis);
    put_value(tree->boxes, is_float64, own, low);
    put_value(tree->boxes, is_float64, own + block_length(layout), high);
}

/* An item for each axis of each node of whole families, which the level's last node fills. The
 * first axis also finds the least row. */
SHOAL_FN void bound_node(const build_state *build, int32_t item) {
    const point_tree *tree = &build->tree;
    const int32_t level = build->level, count = tree->points.input.count;
    const int32_t node = item / tree->axes, axis = item % tree->axes;
    const int32_t source = SHOAL_MIN(node, nodes_at(count, level) - 1);
    if (tree->points.input.is_float64)
        bound_along(tree, level, node, source, axis, true);
    else
        bound_along(tree, level, node, source, axis, false);
    if (axis > 0)
        return;
    const int32_t *rows =
        level ? tree->least_rows + node_index(tree, level - 1, 0) : tree->points.rows;
    const int children = level ? FAN : SHOAL_MIN(count - source * FAN, FAN);
    int32_t least = INT32_MAX;
    for (int k = 0; k < children; k++)
        least = SHOAL_MIN(least, rows[(int64_t)source * FAN + k]);
    tree->least_rows[node_index(tree, level, node)] = least;
}

SHOAL_FN void find_group_start(const build_state *build, int32_t group) {
    const point_set *points = &build->tree.points;
    int32_t begin = 0;
    for (uint32_t left = (uint32_t)points->input.count; left > 0; left /= 2)
        if (points->input.groups[points->rows[begin + left / 2]] < group)
            begin += (int32_t)(left - left / 2);
    build->tree.group_starts[group] = begin;
}

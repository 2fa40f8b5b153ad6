/* Building the tree in the call's scratch. The first two calls refuse values that are not finite,
 * and return whether to go on. */
#pragma once

#include "neighbors/tree/tree.h"

/* The tree has its points' input, which is not empty, and its rule. */
bool shoal_build_tree(shoal_context *context, point_tree *tree);

/* Gives the queries leaves like the tree's, in their own order. */
bool shoal_store_queries(shoal_context *context, const point_tree *tree, point_set *queries);

/* For a tree that has its curve's keys: the leaf in which each query would lie. */
void shoal_find_on_curve(shoal_context *context, const point_tree *tree, const point_set *queries,
                         int32_t *homes);

/* The same, with times if there are any. Such a tree has no queries but its own points. */
bool shoal_build_timed_tree(shoal_context *context, point_tree *tree, row_times times);

/* Group numbers go to group_count, which is that of a query whose group no point has. */
static inline int64_t group_start_count(const point_tree *tree) {
    return tree->points.input.groups ? (int64_t)tree->points.input.group_count + 2 : 0;
}

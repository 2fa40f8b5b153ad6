/* Kernels for huge nodes that lie just out of reach of each other, where testing all pairs would
 * take quadratic time. They run only if link.h leaves such a pair.
 *
 * Followers are sorted along a Z-curve within their node. Boxes over aligned runs of that order
 * make an implicit tree. Positions here count from the first follower. */
#pragma once

#include "dbscan/grid/search.h"
#include "dbscan/grid/tilted_box.h"
#include "primitives/union_find.h"

enum { LEAF_POINTS = 1 << LEAF_BITS };

/* Only nodes with a leaf's worth of followers have a box, so positions give distinct slots. */
SHOAL_FN box *node_box(const grid_state *grid, int32_t node) {
    const range followers = followers_of(grid, node);
    if (length_of(followers) < LEAF_POINTS)
        return NULL;
    return (box *)grid->crowds.node_boxes + (followers.begin - grid->nodes) / LEAF_POINTS;
}

SHOAL_FN double longest_side(const box *around) {
    double longest = 0;
    EACH_AXIS (axis)
        longest = fmax(longest, (double)around->upper.at[axis] - around->lower.at[axis]);
    return longest;
}

SHOAL_FN void box_node(const grid_state *grid, int32_t node) {
    box *around = node_box(grid, node);
    if (!around)
        return;
    const range followers = followers_of(grid, node);
    box seen = box_of_point(packed_point(grid, followers.begin));
    for (int64_t i = (int64_t)followers.begin + own_lane(); i < followers.end; i += LANES)
        seen = join_boxes(seen, box_of_point(packed_point(grid, (int32_t)i)));
    EACH_AXIS (axis) {
        seen.lower.at[axis] = (real)least_of_all(seen.lower.at[axis]);
        seen.upper.at[axis] = (real)-least_of_all(-seen.upper.at[axis]);
    }
    if (own_lane() == 0)
        *around = seen;
}

SHOAL_FN uint64_t place_on_curve(const box *around, point p, int bits) {
    const double side = longest_side(around);
    uint64_t place = 0;
    EACH_AXIS (axis) {
        const double share = side > 0 ? ((double)p.at[axis] - around->lower.at[axis]) / side : 0;
        const uint64_t step = (uint64_t)(share * (double)(((uint64_t)1 << bits) - 1));
        for (int bit = 0; bit < bits; bit++)
            place |= (step >> bit & 1) << (bit * GRID_AXES + axis);
    }
    return place;
}

SHOAL_FN void make_curve_key(const grid_state *grid, int32_t position) {
    const int32_t i = grid->nodes + position;
    const uint64_t node = key_at(grid->packed.keys, i);
    const box *around = node_box(grid, (int32_t)node);
    const int bits = grid->crowds.curve_bits;
    const uint64_t place = around ? place_on_curve(around, packed_point(grid, i), bits) : 0;
    grid->crowds.keys[position] = node << (bits * GRID_AXES) | place;
    grid->crowds.order[position] = i;
}

SHOAL_FN void gather_follower(const grid_state *grid, int32_t position) {
    store_point(&grid->crowds.followers, position, packed_point(grid, grid->crowds.order[position]),
                0);
}

SHOAL_FN box *level_boxes(const crowd_tree *tree, int level) {
    return (box *)tree->boxes + tree->level_start[level];
}

SHOAL_FN void box_branch(const grid_state *grid, int32_t branch) {
    const crowd_tree *tree = &grid->crowds;
    const int level = tree->building_level;
    box around;
    if (level == 0) {
        const int32_t begin = branch * LEAF_POINTS;
        const int32_t left = grid->cores - grid->nodes - begin;
        const range leaf = {begin, begin + SHOAL_MIN(left, LEAF_POINTS)};
        around =
            box_of_range(&tree->followers, leaf, box_of_point(load_point(&tree->followers, begin)));
    } else {
        const box *children = level_boxes(tree, level - 1) + (branch << BRANCH_BITS);
        around = children[0];
        for (int k = 1; k < 1 << BRANCH_BITS && children + k < level_boxes(tree, level); k++)
            around = join_boxes(around, children[k]);
    }
    level_boxes(tree, level)[branch] = around;
}

SHOAL_FN int span_bits(int level) {
    return LEAF_BITS + level * BRANCH_BITS;
}

/* For the boxes of all levels. */
SHOAL_FN void tilt_branch(const grid_state *grid, int32_t index) {
    const crowd_tree *tree = &grid->crowds;
    int level = 0;
    while (index >= tree->level_start[level + 1])
        level++;
    const int64_t begin = (int64_t)(index - tree->level_start[level]) << span_bits(level);
    const int64_t end =
        SHOAL_MIN(begin + ((int64_t)1 << span_bits(level)), grid->cores - grid->nodes);
    const range held = {(int32_t)begin, (int32_t)end};
    const tilted_box around = tilted_box_of(&grid->reach, &tree->followers, held);
    if (own_lane() == 0)
        ((tilted_box *)tree->tilted_boxes)[index] = around;
}

SHOAL_FN bool reaches_branch(const grid_state *grid, point p, int level, int64_t branch) {
    const crowd_tree *tree = &grid->crowds;
    return reaches_box(&grid->reach, p, level_boxes(tree, level)[branch]) &&
           (GRID_SLICED || GRID_TIMED ||
            reaches_tilted_box(p, (const tilted_box *)tree->tilted_boxes +
                                      tree->level_start[level] + branch));
}

/* Walks the tree without a stack: down while a box is in reach, otherwise on, and up whenever that
 * crosses into a new branch. */
SHOAL_FN bool reaches_followers(const grid_state *grid, point p, int32_t node) {
    const crowd_tree *tree = &grid->crowds;
    const range followers = followers_of(grid, node);
    const int64_t end = followers.end - grid->nodes;
    int level = 0;
    for (int64_t position = followers.begin - grid->nodes; position < end;) {
        const int64_t branch = position >> span_bits(level);
        const bool in_reach = reaches_branch(grid, p, level, branch);
        if (in_reach && level > 0) {
            level--;
            continue;
        }
        const int64_t next = (branch + 1) << span_bits(level);
        const range leaf = {(int32_t)position, (int32_t)SHOAL_MIN(next, end)};
        if (in_reach && has_neighbor(grid, &tree->followers, leaf, p))
            return true;
        position = next;
        while (level < tree->top_level &&
               (position & (((int64_t)1 << span_bits(level + 1)) - 1)) == 0)
            level++;
    }
    return false;
}

/* Of two nodes, the wider one's points search the other's tree, whose boxes are the tighter. A
 * small node counts as widest, as it has few points to search with. */
SHOAL_FN bool does_the_searching(const grid_state *grid, int32_t node, int32_t other) {
    const box *own_box = node_box(grid, node), *other_box = node_box(grid, other);
    const double own_side = own_box ? longest_side(own_box) : INFINITY;
    const double other_side = other_box ? longest_side(other_box) : INFINITY;
    return own_side > other_side || (own_side == other_side && node > other);
}

SHOAL_FN bool reaches_node(const grid_state *grid, point p, int32_t node) {
    if (are_neighbors(&grid->reach, p, packed_point(grid, node)))
        return true;
    const box *around = node_box(grid, node);
    return (!around || reaches_box(&grid->reach, p, *around)) && reaches_followers(grid, p, node);
}

SHOAL_FN void link_by_tree(const grid_state *grid, int32_t i) {
    const bool leads = i < grid->nodes;
    const int32_t node = leads ? i : (int32_t)key_at(grid->packed.keys, i);
    const point p =
        leads ? packed_point(grid, i) : load_point(&grid->crowds.followers, i - grid->nodes);
    for (int row = 0; row < GRID_ROWS; row++) {
        const range nodes = row_range(grid, key_at(grid->packed.keys, node), row);
        uint32_t apart =
            differing_mask(grid->root + nodes.begin, length_of(nodes), grid->root[node]);
        for (; apart; apart &= apart - 1) {
            const int32_t other = nodes.begin + lowest_bit(apart);
            if (does_the_searching(grid, node, other) && !known_united(grid->parent, node, other) &&
                reaches_node(grid, p, other))
                unite(grid->parent, node, other);
        }
    }
}

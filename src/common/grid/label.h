/* Kernels that number the clusters and give each point its verdict, in input order. */
#pragma once

#include "common/grid/search.h"
#include "common/labels.h"
#include "common/union_find.h"

/* Leaves the lowest row of each set in its root's entry of `lowest`, which starts as all ones. A set
 * of one point stays so when min_samples is 2. */
SHOAL_FN void lower_root(const grid_state *grid, int32_t node) {
    const int32_t root = find_root(grid->parent, node);
    grid->root[node] = root;
    const bool alone = root == node && length_of(followers_of(grid, node)) == 0;
    if (alone && grid->min_samples == 2)
        return;
    const uint32_t row = (uint32_t)SHOAL_MIN(grid->packed.rows[node], grid->packed.rows[root]);
    if (row < racy_load(&grid->lowest[root]))
        atomic_min(&grid->lowest[root], row);
}

SHOAL_FN void mark_founder(const grid_state *grid, int32_t node) {
    if (grid->lowest[node] != NO_FOUNDER)
        set_mark(grid->founders, grid->lowest[node]);
}

/* Verdicts start as NOISE, so noise costs no scattered write. */
SHOAL_FN void give_verdict(const grid_state *grid, int32_t i, int32_t verdict) {
    if (verdict != NOISE)
        grid->verdicts[grid->packed.rows[i]] = verdict;
}

SHOAL_FN void label_leader(const grid_state *grid, int32_t node) {
    const uint32_t founder = grid->lowest[grid->root[node]];
    const int32_t label = founder == NO_FOUNDER ? NOISE : rank_of(grid->founders, founder);
    grid->root[node] = label;
    give_verdict(grid, node, label);
}

SHOAL_FN void label_follower(const grid_state *grid, int32_t position) {
    const int32_t i = grid->nodes + position;
    give_verdict(grid, i, grid->root[grid->packed.keys[i]]);
}

/* As unsigned numbers, NOISE is above every label. */
SHOAL_FN uint32_t label_of_node(const grid_state *grid, int32_t node) {
    return (uint32_t)grid->root[node];
}

SHOAL_FN void label_border(const grid_state *grid, int32_t position) {
    const int32_t i = grid->cores + position;
    const uint64_t key = grid->packed.keys[i];
    const point p = packed_point(grid, i);
    uint32_t best = (uint32_t)NOISE;
    for (int row = 0; row < GRID_ROWS; row++) {
        const range nodes = row_range(grid, key, row);
        if (nodes.begin == nodes.end)
            continue;
        for (uint32_t near = near_leaders(grid, nodes, p); near; near &= near - 1)
            best = SHOAL_MIN(best, label_of_node(grid, nodes.begin + lowest_bit(near)));
        /* A few followers are tested at once; many, only in nodes that would lower the label. */
        const range followers = followers_of_nodes(grid, nodes);
        if (length_of(followers) <= NEIGHBOR_BATCH) {
            uint32_t near = neighbor_mask(&grid->reach, &grid->packed.points, followers.begin,
                                          length_of(followers), p);
            for (; near; near &= near - 1) {
                const uint64_t node = grid->packed.keys[followers.begin + lowest_bit(near)];
                best = SHOAL_MIN(best, label_of_node(grid, (int32_t)node));
            }
            continue;
        }
        for (int32_t node = nodes.begin; node < nodes.end; node++)
            if (label_of_node(grid, node) < best &&
                has_neighbor(grid, &grid->packed.points, followers_of(grid, node), p))
                best = label_of_node(grid, node);
    }
    give_verdict(grid, i, flip_border((int32_t)best));
}

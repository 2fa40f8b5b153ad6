/* Linking on a GPU: a thread takes one node through its rows. */
#pragma once

#include "dbscan/grid/link.h"

/* The nodes of one row that lie behind `node`. */
SHOAL_FN range nodes_behind(const grid_state *grid, int32_t node, uint64_t key, int row) {
    range nodes = row_range(grid, key, row);
    if (row == 0)
        nodes.end = node;
    return nodes;
}

/* Links to one leader in each row, and returns whether some row may hold more links. All searching
 * comes before the first link, so that a warp's lanes do it in step. */
SHOAL_FN bool link_sample(const grid_state *grid, int32_t node) {
    if (node >= count_of_nodes(grid))
        return false;
    const uint32_t lanes = lanes_in_step();
    const uint64_t key = key_at(grid->packed.keys, node);
    const point leader = packed_point(grid, node);
    const bool has_followers = length_of(followers_of(grid, node)) > 0;
    begin_lowest(grid, node, has_followers);
    int32_t partners[ROWS_BEHIND] = {0};
    uint32_t linked_rows = 0, unfinished_rows = 0;
    SHOAL_UNROLL
    for (int row = 0; row < ROWS_BEHIND; row++) {
        const range nodes = nodes_behind(grid, node, key, row);
        if (!any_lane(lanes, length_of(nodes) > 0))
            continue;
        const uint32_t near = near_leaders(grid, nodes, leader);
        const bool unfinished = is_unfinished_row(grid, nodes, near, has_followers);
        partners[row] = first_near(nodes, near);
        linked_rows |= (uint32_t)(near != 0) << row;
        unfinished_rows |= (uint32_t)unfinished << row;
    }
    grid->unfinished_rows[node] = (uint8_t)unfinished_rows;
    for (int32_t root = node; any_lane(lanes, linked_rows != 0); linked_rows &= linked_rows - 1) {
        int32_t partner = 0; /* a run-time index would take the array out of the registers */
        SHOAL_UNROLL
        for (int row = ROWS_BEHIND - 1; row >= 0; row--)
            partner = choose(linked_rows >> row & 1, partners[row], partner);
        if (linked_rows)
            root = unite(grid->parent, root, partner);
    }
    return unfinished_rows != 0;
}

/* Takes the snapshot too. */
SHOAL_FN void list_unfinished(const grid_state *grid, int32_t node) {
    request_ahead(grid->parent, node, grid->nodes);
    snapshot_root(grid, node);
    if (is_marked(grid->unfinished, node))
        grid->unfinished_nodes[rank_of(grid->unfinished, node)] = node;
}

/* `share` has a bit for each node of a row that this thread takes. */
SHOAL_FN void link_rows(const grid_state *grid, int32_t node, uint32_t rows, uint32_t share) {
    const uint32_t lanes = lanes_in_step();
    const uint64_t key = key_at(grid->packed.keys, node);
    const int32_t root = grid->root[node];
    const members own = members_of(grid, node);
    for (; any_lane(lanes, rows != 0); rows &= rows - 1) {
        range nodes = {0, 0};
        if (rows)
            nodes = nodes_behind(grid, node, key, lowest_bit(rows));
        link_apart(grid, lanes, own, nodes,
                   differing_mask(grid->root + nodes.begin, length_of(nodes), root) & share);
    }
}

SHOAL_FN void link_rest(const grid_state *grid, int32_t item) {
    const int32_t node = grid->unfinished_nodes[item];
    link_rows(grid, node, grid->unfinished_rows[node], UINT32_MAX);
}

/* The same with a thread for each row of each node, for when there are threads to spare. In a hurry
 * there may be enough for a row to have two or four. */
SHOAL_FN void link_rest_by_row(const grid_state *grid, int32_t item) {
    const int32_t nodes = count_of_nodes(grid),
                  items = grid->is_hurried ? grid->input.count : nodes;
    const int halvings = (nodes <= items / 2) + (nodes <= items / 4);
    const uint32_t first_share = halvings == 2   ? 0x11111111
                                 : halvings == 1 ? 0x55555555
                                                 : UINT32_MAX;
    const int32_t row = item >> halvings, node = row / ROWS_BEHIND;
    if (node < nodes)
        link_rows(grid, node, grid->unfinished_rows[node] & 1U << row % ROWS_BEHIND,
                  first_share << (item - (row << halvings)));
}

/* Finding a point's candidates and testing them. */
#pragma once

#include "dbscan/grid/cloud.h"

/* What the table holds for `cells` consecutive cells. */
SHOAL_FN range cell_range(const key_table *table, uint64_t first_cell, uint64_t cells) {
    if (table->shift == CORNER_BITS) { /* an entry for every cell */
        const range found = {table->starts[first_cell], table->starts[first_cell + cells]};
        return found;
    }
    return find_keys(table, first_cell << CORNER_BITS, (first_cell + cells) << CORNER_BITS);
}

/* What the table holds for one row around `key`. Of nodes there are at most 28: a 32-bit mask. */
SHOAL_FN range row_range(const grid_state *grid, uint64_t key, int row) {
    const uint64_t first_cell = (key >> CORNER_BITS) + grid->layout.row_offset[row];
    return cell_range(&grid->table, first_cell & grid->layout.cell_mask, ROW_CELLS);
}

/* For one lane on its own. Lanes that are in step use count_down. */
SHOAL_FN bool has_neighbor(const grid_state *grid, const cloud *points, range candidates, point p) {
    while (candidates.begin < candidates.end) {
        const int count = SHOAL_MIN(candidates.end - candidates.begin, NEIGHBOR_BATCH);
        if (neighbor_mask(&grid->reach, points, candidates.begin, count, p))
            return true;
        candidates.begin += count;
    }
    return false;
}

/* Bit k: the leader of node nodes.begin + k is a neighbour of `p`. */
SHOAL_FN uint32_t near_leaders(const grid_state *grid, range nodes, point p) {
    return neighbor_mask(&grid->reach, &grid->packed.points, nodes.begin, nodes.end - nodes.begin,
                         p);
}

SHOAL_FN range followers_of_nodes(const grid_state *grid, range nodes) {
    const range followers = {grid->first_follower[nodes.begin], grid->first_follower[nodes.end]};
    return followers;
}

SHOAL_FN range followers_of(const grid_state *grid, int32_t node) {
    const range one = {node, node + 1};
    return followers_of_nodes(grid, one);
}

SHOAL_FN int32_t length_of(range items) {
    return items.end - items.begin;
}

SHOAL_FN point packed_point(const grid_state *grid, int32_t i) {
    return load_point(&grid->packed.points, i);
}

SHOAL_FN box box_of_range(const cloud *points, range members, box seed) {
    for (int32_t i = members.begin; i < members.end; i++)
        seed = join_boxes(seed, box_of_point(load_point(points, i)));
    return seed;
}

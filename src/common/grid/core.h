/* Kernels that find the core points and pack them into nodes. */
#pragma once

#include "common/grid/search.h"

/* Whether the sub-cell of point `i`, which lies in `cell`, alone holds min_samples points. */
SHOAL_FN bool in_full_sub_cell(const grid_state *grid, int32_t i, range cell) {
    const uint64_t *keys = grid->sorted.keys;
    const int32_t others = grid->min_samples - 1;
    if (length_of(cell) <= others)
        return false;
    const int32_t first = lower_bound(keys, SHOAL_MAX(cell.begin, i - others), i, keys[i]);
    return others < cell.end - first && keys[first + others] == keys[i];
}

/* The own cell goes first: nearly all of it is in reach, so the count often ends there. */
SHOAL_FN bool is_core(const grid_state *grid, int32_t i) {
    const uint64_t key = grid->sorted.keys[i];
    const range cell = cell_range(&grid->table, key >> GRID_AXES, 1);
    if (in_full_sub_cell(grid, i, cell))
        return true;
    const cloud *points = &grid->sorted.points;
    const point p = load_point(points, i);
    const range own_row = row_range(grid, key, 0);
    const bool cell_first = length_of(own_row) > NEIGHBOR_BATCH;
    const range onwards = {cell_first ? cell.begin : own_row.begin, own_row.end};
    const range before = {own_row.begin, onwards.begin};
    int32_t wanted = count_down(grid, points, onwards, p, grid->min_samples);
    wanted = count_down(grid, points, before, p, wanted);
    for (int row = 1; row < GRID_ROWS && wanted > 0; row++)
        wanted = count_down(grid, points, row_range(grid, key, row), p, wanted);
    return wanted <= 0;
}

SHOAL_FN bool counts_as_core(const grid_state *grid, int32_t i) {
    return grid->link_all || is_marked(grid->core, i);
}

/* The sort is stable, so a sub-cell's first core point has its lowest row. */
SHOAL_FN bool is_leader(const grid_state *grid, int32_t i) {
    if (!counts_as_core(grid, i))
        return false;
    const uint64_t key = grid->sorted.keys[i];
    for (int32_t j = i - 1; j >= 0 && grid->sorted.keys[j] == key; j--)
        if (counts_as_core(grid, j))
            return false;
    return true;
}

SHOAL_FN void pack_point(const grid_state *grid, int32_t i) {
    const int32_t cores_before = grid->link_all ? i : rank_of(grid->core, i);
    const int32_t leaders_before = rank_of(grid->leaders, i);
    const int32_t next_follower = grid->nodes + (cores_before - leaders_before);
    const int32_t row = grid->sorted.rows[i];
    uint64_t key = grid->sorted.keys[i];
    int32_t place = grid->cores + (i - cores_before);
    if (is_marked(grid->leaders, i)) {
        place = leaders_before;
        grid->first_follower[place] = next_follower;
        grid->parent[place] = place;
    } else if (counts_as_core(grid, i)) {
        place = next_follower;
        key = (uint64_t)leaders_before - 1;
    }
    store_point(&grid->packed.points, place, load_point(&grid->sorted.points, i));
    grid->packed.keys[place] = key;
    grid->packed.rows[place] = row;
    if (i == 0)
        grid->first_follower[grid->nodes] = grid->cores;
}

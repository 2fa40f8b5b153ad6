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

/* In a long own row the own cell goes first: most of it is in reach, and is often enough. */
SHOAL_FN bool is_core(const grid_state *grid, int32_t i) {
    const uint32_t lanes = lanes_in_step();
    const cloud *points = &grid->sorted.points;
    const uint64_t key = grid->sorted.keys[i];
    const point p = load_point(points, i);
    range onwards = row_range(grid, key, 0);
    int32_t wanted = grid->min_samples;
    if (any_lane(lanes, length_of(onwards) > NEIGHBOR_BATCH)) {
        const range cell = cell_range(&grid->table, key >> GRID_AXES, 1);
        wanted = in_full_sub_cell(grid, i, cell) ? 0 : wanted;
        if (!any_lane(lanes, wanted > 0))
            return true;
        const range from_cell = {cell.begin, onwards.end};
        wanted = count_down(lanes, &grid->reach, points, from_cell, p, wanted);
        onwards.end = cell.begin;
    }
    uint32_t company = 0;
    int32_t wanted_before = grid->min_samples - 1; /* the point itself is no company */
    for (int row = 1; any_lane(lanes, wanted > 0); row++) {
        wanted = count_down(lanes, &grid->reach, points, onwards, p, wanted);
        company |= (uint32_t)(wanted < wanted_before) << (row - 1);
        wanted_before = wanted;
        if (row == GRID_ROWS)
            break;
        onwards = row_range(grid, key, row);
    }
    grid->sorted.company[i] = (uint16_t)company;
    return wanted <= 0;
}

SHOAL_FN bool counts_as_core(const grid_state *grid, int32_t i) {
    return grid->link_all || is_marked(grid->core, i);
}

/* The sort is stable, so a sub-cell's first core point has its lowest row. */
SHOAL_FN bool is_leader(const grid_state *grid, int32_t i) {
    const uint64_t key = grid->sorted.keys[i];
    bool leads = counts_as_core(grid, i);
    for (int32_t j = i - 1; j >= 0 && (leads & (grid->sorted.keys[j] == key)); j--)
        leads = !counts_as_core(grid, j);
    return leads;
}

SHOAL_FN void pack_point(const grid_state *grid, int32_t i) {
    const int32_t cores_before = grid->link_all ? i : rank_of(grid->core, i);
    const int32_t leaders_before = rank_of(grid->leaders, i);
    const int32_t next_follower = grid->nodes + (cores_before - leaders_before);
    const bool core = counts_as_core(grid, i), leads = is_marked(grid->leaders, i);
    const int32_t place = choose(core, choose(leads, leaders_before, next_follower),
                                 grid->cores + (i - cores_before));
    const point p = load_point(&grid->sorted.points, i);
    const uint64_t key = grid->sorted.keys[i];
    const int32_t row = grid->sorted.rows[i];
    store_point(&grid->packed.points, place, p);
    grid->packed.keys[place] = core ^ leads ? (uint64_t)leaders_before - 1 : key;
    grid->packed.rows[place] = row;
    if (!grid->link_all)
        grid->packed.company[place] = grid->sorted.company[i];
    if (leads) {
        grid->first_follower[place] = next_follower;
        grid->parent[place] = place;
    }
    if (i == 0)
        grid->first_follower[grid->nodes] = grid->cores;
}

/* Entries begin on cell boundaries, so the leaders before one give its first node. */
SHOAL_FN void point_entries_at_nodes(const grid_state *grid, int32_t group) {
    SHOAL_UNROLL
    for (int k = 0; k < ENTRY_GROUP; k++) {
        int32_t *start = &grid->table.starts[(int64_t)group * ENTRY_GROUP + k];
        *start = *start == grid->input.count ? grid->nodes : rank_of(grid->leaders, *start);
    }
}

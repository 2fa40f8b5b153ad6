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
        const range cell = cell_range(&grid->table, key >> CORNER_BITS, 1);
        wanted = in_full_sub_cell(grid, i, cell) ? 0 : wanted;
        if (!any_lane(lanes, wanted > 0))
            return true;
        const range from_cell = {cell.begin, onwards.end};
        wanted = count_down(lanes, &grid->reach, points, NULL, from_cell, p, wanted);
        onwards.end = cell.begin;
    }
    uint32_t company = 0;
    int32_t wanted_before = grid->min_samples - 1; /* the point itself is no company */
    for (int row = 1; any_lane(lanes, wanted > 0); row++) {
        wanted = count_down(lanes, &grid->reach, points, NULL, onwards, p, wanted);
        company |= (uint32_t)(wanted < wanted_before) << (row - 1);
        wanted_before = wanted;
        if (row == GRID_ROWS)
            break;
        onwards = row_range(grid, key, row);
    }
    grid->sorted.company[i] = (uint16_t)company;
    return wanted <= 0;
}

SHOAL_FN void gather_weight(const grid_state *grid, int32_t i) {
    grid->coarse_weights[i] = coarse_weight(
        &grid->weighing, weight_at(&grid->weighing, &grid->input.weights, grid->sorted.rows[i]));
}

SHOAL_FN int128 weigh_neighbors(const grid_state *grid, uint64_t key, point p) {
    int128 sum = 0;
    for (int row = 0; row < GRID_ROWS; row++)
        for (range left = row_range(grid, key, row); left.begin < left.end;) {
            const int count = SHOAL_MIN(length_of(left), NEIGHBOR_BATCH);
            for (uint32_t near =
                     neighbor_mask(&grid->reach, &grid->sorted.points, left.begin, count, p);
                 near; near &= near - 1)
                sum += weight_at(&grid->weighing, &grid->input.weights,
                                 grid->sorted.rows[left.begin + lowest_bit(near)]);
            left.begin += count;
        }
    return sum;
}

/* is_core for weights. In a long own row it begins at the own sub-cell, which is all in reach. */
SHOAL_FN bool is_heavy(const grid_state *grid, int32_t i) {
    const uint32_t lanes = lanes_in_step();
    const weight_rule *rule = &grid->weighing;
    const cloud *points = &grid->sorted.points;
    const int32_t *weights = grid->coarse_weights;
    const uint64_t key = grid->sorted.keys[i];
    const point p = load_point(points, i);
    range onwards = row_range(grid, key, 0);
    int32_t wanted = rule->coarse_ample, candidates = length_of(onwards);
    if (any_lane(lanes, candidates > NEIGHBOR_BATCH)) {
        const int32_t near = SHOAL_MAX(onwards.begin, i - NEIGHBOR_BATCH);
        const bool is_crowd = grid->sorted.keys[near] == key;
        const range from_own = {
            lower_bound(grid->sorted.keys, is_crowd ? onwards.begin : near, i, key), onwards.end};
        wanted = count_down(lanes, &grid->reach, points, weights, from_own, p, wanted);
        onwards.end = from_own.begin;
    }
    uint32_t company = 0;
    int32_t wanted_before = rule->coarse_ample - weights[i];
    for (int row = 1; any_lane(lanes, wanted > 0); row++) {
        wanted = count_down(lanes, &grid->reach, points, weights, onwards, p, wanted);
        const bool may_hide = rule->has_light && (row == 1 || length_of(onwards) > 0);
        company |= (uint32_t)(wanted < wanted_before || may_hide) << (row - 1);
        wanted_before = wanted;
        if (row == GRID_ROWS)
            break;
        onwards = row_range(grid, key, row);
        candidates += length_of(onwards);
    }
    grid->sorted.company[i] = (uint16_t)company;
    /* Each coarse weight lacks less than 1. */
    const int64_t at_most = (int64_t)rule->coarse_ample - wanted + candidates;
    return wanted <= 0 ||
           (at_most > rule->coarse_threshold && weigh_neighbors(grid, key, p) >= rule->threshold);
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

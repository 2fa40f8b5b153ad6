/* Kernels that find the core points and pack them into nodes. */
#pragma once

#include "dbscan/grid/search.h"

/* Whether the sub-cell of point `i`, which lies in `cell`, alone holds min_samples points. */
SHOAL_FN bool in_full_sub_cell(const grid_state *grid, int32_t i, range cell) {
    const uint64_t *keys = grid->sorted.keys;
    const int32_t others = grid->min_samples - 1;
    if (length_of(cell) <= others)
        return false;
    const int32_t first = lower_bound(keys, SHOAL_MAX(cell.begin, i - others), i, keys[i]);
    return others < cell.end - first && keys[first + others] == keys[i];
}

SHOAL_FN void gather_weight(const grid_state *grid, int32_t i) {
    enum { LOOK_AHEAD = 24 };
    const column *weights = &grid->input.weights;
    if (i < grid->input.count - LOOK_AHEAD)
        prefetch(weights->data + grid->sorted.rows[i + LOOK_AHEAD] * weights->stride);
    grid->coarse_weights[i] =
        coarse_weight(&grid->weighing, column_real(weights, grid->sorted.rows[i]));
}

/* Adds the weights from `i` on, in one direction, while they have this key and more is wanted. */
SHOAL_FN int32_t weigh_run(const grid_state *grid, int32_t i, int step, uint64_t key, int32_t sum) {
    for (; sum < grid->weighing.coarse_ample && (uint32_t)i < (uint32_t)grid->input.count &&
           grid->sorted.keys[i] == key;
         i += step)
        sum += grid->coarse_weights[i];
    return sum;
}

/* For one word of the bitmap: the points whose sub-cell alone is heavy enough. */
SHOAL_FN void mark_full_sub_cells(const grid_state *grid, int32_t word) {
    const uint64_t *keys = grid->sorted.keys;
    const int32_t first = word * WORD_BITS;
    const int count = SHOAL_MIN(grid->input.count - first, WORD_BITS);
    const int32_t ample = grid->weighing.coarse_ample;
    uint32_t full = 0, run = 0;
    int32_t sum = weigh_run(grid, first - 1, -1, keys[first], 0);
    for (int k = 0; k < count; k++) {
        const bool goes_on = keys[first + k] == keys[first + k - (k > 0)];
        run = (uint32_t)choose(goes_on, (int32_t)run, 0) | 1U << k;
        sum = choose(goes_on, sum, 0) + grid->coarse_weights[first + k];
        full |= (uint32_t)choose(sum >= ample, (int32_t)run, 0);
    }
    sum = weigh_run(grid, first + count, 1, keys[first + count - 1], sum);
    grid->full[word].bits = sum >= ample ? full | run : full;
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

/* Counts, or with `weights` adds those. In a long own row the own cell goes first: most of it is in
 * reach, and is often enough. */
SHOAL_FN bool has_enough(const grid_state *grid, int32_t i, const int32_t *weights) {
    const uint32_t lanes = lanes_in_step();
    const weight_rule *rule = &grid->weighing;
    const int32_t enough = weights ? rule->coarse_ample : grid->min_samples;
    int32_t wanted = weights && is_marked(grid->full, i) ? 0 : enough;
    if (weights && !any_lane(lanes, wanted > 0))
        return true;
    const cloud *points = &grid->sorted.points;
    const uint64_t key = grid->sorted.keys[i];
    const point p = load_point(points, i);
    range onwards = row_range(grid, key, 0);
    int32_t candidates = length_of(onwards);
    if (any_lane(lanes, candidates > NEIGHBOR_BATCH)) {
        const range cell = cell_range(&grid->table, key >> CORNER_BITS, 1);
        wanted = !weights && in_full_sub_cell(grid, i, cell) ? 0 : wanted;
        if (!any_lane(lanes, wanted > 0))
            return true;
        const range from_cell = {cell.begin, onwards.end};
        wanted = count_down(lanes, &grid->reach, points, weights, from_cell, p, wanted);
        onwards.end = cell.begin;
    }
    uint32_t near_rows = 0;
    int32_t wanted_before =
        enough - (weights ? weights[i] : 1); /* the point itself does not count */
    for (int row = 1; any_lane(lanes, wanted > 0); row++) {
        wanted = count_down(lanes, &grid->reach, points, weights, onwards, p, wanted);
        const bool may_hide = weights && rule->has_light && (row == 1 || length_of(onwards) > 0);
        near_rows |= (uint32_t)((wanted < wanted_before) | may_hide) << (row - 1);
        wanted_before = wanted;
        if (row == GRID_ROWS)
            break;
        onwards = row_range(grid, key, row);
        candidates += length_of(onwards);
    }
    grid->sorted.near_rows[i] = (uint16_t)near_rows;
    return wanted <= 0 || (weights && may_be_enough(rule, (int64_t)enough - wanted, candidates) &&
                           weigh_neighbors(grid, key, p) >= rule->threshold);
}

SHOAL_FN bool is_core(const grid_state *grid, int32_t i) {
    return has_enough(grid, i, NULL);
}

SHOAL_FN bool is_heavy(const grid_state *grid, int32_t i) {
    return has_enough(grid, i, grid->coarse_weights);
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
    if (!grid->link_all && (LANES == 1 || !core)) /* a CPU would mispredict the test */
        grid->packed.near_rows[place] = grid->sorted.near_rows[i];
    if (leads) {
        grid->first_follower[place] = next_follower;
        grid->parent[place] = place;
    }
    if (i == 0) {
        grid->first_follower[grid->nodes] = grid->cores;
        pad_cloud(&grid->packed.points, grid->input.count, p);
    }
}

/* Entries begin on cell boundaries, so the leaders before one give its first node. */
SHOAL_FN void point_entries_at_nodes(const grid_state *grid, int32_t group) {
    SHOAL_UNROLL
    for (int k = 0; k < ENTRY_GROUP; k++) {
        int32_t *start = &grid->table.starts[(int64_t)group * ENTRY_GROUP + k];
        *start = *start == grid->input.count ? grid->nodes : rank_of(grid->leaders, *start);
    }
}

/* Kernels that find the core points and pack them into nodes. */
#pragma once

#include "dbscan/grid/search.h"

/* Whether the sub-cell of point `i`, which lies in `cell`, alone holds min_samples points. */
SHOAL_FN bool in_full_sub_cell(const grid_state *grid, int32_t i, range cell) {
    const key_list keys = grid->sorted.keys;
    const int32_t others = grid->min_samples - 1;
    if (length_of(cell) <= others)
        return false;
    const int32_t first = lower_bound(keys, SHOAL_MAX(cell.begin, i - others), i, key_at(keys, i));
    return others < cell.end - first && key_at(keys, first + others) == key_at(keys, i);
}

SHOAL_FN void gather_weight(const grid_state *grid, int32_t i) {
    enum { LOOK_AHEAD = 24 };
    const column *weights = &grid->input.weights;
    if (i < grid->input.count - LOOK_AHEAD)
        prefetch(weights->data + load_row(&grid->sorted.points, i + LOOK_AHEAD) * weights->stride);
    grid->coarse_weights[i] =
        coarse_weight(&grid->weighing, column_real(weights, load_row(&grid->sorted.points, i)));
}

/* Adds the weights from `i` on, in one direction, while they have this key and more is wanted. */
SHOAL_FN int32_t weigh_run(const grid_state *grid, int32_t i, int step, uint64_t key, int32_t sum) {
    for (; sum < grid->weighing.coarse_ample && (uint32_t)i < (uint32_t)grid->input.count &&
           key_at(grid->sorted.keys, i) == key;
         i += step)
        sum += grid->coarse_weights[i];
    return sum;
}

/* For one word of the bitmap: the points whose sub-cell alone is heavy enough. */
SHOAL_FN void mark_full_sub_cells(const grid_state *grid, int32_t word) {
    const key_list keys = grid->sorted.keys;
    const int32_t first = word * WORD_BITS;
    const int count = SHOAL_MIN(grid->input.count - first, WORD_BITS);
    const int32_t ample = grid->weighing.coarse_ample;
    uint32_t full = 0, run = 0;
    int32_t sum = weigh_run(grid, first - 1, -1, key_at(keys, first), 0);
    for (int k = 0; k < count; k++) {
        const bool goes_on = key_at(keys, first + k) == key_at(keys, first + k - (k > 0));
        run = (uint32_t)choose(goes_on, (int32_t)run, 0) | 1U << k;
        sum = choose(goes_on, sum, 0) + grid->coarse_weights[first + k];
        full |= (uint32_t)choose(sum >= ample, (int32_t)run, 0);
    }
    sum = weigh_run(grid, first + count, 1, key_at(keys, first + count - 1), sum);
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
                                 load_row(&grid->sorted.points, left.begin + lowest_bit(near)));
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
    const uint64_t key = key_at(grid->sorted.keys, i);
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
    grid->near_rows[i] = (int32_t)near_rows;
    return wanted <= 0 || (weights && may_be_enough(rule, (int64_t)enough - wanted, candidates) &&
                           weigh_neighbors(grid, key, p) >= rule->threshold);
}

/* About the candidates that one of a few points tests, until it has enough or there are no more. */
SHOAL_FN void sample_counting(const grid_state *grid, int32_t part) {
    enum { TESTS_PER_NEIGHBOR = 4, WEIGHTS_SEEN = 16, MOST_NOTED = INT32_MAX / COUNTING_SAMPLES };
    const int32_t i = (int32_t)((int64_t)part * grid->input.count / COUNTING_SAMPLES);
    const uint64_t key = key_at(grid->sorted.keys, i);
    double needed = grid->min_samples;
    bool is_full = false;
    if (grid->coarse_weights) {
        double seen = 1;
        for (int k = 0; k < WEIGHTS_SEEN; k++)
            seen += grid->coarse_weights[((int64_t)i + k) % grid->input.count];
        needed = (double)grid->weighing.coarse_ample * (double)WEIGHTS_SEEN / seen;
        is_full = is_marked(grid->full, i);
    } else {
        is_full = in_full_sub_cell(grid, i, cell_range(&grid->table, key >> CORNER_BITS, 1));
    }
    double candidates = 0;
    for (int row = 0; row < GRID_ROWS && !is_full; row++)
        candidates += length_of(row_range(grid, key, row));
    atomic_add(
        &grid->counters->sampled_tests,
        (int32_t)fmin(fmin(candidates, needed * (double)TESTS_PER_NEIGHBOR), (double)MOST_NOTED));
}

SHOAL_FN bool is_core(const grid_state *grid, int32_t i) {
    return has_enough(grid, i, NULL);
}

SHOAL_FN bool is_heavy(const grid_state *grid, int32_t i) {
    return has_enough(grid, i, grid->coarse_weights);
}

/* Of the points of one word. */
SHOAL_FN bitmap_word cores_from(const grid_state *grid, int32_t first, int count) {
    const bitmap_word all = {low_bits(count), first};
    return grid->link_all ? all : grid->core[first / WORD_BITS];
}

SHOAL_FN bool follows_core_point(const grid_state *grid, int32_t i) {
    const uint64_t key = key_at(grid->sorted.keys, i);
    for (int32_t j = i - 1; j >= 0 && key_at(grid->sorted.keys, j) == key; j--)
        if (grid->link_all || is_marked(grid->core, j))
            return true;
    return false;
}

/* Bit k: the key at first + k is that of the point before. */
SHOAL_FN uint32_t repeated_keys(const void *data, bool is_wide, int32_t first, int count) {
    const key_list keys = {(void *)data, is_wide};
    uint32_t repeated = 0;
    for (int k = own_lane() + (LANES == 1); k < (LANES > 1 ? WORD_BITS : count); k += LANES)
        repeated |= lanes_where(k > 0 && k < count &&
                                key_at(keys, first + k) == key_at(keys, first + k - 1))
                    << (k - own_lane());
    return repeated;
}

/* The sort is stable, so a sub-cell's first core point has its lowest row. */
SHOAL_FN void mark_leaders(const grid_state *grid, int32_t first, int count) {
    const key_list keys = grid->sorted.keys;
    const uint32_t cores = cores_from(grid, first, count).bits;
    const uint32_t runs = 1 | (keys.is_wide ? repeated_keys(keys.data, true, first, count)
                                            : repeated_keys(keys.data, false, first, count));
    if (own_lane() != 0)
        return;
    const bool begins_covered = (cores & runs & ~(runs + 1)) && follows_core_point(grid, first);
    /* Adding a bit to a run of ones carries it through to the run's end. */
    const uint32_t after_core = (cores << 1 | begins_covered) & runs;
    grid->leaders[first / WORD_BITS].bits =
        cores & ~((((runs + after_core) ^ runs) | after_core) & runs);
}

/* Where the points of one word go. */
typedef struct packing {
    uint32_t cores, leaders;
    int32_t next_node, next_follower, next_other;
} packing;

SHOAL_FN packing packing_of(const grid_state *grid, int32_t first, int count) {
    const bitmap_word cores = cores_from(grid, first, count),
                      leaders = grid->leaders[first / WORD_BITS];
    const packing to = {cores.bits, leaders.bits, leaders.rank,
                        count_of_nodes(grid) + (cores.rank - leaders.rank),
                        count_of_cores(grid) + (first - cores.rank)};
    return to;
}

/* A lane's own share of some of a word's points, */
SHOAL_FN uint32_t own_share(uint32_t points) {
    return points & (LANES > 1 ? 1U << own_lane() : UINT32_MAX);
}

/* and how many of them come before the lowest that it has left. */
SHOAL_FN int32_t count_before(uint32_t points, uint32_t left) {
    return count_bits(points & ~left & (left - 1));
}

SHOAL_FN void pack_points(const grid_state *grid, int32_t first, int count) {
    const packing to = packing_of(grid, first, count);
    for (int k = own_lane(); k < count; k += LANES) {
        const int32_t i = first + k, leaders = count_bits(to.leaders & low_bits(k)),
                      cores = count_bits(to.cores & low_bits(k));
        const bool core = to.cores >> k & 1, leads = to.leaders >> k & 1;
        const int32_t place =
            choose(core, choose(leads, to.next_node + leaders, to.next_follower + cores - leaders),
                   to.next_other + k - cores);
        const uint64_t key = key_at(grid->sorted.keys, i),
                       node = (uint64_t)(to.next_node + leaders) - 1;
        store_point(&grid->packed.points, place, load_point(&grid->sorted.points, i),
                    load_row(&grid->sorted.points, i));
        set_key(grid->packed.keys, place, key ^ ((key ^ node) & -(uint64_t)(core ^ leads)));
    }
    if (first == 0 && own_lane() == 0)
        pad_cloud(&grid->packed.points, grid->input.count, load_point(&grid->sorted.points, 0));
}

/* What is left of packing, whose results lie where the sorted points were. It also clears the
 * clusters' marks, and in a hurry the labels. */
SHOAL_FN void open_nodes(const grid_state *grid, int32_t first, int count) {
    const packing to = packing_of(grid, first, count);
    const uint32_t others = low_bits(count) & ~to.cores, followers = to.cores & ~to.leaders;
    for (uint32_t left = own_share(to.leaders); left; left &= left - 1) {
        const int32_t node = to.next_node + count_before(to.leaders, left);
        grid->first_follower[node] = to.next_follower + count_before(followers, left);
        grid->parent[node] = node;
    }
    for (uint32_t left = own_share(others); left; left &= left - 1)
        grid->first_follower[(int64_t)to.next_other + count_before(others, left) + 1] =
            grid->near_rows[first + lowest_bit(left)];
    for (int k = own_lane(); k < count && grid->is_hurried; k += LANES)
        grid->coded_labels[first + k] = NOISE;
    if (own_lane() == 0)
        grid->first_cores[first / WORD_BITS].bits = 0;
    if (first == 0 && own_lane() == 0)
        grid->first_follower[count_of_nodes(grid)] = count_of_cores(grid);
}

/* Entries begin on cell boundaries, so the leaders before one give its first node. */
SHOAL_FN void point_entries_at_nodes(const grid_state *grid, int32_t group) {
    entry_group *entries = (entry_group *)grid->table.starts + group, own = *entries;
    SHOAL_UNROLL
    for (int k = 0; k < ENTRY_GROUP; k++)
        own.starts[k] = own.starts[k] == grid->input.count ? count_of_nodes(grid)
                                                           : rank_of(grid->leaders, own.starts[k]);
    *entries = own;
}

/* Kernels that number the clusters and give each point its coded label, in input order. */
#pragma once

#include "dbscan/grid/search.h"
#include "primitives/union_find.h"
#include "space/labels.h"

/* Leaves the lowest row of each set in its root's entry of `lowest`. */
SHOAL_FN void lower_root(const grid_state *grid, int32_t node) {
    if (node >= count_of_nodes(grid))
        return;
    request_ahead(grid->parent, node, grid->nodes);
    request_ahead(grid->lowest, node, grid->nodes);
    const int32_t root = find_root(grid->parent, node);
    grid->root[node] = root;
    if (root == node)
        return;
    const uint32_t seen = racy_load(&grid->lowest[root]);
    const uint32_t row = SHOAL_MIN(grid->lowest[node] & ~ALONE, seen & ~ALONE);
    if (row < seen)
        atomic_min(&grid->lowest[root], row);
}

SHOAL_FN void mark_first_core(const grid_state *grid, int32_t node) {
    request_ahead(grid->root, node, grid->nodes);
    request_ahead(grid->lowest, node, grid->nodes);
    if (node < count_of_nodes(grid) && ((grid->root[node] == node) & (grid->lowest[node] < ALONE)))
        set_mark(grid->first_cores, grid->lowest[node]);
}

/* Coded labels start as NOISE, so noise costs no scattered write. */
SHOAL_FN void give_label(const grid_state *grid, int32_t i, int32_t coded_label) {
    if (LANES > 1 && grid->labels_in_transit)
        grid->root[i] = coded_label;
    else if (coded_label != NOISE)
        grid->coded_labels[load_row(&grid->packed.points, i)] = coded_label;
}

SHOAL_FN int32_t label_of_set(const grid_state *grid, int32_t node) {
    const uint32_t first_core = grid->lowest[grid->root[node]];
    return first_core >= ALONE ? NOISE : rank_of(grid->first_cores, first_core);
}

SHOAL_FN void label_leader(const grid_state *grid, int32_t node) {
    if (node >= count_of_nodes(grid))
        return;
    const int32_t label = label_of_set(grid, node);
    grid->root[node] = label;
    give_label(grid, node, label);
}

SHOAL_FN int32_t label_of_leader(const grid_state *grid, int32_t node) {
    return LANES > 1 && labels_leaders_in_transit(grid) ? label_of_set(grid, node)
                                                        : grid->root[node];
}

SHOAL_FN void label_follower(const grid_state *grid, int32_t position) {
    const int32_t nodes = count_of_nodes(grid);
    if (position < count_of_cores(grid) - nodes)
        give_label(grid, nodes + position,
                   label_of_leader(grid, (int32_t)key_at(grid->packed.keys, nodes + position)));
}

/* Searches followers only where they would lower `best`, a run of nodes of one label at a time. */
SHOAL_FN uint32_t lower_by_followers(const grid_state *grid, uint32_t lanes, range nodes, point p,
                                     uint32_t base, uint32_t best) {
    while (any_lane(lanes, length_of(followers_of_nodes(grid, nodes)) > 0)) {
        const int32_t label = grid->root[nodes.begin];
        const uint32_t others = differing_mask(grid->root + nodes.begin, length_of(nodes), label);
        const range run = {nodes.begin, nodes.begin + lowest_bit(others | 1U << length_of(nodes))};
        range followers = followers_of_nodes(grid, run);
        followers.end = choose((uint32_t)label - base < best, followers.end, followers.begin);
        if (count_down(lanes, &grid->reach, &grid->packed.points, NULL, followers, p, 1) <= 0)
            best = (uint32_t)label - base;
        nodes.begin = run.end;
    }
    return best;
}

/* The least label from `base` on that is in reach of a point that is not core, or NOISE. */
SHOAL_FN int32_t least_label_in_reach(const grid_state *grid, int32_t i, uint32_t base) {
    const uint32_t lanes = lanes_in_step();
    const uint64_t key = key_at(grid->packed.keys, i);
    const point p = packed_point(grid, i);
    uint32_t best = NO_LABEL;
    for (uint32_t rows = (uint32_t)grid->first_follower[(int64_t)i + 1] & low_bits(GRID_ROWS);
         any_lane(lanes, rows != 0); rows &= rows - 1) {
        range nodes = {0, 0};
        if (rows)
            nodes = row_range(grid, key, lowest_bit(rows));
        for (uint32_t near = near_leaders(grid, nodes, p); near; near &= near - 1)
            best = SHOAL_MIN(best, (uint32_t)grid->root[nodes.begin + lowest_bit(near)] - base);
        best = lower_by_followers(grid, lanes, nodes, p, base, best);
    }
    return choose(best == NO_LABEL, NOISE, (int32_t)(best + base));
}

SHOAL_FN void label_border(const grid_state *grid, int32_t position) {
    if (position >= grid->input.count - count_of_cores(grid))
        return;
    const int32_t i = count_of_cores(grid) + position;
    give_label(grid, i, flip_border(least_label_in_reach(grid, i, 0)));
}

SHOAL_FN void list_rivals(const grid_state *grid, int32_t position) {
    if (position >= grid->input.count - count_of_cores(grid))
        return;
    const int32_t i = count_of_cores(grid) + position, row = load_row(&grid->packed.points, i);
    int32_t label =
        flip_border(LANES > 1 && grid->labels_in_transit ? grid->root[i] : grid->coded_labels[row]);
    while (label != NOISE) {
        label = least_label_in_reach(grid, i, (uint32_t)label + 1);
        if (label != NOISE)
            add_rival(&grid->rivals, row, label);
    }
}

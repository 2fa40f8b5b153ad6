/* The kernels that end a round. An item is a point, or an active part counted from the first. */
#pragma once

#include "hdbscan/rounds/state.h"
#include "primitives/launch.h"
#include "primitives/union_find.h"
#include "space/reported.h"

SHOAL_FN void open_point(const round_state *rounds, int32_t point) {
    rounds->part_of[point] = point < rounds->count ? point : NO_PART;
}

SHOAL_FN bool has_edge(const round_state *rounds, int32_t item) {
    return rounds->weights[rounds->active.begin + item] <= rounds->heaviest;
}

SHOAL_FN void open_set(const round_state *rounds, int32_t item) {
    rounds->sets[item] = item;
}

/* Ties need no order: the edges of a cycle all weigh the same. */
SHOAL_FN void join_target(const round_state *rounds, int32_t item) {
    if (has_edge(rounds, item))
        unite(rounds->sets, item, rounds->targets[item] - rounds->active.begin);
}

SHOAL_FN bool leads_set(const round_state *rounds, int32_t item) {
    return rounds->sets[item] == item && has_edge(rounds, item);
}

SHOAL_FN void adopt_part(const round_state *rounds, int32_t item) {
    const int32_t part = rounds->active.begin + item;
    if (!has_edge(rounds, item))
        return;
    rounds->above[part] =
        rounds->active.end + rank_of(rounds->leads, find_root(rounds->sets, item));
    rounds->weights[part] =
        ordered_bits(reported_distance(rounds->metric, from_ordered_bits(rounds->weights[part])));
}

SHOAL_FN void follow_parts(const round_state *rounds, int32_t batch) {
    int_batch parts = ((const int_batch *)rounds->part_of)[batch];
    SHOAL_UNROLL
    for (int k = 0; k < POINT_BATCH; k++) {
        const int32_t above = parts.at[k] == NO_PART ? NO_PART : rounds->above[parts.at[k]];
        parts.at[k] = above == NO_PART ? parts.at[k] : above;
    }
    ((int_batch *)rounds->part_of)[batch] = parts;
}

SHOAL_FN int32_t row_of_point(const round_state *rounds, int32_t point) {
    return rounds->rows ? rounds->rows[point] : point;
}

/* The groups are the active parts. */
SHOAL_FN void join_group(const round_state *rounds, int32_t point) {
    const int32_t part = rounds->part_of[point];
    if (racy_load(&rounds->above[part]) != NO_PART)
        return;
    const int32_t group = rounds->groups ? rounds->groups[row_of_point(rounds, point)] : 0;
    if (group < 0)
        return;
    racy_store(&rounds->above[part], rounds->active.begin + group);
    racy_store(&rounds->weights[part], ordered_bits(INFINITY));
}

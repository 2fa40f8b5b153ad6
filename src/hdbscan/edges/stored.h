/* The lightest edges of a graph, by passes over all its entries. A warp takes a row. */
#pragma once

#include "hdbscan/edges/state.h"
#include "primitives/csr/entries.h"

typedef struct stored_row {
    int64_t begin, end;
} stored_row;

SHOAL_FN stored_row row_of_graph(const graph_state *state, int32_t point) {
    const bool is_even = !state->graph.offsets.data;
    const stored_row row = {is_even ? point * state->width : row_begin(&state->graph, point),
                            is_even ? (point + 1) * state->width
                                    : row_begin(&state->graph, (int64_t)point + 1)};
    return row;
}

SHOAL_FN int32_t end_of_entry(const graph_state *state, stored_row row, int64_t entry) {
    return state->graph.neighbors.data ? entry_at(&state->graph, entry)
                                       : (int32_t)(entry - row.begin);
}

/* The sum makes the two zeros one. */
SHOAL_FN double distance_at(const graph_state *state, int64_t entry) {
    return column_real(&state->distances, entry) + 0.0;
}

/* How a row's entries for other points lie around a value. */
typedef struct row_split {
    int32_t at_most;
    uint64_t below, above; /* the nearest on either side */
} row_split;

SHOAL_FN row_split split_row(const graph_state *state, int32_t point, uint64_t middle) {
    const stored_row row = row_of_graph(state, point);
    row_split own = {0, 0, NO_EDGE};
    for (int64_t entry = row.begin + own_lane(); entry < row.end; entry += LANES) {
        const uint64_t bits = ordered_bits(distance_at(state, entry));
        const bool is_other = end_of_entry(state, row, entry) != point;
        const uint64_t low = is_other && bits <= middle ? bits : 0,
                       high = is_other && bits > middle ? bits : NO_EDGE;
        own.at_most += is_other && bits <= middle;
        own.below = SHOAL_MAX(own.below, low);
        own.above = SHOAL_MIN(own.above, high);
    }
    const row_split all = {sum_of_lanes(own.at_most), ~least_of_lanes(~own.below),
                           least_of_lanes(own.above)};
    return all;
}

/* Bisection, between values that the row has. It also checks them. */
SHOAL_FN void find_stored_core(const graph_state *state, int32_t point) {
    const stored_row row = row_of_graph(state, point);
    for (int64_t entry = row.begin + own_lane(); entry < row.end; entry += LANES)
        if (!(distance_at(state, entry) >= 0))
            atomic_min64(state->graph.fault, fault_at(point, SHOAL_FAULT_VALUE));
    uint64_t low = ordered_bits(0), high = state->others > 0 ? ordered_bits(INFINITY) : low;
    while (low < high) {
        const row_split split = split_row(state, point, low + (high - low) / 2);
        if (split.at_most >= state->others)
            high = split.below;
        else
            low = SHOAL_MIN(split.above, high);
    }
    if (own_lane() == 0)
        state->rounds.cores[point] = from_ordered_bits(high);
}

/* An entry is an edge of both its ends' parts. */
SHOAL_FN void visit_stored_edges(const graph_state *state, int32_t point, bool names_targets) {
    const round_state *rounds = &state->rounds;
    const stored_row row = row_of_graph(state, point);
    const int32_t part = rounds->part_of[point];
    if (part < rounds->active.begin)
        return;
    for (int64_t entry = row.begin + own_lane(); entry < row.end; entry += LANES) {
        const int32_t other = end_of_entry(state, row, entry), its_part = rounds->part_of[other];
        if (its_part == part)
            continue;
        const double cores = SHOAL_MAX(rounds->cores[point], rounds->cores[other]),
                     distance = distance_at(state, entry) / state->alpha;
        const uint64_t weight = ordered_bits(cores > distance ? cores : distance);
        if (weight > rounds->heaviest)
            continue;
        for (int side = 0; side < 2; side++) {
            const int32_t from = side ? its_part : part, to = side ? part : its_part;
            if (!names_targets)
                lower_bits(&rounds->weights[from], weight);
            else if (rounds->weights[from] == weight)
                racy_store(&rounds->targets[from - rounds->active.begin], to);
        }
    }
}

SHOAL_FN void offer_stored_edges(const graph_state *state, int32_t point) {
    visit_stored_edges(state, point, false);
}

SHOAL_FN void name_stored_targets(const graph_state *state, int32_t point) {
    visit_stored_edges(state, point, true);
}

/* ---- A stored hierarchy: a graph with one entry in each row ---- */

SHOAL_FN bool heads_group(const graph_state *state, int32_t point) {
    return entry_at(&state->graph, point) == point;
}

SHOAL_FN bool is_sound_link(const graph_state *state, int32_t point, int32_t link, double height) {
    const double core = column_real(&state->core_distances, point);
    if (link < 0 || link > point || core < 0)
        return false;
    if (height == INFINITY)
        return is_marked(state->group_heads, link);
    return link < point && height >= core && height >= column_real(&state->core_distances, link);
}

SHOAL_FN void take_link(const graph_state *state, int32_t point) {
    const int32_t link = entry_at(&state->graph, point);
    const double height = distance_at(state, point);
    if (!is_sound_link(state, point, link, height)) {
        atomic_min64(state->graph.fault, fault_at(point, SHOAL_FAULT_VALUE));
        return;
    }
    state->rounds.cores[point] = column_real(&state->core_distances, point) + 0.0;
    state->groups[point] = height == INFINITY ? rank_of(state->group_heads, link) : -1;
}

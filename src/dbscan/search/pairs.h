/* The passes over pairs that come in no order: from the products, or from the caller's graph. */
#pragma once

#include "dbscan/search/points.h"
#include "neighbors/products/candidates.h"
#include "primitives/csr/entries.h"

SHOAL_FN void begin_count(const cluster_state *state, int32_t place) {
    state->counts[place] = 0;
    if (state->sums)
        state->sums[place] = shared_sum_of(weight_of_point(state, place));
}

SHOAL_FN bool wants_more(const cluster_state *state, int32_t place) {
    return state->sums ? !is_ample(&state->weighing, &state->sums[place])
                       : racy_load(&state->counts[place]) < state->min_samples - 1;
}

SHOAL_FN void count_neighbor(const cluster_state *state, int32_t place, int32_t neighbor) {
    if (state->sums)
        add_to_sum(&state->sums[place], weight_of_point(state, neighbor));
    else
        atomic_add(&state->counts[place], 1);
}

SHOAL_FN bool would_link(const cluster_state *state, int32_t a, int32_t b) {
    return is_marked(state->core, a) && is_marked(state->core, b) &&
           !known_united(state->parent, a, b);
}

/* A query of its own is never core. */
SHOAL_FN bool would_attach(const cluster_state *state, int32_t query, int32_t point) {
    return !(state->core && is_marked(state->core, query)) &&
           state->labels[point] < racy_load(&state->attached[query]);
}

/* ---- From the products ---- */

SHOAL_FN void count_pair(const cluster_state *state, int32_t item) {
    const place_pair pair = state->batch.pairs[item];
    if ((wants_more(state, pair.query) || wants_more(state, pair.point)) &&
        is_pair_of_neighbors(&state->search, &state->batch, pair)) {
        count_neighbor(state, pair.query, pair.point);
        count_neighbor(state, pair.point, pair.query);
    }
}

SHOAL_FN void link_pair(const cluster_state *state, int32_t item) {
    const place_pair pair = state->batch.pairs[item];
    if (would_link(state, pair.query, pair.point) &&
        is_pair_of_neighbors(&state->search, &state->batch, pair))
        unite(state->parent, pair.query, pair.point);
}

SHOAL_FN void attach_pair(const cluster_state *state, int32_t item) {
    const place_pair pair = state->batch.pairs[item];
    const bool is_turned = state->core && is_marked(state->core, pair.query);
    const int32_t border = is_turned ? pair.point : pair.query,
                  core = is_turned ? pair.query : pair.point;
    if (would_attach(state, border, core) &&
        is_pair_of_neighbors(&state->search, &state->batch, pair))
        atomic_min(&state->attached[border], state->labels[core]);
}

/* ---- From a graph, whose lanes share a row ---- */

SHOAL_FN void count_stored_row(const cluster_state *state, int32_t row) {
    enum { MOST_IN_A_LANE = (INT32_MAX - 1) / LANES };
    const csr_state *graph = &state->graph;
    int32_t others = 0;
    int128 weight = 0;
    for (int64_t entry = first_entry_of_lane(graph, row), end = row_begin(graph, row + 1);
         entry < end; entry += LANES) {
        const int32_t other = entry_at(graph, entry);
        others += other != row && others < MOST_IN_A_LANE;
        if (state->sums && other != row)
            weight += weight_of_point(state, other);
    }
    if (weight != 0)
        add_to_sum(&state->sums[row], weight);
    others = sum_of_lanes(others);
    if (own_lane() == 0)
        state->counts[row] = others;
}

SHOAL_FN void link_stored_row(const cluster_state *state, int32_t row) {
    const csr_state *graph = &state->graph;
    for (int64_t entry = first_entry_of_lane(graph, row), end = row_begin(graph, row + 1);
         entry < end; entry += LANES)
        if (would_link(state, row, entry_at(graph, entry)))
            unite(state->parent, row, entry_at(graph, entry));
}

SHOAL_FN void attach_stored_row(const cluster_state *state, int32_t row) {
    const csr_state *graph = &state->graph;
    const bool has_core = is_marked(state->core, row);
    for (int64_t entry = first_entry_of_lane(graph, row), end = row_begin(graph, row + 1);
         entry < end; entry += LANES) {
        const int32_t other = entry_at(graph, entry), border = has_core ? other : row,
                      core = has_core ? row : other;
        if (would_attach(state, border, core))
            atomic_min(&state->attached[border], state->labels[core]);
    }
}

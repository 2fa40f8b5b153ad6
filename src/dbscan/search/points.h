/* The kernels between the passes, which take one point at a time. */
#pragma once

#include "dbscan/search/state.h"
#include "primitives/launch.h"
#include "primitives/union_find.h"

SHOAL_FN int32_t row_of_point(const cluster_state *state, int32_t place) {
    return row_at(&state->search.tree.points, place);
}

SHOAL_FN int128 weight_of_point(const cluster_state *state, int32_t place) {
    return weight_at(&state->weighing, &state->search.tree.points.input.weights,
                     row_of_point(state, place));
}

/* Also makes the point a set of its own. */
SHOAL_FN bool is_core(const cluster_state *state, int32_t place) {
    state->parent[place] = place;
    return state->sums ? value_of_sum(state->sums[place]) >= state->weighing.threshold
                       : state->counts[place] >= state->min_samples - 1;
}

SHOAL_FN bool is_busy(const cluster_state *state, int32_t place) {
    return state->counts[place] > state->list_room;
}

SHOAL_FN bool is_busy_core(const cluster_state *state, int32_t place) {
    return is_marked(state->core, place) && is_busy(state, place);
}

/* Lowest rows start as all ones. */
SHOAL_FN void lower_root(const cluster_state *state, int32_t place) {
    if (!is_marked(state->core, place))
        return;
    const int32_t root = find_root(state->parent, place);
    const uint32_t row = (uint32_t)row_of_point(state, place);
    state->labels[place] = (uint32_t)root;
    if (row < racy_load(&state->lowest[root]))
        atomic_min(&state->lowest[root], row);
}

SHOAL_FN void mark_first_core(const cluster_state *state, int32_t place) {
    if (state->lowest[place] != UINT32_MAX)
        set_mark(state->first_cores, state->lowest[place]);
}

/* The forest is done with, and its memory takes the other points' labels. */
SHOAL_FN void label_core(const cluster_state *state, int32_t place) {
    state->labels[place] =
        (uint32_t)(is_marked(state->core, place)
                       ? rank_of(state->first_cores, state->lowest[state->labels[place]])
                       : NOISE);
    state->attached[place] = (uint32_t)NOISE;
}

SHOAL_FN void write_coded_label(const cluster_state *state, int32_t place) {
    state->output[row_of_point(state, place)] =
        choose(is_marked(state->core, place), (int32_t)state->labels[place],
               flip_border((int32_t)state->attached[place]));
}

/* ---- Predictions ---- */

SHOAL_FN void take_given_label(const cluster_state *state, int32_t place) {
    const int32_t name = name_of_row(&state->search.tree.points, row_of_point(state, place));
    const int64_t label = column_integer(&state->given_labels, name);
    state->labels[place] =
        (uint32_t)(label >= 0 && column_integer(&state->given_core, name) ? label : NOISE);
}

SHOAL_FN void write_prediction(const cluster_state *state, int32_t query) {
    state->output[name_of_row(&state->search.queries, query)] = (int32_t)state->attached[query];
}

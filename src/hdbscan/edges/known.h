/* The edges that need no search, and what the search prunes by. */
#pragma once

#include "hdbscan/edges/state.h"
#include "neighbors/nearest/output.h"
#include "neighbors/walk/query.h"

SHOAL_FN void place_row(const edge_state *state, int32_t place) {
    state->rounds.places[state->search.tree.points.rows[place]] = place;
}

/* With no list, a point needs either no neighbour or more than there are. */
SHOAL_FN void give_no_core(const edge_state *state, int32_t place) {
    state->rounds.cores[place] = INFINITY;
}

SHOAL_FN uint64_t core_of(const edge_state *state, int32_t place) {
    return ordered_bits(state->rounds.cores[place]);
}

SHOAL_FN bool are_in_one_group(const point_set *points, int32_t a, int32_t b) {
    const int32_t *groups = points->input.groups;
    return !groups || groups[points->rows[a]] == groups[points->rows[b]];
}

SHOAL_FN bool copies_the_one_before(const edge_state *state, int32_t place) {
    const point_set *points = &state->search.tree.points;
    const block_layout layout = layout_of_tree(&state->search.tree);
    bool is_copy = place > 0 && core_of(state, place) == core_of(state, place - 1);
    for (int32_t axis = 0; is_copy && axis < points->input.dimensions; axis++) {
        const int64_t along = axis_offset(layout, axis);
        const bool is_wide = points->input.is_float64;
        is_copy = stored_value(points->leaves, is_wide, point_offset(layout, place) + along) ==
                  stored_value(points->leaves, is_wide, point_offset(layout, place - 1) + along);
    }
    return is_copy && are_in_one_group(points, place, place - 1);
}

/* A copy never searches. Either the one before it does so for their part, or the edge between the
 * two is known, and is as light as any of its own can be. */
SHOAL_FN void open_edges(const edge_state *state, int32_t place) {
    if (place >= state->rounds.count) {
        state->ends[place] = INSIDE;
    } else if (copies_the_one_before(state, place)) {
        state->ends[place] = place - 1;
        state->weights[place] = core_of(state, place);
        state->floors[place] = NO_EDGE;
    } else {
        state->ends[place] = place; /* which leads nowhere */
        state->floors[place] = core_of(state, place);
    }
}

/* ---- The tree's nodes ---- */

SHOAL_FN void sum_up_cores(const edge_state *state, int32_t node) {
    const point_tree *tree = &state->search.tree;
    uint64_t least = NO_EDGE;
    for (int k = own_lane(), children = children_of(&state->search.tree, state->level, node);
         k < children; k += LANES) {
        const int32_t child = node * FAN + k;
        const uint64_t core = state->level
                                  ? state->node_cores[node_index(tree, state->level - 1, child)]
                                  : core_of(state, child);
        least = SHOAL_MIN(least, core);
    }
    least = least_of_lanes(least);
    if (own_lane() == 0)
        state->node_cores[node_index(tree, state->level, node)] = least;
}

SHOAL_FN void sum_up_parts(const edge_state *state, int32_t node) {
    const point_tree *tree = &state->search.tree;
    const int32_t *below = state->level
                               ? state->node_parts + node_index(tree, state->level - 1, node * FAN)
                               : state->rounds.part_of + (int64_t)node * FAN;
    bool is_mixed = false;
    SHOAL_UNROLL
    for (int batch = 0; batch < FAN / POINT_BATCH; batch++) {
        const int_batch parts = ((const int_batch *)below)[batch];
        SHOAL_UNROLL
        for (int k = 0; k < POINT_BATCH; k++)
            is_mixed |= (parts.at[k] != below[0]) & (parts.at[k] != NO_PART);
    }
    state->node_parts[node_index(tree, state->level, node)] = is_mixed ? MIXED_PARTS : below[0];
}

/* ---- Known edges ---- */

enum { LIST_BATCH = LANES > 1 ? 5 : 1 }; /* entries whose loads a GPU waits for together */

typedef struct known_edge {
    uint64_t weight;
    int32_t end;
} known_edge;

SHOAL_FN known_edge lighter_of(known_edge edge, uint64_t weight, int32_t end) {
    const known_edge other = {weight, end};
    return weight < edge.weight ? other : edge;
}

/* A listed point lies within the core distance, so its own distance does not count. */
SHOAL_FN known_edge lightest_listed(const edge_state *state, int32_t place, int32_t part) {
    const int32_t *list = list_at(state->lists, state->list_length, place);
    const uint64_t core = core_of(state, place);
    known_edge edge = {NO_EDGE, INSIDE};
    for (int first = 0; first < state->list_length && edge.weight > core; first += LIST_BATCH) {
        int32_t others[LIST_BATCH], parts[LIST_BATCH];
        SHOAL_UNROLL
        for (int k = 0; k < LIST_BATCH; k++) {
            others[k] = list[SHOAL_MIN(first + k, state->list_length - 1) * LANES];
            parts[k] = state->rounds.part_of[others[k]];
        }
        SHOAL_UNROLL
        for (int k = 0; k < LIST_BATCH; k++) {
            const uint64_t its_core = parts[k] != part ? core_of(state, others[k]) : NO_EDGE;
            edge = lighter_of(edge, SHOAL_MAX(core, its_core), others[k]);
        }
    }
    return edge;
}

SHOAL_FN uint64_t weight_between(const edge_state *state, int32_t a, int32_t b, double measure) {
    const uint64_t cores = SHOAL_MAX(core_of(state, a), core_of(state, b));
    return SHOAL_MAX(cores, ordered_bits(measure));
}

/* A group's places are consecutive, so only a part that is a whole group gets no edge at all. */
SHOAL_FN known_edge lightest_adjacent(const edge_state *state, int32_t place, int32_t part) {
    const point_set *points = &state->search.tree.points;
    const tree_query query = {.test = TEST_EXACTLY, .layout = layout_of_tree(&state->search.tree)};
    known_edge edge = {NO_EDGE, INSIDE};
    for (int32_t other = place - 1; other <= place + 1; other += 2)
        if (other >= 0 && other < points->input.count && state->rounds.part_of[other] != part &&
            are_in_one_group(points, place, other))
            edge = lighter_of(edge,
                              weight_between(state, place, other,
                                             exact_measure(&state->search, &query, place, other)),
                              other);
    return edge;
}

SHOAL_FN void keep_edge(const edge_state *state, int32_t place, int32_t part, known_edge edge) {
    state->ends[place] = edge.end;
    state->weights[place] = edge.weight;
    lower_bits(&state->rounds.weights[part], edge.weight);
}

/* An edge that still leads out of the part is still the best that the point knows. */
SHOAL_FN void offer_known_edge(const edge_state *state, int32_t place) {
    const int32_t end = state->ends[place];
    if (end == INSIDE)
        return;
    const int32_t part = state->rounds.part_of[place];
    if (part < state->rounds.active.begin)
        return;
    if (state->rounds.part_of[end] != part) {
        lower_bits(&state->rounds.weights[part], state->weights[place]);
        return;
    }
    const known_edge listed = lightest_listed(state, place, part);
    keep_edge(state, place, part,
              listed.end == INSIDE ? lightest_adjacent(state, place, part) : listed);
}

/* The weight that the part's points must get under, or 0 if they need not search. */
SHOAL_FN uint64_t limit_of_part(const round_state *rounds, int32_t part) {
    const uint64_t weight =
        part < rounds->active.begin ? NO_EDGE : racy_load(&rounds->weights[part]);
    return weight == NO_EDGE ? 0 : SHOAL_MIN(weight, rounds->heaviest + 1);
}

/* The weight that a point that searches must get under. It never rises within a round. */
SHOAL_FN uint64_t limit_of_point(const edge_state *state, int32_t place, uint64_t of_part) {
    const uint64_t wider = ordered_bits(from_ordered_bits(of_part) * state->slack);
    return SHOAL_MIN(SHOAL_MIN(wider, state->rounds.heaviest + 1), state->weights[place]);
}

/* Under its range the filter lets all pass. A search shrinks its bound, so this keeps a margin. */
SHOAL_FN void check_bound(const edge_state *state, int32_t item) {
    const uint64_t limit = limit_of_part(&state->rounds, state->rounds.active.begin + item);
    if (limit > ordered_bits(0) && (limit < ordered_bits(1e6 * LEAST_FILTERED) ||
                                    limit > ordered_bits(GREATEST_FILTERED / state->slack)))
        racy_store(state->needs_exact, true);
}

SHOAL_FN bool must_search(const edge_state *state, int32_t place) {
    return state->floors[place] < limit_of_part(&state->rounds, state->rounds.part_of[place]);
}

SHOAL_FN void list_searcher(const edge_state *state, int32_t place) {
    if (is_marked(state->rounds.leads, place))
        state->rounds.sets[rank_of(state->rounds.leads, place)] = place;
}

/* Of the points that have the lightest edge, any may write last. */
SHOAL_FN void name_targets(const edge_state *state, int32_t batch) {
    const round_state *rounds = &state->rounds;
    const int_batch ends = ((const int_batch *)state->ends)[batch];
    if ((ends.at[0] & ends.at[1] & ends.at[2] & ends.at[3]) == INSIDE)
        return;
    const int_batch parts = ((const int_batch *)rounds->part_of)[batch];
    bool is_lightest[POINT_BATCH];
    SHOAL_UNROLL
    for (int k = 0; k < POINT_BATCH; k++)
        is_lightest[k] = ends.at[k] != INSIDE && parts.at[k] >= rounds->active.begin &&
                         state->weights[batch * POINT_BATCH + k] == rounds->weights[parts.at[k]];
    SHOAL_UNROLL
    for (int k = 0; k < POINT_BATCH; k++)
        if (is_lightest[k])
            racy_store(&rounds->targets[parts.at[k] - rounds->active.begin],
                       rounds->part_of[ends.at[k]]);
}

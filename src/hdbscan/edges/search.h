/* The visitor that looks for a lighter edge than its part has. */
#pragma once

#include "hdbscan/edges/known.h"
#include "neighbors/walk/walk.h"

SHOAL_FN void aim_under(const search_state *search, tree_query *query, uint64_t limit) {
    query->bound = from_ordered_bits(limit - 1);
    query->reach = (float)SHOAL_MIN(SHOAL_MAX(query->bound, LEAST_FILTERED), GREATEST_FILTERED) *
                   (1 + search->band);
}

/* The filter lets ties through, and a crowd of copies is all ties. So a query that has met one
 * tests its nodes exactly from then on. */
SHOAL_FN bool may_be_lighter(const edge_state *state, const tree_walk *walk, uint64_t limit,
                             bool has_met_tie) {
    const search_state *search = &state->search;
    const tree_query *query = &walk->query;
    return state->node_cores[node_index(&search->tree, walk->level, walk->node)] < limit &&
           (!has_met_tie || exact_gap(search, query, query->place,
                                      family_block(search, query, walk->level, walk->family),
                                      walk->node % FAN) <= query->bound);
}

/* Lowers the edge by the leaf's points. Returns whether one passed the filter in vain. */
SHOAL_FN bool search_leaf(const edge_state *state, tree_walk *walk, known_edge *edge) {
    const search_state *search = &state->search;
    tree_query *query = &walk->query;
    const tree_block leaf = leaf_block(search, query, walk->node);
    const uint32_t wanted =
        wanted_in_leaf(walk) & ~members_equal(state->rounds.part_of + (int64_t)walk->node * FAN,
                                              walk->own_set, walk->is_wanted);
    if (!lanes_where(wanted != 0))
        return false;
    leaf_measures measures;
    bool has_met_tie = false;
    for (uint32_t near = points_in_reach(search, query, walk->held, leaf, wanted, &measures); near;
         near &= near - 1) {
        const int k = lowest_bit(near);
        const int32_t other = walk->node * FAN + k;
        if (core_of(state, other) >= edge->weight ||
            (query->test != TEST_EXACTLY &&
             rough_measure(search, query, walk->held, leaf, &measures, k) > query->reach))
            continue;
        const uint64_t weight = weight_between(state, query->place, other,
                                               exact_measure(search, query, query->place, other));
        has_met_tie |= weight >= edge->weight && query->test != TEST_EXACTLY;
        *edge = lighter_of(*edge, weight, other);
        aim_under(search, query, edge->weight);
    }
    gather_lanes();
    return has_met_tie;
}

/* The stages before it stay under an ancestor that is all of the query's own part. */
SHOAL_FN int first_open_stage(const edge_state *state, const tree_walk *walk) {
    const point_tree *tree = &state->search.tree;
    int stage = 0;
    while (
        stage < tree->levels &&
        !lanes_where(walk->query.is_live &&
                     state->node_parts[node_index(tree, stage, walk->home >> FAN_BITS * stage)] !=
                         walk->own_set))
        stage++;
    return stage;
}

SHOAL_FN void search_lighter(const edge_state *state, int32_t team, int test) {
    const search_state *search = &state->search;
    const int64_t number = (int64_t)team * search->team_size + own_lane();
    const int32_t place = chosen_place(search, (int32_t)SHOAL_MIN(number, search->count - 1));
    const int32_t part = state->rounds.part_of[place];
    const uint64_t floor = state->floors[place];
    const uint64_t limit = limit_of_part(&state->rounds, part);
    const bool searches = own_lane() < search->team_size && number < search->count && floor < limit;
    if (!lanes_where(searches))
        return;

    known_edge edge = {searches ? limit_of_point(state, place, limit) : floor, INSIDE};
    walk_path path;
    tree_walk walk = begin_walk(search, team, test, NEAREST_FIRST, &path);
    walk.node_sets = state->node_parts;
    walk.own_set = part;
    walk.query.is_live = searches;
    aim_under(search, &walk.query, edge.weight);
    walk.stage = first_open_stage(state, &walk);
    bool has_met_tie = false;
    int32_t steps = 0;
    while ((!search->steps || steps < search->most_steps) && next_node(&walk)) {
        steps += walk.level > 0 ? 2 : 1;
        walk.is_wanted = walk.is_wanted && may_be_lighter(state, &walk, edge.weight, has_met_tie);
        if (!is_at_wanted_leaf(&walk))
            continue;
        has_met_tie |= search_leaf(state, &walk, &edge);
        walk.query.is_live &= floor < edge.weight;
    }
    if (search->steps) {
        if (own_lane() == 0)
            atomic_add64(search->steps, (uint64_t)steps);
    } else if (searches) {
        state->floors[place] = edge.weight;
        if (edge.end != INSIDE)
            keep_edge(state, place, part, edge);
    }
}

/* The passes over the tree, and over the lists that the first leaves. */
#pragma once

#include "dbscan/search/points.h"
#include "neighbors/nearest/output.h"
#include "neighbors/walk/walk.h"

SHOAL_FN int32_t *list_of(const cluster_state *state, int32_t place) {
    return list_at(state->lists, state->list_room, place);
}

SHOAL_FN int32_t list_length(const cluster_state *state, int32_t place) {
    return SHOAL_MIN(state->counts[place], state->list_room);
}

/* ---- Counting ---- */

/* It stops once the point is both core and busy, or is left to be counted in bulk. */
SHOAL_FN void count_in_tree(const cluster_state *state, int32_t team, int test) {
    walk_path path;
    tree_walk walk = begin_walk(&state->search, team, test, ANY_ORDER, &path);
    const int32_t place = walk.query.place, room = state->list_room;
    const int32_t enough = SHOAL_MAX(state->sums ? 0 : state->min_samples - 1, room + 1);
    const bool has_query = walk.query.is_live;
    int32_t *list = list_of(state, place), count = 0;
    int128 weight = state->sums ? weight_of_point(state, place) : 0;
    while (next_leaf(&walk)) {
        const uint32_t near = neighbors_in_leaf(&walk);
        int32_t at = count;
        for (uint32_t left = near; left && at < room; left &= left - 1)
            list[at++ * LANES] = walk.node * FAN + lowest_bit(left);
        count += count_bits(near);
        for (uint32_t left = near; state->sums && left && weight < state->weighing.ample;
             left &= left - 1)
            weight += weight_of_point(state, walk.node * FAN + lowest_bit(left));
        walk.query.is_live &= count < state->most_counted &&
                              (count < enough || (state->sums && weight < state->weighing.ample));
    }
    if (has_query)
        state->counts[place] = count;
    if (has_query && state->sums)
        state->sums[place] = shared_sum_of(weight);
}

SHOAL_FN bool is_left_open(const cluster_state *state, int32_t place) {
    return state->counts[place] >= state->most_counted &&
           (state->sums ? value_of_sum(state->sums[place]) < state->weighing.ample
                        : state->counts[place] < state->min_samples - 1);
}

/* ---- Linking ---- */

/* Where the products could take over, the walks share a budget. Most never take enough steps to
 * look. */
SHOAL_FN bool is_within_budget(const cluster_state *state, bool is_wanted, int32_t *steps) {
    enum { STEPS_AT_ONCE = 64 * LANES };
    *steps += count_bits(lanes_where(is_wanted));
    if (*steps < STEPS_AT_ONCE)
        return true;
    const bool is_over =
        own_lane() == 0 && atomic_add64(state->steps_taken, (uint64_t)*steps) > state->most_steps;
    *steps = 0;
    return !lanes_where(is_over);
}

/* Two whole lists both have their pair, so it is left to the higher. Busy points link theirs too,
 * which leaves their walks less to do. */
SHOAL_FN void link_list(const cluster_state *state, int32_t place) {
    const uint32_t lanes = lanes_in_step();
    const int32_t *list = list_of(state, place),
                  length = is_marked(state->core, place) ? list_length(state, place) : 0;
    const bool takes_all = is_marked(state->busy_core, place);
    int32_t root = place;
    for (int32_t at = 0; any_lane(lanes, at < length); at++) {
        const int32_t other = at < length ? list[at * LANES] : place;
        if (other != place &&
            is_marked(other < place || takes_all ? state->core : state->busy_core, other) &&
            racy_load(&state->parent[other]) != root)
            root = unite(state->parent, root, other);
    }
}

SHOAL_FN int32_t *node_set_of(const cluster_state *state, int level, int32_t node) {
    return &state->node_sets[node_index(&state->search.tree, level, node)];
}

SHOAL_FN void unsettle_node(const cluster_state *state, int32_t index) {
    state->node_sets[index] = MIXED_SETS;
}

/* Notes whether the busy core points under a node are all in one set by now. */
SHOAL_FN void sum_up_sets(const cluster_state *state, int32_t node) {
    const int level = state->level, children = children_of(&state->search.tree, state->level, node);
    uint32_t least = UINT32_MAX, inverted_greatest = UINT32_MAX;
    const int32_t before = *node_set_of(state, level, node);
    gather_lanes();
    if (before != MIXED_SETS)
        return;
    for (int k = own_lane(); k < children; k += LANES) {
        const int32_t child = node * FAN + k;
        const int32_t member = level ? *node_set_of(state, level - 1, child)
                               : is_marked(state->busy_core, child) ? child
                                                                    : NO_CORE;
        if (member == NO_CORE)
            continue;
        const uint32_t root =
            (uint32_t)(member == MIXED_SETS ? member : find_root(state->parent, member));
        least = SHOAL_MIN(least, root);
        inverted_greatest = SHOAL_MIN(inverted_greatest, ~root);
    }
    least = least_of_lanes(least);
    const bool is_one_set =
        least == ~least_of_lanes(inverted_greatest) || least == (uint32_t)NO_CORE;
    if (own_lane() == 0 && is_one_set)
        *node_set_of(state, level, node) = (int32_t)least;
}

/* One stage of the walk, towards earlier places only. Each stage leaves larger nodes in one set,
 * and the next passes over such a node once it has linked to it. */
SHOAL_FN void link_in_tree(const cluster_state *state, int32_t team, int test) {
    const int32_t first = team * state->search.team_size;
    if (!(state->busy_core[first / WORD_BITS].bits >> first % WORD_BITS &
          low_bits(state->search.team_size)))
        return;
    walk_path path;
    tree_walk walk = begin_walk(&state->search, team, test, ANY_ORDER, &path);
    const int32_t place = walk.query.place;
    walk.stage = walk.last_stage = state->level;
    walk.query.allowed.end = place;
    walk.query.is_live &= is_marked(state->busy_core, place) && walk.query.allowed.begin < place;
    int32_t root = place, steps = 0;
    while (next_node(&walk)) {
        const int32_t set = *node_set_of(state, walk.level, walk.node);
        walk.is_wanted &= set != NO_CORE;
        if (walk.is_wanted) {
            root = find_root(state->parent, root);
            walk.is_wanted = set == MIXED_SETS || find_root(state->parent, set) != root;
        }
        if (state->steps_taken && !is_within_budget(state, walk.is_wanted, &steps))
            return;
        if (!is_at_wanted_leaf(&walk))
            continue;
        uint32_t near =
            neighbors_among(&walk, wanted_in_leaf(&walk) & state->busy_core[walk.node].bits);
        for (near &= set == MIXED_SETS ? near : -near; near; near &= near - 1) {
            const int32_t other = walk.node * FAN + lowest_bit(near);
            if (racy_load(&state->parent[other]) != root)
                root = unite(state->parent, root, other);
        }
    }
}

/* ---- Attaching ---- */

SHOAL_FN void attach_by_list(const cluster_state *state, int32_t place) {
    if (is_marked(state->core, place))
        return;
    const int32_t *list = list_of(state, place);
    uint32_t least = (uint32_t)NOISE;
    for (int32_t at = list_length(state, place) - 1; at >= 0; at--)
        least = SHOAL_MIN(least, state->labels[list[at * LANES]]);
    state->attached[place] = least;
}

SHOAL_FN void sum_up_labels(const cluster_state *state, int32_t node) {
    const uint32_t *below =
        state->level ? (const uint32_t *)node_set_of(state, state->level - 1, 0) : state->labels;
    uint32_t least = (uint32_t)NOISE;
    for (int k = own_lane(), children = children_of(&state->search.tree, state->level, node);
         k < children; k += LANES)
        least = SHOAL_MIN(least, below[node * FAN + k]);
    least = least_of_lanes(least);
    if (own_lane() == 0)
        *node_set_of(state, state->level, node) = (int32_t)least;
}

/* For the busy points that are not core, or for all queries of a prediction. */
SHOAL_FN void attach_in_tree(const cluster_state *state, int32_t team, int test) {
    walk_path path;
    tree_walk walk = begin_walk(&state->search, team, test, ANY_ORDER, &path);
    const int32_t place = walk.query.place;
    walk.query.is_live &= !state->core || (!is_marked(state->core, place) && is_busy(state, place));
    uint32_t least = walk.query.is_live ? state->attached[place] : 0;
    while (next_node(&walk)) {
        walk.is_wanted &= (uint32_t)*node_set_of(state, walk.level, walk.node) < least;
        if (is_at_wanted_leaf(&walk))
            for (uint32_t near = neighbors_in_leaf(&walk); near; near &= near - 1)
                least = SHOAL_MIN(least, state->labels[walk.node * FAN + lowest_bit(near)]);
    }
    if (walk.query.is_live)
        state->attached[place] = least;
}

/* Each walk finds the next label up. */
SHOAL_FN void list_rivals_in_tree(const cluster_state *state, int32_t team, int test) {
    walk_path path;
    tree_walk walk = begin_walk(&state->search, team, test, ANY_ORDER, &path);
    const int32_t place = walk.query.place;
    int32_t label = walk.query.is_live && !is_marked(state->core, place)
                        ? (int32_t)state->attached[place]
                        : NOISE;
    while (lanes_where(label != NOISE)) {
        const uint32_t base = (uint32_t)label + 1;
        uint32_t least = NO_LABEL;
        walk = begin_walk(&state->search, team, test, ANY_ORDER, &path);
        walk.query.is_live &= label != NOISE;
        while (next_leaf(&walk))
            for (uint32_t near = neighbors_in_leaf(&walk); near; near &= near - 1)
                least = SHOAL_MIN(least, state->labels[walk.node * FAN + lowest_bit(near)] - base);
        label = least == NO_LABEL || label == NOISE ? NOISE : (int32_t)(least + base);
        if (label != NOISE)
            add_rival(&state->rivals, row_of_point(state, place), label);
    }
}

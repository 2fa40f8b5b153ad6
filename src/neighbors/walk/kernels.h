/* The kernels of state.h. */
#pragma once

#include "neighbors/walk/state.h"
#include "neighbors/walk/walk.h"

/* For teams of one: the leaf that the nearest child of each level leads to. */
SHOAL_FN void find_home(const aim_state *aim, int32_t team, int test) {
    walk_path path;
    tree_walk walk = begin_walk(&aim->search, team, test, NEAREST_FIRST, &path);
    walk.query.bound = DBL_MAX;
    walk.query.reach = GREATEST_FILTERED;
    const int32_t home = next_leaf(&walk) ? walk.node : 0;
    if (own_lane() == 0)
        aim->homes[team] = home;
}

SHOAL_FN void key_by_home(const aim_state *aim, int32_t place) {
    aim->sort_keys[place] = aim->homes[place];
    aim->places[place] = place;
}

SHOAL_FN void pick_trial_query(const aim_state *aim, int32_t part) {
    aim->places[part] =
        chosen_place(&aim->search, sample_place(aim->search.count, part, TRIAL_QUERIES));
}

/* For teams of one. A step is the test of a leaf, and that of a family counts as two. */
SHOAL_FN void try_radius(const search_state *search, int32_t team, int test) {
    walk_path path;
    tree_walk walk = begin_walk(search, team, test, ANY_ORDER, &path);
    int32_t steps = 2 * search->tree.levels;
    int32_t wanted = search->enough ? search->enough : INT32_MAX;
    while (steps < search->most_steps && wanted > 0 && next_node(&walk)) {
        const bool is_leaf = is_at_wanted_leaf(&walk);
        steps += is_leaf ? 1 : 2;
        if (is_leaf && search->enough)
            wanted -= sum_of_lanes(count_bits(neighbors_in_leaf(&walk)));
    }
    if (own_lane() == 0)
        atomic_add64(search->steps, (uint64_t)steps);
}

SHOAL_WALK(find_home, aim_state, 4)
SHOAL_EACH(key_by_home, aim_state)
SHOAL_EACH(pick_trial_query, aim_state)
SHOAL_WALK(try_radius, search_state, 4)

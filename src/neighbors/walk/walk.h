/* The walk through the tree. A warp walks for a team of queries, one to a lane, and takes a node if
 * any of them needs it. A CPU's thread is a team of one.
 *
 * A query begins in its home leaf and widens its search in stages, so that a count can stop early
 * and a bound shrinks soon: stage s takes the siblings of its ancestor on level s - 1. A job is a
 * visitor, a loop that all lanes run:
 *
 *     tree_walk walk = begin_walk(search, team, test, order, &path);
 *     while (next_leaf(&walk))
 *         use(neighbors_in_leaf(&walk));
 *
 * One that can rule out whole nodes calls next_node, and enter_node for those above the leaves. */
#pragma once

#ifdef __CUDACC__
#include "neighbors/walk/cuda_tests.cuh"
#else
#include "neighbors/walk/cpu_tests.h"
#endif

/* What is left of each level above the walk's. It is apart, so that the rest stays in registers. */
typedef struct walk_path {
    uint32_t children[MAX_TREE_LEVELS];
    child_ranks ranks[MAX_TREE_LEVELS];
} walk_path;

typedef struct tree_walk {
    const search_state *search;
    child_order order;
    walk_path *path;
    tree_query query;
    held_query held;
    int32_t number; /* of the query, among the chosen ones */
    int32_t home;
    bool has_home;
    /* If a visitor sets these, the walk leaves out the nodes whose entry is the query's own. */
    const int32_t *node_sets;
    int32_t own_set;

    int stage, last_stage;
    bool has_staged; /* the lanes of a team may have other ancestors, and then take turns */
    int level;
    int32_t family;
    uint32_t children; /* of the family, that this lane still wants */
    bool is_open;      /* they have been tested */

    int32_t node; /* the one that next_node gave, on `level` */
    bool is_wanted;
} tree_walk;

SHOAL_FN int32_t chosen_place(const search_state *search, int32_t number) {
    return search->chosen ? search->chosen[number] : number;
}

/* docs/search.md derives the band. */
SHOAL_FN void set_bound(const search_state *search, tree_query *query, double bound) {
    query->bound = bound;
    query->reach = (float)bound * (1 + search->band);
    query->sure = (float)bound * (1 - search->band);
}

/* A spare lane holds the last query, but is not live. */
SHOAL_FN tree_walk begin_walk(const search_state *search, int32_t team, int test, child_order order,
                              walk_path *path) {
    const point_tree *tree = &search->tree;
    const int64_t number = (int64_t)team * search->team_size + own_lane();
    tree_walk walk = {.search = search, .order = order, .path = path};
    walk.number = (int32_t)SHOAL_MIN(number, (int64_t)search->count - 1);
    tree_query *query = &walk.query;
    query->test = test;
    query->layout = layout_for_test(tree, test);
    query->metric = test > 0 ? SHOAL_METRIC_EUCLIDEAN : tree->rule.metric;
    query->place = chosen_place(search, walk.number);
    query->allowed.end = tree->points.input.count;
    if (tree->group_starts) {
        const int32_t group = search->queries.input.groups[row_at(&search->queries, query->place)];
        query->allowed.begin = tree->group_starts[group];
        query->allowed.end = tree->group_starts[group + 1];
    }
    if (tree->times.of_places)
        query->allowed = reach_in_time(tree, query->place);
    query->is_live = own_lane() < search->team_size && number < search->count;
    set_bound(search, query, search->bound);
    walk.held = hold_query(search, query);

    walk.has_home = search->same_points || search->homes;
    walk.home = search->same_points ? query->place >> FAN_BITS
                : search->homes     ? search->homes[query->place]
                                    : 0;
    walk.stage = walk.has_home ? 0 : tree->levels;
    walk.last_stage = tree->levels;
    walk.level = tree->levels; /* above any stage, so the first begins */
    walk.is_open = true;
    return walk;
}

/* The members of a block that hold allowed places, where each member spans 2^shift. */
SHOAL_FN uint32_t allowed_members(const tree_query *query, int32_t block, int shift) {
    const int32_t before = (query->allowed.begin >> shift) - block * FAN;
    const int32_t through = ((query->allowed.end - 1) >> shift) - block * FAN + 1;
    return low_bits(SHOAL_MIN(SHOAL_MAX(through, 0), FAN)) &
           ~low_bits(SHOAL_MIN(SHOAL_MAX(before, 0), FAN));
}

SHOAL_FN int top_of_stage(int stage) {
    return SHOAL_MAX(stage - 1, 0);
}

/* Returns false after the last. */
SHOAL_FN bool begin_stage(tree_walk *walk) {
    const bool is_live = walk->query.is_live;
    uint32_t waiting = lanes_where(is_live && !walk->has_staged);
    if (!waiting) {
        waiting = lanes_where(is_live);
        if (!waiting || walk->stage++ == walk->last_stage)
            return false;
        walk->has_staged = false;
    }
    walk->level = top_of_stage(walk->stage);
    const int32_t ancestor = walk->home >> FAN_BITS * walk->level;
    const uint32_t own = walk->has_home ? 1U << ancestor % FAN : 0;
    walk->family = value_of_lane(ancestor >> FAN_BITS, lowest_bit(waiting));
    const bool has_turn = is_live && !walk->has_staged && ancestor >> FAN_BITS == walk->family;
    walk->has_staged |= has_turn;
    walk->children = !has_turn ? 0 : walk->stage == 0 ? own : ~own;
    walk->is_open = walk->stage == 0;
    return true;
}

/* Goes to the next node that some lane wants. Returns false if there is none. */
SHOAL_FN bool next_node(tree_walk *walk) {
    const search_state *search = walk->search;
    const tree_query *query = &walk->query;
    for (;;) {
        walk->children = query->is_live ? walk->children : 0;
        if (!walk->is_open && walk->node_sets) {
            walk->children &= ~members_equal(
                walk->node_sets + node_index(&search->tree, walk->level, walk->family * FAN),
                walk->own_set, walk->children != 0);
            walk->is_open = !lanes_where(walk->children != 0);
        }
        if (!walk->is_open) {
            const uint32_t allowed =
                allowed_members(query, walk->family, FAN_BITS * (walk->level + 1));
            walk->children = open_family(
                search, query, walk->held, family_block(search, query, walk->level, walk->family),
                walk->children & allowed, walk->order, &walk->path->ranks[walk->level]);
            walk->is_open = true;
        }
        const uint32_t of_team = union_of_lanes(walk->children);
        if (of_team) {
            const bool is_ranked = walk->order != ANY_ORDER && walk->stage > 0;
            const int32_t first = walk->family * FAN;
            const int k = is_ranked
                              ? nearest_child(query, &walk->path->ranks[walk->level],
                                              search->tree.least_rows +
                                                  node_index(&search->tree, walk->level, first),
                                              of_team, walk->order)
                              : lowest_bit(of_team);
            if (k == NO_CHILD) {
                walk->children = 0;
                continue;
            }
            walk->node = first + k;
            walk->is_wanted = walk->children >> k & 1;
            walk->children &= ~(1U << k);
            if (!is_ranked)
                return true;
            walk->is_wanted &=
                is_still_in_reach(search, query, walk->held,
                                  family_block(search, query, walk->level, walk->family), k);
            if (lanes_where(walk->is_wanted))
                return true;
        } else if (walk->level < top_of_stage(walk->stage)) {
            walk->children = walk->path->children[++walk->level]; /* NOLINT(*ArrayBound): from 0 */
            walk->family >>= FAN_BITS;
        } else if (!begin_stage(walk)) {
            return false;
        }
    }
}

/* Has the walk go through the children of its node, for the lanes that want it. */
SHOAL_FN void enter_node(tree_walk *walk) {
    walk->path->children[walk->level--] = walk->children;
    walk->family = walk->node;
    walk->children = walk->is_wanted ? UINT32_MAX : 0;
    walk->is_open = false;
}

SHOAL_FN bool next_leaf(tree_walk *walk) {
    while (next_node(walk)) {
        if (walk->level == 0)
            return true;
        enter_node(walk);
    }
    return false;
}

/* For a visitor that has just narrowed `is_wanted`. Enters a node above the leaves, and returns
 * whether the walk is at a leaf that some lane wants. */
SHOAL_FN bool is_at_wanted_leaf(tree_walk *walk) {
    if (!lanes_where(walk->is_wanted))
        return false;
    if (walk->level == 0)
        return true;
    enter_node(walk);
    return false;
}

SHOAL_FN uint32_t times_near(const tree_times *times, int32_t place, int32_t leaf,
                             bool are_floats) {
    const uint64_t own = times->of_places[place], *others = times->of_places + (int64_t)leaf * FAN;
    uint64_t near = 0;
    for (uint64_t k = 0; k < FAN; k++)
        near |= (uint64_t)are_near_in_time(times, own, others[k], are_floats) << k;
    return (uint32_t)near;
}

SHOAL_RARE_FN uint32_t members_in_time(const tree_times *times, int32_t place, int32_t leaf) {
    return times->are_floats ? times_near(times, place, leaf, true)
                             : times_near(times, place, leaf, false);
}

/* Bit k of these masks is the point at place node * FAN + k. */
SHOAL_FN uint32_t wanted_in_leaf(const tree_walk *walk) {
    const tree_query *query = &walk->query;
    const tree_times *times = &walk->search->tree.times;
    const bool is_own = walk->search->same_points && walk->stage == 0;
    const uint32_t wanted = walk->is_wanted ? allowed_members(query, walk->node, 0) &
                                                  ~((uint32_t)is_own << query->place % FAN)
                                            : 0;
    return times->of_places ? wanted & members_in_time(times, query->place, walk->node) : wanted;
}

SHOAL_FN uint32_t neighbors_among(const tree_walk *walk, uint32_t wanted) {
    return members_within(walk->search, &walk->query, walk->held,
                          leaf_block(walk->search, &walk->query, walk->node), wanted);
}

SHOAL_FN uint32_t neighbors_in_leaf(const tree_walk *walk) {
    return neighbors_among(walk, wanted_in_leaf(walk));
}

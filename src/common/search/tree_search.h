/* Searching the tree of boxes. All lanes work on one query, each on a child or a point of a leaf.
 * A point's search begins in its own leaf and widens, so that counting can stop early. */
#pragma once

#include "common/search/tree_build.h"

typedef struct tree_query {
    const float *at;
    double radius;
    float sure, reach; /* squared distances: up to the first a neighbour, beyond the second none */
    int32_t row;
    int32_t found; /* the count; or a member of the query's set; or the lowest label; or steps */
    int32_t limit; /* of the count, at which the search ends */
} tree_query;

SHOAL_FN tree_query open_query(const search_state *search, int32_t place, double radius) {
    const box_tree *tree = &search->tree;
    tree_query query = {leaf_slot(search->queries.leaves, tree->axes, place),
                        radius,
                        0,
                        0,
                        row_at(&search->queries, place),
                        search->first_count,
                        search->limit};
    float squares = 0;
    for (int32_t axis = 0; axis < tree->axes; axis++)
        squares += query.at[axis_offset(axis)] * query.at[axis_offset(axis)];
    const float length = sqrtf(squares), scaled = (float)(radius * tree->scale);
    const float rounding = search->centre ? (length + 4) * 0x1p-22F : 0;
    const float band = (float)(tree->axes + 8) * 0x1p-23F;
    const float inner = scaled - rounding, outer = scaled + rounding;
    const bool is_sound = band < 0x1p-4F; /* or else the bounds on rounding do not hold */
    const bool is_true_to_scale =
        search->centre ? !search->tally->has_folds : length < (float)(MAX_COORDINATE / 2);
    query.sure =
        inner > scaled / 4 && is_true_to_scale && is_sound ? inner * inner * (1 - band) : -1;
    query.reach = is_sound ? outer * outer * (1 + band) : FLT_MAX;
    return query;
}

/* Whether anything under a node, or a core point, could change the query's result. */
SHOAL_FN bool set_matters(const search_state *search, const tree_query *query, int32_t set,
                          search_pass pass) {
    if (set < 0)
        return set == MIXED_SETS;
    return pass == PASS_LINK ? find_root(search->parent, set) != query->found
                             : search->labels[set] < (uint32_t)query->found;
}

SHOAL_FN bool uses_sets(search_pass pass) {
    return pass == PASS_LINK || pass == PASS_ATTACH;
}

SHOAL_FN uint32_t children_in_reach(const search_state *search, tree_query *query, int level,
                                    int32_t group, uint32_t children, search_pass pass) {
    const box_tree *tree = &search->tree;
    query->found += pass == PASS_PROBE ? 2 : 0;
    children &=
        boxes_in_reach(box_of(tree, level, group * FAN), query->at, tree->axes, query->reach);
    if (uses_sets(pass))
        KEEP_LANES(children, k,
                   set_matters(search, query, *set_under(tree, level, group * FAN + k), pass));
    return children;
}

/* Returns whether the search goes on. */
SHOAL_FN bool search_leaf(const search_state *search, tree_query *query, int32_t leaf,
                          uint32_t near, search_pass pass) {
    if (pass == PASS_PROBE)
        return ++query->found < query->limit;
    const point_set *points = &search->points;
    const int64_t first = (int64_t)leaf * FAN;
    uint32_t sure;
    near &= points_in_reach(leaf_slot(points->leaves, search->tree.axes, first), query->at,
                            search->tree.axes, query->sure, query->reach, &sure);
    if (uses_sets(pass) && near) {
        near &= search->tree.core_masks[leaf];
        KEEP_LANES(near, k, set_matters(search, query, row_at(points, first + k), pass));
    }
    if (near & ~sure)
        KEEP_LANES(near, k,
                   sure >> k & 1 ||
                       are_neighbors(search, query->row, row_at(points, first + k), query->radius));

    if (pass == PASS_FILL)
        FOR_LANES (k, near)
            row_of(search, query->row)[query->found + count_bits(near & low_bits(k))] =
                row_at(points, first + k);
    if (!uses_sets(pass)) {
        query->found += count_bits(near);
        return query->found < query->limit;
    }
    if (!near)
        return true;
    uint32_t least = (uint32_t)query->found;
    FOR_LANES (k, near) {
        const int32_t row = row_at(points, first + k);
        const uint32_t found = pass == PASS_LINK
                                   ? (uint32_t)unite(search->parent, query->found, row)
                                   : search->labels[row];
        least = SHOAL_MIN(least, found);
    }
    query->found = (int32_t)least_of_lanes(least);
    return true;
}

/* Under some children in one group of a level. Returns whether the search goes on. */
SHOAL_FN bool search_group(const search_state *search, tree_query *query, int top, int32_t group,
                           uint32_t children, search_pass pass) {
    uint32_t waiting[MAX_TREE_LEVELS];
    for (int level = top;;) {
        children = children_in_reach(search, query, level, group, children, pass);
        for (; level == 0 && children; children &= children - 1)
            if (!search_leaf(search, query, group * FAN + lowest_bit(children), UINT32_MAX, pass))
                return false;
        for (; !children; children = waiting[level], group >>= FAN_BITS)
            if (level++ == top)
                return true;
        waiting[level--] = children & (children - 1);
        group = group * FAN + lowest_bit(children);
        children = UINT32_MAX;
    }
}

SHOAL_FN void search_tree(const search_state *search, tree_query *query, int32_t place,
                          search_pass pass) {
    const int levels = search->tree.levels;
    const bool is_inside = search->same_points;
    if (is_inside && !search_leaf(search, query, place >> FAN_BITS, ~(1U << place % FAN), pass))
        return;
    int32_t node = is_inside ? place >> FAN_BITS : 0;
    for (int level = is_inside ? 0 : levels - 1; level < levels; level++, node >>= FAN_BITS)
        if (!search_group(search, query, level, node >> FAN_BITS,
                          ~((uint32_t)is_inside << node % FAN), pass))
            return;
}

SHOAL_FN void count_in_tree(const search_state *search, int32_t place) {
    tree_query query = open_query(search, place, search->eps);
    if (query.found < query.limit)
        search_tree(search, &query, place, PASS_COUNT);
    if (own_lane() == 0)
        search->counts[query.row] = query.found;
}

/* Bisects for a radius that holds enough points and not many more. Ties can leave none such. */
SHOAL_FN void count_nearest(const search_state *search, int32_t place) {
    enum { MOST_TRIES = 16, SPARE_FACTOR = 4, SPARE_POINTS = 2 * FAN };
    const int64_t many = (int64_t)SPARE_FACTOR * search->enough + SPARE_POINTS;
    double too_small = 0, too_large = search->eps;
    for (int tries = 0;; tries++) {
        const bool is_final = tries == 0 || tries == MOST_TRIES;
        tree_query query =
            open_query(search, place, is_final ? too_large : (too_small + too_large) / 2);
        query.limit =
            tries == MOST_TRIES ? INT32_MAX : (int32_t)SHOAL_MIN(many, (int64_t)INT32_MAX);
        search_tree(search, &query, place, PASS_COUNT);
        const bool is_too_large = query.found >= query.limit && tries < MOST_TRIES;
        if (!is_too_large && (is_final || query.found >= search->enough)) {
            if (own_lane() == 0) {
                search->counts[query.row] = query.found;
                search->radii[query.row] = query.radius;
            }
            return;
        }
        too_large = is_too_large ? query.radius : too_large;
        too_small = is_too_large ? too_small : query.radius;
    }
}

SHOAL_FN void fill_from_tree(const search_state *search, int32_t place) {
    const int32_t row = row_at(&search->queries, place);
    prefetch(&search->offsets[row_ahead(&search->queries, place, PLACES_AHEAD)]);
    if (is_in_batch(search, row_ahead(&search->queries, place, PLACES_AHEAD / 2)))
        prefetch(row_of(search, row_ahead(&search->queries, place, PLACES_AHEAD / 2)));
    if (!is_in_batch(search, row) ||
        search->offsets[row + 1] - search->offsets[row] == search->first_count)
        return;
    tree_query query = open_query(search, place, search->radii ? search->radii[row] : search->eps);
    query.limit = (int32_t)(search->offsets[row + 1] - search->offsets[row]);
    search_tree(search, &query, place, PASS_FILL);
}

/* Level -1 links within leaves, and level k between the nodes of one group of that level. Each
 * round leaves larger nodes in one set, which the next passes over once it has linked to them. */
SHOAL_FN void link_in_tree(const search_state *search, int32_t place) {
    const int32_t node = place >> FAN_BITS * (search->level + 1);
    const uint32_t earlier = low_bits(node % FAN);
    if (!earlier || !(search->tree.core_masks[place >> FAN_BITS] >> place % FAN & 1))
        return;
    tree_query query = open_query(search, place, search->eps);
    query.found = find_root(search->parent, query.row);
    if (search->level < 0)
        search_leaf(search, &query, place >> FAN_BITS, earlier, PASS_LINK);
    else
        search_group(search, &query, search->level, node >> FAN_BITS, earlier, PASS_LINK);
}

SHOAL_FN void attach_in_tree(const search_state *search, int32_t place) {
    if (search->tree.core_masks[place >> FAN_BITS] >> place % FAN & 1 ||
        search->counts[row_at(&search->points, place)] == 1)
        return;
    tree_query query = open_query(search, place, search->eps);
    query.found = NOISE;
    search_tree(search, &query, place, PASS_ATTACH);
    if (own_lane() == 0)
        search->labels[query.row] = (uint32_t)query.found;
}

SHOAL_FN void probe_tree(const search_state *search, int32_t probe) {
    const int32_t place = (int32_t)sample_place(search->queries.input.count, probe, SAMPLE_POINTS);
    tree_query query = open_query(search, place, search->eps);
    search_tree(search, &query, place, PASS_PROBE);
    if (own_lane() == 0)
        atomic_add64(&search->tally->steps, (uint64_t)query.found);
}

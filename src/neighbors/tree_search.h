/* Searching the tree of boxes. All lanes work on one query, each on a child or a point of a leaf.
 * A point's search begins in its own leaf and widens, so that counting can stop early. */
#pragma once

#include "neighbors/tree_build.h"

typedef struct tree_query {
    distance_rule rule;
    const float *at;
    double bound;
    float length;      /* from the tree's origin */
    float sure, reach; /* squared distances: up to the first a neighbour, beyond the second none */
    int32_t row;
    int32_t found;   /* the count; or a member of the query's set; or the lowest label; or steps */
    int32_t limit;   /* of the count, at which the search ends */
    int128 weight;   /* this lane's share of the neighbours' */
    int32_t weighed; /* their number */
    double *heap;    /* of the nearest measures so far, the greatest first */
} tree_query;

/* docs/neighbors.md derives the band. */
SHOAL_FN void set_bound(const search_state *search, tree_query *query, double bound) {
    const box_tree *tree = &search->tree;
    const double radius = radius_of(query->rule.metric, bound) * tree->scale;
    const float scaled = (float)SHOAL_MIN(radius, (double)FLT_MAX);
    float rounding = tree->is_rounded ? (query->length + 2 * fmaxf(scaled, 2)) * 0x1p-22F : 0;
    if (query->rule.metric == SHOAL_METRIC_MANHATTAN)
        rounding *= sqrtf((float)tree->axes);
    const float band = (float)(tree->axes + 8) * 0x1p-23F;
    const float inner = scaled - rounding, outer = scaled + rounding;
    const bool is_sound = band < 0x1p-4F; /* or else the bounds on rounding do not hold */
    const bool is_true_to_scale =
        !search->counters->has_folds && query->length + scaled < (float)tree->clamp / 2;
    const float least_square = 0x1p-100F; /* below which sums can underflow */
    const float sure = inner * inner * (1 - band), reach = outer * outer * (1 + band);
    query->bound = bound;
    query->sure =
        inner > scaled / 4 && is_true_to_scale && is_sound && sure > least_square ? sure : -1;
    query->reach = is_sound && reach < FLT_MAX ? SHOAL_MAX(reach, least_square) : FLT_MAX;
}

SHOAL_FN tree_query open_query(const search_state *search, distance_rule rule, int32_t place,
                               double bound) {
    const box_tree *tree = &search->tree;
    tree_query query = {rule,
                        leaf_slot(search->queries.leaves, tree->axes, place),
                        0,
                        0,
                        0,
                        0,
                        row_at(&search->queries, place),
                        search->first_count,
                        search->limit,
                        0,
                        0,
                        NULL};
    float squares = 0;
    for (int32_t axis = 0; axis < search->points.input.dimensions; axis++)
        squares += query.at[axis_offset(axis)] * query.at[axis_offset(axis)];
    /* A way through a face is rounded as coordinates of the period's size are. */
    for (int32_t axis = 0; rule.periods && axis < tree->axes; axis++) {
        const float period = tree->periods[axis_offset(axis)];
        squares += period < FLT_MAX ? 4 * period * period : 0;
    }
    query.length = sqrtf(squares);
    set_bound(search, &query, bound);
    return query;
}

/* Whether anything under a node, or a core point, could change the query's result. */
SHOAL_FN bool set_matters(const search_state *search, const tree_query *query, int32_t set,
                          search_pass pass) {
    if (set < 0)
        return set == MIXED_SETS;
    return pass == PASS_LINK ? find_root(search->parent, set) != query->found
                             : (uint32_t)set < (uint32_t)query->found;
}

SHOAL_FN bool uses_sets(search_pass pass) {
    return pass == PASS_LINK || pass == PASS_ATTACH;
}

SHOAL_FN uint32_t children_in_reach(const search_state *search, tree_query *query, int level,
                                    int32_t group, uint32_t children, search_pass pass) {
    const box_tree *tree = &search->tree;
    query->found += pass == PASS_PROBE ? 2 : 0;
    const float *lows = box_of(tree, level, group * FAN);
    uint32_t unused;
    children &= is_plain(query->rule)
                    ? boxes_in_reach(lows, query->at, tree->axes, query->reach)
                    : spans_in_reach(search, lows, lows + (int64_t)FAN * tree->axes, query->at, -1,
                                     query->reach, &unused);
    if (uses_sets(pass))
        KEEP_LANES(children, k,
                   set_matters(search, query, *set_under(tree, level, group * FAN + k), pass));
    return children;
}

SHOAL_FN void replace_greatest(double *heap, int32_t size, double measure) {
    int64_t hole = 0;
    for (int64_t child = 1; child < size; hole = child, child = 2 * child + 1) {
        child += child + 1 < size && heap[child + 1] > heap[child];
        if (heap[child] <= measure)
            break;
        heap[hole] = heap[child];
    }
    heap[hole] = measure;
}

/* The lanes measure into the spare end of the heap, and one of them moves the results in. */
SHOAL_FN void offer_to_heap(const search_state *search, tree_query *query, int64_t first,
                            uint32_t near) {
    double *heap = query->heap, *offered = heap + query->limit;
    KEEP_LANES(near, k,
               (offered[k] = measure_of(search, &query->rule, query->row,
                                        row_at(&search->points, first + k))) < query->bound);
    if (!near)
        return;
    gather_lanes();
    for (; near && own_lane() == 0; near &= near - 1)
        if (offered[lowest_bit(near)] < heap[0])
            replace_greatest(heap, query->limit, offered[lowest_bit(near)]);
    gather_lanes();
    set_bound(search, query, heap[0]);
}

SHOAL_FN void add_weights(const search_state *search, tree_query *query, int64_t first,
                          uint32_t near) {
    int32_t coarse = 0;
    FOR_LANES (k, near)
        coarse += search->coarse_weights[first + k];
    query->found += sum_of_lanes(coarse);
    query->weighed += count_bits(near);
}

/* Returns whether the search goes on. */
SHOAL_FN bool search_leaf(const search_state *search, tree_query *query, int32_t leaf,
                          uint32_t near, search_pass pass) {
    if (pass == PASS_PROBE)
        return ++query->found < query->limit;
    const point_set *points = &search->points;
    const int64_t first = (int64_t)leaf * FAN;
    uint32_t sure;
    const float *at = leaf_slot(points->leaves, search->tree.axes, first);
    near &=
        is_plain(query->rule)
            ? points_in_reach(at, query->at, search->tree.axes, query->sure, query->reach, &sure)
            : spans_in_reach(search, at, at, query->at, query->sure, query->reach, &sure);
    if (pass == PASS_NEAREST) {
        offer_to_heap(search, query, first, near);
        return query->bound > 0 && item_goes_on(query->limit);
    }
    if (uses_sets(pass) && near) {
        near &= search->tree.core_masks[leaf];
        KEEP_LANES(
            near, k,
            set_matters(search, query, set_of(search, row_at(points, first + k), pass), pass));
    }
    if (near & ~sure)
        KEEP_LANES(near, k,
                   sure >> k & 1 || measure_of(search, &query->rule, query->row,
                                               row_at(points, first + k)) <= query->bound);

    if (pass == PASS_SUM) {
        FOR_LANES (k, near)
            query->weight += point_weight(search, row_at(points, first + k));
        return true;
    }
    if (pass == PASS_FILL)
        FOR_LANES (k, near)
            row_of(search, query->row)[query->found + count_bits(near & low_bits(k))] =
                row_at(points, first + k);
    if (!uses_sets(pass)) {
        if (pass != PASS_WEIGH)
            query->found += count_bits(near);
        else if (near)
            add_weights(search, query, first, near);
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

SHOAL_FN void count_in_tree(const search_state *search, distance_rule rule, int32_t place) {
    tree_query query = open_query(search, rule, place, search->bound);
    if (query.found < query.limit)
        search_tree(search, &query, place, PASS_COUNT);
    if (own_lane() == 0)
        search->counts[query.row] = query.found;
}

SHOAL_FN void store_weight(const search_state *search, int32_t place) {
    search->coarse_weights[place] =
        coarse_weight(&search->weighing,
                      column_real(&search->points.input.weights, row_at(&search->points, place)));
}

/* Only a point in doubt gets its exact sum. Any other's is just on the right side of the threshold.
 */
SHOAL_FN void weigh_in_tree(const search_state *search, distance_rule rule, int32_t place) {
    const weight_rule *weighing = &search->weighing;
    tree_query query = open_query(search, rule, place, search->bound);
    query.found = search->coarse_weights[place];
    query.limit = weighing->coarse_ample;
    if (query.found < query.limit)
        search_tree(search, &query, place, PASS_WEIGH);
    if (own_lane() == 0)
        search->counts[query.row] = 1 + query.weighed;
    if (query.found < query.limit && may_be_enough(weighing, query.found, 1 + query.weighed)) {
        search_tree(search, &query, place, PASS_SUM);
        if (query.weight != 0)
            add_to_sum(&search->sums[query.row], query.weight);
    } else if (own_lane() == 0) {
        search->sums[query.row] =
            shared_sum_of(query.found < query.limit ? 0 : weighing->threshold);
    }
}

/* Bisects for a radius that holds enough points and not many more. Ties can leave none such. */
SHOAL_FN void count_nearest(const search_state *search, distance_rule rule, int32_t place) {
    enum { MOST_TRIES = 16, SPARE_FACTOR = 4, SPARE_POINTS = 2 * FAN };
    const int64_t many = (int64_t)SPARE_FACTOR * search->enough + SPARE_POINTS;
    double too_small = 0, too_large = search->bound;
    for (int tries = 0;; tries++) {
        const bool is_final = tries == 0 || tries == MOST_TRIES;
        const double middle = (sqrt(too_small) + sqrt(too_large)) / 2;
        tree_query query = open_query(search, rule, place,
                                      is_final ? too_large : fmin(middle * middle, too_large));
        query.limit =
            tries == MOST_TRIES ? INT32_MAX : (int32_t)SHOAL_MIN(many, (int64_t)INT32_MAX);
        search_tree(search, &query, place, PASS_COUNT);
        const bool is_too_large = query.found >= query.limit && tries < MOST_TRIES;
        if (!is_too_large && (is_final || query.found >= search->enough)) {
            if (own_lane() == 0) {
                search->counts[query.row] = query.found;
                search->bounds[query.row] = query.bound;
            }
            return;
        }
        too_large = is_too_large ? query.bound : too_large;
        too_small = is_too_large ? too_small : query.bound;
    }
}

SHOAL_FN void fill_from_tree(const search_state *search, distance_rule rule, int32_t place) {
    const int32_t row = row_at(&search->queries, place);
    prefetch(&search->offsets[row_ahead(&search->queries, place, PLACES_AHEAD)]);
    if (is_in_batch(search, row_ahead(&search->queries, place, PLACES_AHEAD / 2)))
        prefetch(row_of(search, row_ahead(&search->queries, place, PLACES_AHEAD / 2)));
    if (!is_in_batch(search, row) ||
        search->offsets[row + 1] - search->offsets[row] == search->first_count)
        return;
    tree_query query =
        open_query(search, rule, place, search->bounds ? search->bounds[row] : search->bound);
    query.limit = (int32_t)(search->offsets[row + 1] - search->offsets[row]);
    search_tree(search, &query, place, PASS_FILL);
}

/* Level -1 links within leaves, and level k between the nodes of one group of that level. Each
 * round leaves larger nodes in one set, which the next passes over once it has linked to them. */
SHOAL_FN void link_in_tree(const search_state *search, distance_rule rule, int32_t place) {
    const int32_t node = place >> FAN_BITS * (search->level + 1);
    const uint32_t earlier = low_bits(node % FAN);
    if (!earlier || !(search->tree.core_masks[place >> FAN_BITS] >> place % FAN & 1))
        return;
    tree_query query = open_query(search, rule, place, search->bound);
    query.found = find_root(search->parent, query.row);
    if (search->level < 0)
        search_leaf(search, &query, place >> FAN_BITS, earlier, PASS_LINK);
    else
        search_group(search, &query, search->level, node >> FAN_BITS, earlier, PASS_LINK);
}

SHOAL_FN void attach_in_tree(const search_state *search, distance_rule rule, int32_t place) {
    if (search->same_points && (search->tree.core_masks[place >> FAN_BITS] >> place % FAN & 1 ||
                                search->counts[row_at(&search->points, place)] == 1))
        return;
    tree_query query = open_query(search, rule, place, search->bound);
    query.found = NOISE;
    search_tree(search, &query, place, PASS_ATTACH);
    if (own_lane() == 0)
        search->query_labels[query.row] = (uint32_t)query.found;
}

/* One row of each `stride`, at no fixed offset. */
SHOAL_FN void list_place(const search_state *search, int32_t place) {
    const int32_t row = row_at(&search->points, place), part = row / search->stride;
    const int32_t first = part * search->stride;
    const int32_t rows = SHOAL_MIN(search->points.input.count - first, search->stride);
    if ((uint64_t)(row - first) == mix_bits((uint64_t)part) % (uint64_t)rows)
        search->places[part] = place;
}

/* The distance, raised by growing steps until the test that it implies takes this measure in. */
SHOAL_FN double eps_that_reaches(shoal_metric metric, double measure) {
    if (measure == INFINITY || (uses_unit_vectors(metric) && measure > ALL_UNIT_VECTORS))
        return INFINITY;
    double eps = SHOAL_MAX(distance_of(metric, measure), MIN_EPS);
    for (uint64_t step = 1; bound_of(metric, eps) < measure; step *= 2)
        eps = from_ordered_bits(ordered_bits(eps) + step);
    return eps;
}

SHOAL_FN void find_kth_nearest(const search_state *search, int32_t item) {
    const int32_t part = search->batch.begin + item;
    const int32_t place = search->places ? search->places[part] : part;
    tree_query query = open_query(search, search->rule, place, search->limit > 0 ? INFINITY : 0);
    query.heap = search->heaps + item * ((int64_t)search->limit + FAN);
    for (int64_t k = own_lane(); k < search->limit; k += LANES)
        query.heap[k] = INFINITY;
    gather_lanes();
    if (search->limit > 0)
        search_tree(search, &query, place, PASS_NEAREST);
    if (own_lane() == 0)
        search->bounds[query.row / search->stride] =
            eps_that_reaches(search->rule.metric, query.bound);
}

SHOAL_FN void probe_tree(const search_state *search, int32_t probe) {
    const int32_t place = (int32_t)sample_place(search->queries.input.count, probe, SAMPLE_POINTS);
    tree_query query = open_query(search, search->rule, place, search->bound);
    search_tree(search, &query, place, PASS_PROBE);
    if (own_lane() == 0)
        atomic_add64(&search->counters->steps, (uint64_t)query.found);
}

/* The kernels of state.h, but for the products themselves. */
#pragma once

#include "neighbors/products/candidates.h"
#include "neighbors/products/rotation.h"

/* Axis by axis. */
SHOAL_FN void take_sample(const product_state *products, int32_t axis) {
    const input_points *input = &products->seen_points;
    const int parts = SHOAL_MIN(input->count, SAMPLE_POINTS);
    for (int part = 0; part < parts; part++)
        products->sample[(int64_t)axis * parts + part] =
            input_value(input, sample_place(input->count, part, parts), axis);
}

/* For whole blocks. Padding, whose place is -1, is hidden. */
SHOAL_FN void quantise(const product_state *products, const point_set *from,
                       const input_points *seen, const quantised_set *to, int32_t item,
                       int32_t place) {
    const int32_t row = place < 0 ? 0 : row_at(from, place);
    int32_t norm = 0, error = 0;
    for (int32_t axis = own_lane(); axis < products->axes; axis += LANES) {
        const double value = place >= 0 && axis < seen->dimensions
                                 ? clamped_value(input_value(seen, row, axis),
                                                 products->centre[axis], products->scale)
                                 : 0;
        const int32_t rounded = nearest_quantum(value);
        *quantum_at(to, products->axes, item, axis) = (quantum)rounded;
        norm += rounded * rounded;
        error += (int32_t)((value - rounded) * (value - rounded) * (double)ERROR_UNITS) + 1;
    }
    norm = sum_of_lanes(norm);
    const uint32_t inverted_error = ~(uint32_t)sum_of_lanes(error);
    if (own_lane() != 0)
        return;
    to->half_norms[item] = place < 0 ? HIDDEN_NORM : norm / 2;
    to->places[item] = place;
    if (to->groups)
        to->groups[item] = from->input.groups[row];
    if (inverted_error < racy_load(&products->counters->inverted_error))
        atomic_min(&products->counters->inverted_error, inverted_error);
}

/* Copies keep the order of their rows, so those in the leaves before this one are all lower. */
SHOAL_FN bool is_surplus_copy(const product_state *products, int32_t place) {
    const point_tree *tree = &products->search.tree;
    const block_layout layout = layout_of_tree(tree);
    const bool is_wide = tree->points.input.is_float64;
    const int32_t own = place >> FAN_BITS,
                  first = own - (int32_t)divide_up(products->most_copies, FAN);
    const int32_t *groups = tree->points.input.groups, *rows = tree->points.rows;
    if (first == own || first < 0 ||
        (groups && groups[rows[(int64_t)first * FAN]] != groups[rows[place]]))
        return false;
    for (int32_t leaf = first; leaf < own; leaf++)
        for (int32_t axis = 0; axis < tree->axes; axis++) {
            const int64_t along = axis_offset(layout, axis),
                          low = corner_offset(layout, leaf) + along;
            const double value =
                stored_value(tree->points.leaves, is_wide, point_offset(layout, place) + along);
            if (stored_value(tree->boxes, is_wide, low) != value ||
                stored_value(tree->boxes, is_wide, low + block_length(layout)) != value)
                return false;
        }
    return true;
}

SHOAL_FN void quantise_point(const product_state *products, int32_t item) {
    const int32_t count = products->points.count,
                  place = (int32_t)((int64_t)item * products->stride % count);
    quantise(products, &products->search.tree.points, &products->seen_points, &products->points,
             item, item < count && !is_surplus_copy(products, place) ? place : -1);
}

SHOAL_FN void quantise_query(const product_state *products, int32_t item) {
    const int32_t *chosen = products->search.chosen;
    const int64_t number = (int64_t)products->first_query + item;
    quantise(products, &products->search.queries, &products->seen_queries, &products->queries, item,
             item >= products->queries.count ? -1
             : chosen                        ? chosen[number]
                                             : (int32_t)number);
}

/* For whole blocks. */
SHOAL_FN void set_threshold(const product_state *products, int32_t query) {
    products->thresholds[query] =
        query < products->queries.count
            ? products->queries.half_norms[query] - half_bound_for(products, products->search.bound)
            : INT32_MAX;
}

/* A pair's axes are dealt out among so many sums, which are a GPU's lanes or a CPU's vectors. */
enum {
    PAIR_SUMS = 8,
    OWN_SUMS = LANES > 1 ? 1 : PAIR_SUMS,
    PAIRS_AT_ONCE = LANES > 1 ? LANES / PAIR_SUMS : 1
};

SHOAL_FN double own_squares(const char *a, const char *b, int32_t axes, bool is_wide) {
    double sums[OWN_SUMS] = {0}, sum = 0;
    int32_t axis = own_lane() % PAIR_SUMS;
#ifdef __CUDACC__
#pragma unroll 8
#endif
    for (; axis <= axes - OWN_SUMS; axis += PAIR_SUMS)
        for (int k = 0; k < OWN_SUMS; k++)
            sums[k] = add_difference(SHOAL_METRIC_EUCLIDEAN, sums[k],
                                     stored_value(a, is_wide, axis + k) -
                                         stored_value(b, is_wide, axis + k));
    for (; axis < axes; axis++)
        sum = add_difference(SHOAL_METRIC_EUCLIDEAN, sum,
                             stored_value(a, is_wide, axis) - stored_value(b, is_wide, axis));
    for (int k = 0; k < OWN_SUMS; k++)
        sum += sums[k];
    return sum;
}

/* The contract's squares in another order, which moves their sum by less than d 2^-52 of it. NaN
 * unless the rows are packed alike. All lanes must call this. */
SHOAL_FN double unordered_measure(const search_state *search, place_pair pair) {
    const input_points *queries = &search->queries.input, *points = &search->tree.points.input;
    const int64_t step = points->is_float64 ? sizeof(double) : sizeof(float);
    if (!is_plain(search->tree.rule) || queries->is_float64 != points->is_float64 ||
        queries->axis_stride != step || points->axis_stride != step)
        return NAN;
    const char *a = input_address(queries, row_at(&search->queries, pair.query), 0),
               *b = input_address(points, row_at(&search->tree.points, pair.point), 0);
    double sum = points->is_float64 ? own_squares(a, b, points->dimensions, true)
                                    : own_squares(a, b, points->dimensions, false);
    for (int distance = PAIR_SUMS / OWN_SUMS / 2; distance > 0; distance /= 2)
        sum += value_of_lane(sum, own_lane() ^ distance);
    return sum;
}

SHOAL_FN void keep_narrow_pair(const product_state *products, int32_t item) {
    const place_pair pair = products->pairs[item];
    if (measure_of_pair(&products->search, pair) <= products->search.bound)
        products->kept[atomic_add64(&products->counters->kept, 1)] = pair;
}

SHOAL_FN void keep_wide_pairs(const product_state *products, int32_t item) {
    const search_state *search = &products->search;
    const int64_t number = (int64_t)item * PAIRS_AT_ONCE + own_lane() / PAIR_SUMS;
    const place_pair pair = products->pairs[SHOAL_MIN(number, products->pair_count - 1)];
    const double excess = unordered_measure(search, pair) - search->bound;
    const double band = search->bound * 0x1p-50 * search->tree.points.input.dimensions;
    if (own_lane() % PAIR_SUMS == 0 && number < products->pair_count &&
        (fabs(excess) > band ? excess < 0 : measure_of_pair(search, pair) <= search->bound))
        products->kept[atomic_add64(&products->counters->kept, 1)] = pair;
}

PRODUCT_KERNEL_LIST(SHOAL_TYPED_LAUNCHER)

/* The lightest edges by products. */
#pragma once

#include "hdbscan/edges/known.h"
#include "neighbors/products/measure.h"
#include "primitives/csr/sort_row.h"

SHOAL_FN void count_point(const wide_state *wide, int32_t place) {
    const round_state *rounds = &wide->edges.rounds;
    if (limit_of_part(rounds, rounds->part_of[place]))
        atomic_add(&wide->sizes[rounds->part_of[place] - rounds->active.begin], 1);
}

SHOAL_FN void list_if_large(const wide_state *wide, int32_t item) {
    const large_part found = {wide->edges.rounds.active.begin + item, wide->sizes[item]};
    if (found.size >= wide->least_large)
        wide->census->large[atomic_add(&wide->census->large_count, 1)] = found;
}

/* For one item. */
SHOAL_FN void let_part_wait(const wide_state *wide, int32_t item) {
    const round_state *rounds = &wide->edges.rounds;
    rounds->weights[wide->part + item] = ordered_bits(0);
    rounds->targets[wide->part - rounds->active.begin] = wide->part;
}

SHOAL_FN void choose_query(const wide_state *wide, int32_t place) {
    const round_state *rounds = &wide->edges.rounds;
    const int32_t part = rounds->part_of[place];
    if (wide->edges.floors[place] < limit_of_part(rounds, part) &&
        (wide->part == SMALL_PARTS ? wide->sizes[part - rounds->active.begin] < wide->least_large
                                   : wide->part == EVERY_PART || wide->part == part))
        wide->chosen[atomic_add(&wide->census->chosen, 1)] = place;
}

SHOAL_FN void hide_own_point(const wide_state *wide, int32_t item) {
    const quantised_set *points = &wide->products.points;
    const bool is_own = wide->edges.rounds.part_of[points->places[item]] == wide->part;
    points->half_norms[item] = is_own ? HIDDEN_NORM : wide->half_norms[item];
}

SHOAL_FN uint64_t limit_of_query(const edge_state *state, int32_t place) {
    return limit_of_point(state, place,
                          limit_of_part(&state->rounds, state->rounds.part_of[place]));
}

SHOAL_FN known_edge lightest_of_lanes(known_edge edge) {
    const uint64_t least = least_of_lanes(edge.weight);
    const known_edge found = {
        least, value_of_lane(edge.end, lowest_bit(lanes_where(edge.weight == least)))};
    return found;
}

/* The likeliest go first, so that the bound soon rules out the others. */
SHOAL_FN known_edge lightest_candidate(const wide_state *wide, int32_t place, const int64_t *row,
                                       int32_t count, known_edge edge) {
    const product_state *products = &wide->products;
    const search_state *search = &products->search;
    const int32_t *all_rows = search->tree.points.rows;
    for (int32_t first = 0; first < count; first += LANES * ROWS_IN_LANE) {
        const int32_t half_bound = half_bound_for(products, from_ordered_bits(edge.weight));
        if (row[first] >> 32 > half_bound)
            break;
        int32_t others[ROWS_IN_LANE], rows[ROWS_IN_LANE];
        double measures[ROWS_IN_LANE];
        for (int k = 0; k < ROWS_IN_LANE; k++) {
            const int32_t at = first + k * LANES + own_lane();
            const bool is_in = at < count && row[at] >> 32 <= half_bound;
            others[k] = is_in ? products->points.places[(int32_t)row[at]] : -1;
            rows[k] = is_in ? all_rows[others[k]] : -1;
        }
        measure_rows(search, all_rows[place], rows, measures);
        for (int k = 0; k < ROWS_IN_LANE; k++)
            if (others[k] >= 0)
                edge = lighter_of(edge, weight_between(&wide->edges, place, others[k], measures[k]),
                                  others[k]);
        edge = lightest_of_lanes(edge);
    }
    return edge;
}

/* A query whose candidates do not fit its row is left to the tree, by a threshold that none meets.
 */
SHOAL_FN void take_candidates(const wide_state *wide, int32_t query) {
    const product_state *products = &wide->products;
    const int32_t place = products->queries.places[query], count = products->row_lengths[query];
    const bool is_left = count > products->room || products->thresholds[query] == INT32_MAX;
    int64_t *row = products->rows + query * products->room;
    known_edge edge = {value_of_lane(limit_of_query(&wide->edges, place), 0), INSIDE};
    if (!is_left) {
        sort_by_network(row, true, count);
        edge = lightest_candidate(wide, place, row, count, edge);
    }
    gather_lanes();
    if (own_lane() != 0)
        return;
    if (edge.end != INSIDE)
        keep_edge(&wide->edges, place, wide->edges.rounds.part_of[place], edge);
    products->row_lengths[query] = 0;
    products->thresholds[query] =
        is_left ? INT32_MAX
                : products->queries.half_norms[query] -
                      half_bound_for(products, from_ordered_bits(edge.weight));
}

SHOAL_FN void raise_floor(const wide_state *wide, int32_t query) {
    const int32_t place = wide->products.queries.places[query];
    const uint64_t limit = limit_of_query(&wide->edges, place);
    if (wide->products.thresholds[query] != INT32_MAX && limit > wide->edges.floors[place])
        wide->edges.floors[place] = limit;
}

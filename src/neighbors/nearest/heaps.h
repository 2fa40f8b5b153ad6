/* The nearest neighbours in a heap of exact measures: from the tree, or from the products. */
#pragma once

#include "neighbors/nearest/output.h"
#include "neighbors/products/measure.h"
#include "neighbors/walk/walk.h"
#include "primitives/csr/sort_row.h"

/* The entry takes the place of the first, which is the furthest. */
SHOAL_FN void replace_furthest(heap_entry *heap, int32_t size, heap_entry entry) {
    int64_t hole = 0;
    for (int64_t child = 1; child < size; hole = child, child = 2 * child + 1) {
        child += child + 1 < size && comes_first(heap[child], heap[child + 1]);
        if (!comes_first(entry, heap[child]))
            break;
        heap[hole] = heap[child];
    }
    heap[hole] = entry;
}

SHOAL_FN void empty_heap(const nearest_state *nearest, int32_t number) {
    const double ceiling = nearest->ceilings ? nearest->ceilings[number] : INFINITY;
    const heap_entry none = {SHOAL_MIN(nearest->search.bound, ceiling), NO_ROW};
    for (int32_t at = own_lane(); at < nearest->k; at += LANES)
        nearest->heaps[(int64_t)number * nearest->k + at] = none;
}

/* A node that can only tie with the furthest entry matters if it has a lower row. */
SHOAL_FN bool may_improve(const tree_walk *walk, heap_entry furthest) {
    const search_state *search = walk->search;
    const tree_query *query = &walk->query;
    const heap_entry best = {
        exact_gap(search, query, query->place,
                  family_block(search, query, walk->level, walk->family), walk->node % FAN),
        search->tree.least_rows[node_index(&search->tree, walk->level, walk->node)]};
    return comes_first(best, furthest);
}

SHOAL_FN void heap_nearest(const nearest_state *nearest, int32_t team) {
    const search_state *search = &nearest->search;
    walk_path path;
    tree_walk walk = begin_walk(search, team, TEST_EXACTLY, NEAREST_THEN_LOWEST, &path);
    tree_query *query = &walk.query;
    heap_entry *heap = nearest->heaps + (int64_t)walk.number * nearest->k, furthest = heap[0];
    query->bound = furthest.measure;
    int32_t steps = 0;
    while ((!search->steps || steps < search->most_steps) && item_goes_on(nearest->k) &&
           next_node(&walk)) {
        steps += walk.level > 0 ? 2 : 1;
        walk.is_wanted = walk.is_wanted && may_improve(&walk, furthest);
        if (!is_at_wanted_leaf(&walk))
            continue;
        for (uint32_t near = neighbors_in_leaf(&walk); near; near &= near - 1) {
            const int32_t place = walk.node * FAN + lowest_bit(near);
            const heap_entry found = {exact_measure(search, query, query->place, place),
                                      search->tree.points.rows[place]};
            if (comes_first(found, furthest)) {
                replace_furthest(heap, nearest->k, found);
                furthest = heap[0];
            }
        }
        query->bound = furthest.measure;
    }
    if (search->steps && own_lane() == 0)
        atomic_add64(search->steps, (uint64_t)steps);
}

SHOAL_FN void write_placed_heap(const nearest_state *nearest, int32_t place, heap_entry *heap) {
    const placed_output *out = &nearest->out.placed;
    int32_t *list = list_at(out->lists, out->list_length, place);
    write_last_measure(nearest, place, heap[0]);
    for (int32_t at = nearest->k - 1; at >= 0 && item_goes_on(nearest->k); at--) {
        if (at < out->list_length)
            list[at * LANES] = heap[0].row == NO_ROW ? place : out->places[heap[0].row];
        replace_furthest(heap, at, heap[at]);
    }
}

/* Takes the heap apart from its furthest entry down. */
SHOAL_FN void write_heap(const nearest_state *nearest, int32_t number) {
    const int32_t place = chosen_place(&nearest->search, number);
    const int64_t start = start_of_row(nearest, place);
    heap_entry *heap = nearest->heaps + (int64_t)number * nearest->k;
    const heap_entry itself = {0, 0};
    if (nearest->out.placed.measures) {
        write_placed_heap(nearest, place, heap);
        return;
    }
    if (nearest->out.stride) {
        write_neighbor(nearest, start, nearest->k > 0 ? heap[0] : itself);
        return;
    }
    write_itself(nearest, place, start);
    for (int32_t at = nearest->k - 1; at >= 0 && item_goes_on(nearest->k); at--) {
        write_neighbor(nearest, start + at, heap[0]);
        replace_furthest(heap, at, heap[at]);
    }
}

/* ---- From the products ---- */

/* The filter cannot tell this query's candidates apart, so the tree must find them. */
SHOAL_FN void leave_to_tree(const merge_state *merge, int32_t query) {
    const product_state *products = &merge->products;
    leave_query(&merge->left, products->queries.places[query], INFINITY);
    products->thresholds[query] = INT32_MAX;
}

/* The lanes take turns. An entry whose row is -1 is none. */
SHOAL_FN void offer_to_heap(heap_entry *heap, int32_t size, heap_entry own) {
    for (uint32_t lanes = lanes_where(own.row >= 0 && comes_first(own, heap[0])); lanes;
         lanes &= lanes - 1) {
        if (own_lane() == lowest_bit(lanes) && comes_first(own, heap[0]))
            replace_furthest(heap, size, own);
        gather_lanes();
    }
}

/* The likeliest candidates go first, so that the bound soon rules out the others. */
SHOAL_FN void merge_candidates(const merge_state *merge, int32_t query) {
    const product_state *products = &merge->products;
    const search_state *search = &products->search;
    heap_entry *heap = merge->heaps + (int64_t)query * merge->k;
    int64_t *row = products->rows + query * products->room;
    const int32_t query_row = row_at(&search->queries, products->queries.places[query]);
    const int32_t count = products->row_lengths[query];
    gather_lanes();
    if (own_lane() == 0) {
        products->row_lengths[query] = 0;
        if (count > products->room)
            leave_to_tree(merge, query);
    }
    if (count == 0 || count > products->room)
        return;
    if (count > LANES)
        sort_by_network(row, true, count);
    int32_t half_bound = half_bound_for(products, heap[0].measure);
    for (int32_t first = 0; first < count && row[first] >> 32 <= half_bound;
         first += LANES * ROWS_IN_LANE) {
        int32_t rows[ROWS_IN_LANE];
        double measures[ROWS_IN_LANE];
        for (int k = 0; k < ROWS_IN_LANE; k++) {
            const int32_t at = first + k * LANES + own_lane();
            rows[k] = at < count && row[at] >> 32 <= half_bound
                          ? search->tree.points.rows[products->points.places[(int32_t)row[at]]]
                          : -1;
        }
        measure_rows(search, query_row, rows, measures);
        for (int k = 0; k < ROWS_IN_LANE; k++) {
            const heap_entry found = {measures[k], rows[k]};
            offer_to_heap(heap, merge->k, found);
        }
        half_bound = half_bound_for(products, heap[0].measure);
    }
    if (own_lane() == 0)
        products->thresholds[query] = products->queries.half_norms[query] - half_bound;
}

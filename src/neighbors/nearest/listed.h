/* The visitor that finds the nearest neighbours in a short list. */
#pragma once

#include "neighbors/nearest/output.h"
#include "neighbors/walk/walk.h"

#ifdef __CUDACC__
#include "neighbors/nearest/cuda_list.cuh"
#else
#include "neighbors/nearest/cpu_list.h"
#endif

/* Two rough measures that differ by more than this factor are in the order of the exact ones. */
SHOAL_FN float margin_of(const search_state *search, int capacity) {
    return 1 + 2 * (search->band + (float)capacity * ROUNDING_PER_ENTRY);
}

/* The search must see all that could come before the last entry. But once the runner-up puts that
 * entry in doubt, only clearly nearer points can clear it, and there may be very many others. */
SHOAL_FN void shrink_reach(tree_query *query, near_list *list, int capacity, float margin) {
    const float last = last_in_list(list, capacity);
    query->reach = last * margin;
    if (runner_up_of(list) <= query->reach && last < GREATEST_FILTERED / 2) {
        query->reach = last * (2 - margin);
        lower_runner_up(list, query->reach / margin);
    }
    query->bound = query->reach;
    query->is_live &= last >= LEAST_FILTERED;
}

SHOAL_FN heap_entry entry_of_place(const tree_walk *walk, int32_t query, int32_t place) {
    const heap_entry entry = {exact_measure(walk->search, &walk->query, query, place),
                              walk->search->tree.points.rows[place]};
    return entry;
}

/* Moves each close entry down to where the exact measures and the rows put it. */
SHOAL_FN void settle_order(const tree_walk *walk, int32_t *places, uint64_t close) {
    for (uint64_t left = close; left; left &= left - 1) {
        int at = lowest_bit64(left);
        const int32_t place = places[at * PLACE_STRIDE];
        const heap_entry moving = entry_of_place(walk, walk->query.place, place);
        for (; close >> at & 1 &&
               comes_first(moving, entry_of_place(walk, walk->query.place,
                                                  places[(at - 1) * PLACE_STRIDE]));
             at--)
            places[at * PLACE_STRIDE] = places[(at - 1) * PLACE_STRIDE];
        places[at * PLACE_STRIDE] = place;
    }
}

/* The lanes share the team's entries, so that they write whole rows together. */
SHOAL_FN void write_lists(const nearest_state *nearest, const tree_walk *walk,
                          const int32_t *places, int capacity, int64_t start, bool is_sure) {
    const int unused = capacity - nearest->k;
    const uint32_t sure_lanes = lanes_where(is_sure);
    gather_lanes();
    for (int first = 0; first < (LANES > 1 ? nearest->search.team_size : 1) * capacity;
         first += LANES) {
        const int lane = LANES > 1 ? (first + own_lane()) / capacity : 0,
                  at = (first + own_lane()) % capacity;
        const int32_t query = value_of_lane(walk->query.place, lane);
        const int64_t row_start = value_of_lane(start, lane);
        if (at >= unused && sure_lanes >> lane & 1)
            write_neighbor(
                nearest, row_start + (at - unused),
                entry_of_place(walk, query, places[at * PLACE_STRIDE + lane - own_lane()]));
    }
}

/* `places` begins with the nearest. */
SHOAL_FN void write_placed_list(const nearest_state *nearest, const tree_walk *walk,
                                const int32_t *places) {
    const placed_output *out = &nearest->out.placed;
    const int32_t place = walk->query.place;
    int32_t *list = list_at(out->lists, out->list_length, place);
    for (int at = 0; at < out->list_length; at++)
        list[at * LANES] = places[at * PLACE_STRIDE];
    write_last_measure(nearest, place,
                       entry_of_place(walk, place, places[(nearest->k - 1) * PLACE_STRIDE]));
}

SHOAL_FN void list_nearest(const nearest_state *nearest, int32_t team, int test, int capacity) {
    const search_state *search = &nearest->search;
    const float margin = margin_of(search, capacity);
    walk_path path;
    tree_walk walk = begin_walk(search, team, test, NEAREST_FIRST, &path);
    tree_query *query = &walk.query;
    const bool has_query = query->is_live;
    near_list list;
    open_list(&list, capacity, nearest->k);
    shrink_reach(query, &list, capacity, margin);
    while (next_leaf(&walk)) {
        const tree_block leaf = leaf_block(search, query, walk.node);
        leaf_measures measures;
        uint32_t near =
            points_in_reach(search, query, walk.held, leaf, wanted_in_leaf(&walk), &measures);
#ifdef __CUDACC__
        if (walk.stage == 0)
            near = seed_from_leaf(&list, capacity, search, query, walk.held, walk.node, near);
#endif
        for (; near; near &= near - 1)
            offer_to_list(
                &list, capacity,
                rough_measure(search, query, walk.held, leaf, &measures, lowest_bit(near)),
                walk.node * FAN + lowest_bit(near));
        gather_lanes();
        shrink_reach(query, &list, capacity, margin);
    }

    const float last = last_in_list(&list, capacity);
    const bool is_sure =
        query->is_live && last < GREATEST_FILTERED / 2 && runner_up_of(&list) > last * margin;
    if (has_query && !is_sure)
        leave_query(&nearest->left, query->place,
                    last < GREATEST_FILTERED / 2 ? SHOAL_MAX(last, LEAST_FILTERED) * margin
                                                 : INFINITY);
    const uint64_t after_first = ~(uint64_t)1 << (capacity - nearest->k);
    const uint64_t close = close_entries(&list, capacity, margin) & after_first;
    place_room room;
    int32_t *places = places_in_order(&list, capacity, &room);
    const int64_t start = start_of_row(nearest, query->place);
    if (is_sure) {
        settle_order(&walk, places, close);
        write_itself(nearest, query->place, start);
    }
    if (!nearest->out.stride && !nearest->out.placed.measures)
        write_lists(nearest, &walk, places, capacity, start, is_sure);
    else if (is_sure && nearest->out.placed.measures)
        write_placed_list(nearest, &walk, places + (capacity - nearest->k) * PLACE_STRIDE);
    else if (is_sure)
        write_neighbor(nearest, start,
                       entry_of_place(&walk, query->place, places[(capacity - 1) * PLACE_STRIDE]));
}

SHOAL_FN void list_16(const nearest_state *nearest, int32_t team, int test) {
    list_nearest(nearest, team, test, 16);
}

SHOAL_FN void list_32(const nearest_state *nearest, int32_t team, int test) {
    list_nearest(nearest, team, test, 32);
}

SHOAL_FN void list_64(const nearest_state *nearest, int32_t team, int test) {
    list_nearest(nearest, team, test, MOST_LISTED);
}

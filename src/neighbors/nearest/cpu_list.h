/* A query's short list on a CPU, in vectors.
 *
 * A list has `capacity` entries, ascending. The last k are in use, and those before them are lower
 * than any measure, so the last is always the k-th. */
#pragma once

#include "neighbors/nearest/state.h"
#include "neighbors/walk/cpu_tests.h"

enum { PLACE_STRIDE = 1, LIST_VECTORS = MOST_LISTED / LANES_32 };

#define ROUNDING_PER_ENTRY 0.0F /* of a key */

typedef struct near_list {
    vector_i32 keys[LIST_VECTORS], places[LIST_VECTORS]; /* a key is a measure's bits */
    vector_i32 runner_up;                                /* in its last lane */
} near_list;

typedef struct place_room {
    int32_t places[MOST_LISTED];
} place_room;

SHOAL_FN void open_list(near_list *list, int capacity, int k) {
    const int32_t unfilled = (int32_t)bits_of_float(GREATEST_FILTERED);
    SHOAL_UNROLL
    for (int at = 0; at < capacity / LANES_32; at++) {
        list->keys[at] = (members_from(at * LANES_32) < capacity - k) | unfilled;
        list->places[at] = (vector_i32){0};
    }
    list->runner_up = (vector_i32){0} + unfilled;
}

/* No branch depends on the measure: one that is too great changes nothing. */
SHOAL_FN void offer_to_list(near_list *list, int capacity, float measure, int32_t place) {
    const vector_i32 key = (vector_i32){0} + (int32_t)bits_of_float(measure),
                     own = (vector_i32){0} + place;
    const int last = capacity / LANES_32 - 1;
    list->runner_up = least_unsigned(list->runner_up, greatest_signed(list->keys[last], key));
    SHOAL_UNROLL
    for (int at = last; at >= 0; at--) {
        const vector_i32 earlier = shifted_up(at ? list->keys[at - 1] : key, list->keys[at]);
        const vector_i32 earlier_places =
            shifted_up(list->places[at ? at - 1 : 0], list->places[at]);
        const vector_i32 moves = list->keys[at] > key;
        list->places[at] =
            either(moves, either(earlier > key, earlier_places, own), list->places[at]);
        list->keys[at] = either(moves, greatest_signed(earlier, key), list->keys[at]);
    }
}

SHOAL_FN float last_in_list(const near_list *list, int capacity) {
    return ((vector_f32)list->keys[capacity / LANES_32 - 1])[LANES_32 - 1];
}

SHOAL_FN float runner_up_of(const near_list *list) {
    return ((vector_f32)list->runner_up)[LANES_32 - 1];
}

SHOAL_FN void lower_runner_up(near_list *list, float measure) {
    list->runner_up =
        least_unsigned(list->runner_up, (vector_i32){0} + (int32_t)bits_of_float(measure));
}

/* Bit i: entry i is at most `margin` times the one before it, or is too small to tell. */
SHOAL_FN uint64_t close_entries(const near_list *list, int capacity, float margin) {
    uint64_t close = 0;
    SHOAL_UNROLL
    for (int at = 0; at < capacity / LANES_32; at++) {
        const vector_f32 earlier =
            (vector_f32)shifted_up(list->keys[at ? at - 1 : 0], list->keys[at]);
        close |= (uint64_t)signs_32((vector_f32)list->keys[at] <= earlier * margin + LEAST_FILTERED)
                 << at * LANES_32;
    }
    return close;
}

/* The entries' places, PLACE_STRIDE apart. It ends the list. */
SHOAL_FN int32_t *places_in_order(const near_list *list, int capacity, place_room *room) {
    SHOAL_UNROLL
    for (int at = 0; at < capacity / LANES_32; at++)
        ((vector_i32 *)room->places)[at] = list->places[at];
    return room->places;
}

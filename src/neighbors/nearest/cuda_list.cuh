/* A query's short list on a GPU, in its lane's registers.
 *
 * A key is the bits of a measure, whose lowest name the slot in shared memory that holds the
 * point's place. So an entry moves by one minimum and one maximum, and its place stays where it is.
 *
 * A list has `capacity` entries, ascending. The last k are in use, and those before them are lower
 * than any measure, so the last is always the k-th. */
#pragma once

#include "neighbors/nearest/state.h"
#include "neighbors/walk/cuda_tests.cuh"

/* So that neither a lane's slots nor a slot's lanes share a bank. */
enum { PLACE_STRIDE = WARP_SIZE + 1 };

#define ROUNDING_PER_ENTRY 0x1p-23F /* of a key */

typedef struct near_list {
    uint32_t keys[MOST_LISTED], runner_up;
    int32_t *places;
} near_list;

typedef struct place_room {
} place_room;

template <int CAPACITY> SHOAL_FN int32_t *places_of_warp() {
    __shared__ int32_t places[WALK_WARPS][CAPACITY * PLACE_STRIDE];
    return places[threadIdx.x / WARP_SIZE];
}

SHOAL_FN void open_list(near_list *list, int capacity, int k) {
    list->runner_up = bits_of_float(GREATEST_FILTERED) & -capacity;
    SHOAL_UNROLL
    for (int at = 0; at < MOST_LISTED; at++)
        if (at < capacity)
            list->keys[at] = at < capacity - k ? 0 : list->runner_up | at;
    list->places = own_lane() + (capacity == 16   ? places_of_warp<16>()
                                 : capacity == 32 ? places_of_warp<32>()
                                                  : places_of_warp<MOST_LISTED>());
}

SHOAL_FN void offer_to_list(near_list *list, int capacity, float measure, int32_t place) {
    const uint32_t last = list->keys[capacity - 1], slot = last % capacity;
    const uint32_t key = (bits_of_float(measure) & -capacity) | slot;
    list->runner_up = min(list->runner_up, max(key, last));
    if (key < last)
        list->places[slot * PLACE_STRIDE] = place;
    SHOAL_UNROLL
    for (int at = MOST_LISTED - 1; at > 0; at--)
        if (at < capacity)
            list->keys[at] = min(list->keys[at], max(list->keys[at - 1], key));
    list->keys[0] = min(list->keys[0], key);
}

/* Batcher's odd-even merge sort. */
template <int CAPACITY> SHOAL_FN void sort_list(near_list *list) {
    SHOAL_UNROLL
    for (int run = 1; run < CAPACITY; run *= 2) {
        SHOAL_UNROLL
        for (int step = CAPACITY / 2; step > 0; step /= 2) {
            SHOAL_UNROLL
            for (int low = 0; low < CAPACITY; low++) {
                const int high = low + step;
                if (step <= run && low / (2 * run) == high / (2 * run) &&
                    (low / step % 2 == 0) == (step == run)) {
                    const uint32_t least = min(list->keys[low], list->keys[high]);
                    list->keys[high] = max(list->keys[low], list->keys[high]);
                    list->keys[low] = least;
                }
            }
        }
    }
}

/* The first 16 points that an empty list is offered need no turns: they are put in and sorted.
 * Returns the points that are left. */
SHOAL_FN uint32_t seed_from_leaf(near_list *list, int capacity, const search_state *search,
                                 const tree_query *query, const held_query &held, int32_t leaf,
                                 uint32_t points) {
    enum { SEEDED = 16 };
    if (capacity != SEEDED || query->test <= 0)
        return points;
    SHOAL_UNROLL
    for (int at = 0; at < SEEDED; at++) {
        if (list->keys[at] == 0 || !points)
            continue;
        const int k = lowest_bit(points);
        points &= points - 1;
        const float measure =
            rough_measure(search, query, held, leaf_block(search, query, leaf), NULL, k);
        list->keys[at] = min(list->keys[at], (bits_of_float(measure) & -capacity) | at);
        list->places[at * PLACE_STRIDE] = leaf * FAN + k;
    }
    sort_list<SEEDED>(list);
    return points;
}

SHOAL_FN float last_in_list(const near_list *list, int capacity) {
    return __uint_as_float(list->keys[capacity - 1]);
}

SHOAL_FN float runner_up_of(const near_list *list) {
    return __uint_as_float(list->runner_up);
}

SHOAL_FN void lower_runner_up(near_list *list, float measure) {
    list->runner_up = min(list->runner_up, bits_of_float(measure));
}

/* Bit i: entry i is at most `margin` times the one before it, or is too small to tell. */
SHOAL_FN uint64_t close_entries(const near_list *list, int capacity, float margin) {
    uint64_t close = 0;
    SHOAL_UNROLL
    for (int at = 1; at < MOST_LISTED; at++)
        if (at < capacity && __uint_as_float(list->keys[at]) <=
                                 fmaf(__uint_as_float(list->keys[at - 1]), margin, LEAST_FILTERED))
            close |= (uint64_t)1 << at;
    return close;
}

/* The entries' places, PLACE_STRIDE apart. Those of the next lane follow each by 1. It ends the
 * list. */
SHOAL_FN int32_t *places_in_order(near_list *list, int capacity, place_room *) {
    SHOAL_UNROLL
    for (int at = 0; at < MOST_LISTED; at++)
        if (at < capacity)
            list->keys[at] = list->places[list->keys[at] % capacity * PLACE_STRIDE];
    SHOAL_UNROLL
    for (int at = 0; at < MOST_LISTED; at++)
        if (at < capacity)
            list->places[at * PLACE_STRIDE] = (int32_t)list->keys[at];
    return list->places;
}

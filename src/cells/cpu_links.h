/* From a tile's keys to its clusters. */
#pragma once

#include "cells/cpu_space.h"
#include "primitives/union_find.h"

/* For a vector of cells: where the cells above left, above and above right begin, and where they
 * end. The search starts at `from`, which is not after any of those. Returns where the next can. */
SHOAL_FN int64_t count_to_row_above(const int32_t *keys, vector_i32 own, int32_t last_key,
                                    int64_t from, vector_i32 bounds[4]) {
    SHOAL_UNROLL
    for (int k = 0; k < 4; k++)
        bounds[k] = (vector_i32){0} + (int32_t)from;
    do {
        SHOAL_UNROLL
        for (int step = 0; step < KEYS_AT_ONCE; step++) {
            const vector_i32 gap = own - keys[from++];
            SHOAL_UNROLL
            for (int k = 0; k < 4; k++)
                bounds[k] -= gap > ONE_ROW + 1 - k;
        }
    } while (keys[from] <= last_key - ONE_ROW + 1);
    return bounds[0][LANES_32 - 1];
}

/* The same by bisection, if no pixel repeats and all bounds lie in two vectors of keys. */
SHOAL_FN int64_t bisect_to_row_above(const int32_t *keys, vector_i32 own, int32_t last_key,
                                     int64_t from, vector_i32 bounds[4]) {
    const int32_t *window = keys + from;
    const vector_i32 above_left = own - (ONE_ROW + 1);
    vector_i32 at = (above_left > window[LANES_32 - 1]) & LANES_32;
    SHOAL_UNROLL
    for (int step = LANES_32 / 2; step > 0; step /= 2)
        at += (above_left > pick_from_two(window + step - 1, at)) & step;
    bounds[0] = at + (int32_t)from;
    SHOAL_UNROLL
    for (int k = 1; k < 4; k++) {
        at -= above_left + k > pick_from_two(window, at);
        bounds[k] = at + (int32_t)from;
    }
    /* Counted apart, so that the next search need not wait for this one. */
    const int32_t passed = last_key - (ONE_ROW + 1);
    return from + count_bits(signs_32(*(vector_i32 *)window < passed) |
                             signs_32(*(vector_i32 *)(window + LANES_32) < passed) << LANES_32);
}

SHOAL_FN int64_t find_row_above(const tile_space *space, vector_i32 own, int32_t last_key,
                                int64_t from, vector_i32 bounds[4]) {
    const int32_t *keys = space->keys;
    return PICKS_QUICKLY && !space->has_repeats &&
                   keys[from + 2 * LANES_32 - 1] > last_key - ONE_ROW + 1
               ? bisect_to_row_above(keys, own, last_key, from, bounds)
               : count_to_row_above(keys, own, last_key, from, bounds);
}

/* Links each cell to the lowest that touches it from before, or to itself. The others that do are
 * of that cluster already, unless no cell lies between the left or above left, and the
 * above right. */
SHOAL_FN void link_cells(const tile_space *given, int32_t count, bool joins_corners) {
    const tile_space space = *given;
    int32_t *keys = space.keys;
    memset(space.breaks, 0, sizeof *space.breaks * (size_t)(count / MARKS_A_WORD + 1));
    for (int k = 1; k <= PADDING; k++)
        keys[count + k] = INT32_MAX;
    vector_i32 cell;
    for (int lane = 0; lane < LANES_32; lane++)
        cell[lane] = 1 + lane;
    for (int64_t k = 1, from = 0; k <= count; k += LANES_32, cell += LANES_32) {
        const vector_i32 own = *(vector_i32 *)(keys + k);
        const vector_i32 has_left = own - *(vector_i32 *)(keys + k - 1) <= 1;
        vector_i32 bounds[4];
        from = find_row_above(&space, own, keys[SHOAL_MIN(k + LANES_32 - 1, count)], from, bounds);
        const vector_i32 begin = bounds[!joins_corners], end = bounds[2 + joins_corners];
        *(vector_i32 *)(space.links + k) = either(end > begin, begin, cell + has_left);

        const vector_i32 breaks = joins_corners ? (end > bounds[2]) & (bounds[1] == bounds[2]) &
                                                      (has_left | (bounds[1] > begin))
                                                : (end > begin) & has_left;
        const uint64_t place = (uint64_t)k - 1, marks = signs_32(breaks & (cell <= count));
        space.breaks[place / MARKS_A_WORD] |= marks << place % MARKS_A_WORD;
        *(vector_u32 *)(space.pairs + place) =
            (vector_u32)either(has_left, cell - 1, begin) << 16 | (vector_u32)(end - 1);
    }
}

/* Apart from the linking, whose branches would otherwise depend on the cells. */
static void mend_breaks(const tile_space *space, int32_t count) {
    int32_t *links = space->links;
    for (int32_t first = 0; first < count; first += MARKS_A_WORD)
        for (uint64_t marks = space->breaks[first / MARKS_A_WORD]; marks; marks &= marks - 1) {
            const uint32_t pair = space->pairs[first + __builtin_ctzll(marks)];
            const int32_t a = find_root(links, (int32_t)(pair >> 16)),
                          b = find_root(links, (uint16_t)pair);
            links[SHOAL_MAX(a, b)] = SHOAL_MIN(a, b);
        }
}

/* Turns the links into clusters, and returns their number. */
static int32_t number_clusters(const tile_space *space, int32_t count) {
    int32_t *links = space->links, *first_cells = space->first_cells;
    int64_t clusters = 0;
    SHOAL_UNROLL
    for (int64_t k = 1; k <= count; k++) {
        const int64_t lower = links[k];
        links[k] = (int32_t)clusters;
        links[k] = links[lower];
        first_cells[clusters] = (int32_t)k;
        clusters += lower == k;
    }
    return (int32_t)clusters;
}

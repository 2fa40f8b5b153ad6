/* Steps that join sorted cells, however large their clusters are.
 *
 * The cells above the threshold are packed in sorted order. Each looks back for the four pixels
 * that touch it from before. Timed cells are sorted by time within a pixel. */
#pragma once

#include "cells/check.h"
#include "primitives/set_steps.h"

enum { FIRST_STEP_UP = 32 }; /* cells that come here have crowded rows */

/* In the order in which a search backwards meets them. */
enum { SAME_PIXEL, LEFT, ABOVE_RIGHT, ABOVE, ABOVE_LEFT, PIXELS_BEHIND };

SHOAL_FN cell_record record_of(const cells_state *state, int32_t cell, int32_t tag) {
    const cell_record record = {
        {(int32_t)channel_of(state, cell, 0), (int32_t)channel_of(state, cell, 1)},
        (float)activation_of(state, cell) + 0.0F,
        tag};
    return record;
}

/* Its tag is the number of its group. */
SHOAL_FN cell_record sorted_record(const cells_state *state, int64_t place) {
    return record_of(state, cell_at(state, place), run_of(state->module_starts, (uint32_t)place));
}

/* A place in the sorted order, within one module. */
typedef struct cell_key {
    int32_t module;
    int64_t pixel;
    uint64_t time;
} cell_key;

SHOAL_FN int64_t pixel_number(int32_t across, int32_t row) {
    return row * ((int64_t)1 << 32) + ((int64_t)across - INT32_MIN);
}

SHOAL_FN bool is_at_pixel(const cells_state *state, int32_t record, const cell_key *key) {
    const cell_record other = state->records[record];
    return (other.tag == key->module) &
           (pixel_number(other.channels[0], other.channels[1]) == key->pixel);
}

SHOAL_FN bool lies_after(const cells_state *state, int32_t record, const cell_key *key) {
    const cell_record other = state->records[record];
    const int64_t pixel = pixel_number(other.channels[0], other.channels[1]);
    if (state->timed && pixel == key->pixel)
        return (other.tag == key->module) & (state->keys[record] > key->time);
    return (other.tag == key->module) & (pixel > key->pixel);
}

/* The first record after the key, given that `end` is not before it. Steps double, and
 * then halve. */
SHOAL_FN int32_t search_back(const cells_state *state, int32_t end, int64_t step,
                             const cell_key *key) {
    for (; step <= end && lies_after(state, (int32_t)(end - step), key); step *= 2)
        end -= (int32_t)step;
    for (step /= 2; step > 0; step /= 2)
        if (step <= end && lies_after(state, (int32_t)(end - step), key))
            end -= (int32_t)step;
    return end;
}

SHOAL_FN int32_t cell_if_joined(const cells_state *state, int32_t record, const cell_key *key) {
    return record >= 0 && is_at_pixel(state, record, key) &&
                   (!state->timed || is_in_window(state, key->time, state->keys[record]))
               ? state->origins[record]
               : NO_CELL;
}

SHOAL_FN void take_if_first(int32_t *taken, int32_t *waiting) {
    if (*taken == NO_CELL) {
        *taken = *waiting;
        *waiting = NO_CELL;
    }
}

/* A pixel's cells within a window of each other are joined among themselves. So it is enough to
 * join the last one up to this cell's time, and the first one after it. */
SHOAL_FN void link_cell(const cells_state *state, int64_t item) {
    const uint32_t lanes = lanes_in_step();
    const cell_record own = state->records[item];
    const int32_t cell = state->origins[item];
    cell_key key = {own.tag, 0, state->timed ? state->keys[item] : 0};
    int32_t before[PIXELS_BEHIND], after[PIXELS_BEHIND], end = (int32_t)item;
    SHOAL_UNROLL
    for (int k = SAME_PIXEL; k < PIXELS_BEHIND; k++) {
        before[k] = after[k] = NO_CELL;
        if (!state->joins_corners && (k == ABOVE_RIGHT || k == ABOVE_LEFT))
            continue;
        key.pixel = k <= LEFT ? pixel_number(own.channels[0] - k, own.channels[1])
                              : pixel_number(own.channels[0] + (ABOVE - k), own.channels[1] - 1);
        end = k == SAME_PIXEL ? end
                              : search_back(state, end, k == ABOVE_RIGHT ? FIRST_STEP_UP : 1, &key);
        before[k] = cell_if_joined(state, end - 1, &key);
        if (state->timed && k != SAME_PIXEL)
            after[k] = cell_if_joined(state, end, &key);
    }

    /* Without times, pixels that touch each other need only one link between them all. */
    if (!state->timed) {
        if (before[ABOVE] != NO_CELL)
            before[ABOVE_RIGHT] = NO_CELL;
        if (before[LEFT] != NO_CELL && before[ABOVE_LEFT] != NO_CELL)
            before[ABOVE] = NO_CELL;
        if (before[LEFT] != NO_CELL || before[ABOVE] != NO_CELL)
            before[ABOVE_LEFT] = NO_CELL;
    }
    /* A cell has few links, and the lanes make theirs together, whichever they are. */
    for (;;) {
        int32_t other = NO_CELL;
        SHOAL_UNROLL
        for (int k = 0; k < PIXELS_BEHIND; k++) {
            take_if_first(&other, &before[k]);
            take_if_first(&other, &after[k]);
        }
        if (!any_lane(lanes, other != NO_CELL))
            return;
        const edge_ends ends = {other == NO_CELL ? cell : other, cell};
        link_ends(state->sets.parent, lanes, ends);
    }
}

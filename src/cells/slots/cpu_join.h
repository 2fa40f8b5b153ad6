/* Joining within tiles on the CPU. A thread turns a block of cells into columns, and a vector of
 * cells then meets those 1, 2, 3... places before them. A cell may look beyond its reach, since the
 * test is exact, and so no branch depends on one cell. */
#pragma once

#include "cells/slots/join.h"
#include "cpu/vector.h"

enum {
    TILE_PLACES = 1 << 13,
    MASK_REACH = 64, /* bit d of a cell's mask: it joins the one d + 1 places before it */
    JOIN_BLOCK = 512,
    JOIN_VECTORS = 2,
    JOIN_LANES = JOIN_VECTORS * LANES_64,
    BLOCK_COLUMN = MASK_REACH + JOIN_BLOCK,
};

#define SIGN_64 ((uint64_t)1 << 63)

/* The columns begin MASK_REACH places before the block. */
typedef struct join_block {
    uint64_t pixels[BLOCK_COLUMN], groups[BLOCK_COLUMN];
    uint64_t times[BLOCK_COLUMN]; /* a float's own bits, or an integer's key */
    uint64_t masks[BLOCK_COLUMN];
} join_block;

SHOAL_FN void fill_block(const slot_state *state, join_block *block, int32_t first, int32_t count,
                         bool has_floats) {
    const slot_cell *cells = state->dealt + first;
    for (int64_t k = 0; k < count; k++) {
        memcpy(&block->pixels[MASK_REACH + k], cells[k].channels, sizeof cells->channels);
        block->groups[MASK_REACH + k] = cells[k].group;
        block->times[MASK_REACH + k] = cells[k].time;
    }
    for (int64_t at = MASK_REACH; has_floats && at < MASK_REACH + count; at++)
        memcpy(&block->times[at], &(double){from_ordered_bits(block->times[at])}, sizeof(double));
    for (int64_t k = 0; state->cells.detector.slots && k < count; k++)
        check_dealt(&state->cells, &cells[k]);
}

static void keep_for_next_block(join_block *block) {
    uint64_t *const columns[] = {block->pixels, block->groups, block->times, block->masks};
    for (int k = 0; k < COUNT_OF(columns); k++)
        memcpy(columns[k], columns[k] + JOIN_BLOCK, MASK_REACH * sizeof(uint64_t));
}

/* The keys that join a vector of integer times: `earliest` and up to `span` more. Both have their
 * top bit flipped, so that a signed comparison does for an unsigned one. */
typedef struct time_ranges {
    vector_u64 earliest, span;
} time_ranges;

SHOAL_FN time_ranges ranges_around(vector_u64 times, uint64_t delay) {
    const vector_u64 earliest = (times - delay) & (vector_u64)(times >= delay),
                     latest = (times + delay) | (vector_u64)(~times < delay);
    return (time_ranges){earliest ^ SIGN_64, (latest - earliest) ^ SIGN_64};
}

/* cells_join but for the events, for the cells from `own` on and those `back` before them. */
SHOAL_FN vector_i64 lanes_that_join(const join_block *block, int64_t own, int64_t back,
                                    time_ranges ranges, double window, bool has_floats,
                                    bool joins_corners) {
    const vector_u32 steps =
        *(vector_u32 *)&block->pixels[own] + 1 - *(vector_u32 *)&block->pixels[own - back];
    vector_u64 apart =
        (vector_u64)((vector_i32)steps ^ least_unsigned((vector_i32)steps, (vector_i32){0} + 2));
    apart |= *(vector_u64 *)&block->groups[own] ^ *(vector_u64 *)&block->groups[own - back];
    if (!joins_corners)
        apart |= ~((vector_u64)steps | (vector_u64)steps >> 32) & 1;
    const vector_u64 times = *(vector_u64 *)&block->times[own - back];
    if (has_floats) {
        const vector_f64 delay = *(vector_f64 *)&block->times[own] - (vector_f64)times;
        apart |= (vector_u64)((vector_f64)((vector_i64)delay & INT64_MAX) >= window);
    } else {
        apart |= (vector_u64)((vector_i64)(times - ranges.earliest) > (vector_i64)ranges.span);
    }
    return apart == 0;
}

/* For JOIN_LANES cells. */
SHOAL_FN void find_masks(const cells_state *cells, join_block *block, int64_t own, int32_t reach,
                         bool has_floats, bool joins_corners) {
    vector_u64 masks[JOIN_VECTORS] = {{0}};
    time_ranges ranges[JOIN_VECTORS];
    for (int k = 0; k < JOIN_VECTORS; k++)
        ranges[k] = ranges_around(*(vector_u64 *)&block->times[own + k * LANES_64],
                                  cells->timed ? cells->latest_delay : UINT64_MAX);
    for (int64_t back = SHOAL_MIN(reach, MASK_REACH); back > 0; back--) {
        SHOAL_UNROLL
        for (int k = 0; k < JOIN_VECTORS; k++)
            masks[k] +=
                masks[k] - (vector_u64)lanes_that_join(block, own + k * LANES_64, back, ranges[k],
                                                       cells->window, has_floats, joins_corners);
    }
    for (int k = 0; k < JOIN_VECTORS; k++)
        *(vector_u64 *)&block->masks[own + k * LANES_64] = masks[k];
}

/* No cell of those JOIN_LANES has a greater reach. */
SHOAL_FN int32_t reach_of_lanes(const slot_state *state, int32_t first) {
    const uint32_t slot = slot_of(state, &state->dealt[first]);
    return first - state->starts[slot - (slot > 0)] + (JOIN_LANES - 1);
}

static void keep_within_events(const slot_state *state, uint64_t *masks, int32_t first,
                               int32_t count) {
    for (int32_t k = 0; k < count; k++)
        for (uint64_t left = masks[k]; left; left &= left - 1)
            if (!share_an_event(&state->cells, &state->dealt[first + k],
                                &state->dealt[first + k - 1 - lowest_bit64(left)]))
                masks[k] &= ~(left & -left);
}

/* Of a cell's mask, what is left without its nearest cell and those that that one joins. */
SHOAL_FN uint64_t beyond_nearest(uint64_t left, const uint64_t *own_mask, int *back) {
    *back = lowest_bit64(left | SIGN_64) + 1;
    return left & ~((own_mask[-*back] << 1 | 1) << (*back - 1));
}

/* A cell's parent is the nearest that it joins. The few that need more are listed without a branch.
 */
SHOAL_FN void link_by_masks(const slot_state *state, const join_block *block, int32_t first,
                            int32_t count) {
    const uint64_t *masks = block->masks + MASK_REACH;
    int32_t *parent = state->cells.sets.parent, unfinished[JOIN_BLOCK], listed = 0;
    int back;
    for (int32_t k = 0; k < count; k++) {
        const uint64_t left = beyond_nearest(masks[k], &masks[k], &back);
        parent[first + k] = first + k - choose(masks[k] != 0, back, 0);
        unfinished[listed] = k;
        listed += left != 0;
    }
    for (int32_t item = 0; item < listed; item++) {
        const int32_t k = unfinished[item], place = first + k;
        for (uint64_t left = beyond_nearest(masks[k], &masks[k], &back); left;) {
            left = beyond_nearest(left, &masks[k], &back);
            unite(parent, place, place - back);
        }
    }
}

/* A crowd within the slots has such cells, so this is where it is noticed. */
static void join_beyond_masks(const slot_state *state, int32_t first, int32_t count) {
    for (int32_t place = first; place < first + count; place++) {
        const int32_t reach = reach_of(state, place, slot_of(state, &state->dealt[place]));
        join_within(state, place, place - SHOAL_MIN(reach, place % TILE_PLACES),
                    place - MASK_REACH);
    }
}

SHOAL_FN void join_tile(const slot_state *state, int32_t begin, int32_t end, bool has_floats) {
    const cells_state *cells = &state->cells;
    join_block block = {0};
    for (int64_t first = begin; first < end; first += JOIN_BLOCK) {
        const int32_t count = (int32_t)SHOAL_MIN(end - first, JOIN_BLOCK);
        fill_block(state, &block, (int32_t)first, count, has_floats);
        int32_t reaches[JOIN_BLOCK / JOIN_LANES];
        for (int32_t k = 0; k < count; k += JOIN_LANES)
            reaches[k / JOIN_LANES] = reach_of_lanes(state, (int32_t)first + k);
        for (int32_t k = 0; k < count; k += JOIN_LANES)
            if (cells->joins_corners)
                find_masks(cells, &block, MASK_REACH + k, reaches[k / JOIN_LANES], has_floats,
                           true);
            else
                find_masks(cells, &block, MASK_REACH + k, reaches[k / JOIN_LANES], has_floats,
                           false);
        for (int k = 0; first == begin && k < MASK_REACH; k++)
            block.masks[MASK_REACH + k] &= ((uint64_t)1 << k) - 1;
        if (cells->in[CELL_EVENT].data)
            keep_within_events(state, block.masks + MASK_REACH, (int32_t)first, count);
        link_by_masks(state, &block, (int32_t)first, count);
        for (int32_t k = 0; k < count; k += JOIN_LANES)
            if (reaches[k / JOIN_LANES] > MASK_REACH)
                join_beyond_masks(state, (int32_t)first + k, SHOAL_MIN(count - k, JOIN_LANES));
        keep_for_next_block(&block);
    }
}

static void join_tiles(const void *job, int64_t begin, int64_t end) {
    const slot_state state = *(const slot_state *)job;
    const bool has_floats = state.cells.timed && is_float_dtype(state.cells.in[CELL_TIME].dtype);
    for (int64_t first = begin * TILE_PLACES; first < end * TILE_PLACES; first += TILE_PLACES) {
        const int32_t last = (int32_t)SHOAL_MIN(first + TILE_PLACES, kept_cells(&state));
        if (has_floats)
            join_tile(&state, (int32_t)first, last, true);
        else
            join_tile(&state, (int32_t)first, last, false);
    }
}

static void join_in_tiles(shoal_context *context, const void *state, int64_t items) {
    (void)items;
    if (!failed(context))
        shoal_parallel_for(context, divide_up(kept_cells(state), TILE_PLACES), 1, join_tiles,
                           state);
}

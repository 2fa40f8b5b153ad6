/* Kernels that check the cells and deal them into their slots. */
#pragma once

#include "cells/check.h"
#include "cells/slots/state.h"

/* The time from one cell to the next where they come fastest, judged by a few pairs. */
SHOAL_FN double least_spacing(const cells_state *cells) {
    enum { PAIRS = 8, FURTHEST_APART = 1024 };
    const int32_t step = cells->count / PAIRS, apart = SHOAL_MIN(step / 2, FURTHEST_APART);
    double spacing = INFINITY, earliest = INFINITY, latest = -INFINITY;
    SHOAL_UNROLL
    for (int pair = 0; pair < PAIRS; pair++) {
        const double time = column_real(&cells->in[CELL_TIME], (int64_t)pair * step),
                     later = column_real(&cells->in[CELL_TIME], (int64_t)pair * step + apart);
        spacing = fmin(spacing, fabs(later - time) / SHOAL_MAX(apart, 1));
        earliest = fmin(earliest, time);
        latest = fmax(latest, time);
    }
    return fmin(spacing, (latest - earliest) / cells->count);
}

/* For one thread, before all else. Any length from the window's up gives the same clusters. Sparse
 * hits get longer slices, or they would go round the slots many times and leave the caches. */
SHOAL_FN void choose_slices(const slot_state *state, int32_t item) {
    enum { LEAST_FLOAT_BITS = -1000, MOST_INTEGER_BITS = 63 };
    const cells_state *cells = &state->cells;
    (void)item;
    int bits = 0;
    if (cells->timed) {
        const double spacing = least_spacing(cells) * (double)(cells->count >> state->slot_bits);
        const double length = fmax(cells->window, isfinite(spacing) ? spacing : 0);
        const bool is_power_of_two = frexp(length, &bits) == 0.5;
        bits -= is_power_of_two;
        bits = is_float_dtype(cells->in[CELL_TIME].dtype)
                   ? SHOAL_MAX(bits, LEAST_FLOAT_BITS)
                   : SHOAL_MIN(SHOAL_MAX(bits, 0), MOST_INTEGER_BITS);
    }
    const slot_counters start = {NO_FAULT, 0, 0, 0, bits, ldexp(1.0, -bits)};
    *state->counters = start;
    cells->counters->has_large_cluster = 0;
}

/* Of a time's key. The ends of a float's range share a slice, which only makes a crowd. */
SHOAL_FN uint32_t slice_of_time(const slot_state *state, uint64_t time) {
    if (!is_float_dtype(state->cells.in[CELL_TIME].dtype))
        return (uint32_t)(time >> state->counters->slice_bits);
    const double slice = floor(from_ordered_bits(time) * state->counters->per_slice);
    const double bounded = slice > -0x1p62 ? SHOAL_MIN(slice, 0x1p62) : -0x1p62;
    return (uint32_t)(int64_t)bounded;
}

SHOAL_FN uint32_t wrapped_slot(const slot_state *state, uint32_t slot) {
    return slot & low_bits(state->slot_bits);
}

/* Strips have one row, and are sliced along it. */
SHOAL_FN int sliced_axis(const cells_state *cells) {
    return cells->in[CELL_CHANNEL1].data != NULL;
}

#define GOLDEN_STEP 0x9e3779b97f4a7c15U /* 2^64 over the golden ratio */

SHOAL_FN uint32_t slot_in_group(const slot_state *state, uint64_t group, uint32_t slice) {
    const uint64_t spread = group * GOLDEN_STEP;
    return wrapped_slot(state, (uint32_t)(spread >> (64 - state->slot_bits)) + slice);
}

SHOAL_FN uint32_t slot_of(const slot_state *state, const slot_cell *own) {
    const int32_t row = sliced_axis(&state->cells) ? own->channels[1] : own->channels[0];
    return slot_in_group(state, own->group,
                         state->cells.timed ? slice_of_time(state, own->time) : (uint32_t)row);
}

SHOAL_FN void draw_place(const slot_state *state, int32_t cell) {
    const cells_state *cells = &state->cells;
    request_value(&cells->in[CELL_MODULE], cell);
    const uint32_t slice = cells->timed
                               ? slice_of_time(state, column_key(&cells->in[CELL_TIME], cell))
                               : (uint32_t)channel_of(cells, cell, sliced_axis(cells));
    const uint32_t slot =
        slot_in_group(state, group_hash(module_of(cells, cell), event_of(cells, cell)), slice);
    const bool is_kept = !has_threshold(cells) || activation_of(cells, cell) > cells->threshold;
    state->places[cell] = is_kept ? atomic_add(&state->starts[slot], 1) : NO_CELL;
}

/* Returns its place, where the caller is to store it, or NO_CELL. Its sensor is checked later, when
 * its neighbours share that. */
SHOAL_FN int32_t deal_cell(const slot_state *state, int32_t cell, slot_cell *dealt) {
    const cells_state *cells = &state->cells;
    const int32_t within = state->places[cell];
    const uint64_t module = module_of(cells, cell);
    const cell_record record = checked_record(cells, cell);
    if (within == NO_CELL) {
        check_sensor(cells, cell, module, record.channels);
        return NO_CELL;
    }
    const bool is_ghost = cell < state->bonds.count && state->bonds.anchors[cell] != NO_CELL;
    const slot_cell own = {{record.channels[0], record.channels[1]},
                           group_hash(module, event_of(cells, cell)),
                           cells->in[CELL_TIME].data ? column_key(&cells->in[CELL_TIME], cell) : 0,
                           is_ghost ? GHOST_WEIGHT : record.weight,
                           cell};
    *dealt = own;
    return state->places[cell] = state->starts[slot_of(state, &own)] + within;
}

SHOAL_FN uint64_t module_of_dealt(const cells_state *cells, const slot_cell *own) {
    return cells->in[CELL_EVENT].data ? module_of(cells, own->cell) : own->group;
}

SHOAL_FN void check_dealt(const cells_state *cells, const slot_cell *own) {
    if (cells->detector.slots)
        check_sensor(cells, own->cell, module_of_dealt(cells, own), own->channels);
}

SHOAL_FN int32_t kept_cells(const slot_state *state) {
    return state->starts[(int64_t)1 << state->slot_bits];
}

/* Which slot a cell has. Each back end deals the cells by this: it draws a place in the slot for
 * each, and once the slots' sizes are summed, checks the cell and stores it. */
#pragma once

#include "cells/check.h"
#include "cells/slots/state.h"

/* The time from one cell to the next where they come fastest, judged by a few pairs among the
 * first `count`. */
SHOAL_FN double least_spacing(const cells_state *cells, int32_t count) {
    enum { PAIRS = 8, FURTHEST_APART = 1024 };
    const int32_t step = count / PAIRS, apart = SHOAL_MIN(step / 2, FURTHEST_APART);
    double spacing = INFINITY, earliest = INFINITY, latest = -INFINITY;
    SHOAL_UNROLL
    for (int pair = 0; pair < PAIRS; pair++) {
        const double time = column_real(&cells->in[CELL_TIME], (int64_t)pair * step),
                     later = column_real(&cells->in[CELL_TIME], (int64_t)pair * step + apart);
        spacing = fmin(spacing, fabs(later - time) / SHOAL_MAX(apart, 1));
        earliest = fmin(earliest, time);
        latest = fmax(latest, time);
    }
    return fmin(spacing, (latest - earliest) / count);
}

/* For one thread, before all else. Any length from the window's up gives the same clusters. Sparse
 * hits get longer slices, or they would go round the slots so often that they leave the caches. A
 * few rounds even out the pulses of a beam. */
SHOAL_FN void choose_slices(const slot_state *state, int32_t item) {
    enum { ROUNDS = 8, LEAST_FLOAT_BITS = -1000, MOST_INTEGER_BITS = 63 };
    const cells_state *cells = &state->cells;
    (void)item;
    int bits = 0;
    if (cells->timed) {
        const double spacing = least_spacing(cells, state->sampled_cells) *
                               (double)(cells->count >> state->slot_bits) / ROUNDS;
        const double length = fmax(cells->window, isfinite(spacing) ? spacing : 0);
        const bool is_power_of_two = frexp(length, &bits) == 0.5;
        bits -= is_power_of_two;
        bits = is_float_dtype(cells->in[CELL_TIME].dtype)
                   ? SHOAL_MAX(bits, LEAST_FLOAT_BITS)
                   : SHOAL_MIN(SHOAL_MAX(bits, 0), MOST_INTEGER_BITS);
    }
    const slot_counters start = {NO_FAULT, 0, 0, 0, bits, ldexp(1.0, -bits)};
    *state->counters = start;
    cells->counters->pieces = 0;
}

/* Of a time's key. The ends of a float's range share a slice, which only makes a crowd. */
SHOAL_FN uint32_t slice_of_time(const slot_counters *counters, shoal_dtype dtype, uint64_t time) {
    if (!is_float_dtype(dtype))
        return (uint32_t)(time >> counters->slice_bits);
    const double slice = floor(from_ordered_bits(time) * counters->per_slice);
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
    return slot_in_group(
        state, own->group,
        state->cells.timed
            ? slice_of_time(state->counters, state->cells.in[CELL_TIME].dtype, own->time)
            : (uint32_t)row);
}

SHOAL_FN bool is_ghost(const slot_state *state, int32_t cell) {
    return cell < state->bonds.count && state->bonds.anchors[cell] != NO_CELL;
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

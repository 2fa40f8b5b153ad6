/* Steps that find the first bad cell, and whether the cells are sorted. */
#pragma once

#include "cells/measure.h"
#include "primitives/program.h"

/* The cell at a place of the sorted order. */
SHOAL_FN int32_t cell_at(const cells_state *state, int64_t place) {
    return state->order ? state->order[place] : (int32_t)place;
}

SHOAL_FN void check_time(const cells_state *state, int64_t cell) {
    if (!isfinite(column_real(&state->in[CELL_TIME], cell)))
        note_fault(&state->frame, cell, SHOAL_FAULT_TIME);
}

/* Also makes the cell a set of its own. */
SHOAL_FN void check_cell(const cells_state *state, int64_t cell) {
    const int64_t across = channel_of(state, cell, 0), row = channel_of(state, cell, 1);
    const int32_t channels[2] = {(int32_t)across, (int32_t)row};
    const double activation = activation_of(state, cell);
    const uint64_t module = module_of(state, cell);
    state->sets.parent[cell] = (int32_t)cell;
    state->sets.sizes[cell] = activation > state->threshold ? 0 : -1;

    sensor on;
    if (!is_activation(activation))
        note_fault(&state->frame, cell, SHOAL_FAULT_VALUE);
    if (!find_sensor(&state->detector, module, &on))
        note_fault(&state->frame, cell, SHOAL_FAULT_MODULE);
    if (!is_channel(across, state->in[CELL_CHANNEL0].dtype) ||
        !is_channel(row, state->in[CELL_CHANNEL1].dtype) || !has_cell(&on, channels))
        note_fault(&state->frame, cell, SHOAL_FAULT_CHANNEL);
    if (state->in[CELL_TIME].data)
        check_time(state, cell);
    if (state->order || cell == 0)
        return;

    const uint64_t module_before = module_of(state, cell - 1);
    const int64_t row_before = channel_of(state, cell - 1, 1);
    if (module < module_before && !racy_load(&state->counters->has_descent))
        racy_store(&state->counters->has_descent, 1);
    if (module == module_before &&
        (row < row_before || (row == row_before && across < channel_of(state, cell - 1, 0))))
        note_fault(&state->frame, cell, SHOAL_FAULT_UNSORTED);
}

SHOAL_FN bool starts_module(const cells_state *state, int64_t place) {
    return place == 0 ||
           module_of(state, cell_at(state, place)) != module_of(state, cell_at(state, place - 1));
}

/* ---- Whether a module comes up twice ---- */

#define NO_RUN UINT32_MAX

SHOAL_FN void clear_run_slot(const cells_state *state, int64_t slot) {
    state->first_runs[slot] = NO_RUN;
}

/* The slot of this cell's module, which it takes if there is none. */
SHOAL_FN uint32_t *slot_of_run(const cells_state *state, int32_t cell) {
    const uint64_t module = module_of(state, cell), slots = state->first_run_slots;
    for (uint64_t slot = (mix_bits(module) >> 32) * slots >> 32;;
         slot = slot + 1 < slots ? slot + 1 : 0) {
        const int32_t holder =
            compare_and_swap((int32_t *)&state->first_runs[slot], (int32_t)NO_RUN, cell);
        if (holder == (int32_t)NO_RUN || module_of(state, holder) == module)
            return &state->first_runs[slot];
    }
}

SHOAL_FN void enter_run(const cells_state *state, int64_t cell) {
    if (is_marked(state->module_starts, (uint32_t)cell))
        atomic_min(slot_of_run(state, (int32_t)cell), (uint32_t)cell);
}

SHOAL_FN void check_run(const cells_state *state, int64_t cell) {
    if (is_marked(state->module_starts, (uint32_t)cell) &&
        racy_load(slot_of_run(state, (int32_t)cell)) != cell)
        note_fault(&state->frame, cell, SHOAL_FAULT_UNSORTED);
}

SHOAL_STEP(check_cell, cells_state)
SHOAL_MARK_STEP(starts_module, cells_state)
SHOAL_STEP(clear_run_slot, cells_state)
SHOAL_STEP(enter_run, cells_state)
SHOAL_STEP(check_run, cells_state)

SHOAL_FN void check_for_repeats(runner *run, cells_state *state, int32_t runs) {
    state->first_run_slots = 2 * (uint64_t)runs;
    RUN(run, clear_run_slot, state, 0, (int64_t)state->first_run_slots);
    RUN(run, enter_run, state, 0, state->count);
    RUN(run, check_run, state, 0, state->count);
}

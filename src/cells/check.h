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

SHOAL_FN void check_sensor(const cells_state *state, int64_t cell, uint64_t module,
                           const int32_t channels[2]) {
    sensor on;
    if (!find_sensor(&state->detector, module, &on))
        note_fault(&state->frame, cell, SHOAL_FAULT_MODULE);
    else if (!has_cell(&on, channels))
        note_fault(&state->frame, cell, SHOAL_FAULT_CHANNEL);
}

/* All but its sensor is checked. The tag is the cell, or NO_CELL if the threshold drops it. */
SHOAL_FN cell_record checked_record(const cells_state *state, int64_t cell) {
    const int64_t across = channel_of(state, cell, 0), row = channel_of(state, cell, 1);
    const double activation = activation_of(state, cell);
    const cell_record record = {{(int32_t)across, (int32_t)row},
                                (float)activation + 0.0F,
                                activation > state->threshold ? (int32_t)cell : NO_CELL};
    if (!is_activation(activation, state->threshold))
        note_fault(&state->frame, cell, SHOAL_FAULT_VALUE);
    if (!is_channel(across, state->in[CELL_CHANNEL0].dtype) ||
        !is_channel(row, state->in[CELL_CHANNEL1].dtype))
        note_fault(&state->frame, cell, SHOAL_FAULT_CHANNEL);
    if (is_float_dtype(state->in[CELL_TIME].dtype))
        check_time(state, cell);
    return record;
}

/* Also makes the cell a set of its own. */
SHOAL_FN void check_cell(const cells_state *state, int64_t cell) {
    const uint64_t module = module_of(state, cell), event = event_of(state, cell);
    const cell_record own = checked_record(state, cell);
    check_sensor(state, cell, module, own.channels);
    state->sets.parent[cell] = (int32_t)cell;
    state->sets.sizes[cell] = own.tag == NO_CELL ? -1 : 0;
    if (cell == 0)
        return;

    const uint64_t module_before = module_of(state, cell - 1),
                   event_before = event_of(state, cell - 1);
    const int64_t row_before = channel_of(state, cell - 1, 1);
    if ((event == event_before ? module < module_before : event < event_before) &&
        !racy_load(&state->counters->has_descent))
        racy_store(&state->counters->has_descent, 1);
    if (module == module_before && event == event_before &&
        (own.channels[1] == row_before ? own.channels[0] < channel_of(state, cell - 1, 0)
                                       : own.channels[1] < row_before))
        note_fault(&state->frame, cell, SHOAL_FAULT_UNSORTED);
}

SHOAL_FN bool starts_module(const cells_state *state, int64_t place) {
    return place == 0 || !share_a_group(state, cell_at(state, place), cell_at(state, place - 1));
}

/* Whether most of a sample of the cells begin a module. All lanes must call this. */
SHOAL_FN bool looks_shuffled(const cells_state *state) {
    enum { SAMPLE = 32 };
    int32_t starts = 0;
    for (int64_t k = own_lane(); k < SAMPLE && state->count > 0; k += LANES)
        starts += starts_module(state, (2 * k + 1) * state->count / (2 * SAMPLE));
    return sum_of_lanes(starts) > SAMPLE * 3 / 4;
}

/* ---- Whether a group comes up twice ---- */

#define NO_RUN UINT32_MAX

SHOAL_FN void clear_run_slot(const cells_state *state, int64_t slot) {
    state->first_runs[slot] = NO_RUN;
}

/* The slot of this cell's group, which it takes if there is none. */
SHOAL_FN uint32_t *slot_of_run(const cells_state *state, int32_t cell) {
    const uint64_t group = group_hash(module_of(state, cell), event_of(state, cell)),
                   slots = state->first_run_slots;
    for (uint64_t slot = (mix_bits(group) >> 32) * slots >> 32;;
         slot = slot + 1 < slots ? slot + 1 : 0) {
        const int32_t holder =
            compare_and_swap((int32_t *)&state->first_runs[slot], (int32_t)NO_RUN, cell);
        if (holder == (int32_t)NO_RUN || share_a_group(state, holder, cell))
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

SHOAL_STEP(clear_run_slot, cells_state)
SHOAL_STEP(enter_run, cells_state)
SHOAL_STEP(check_run, cells_state)

SHOAL_FN void check_for_repeats(runner *run, cells_state *state, int32_t runs) {
    state->first_run_slots = 2 * (uint64_t)runs;
    RUN(run, clear_run_slot, state, 0, (int64_t)state->first_run_slots);
    RUN(run, enter_run, state, 0, state->count);
    RUN(run, check_run, state, 0, state->count);
}

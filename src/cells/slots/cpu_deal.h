/* Dealing on the CPU, a block of cells at a time and column by column. */
#pragma once

#include "cells/cpu_columns.h"
#include "cells/slots/deal.h"

enum { DEAL_BLOCK = 256, DEAL_GRAIN = WORD_BITS * DEAL_BLOCK };

typedef struct cell_block {
    int32_t first, count;
    uint64_t groups[DEAL_BLOCK], times[DEAL_BLOCK];
    int32_t channels[2][DEAL_BLOCK];
    float weights[DEAL_BLOCK]; /* negative if the cell is dropped */
} cell_block;

SHOAL_FN void load_keys(column from, int64_t first, int64_t count, uint64_t *restrict to) {
    for (int64_t k = 0; k < count; k++)
        to[k] = column_key(&from, first + k);
}

static const int32_t default_zero = 0, default_one = 1;

static void load_groups_and_times(const cells_state *cells, cell_block *block) {
    const column modules = column_or(cells, CELL_MODULE, &default_zero),
                 times = column_or(cells, CELL_TIME, &default_zero);
    const int32_t first = block->first, count = block->count;
    WITH_ANY_TYPE(modules, load_modules(typed, first, count, block->groups))
    WITH_ANY_TYPE(times, load_keys(typed, first, count, block->times))
    for (int32_t k = 0; cells->in[CELL_EVENT].data && k < count; k++)
        block->groups[k] = group_hash(block->groups[k], event_of(cells, first + k));
}

static bool load_axis(const cells_state *cells, cell_block *block, int axis) {
    const column channels = column_or(cells, CELL_CHANNEL0 + axis, &default_zero);
    WITH_ANY_TYPE(channels,
                  return load_channels(typed, block->first, block->count, block->channels[axis]))
}

static bool load_activations(const cells_state *cells, cell_block *block) {
    const column activations = column_or(cells, CELL_ACTIVATION, &default_one);
    WITH_ANY_TYPE(activations, return load_weights(typed, block->first, block->count,
                                                   cells->threshold, block->weights))
}

/* Each cell's slot waits in the memory of the clusters. */
SHOAL_FN void find_slots(const slot_state *state, cell_block *block) {
    const cells_state *cells = &state->cells;
    const slot_counters counters = *state->counters;
    uint32_t *restrict slots = (uint32_t *)state->clusters + block->first;
    const int32_t count = block->count;
    load_groups_and_times(cells, block);
    if (!cells->timed) {
        load_axis(cells, block, sliced_axis(cells));
        memcpy(slots, block->channels[sliced_axis(cells)], sizeof *slots * (size_t)count);
    } else if (is_float_dtype(cells->in[CELL_TIME].dtype)) {
        for (int32_t k = 0; k < count; k++)
            slots[k] = slice_of_time(&counters, SHOAL_FLOAT64, block->times[k]);
    } else {
        for (int32_t k = 0; k < count; k++)
            slots[k] = slice_of_time(&counters, SHOAL_INT64, block->times[k]);
    }
    for (int32_t k = 0; k < count; k++)
        slots[k] = slot_in_group(state, block->groups[k], slots[k]);
}

static void draw_in_blocks(const void *job, int64_t begin, int64_t end) {
    const slot_state state = *(const slot_state *)job;
    const bool drops = has_threshold(&state.cells);
    cell_block block;
    for (int64_t first = begin; first < end; first += DEAL_BLOCK) {
        block.first = (int32_t)first;
        block.count = (int32_t)SHOAL_MIN(end - first, DEAL_BLOCK);
        find_slots(&state, &block);
        if (drops)
            load_activations(&state.cells, &block);
        for (int32_t k = 0; k < block.count; k++)
            state.places[first + k] = drops && block.weights[k] < 0
                                          ? NO_CELL
                                          : atomic_add(&state.starts[state.clusters[first + k]], 1);
    }
}

/* Returns whether all but the sensors is valid. */
static bool load_block(const cells_state *cells, cell_block *block) {
    load_groups_and_times(cells, block);
    bool is_valid = load_activations(cells, block);
    for (int axis = 0; axis < 2; axis++)
        is_valid &= load_axis(cells, block, axis);
    uint64_t not_finite = 0;
    for (int32_t k = 0; is_float_dtype(cells->in[CELL_TIME].dtype) && k < block->count; k++)
        not_finite |= !(fabs(from_ordered_bits(block->times[k])) <= DBL_MAX);
    return is_valid && !not_finite;
}

/* The lines are on their way before the first is stored to. */
SHOAL_FN void find_places(const slot_state *state, const cell_block *block) {
    for (int32_t cell = block->first; cell < block->first + block->count; cell++) {
        const int32_t within = state->places[cell],
                      place = state->starts[state->clusters[cell]] + within;
        if (within == NO_CELL)
            continue;
        state->places[cell] = place;
        prefetch(&state->dealt[place]);
    }
}

static void deal_in_blocks(const void *job, int64_t begin, int64_t end) {
    const slot_state state = *(const slot_state *)job;
    const cells_state *cells = &state.cells;
    cell_block block;
    for (int64_t first = begin; first < end; first += DEAL_BLOCK) {
        block.first = (int32_t)first;
        block.count = (int32_t)SHOAL_MIN(end - first, DEAL_BLOCK);
        find_places(&state, &block);
        const bool is_valid = load_block(cells, &block);
        for (int32_t k = 0; !is_valid && k < block.count; k++)
            checked_record(cells, first + k);
        for (int32_t k = 0; first < state.bonds.count && k < block.count; k++)
            block.weights[k] = is_ghost(&state, block.first + k) ? GHOST_WEIGHT : block.weights[k];
        for (int32_t k = 0, cell = block.first; k < block.count; k++, cell++) {
            const slot_cell own = {{block.channels[0][k], block.channels[1][k]},
                                   block.groups[k],
                                   block.times[k],
                                   block.weights[k],
                                   cell};
            if (state.places[cell] == NO_CELL)
                check_dealt(cells, &own);
            else
                state.dealt[state.places[cell]] = own;
        }
    }
}

static void draw_places(shoal_context *context, const void *state, int64_t cells) {
    shoal_parallel_for(context, cells, DEAL_GRAIN, draw_in_blocks, state);
}

static void deal_cells(shoal_context *context, const void *state, int64_t cells) {
    shoal_parallel_for(context, cells, DEAL_GRAIN, deal_in_blocks, state);
}

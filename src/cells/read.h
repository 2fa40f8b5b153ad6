/* The caller's cells, with their defaults, and the values that they may have. */
#pragma once

#include <float.h>

#include "cells/state.h"

SHOAL_FN int64_t channel_of(const cells_state *state, int64_t cell, int axis) {
    const column *channels = &state->in[CELL_CHANNEL0 + axis];
    return channels->data ? column_integer(channels, cell) : 0;
}

SHOAL_FN double activation_of(const cells_state *state, int64_t cell) {
    const column *activations = &state->in[CELL_ACTIVATION];
    return activations->data ? column_real(activations, cell) : 1;
}

SHOAL_FN uint64_t module_of(const cells_state *state, int64_t cell) {
    const column *modules = &state->in[CELL_MODULE];
    return modules->data ? (uint64_t)column_integer(modules, cell) : 0;
}

SHOAL_FN uint64_t event_of(const cells_state *state, int64_t cell) {
    const column *events = &state->in[CELL_EVENT];
    return events->data ? (uint64_t)column_integer(events, cell) : 0;
}

/* A GPU's thread would wait for one column after another, since their dtypes take branches. */
SHOAL_FN void request_value(const column *values, int64_t cell) {
#ifdef __CUDACC__
    if (values->data)
        asm volatile("prefetch.global.L1 [%0];" ::"l"(values->data + cell * values->stride));
#else
    (void)values, (void)cell;
#endif
}

SHOAL_FN void request_cell(const cells_state *state, int64_t cell) {
    SHOAL_UNROLL
    for (int which = 0; which < CELL_COLUMNS; which++)
        request_value(&state->in[which], cell);
}

/* A group is a module in one event. */
SHOAL_FN bool share_a_group(const cells_state *state, int64_t cell, int64_t other) {
    return module_of(state, cell) == module_of(state, other) &&
           event_of(state, cell) == event_of(state, other);
}

/* It tells the groups of one event apart, and nearly all others. */
SHOAL_FN uint64_t group_hash(uint64_t module, uint64_t event) {
    return module + event * 0xd6e8feb86659fd93U;
}

/* Beside the ends of int32, a neighbour's channel would overflow. */
#define GREATEST_CHANNEL (INT32_MAX - 1)
#define LEAST_CHANNEL (INT32_MIN + 1)

SHOAL_FN bool is_channel(int64_t value, shoal_dtype dtype) {
    return (value >= (dtype == SHOAL_UINT64 ? 0 : LEAST_CHANNEL)) & (value <= GREATEST_CHANNEL);
}

SHOAL_FN bool has_threshold(const cells_state *state) {
    return state->threshold > -INFINITY;
}

/* Noise under a pedestal is negative, and may be if it is dropped. */
SHOAL_FN bool is_activation(double value, double threshold) {
    return ((value >= 0) | (value <= threshold)) & (fabs(value) <= FLT_MAX);
}

/* For the keys of two times. */
SHOAL_FN bool is_in_window(const cells_state *state, uint64_t time, uint64_t other) {
    const uint64_t early = SHOAL_MIN(time, other), late = SHOAL_MAX(time, other);
    return is_float_dtype(state->in[CELL_TIME].dtype)
               ? from_ordered_bits(late) - from_ordered_bits(early) < state->window
               : late - early <= state->latest_delay;
}

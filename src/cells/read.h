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

/* Beside the ends of int32, a neighbour's channel would overflow. */
#define GREATEST_CHANNEL (INT32_MAX - 1)
#define LEAST_CHANNEL (INT32_MIN + 1)

SHOAL_FN bool is_channel(int64_t value, shoal_dtype dtype) {
    return (value >= (dtype == SHOAL_UINT64 ? 0 : LEAST_CHANNEL)) & (value <= GREATEST_CHANNEL);
}

SHOAL_FN bool is_activation(double value) {
    return (value >= 0) & (value <= FLT_MAX);
}

/* The kernels of state.h. */
#pragma once

#include "primitives/launch.h"
#include "scan/state.h"

SHOAL_FN uint64_t run_key_at(const run_state *state, int64_t position) {
    const char *key = state->keys.data + position * state->keys.step;
    return state->wide_keys ? *(const uint64_t *)key : *(const uint32_t *)key;
}

SHOAL_FN bool is_run_boundary(const run_state *state, int32_t item) {
    const int64_t position = state->slab_begin + item;
    return position == 0 || position == state->length ||
           run_key_at(state, position) != run_key_at(state, position - 1);
}

SHOAL_FN void keep_run_key(const run_state *state, int32_t item) {
    const int64_t position = state->slab_begin + item;
    if (!begins_run(&state->runs, position))
        return;
    char *kept = state->run_keys.data + runs_before(&state->runs, position) * state->run_keys.step;
    if (state->wide_keys)
        *(uint64_t *)kept = run_key_at(state, position);
    else
        *(uint32_t *)kept = (uint32_t)run_key_at(state, position);
}

#define RUN_LAUNCHER(kind, name) SHOAL_##kind(name, run_state)
RUN_KERNEL_LIST(RUN_LAUNCHER)

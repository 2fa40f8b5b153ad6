/* The kernels of labels.h. Include a back end's launch header first. */
#pragma once

#include "common/labels.h"

SHOAL_FN int32_t label_of_verdict(int32_t verdict) {
    return choose(verdict < 0, flip_border(verdict), verdict);
}

/* Stopping at the threshold spares a giant cluster millions of atomics on one word. */
SHOAL_FN void count_member(const label_state *state, int32_t i) {
    const int32_t label = label_of_verdict(state->labels[i]);
    if (label != NOISE && racy_load(&state->sizes[label]) < (uint32_t)state->min_cluster_size)
        atomic_add(&state->sizes[label], 1U);
}

SHOAL_FN bool is_large_enough(const label_state *state, int32_t label) {
    return state->sizes[label] >= (uint32_t)state->min_cluster_size;
}

SHOAL_FN void write_label(const label_state *state, int32_t i) {
    const int32_t verdict = state->labels[i];
    int32_t label = label_of_verdict(verdict);
    if (state->kept && label != NOISE)
        label = is_marked(state->kept, label) ? rank_of(state->kept, label) : NOISE;
    state->labels[i] = label;
    if (state->core)
        state->core[i] = state->all_core | (verdict >= 0);
}

SHOAL_EACH(count_member, label_state)
SHOAL_MARK(is_large_enough, label_state)
SHOAL_EACH(write_label, label_state)

static const label_kernels label_kernel_table = {launch_count_member, launch_is_large_enough,
                                                 launch_write_label};

/* Sorting cells, and listing each cluster's by that. */
#include "cells/cells.h"
#include "core/staging.h"

bool shoal_open_cell_sort(shoal_context *context, cells_state *state, sort_job *sort,
                          int key_bytes) {
    state->order =
        shoal_reserve(context, context->computes_on, sizeof(int32_t) * (size_t)state->count);
    *sort = (sort_job){.keys = {state->keys},
                       .values = {state->order},
                       .count = state->count,
                       .key_bytes = key_bytes};
    return shoal_reserve_spares(context, sort);
}

void shoal_run_cell_sort(shoal_context *context, cells_state *state, sort_job *sort) {
    if (sort->key_bits > 0)
        shoal_sort(context, sort);
    state->keys = sort->keys[0];
    state->order = sort->values[0];
}

int64_t shoal_list_members(shoal_context *context, cells_state state, int32_t clusters,
                           const shoal_array *offsets, const shoal_array *members) {
    const shoal_backend *backend = context->backend;
    shoal_call_phase(context, "members", 0.05);
    const shoal_array filled = shoal_rows_of(offsets, 0, (int64_t)clusters + 1);
    const shoal_array staged = shoal_stage_output(context, &filled);
    state.offsets = staged.data;
    state.room = clusters;
    sort_job sort;
    if (!shoal_open_cell_sort(context, &state, &sort, sizeof(uint32_t)))
        return 0;
    KERNELS(context, cell_kernels)->key_by_cluster(context, &state, state.count);
    sort.key_bits = bit_width((uint64_t)clusters);
    shoal_run_cell_sort(context, &state, &sort);
    KERNELS(context, cell_kernels)->note_first_member(context, &state, (int64_t)state.count + 1);

    const shoal_array sorted = shoal_packed_like(members, state.order, context->computes_on);
    shoal_move(context, &sorted, members);
    shoal_move(context, &staged, &filled);
    int64_t in_clusters = 0;
    backend->fetch(context, &in_clusters, state.offsets + clusters, sizeof in_clusters);
    return in_clusters;
}

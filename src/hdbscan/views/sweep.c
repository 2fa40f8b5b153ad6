/* shoal_hierarchy_sweep. */
#include "core/overlap.h"
#include "hdbscan/views/views.h"
#include "primitives/bitmap_ranks.h"
#include "primitives/scan/arrays.h"

static void plan_sweep(scratch_plan *plan, void *opaque) {
    sweep_state *state = opaque;
    const int32_t events = state->sort.count;
    shoal_plan_sort(plan, &state->sort);
    state->children = PLAN_ARRAY(plan, int32_t, state->tree.nodes);
    state->clusters = PLAN_ARRAY(plan, int32_t, events);
    state->cores = PLAN_ARRAY(plan, int32_t, events);
    state->sizes = PLAN_ARRAY(plan, int32_t, events);
    state->ends = PLAN_ARRAY(plan, bitmap_word, bitmap_words(events));
}

static void attempt_sweep(shoal_context *context, void *opaque) {
    table_call *call = opaque;
    if (!shoal_open_table(context, call))
        return;
    const view_kernels *kernels = KERNELS(context, view_kernels);
    const dendrogram *tree = &call->hierarchy->tree;
    const range events = {0, tree->points + tree->nodes};
    sweep_state state = {*tree, .sort = sort_of(context, events.end)};
    shoal_call_phase(context, "sweep", 1);
    shoal_reserve_planned(context, plan_sweep, &state);
    context->backend->fill(context, state.children, 0, sizeof(int32_t) * (size_t)tree->nodes);
    shoal_sort_by(context, &state.sort, kernels->open_event, &state, 64);
    kernels->ends_height(context, &state, events.end, state.ends);
    shoal_scan_in_place(context, SHOAL_OP_ADD, state.clusters, NULL, events);
    shoal_scan_in_place(context, SHOAL_OP_ADD, state.cores, NULL, events);
    shoal_scan_in_place(context, SHOAL_OP_MAX, state.sizes, NULL, events);

    shoal_stage_table(context, call, shoal_count_marks(context, state.ends, events.end));
    state.eps = call->staged[0].data;
    state.n_clusters = call->staged[1].data;
    state.noise = call->staged[2].data;
    state.largest = call->staged[3].data;
    shoal_launch_last_filter(context, kernels->write_sweep_row, &state, events.end,
                             &call->staged[0], *call->n_rows);
    shoal_deliver_table(context, call);
}

shoal_status shoal_hierarchy_sweep(shoal_context *context, const shoal_hierarchy *hierarchy,
                                   const shoal_array *eps, const shoal_array *n_clusters,
                                   const shoal_array *noise, const shoal_array *largest,
                                   int64_t *n_rows) {
    table_call call = {
        hierarchy,
        {{"eps", eps}, {"n_clusters", n_clusters}, {"noise", noise}, {"largest", largest}},
        .n_rows = n_rows};
    return shoal_run_view(context, attempt_sweep, &call);
}

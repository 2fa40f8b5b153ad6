/* shoal_hierarchy_condensed. */
#include "core/overlap.h"
#include "hdbscan/select/select.h"
#include "hdbscan/views/views.h"
#include "primitives/bitmap_ranks.h"

static void plan_table(scratch_plan *plan, void *opaque) {
    table_state *state = opaque;
    shoal_plan_sort(plan, &state->sort);
    state->numbers = PLAN_ARRAY(plan, int32_t, state->condensed.clusters);
    state->listed = PLAN_ARRAY(plan, bitmap_word, bitmap_words(state->condensed.tree.points));
}

static void attempt_table(shoal_context *context, void *opaque) {
    table_call *call = opaque;
    if (!shoal_check_cluster_size(context, call->min_cluster_size) ||
        !shoal_open_table(context, call))
        return;
    const view_kernels *kernels = KERNELS(context, view_kernels);
    const dendrogram *tree = &call->hierarchy->tree;
    table_state state = {.condensed = {*tree, .min_size = clamped_size(call->min_cluster_size)}};
    const cluster_levels levels = shoal_condense(context, &state.condensed);
    const int32_t clusters = state.condensed.clusters;
    if (failed(context) || clusters == 0)
        return;
    state.roots = length_of(level_of(levels.starts, tree->levels - 1));
    state.lowest = shoal_find_lowest_rows(context, tree).lowest;
    state.sort = sort_of(context, clusters);
    shoal_call_phase(context, "table", 0.7);
    shoal_reserve_planned(context, plan_table, &state);
    shoal_sort_by(context, &state.sort, kernels->key_by_lowest, &state,
                  bit_width((uint64_t)tree->points));
    shoal_sort_by(context, &state.sort, kernels->key_by_birth, &state, 64);
    kernels->number_cluster(context, &state, clusters);
    kernels->leaves_cluster(context, &state, tree->points, state.listed);

    const int32_t listed = shoal_count_marks(context, state.listed, tree->points);
    shoal_stage_table(context, call, (int64_t)clusters - state.roots + listed);
    state.lambda = call->staged[0].data;
    state.parent = call->staged[1].data;
    state.child = call->staged[2].data;
    state.size = call->staged[3].data;
    kernels->write_cluster_row(context, &state, clusters - state.roots);
    shoal_launch_last_filter(context, kernels->write_point_row, &state, tree->points,
                             &call->staged[0], listed);
    shoal_deliver_table(context, call);
}

shoal_status shoal_hierarchy_condensed(shoal_context *context, const shoal_hierarchy *hierarchy,
                                       int64_t min_cluster_size, const shoal_array *parent,
                                       const shoal_array *child, const shoal_array *lambda,
                                       const shoal_array *size, int64_t *n_rows) {
    table_call call = {hierarchy,
                       {{"lambda", lambda}, {"parent", parent}, {"child", child}, {"size", size}},
                       n_rows,
                       .min_cluster_size = min_cluster_size};
    return shoal_run_view(context, attempt_table, &call);
}

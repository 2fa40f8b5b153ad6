/* shoal_hierarchy_linkage and shoal_hierarchy_export. */
#include "core/overlap.h"
#include "core/staging.h"
#include "hdbscan/views/views.h"
#include "primitives/scan/arrays.h"

typedef struct linkage_call {
    const shoal_hierarchy *hierarchy;
    const shoal_array *linkage;
} linkage_call;

static void plan_linkage(scratch_plan *plan, void *opaque) {
    linkage_state *state = opaque;
    const dendrogram *tree = &state->nodes.tree;
    state->joiners = PLAN_ARRAY(plan, int32_t, tree->points);
    state->owners = PLAN_ARRAY(plan, int32_t, tree->points);
    state->heirs = PLAN_ARRAY(plan, int32_t, tree->nodes + 1);
    state->last_rows = PLAN_ARRAY(plan, int32_t, tree->nodes + 1);
    state->row_owners = PLAN_ARRAY(plan, int32_t, tree->points);
    state->sums = PLAN_ARRAY(plan, int32_t, tree->points);
    shoal_plan_sort(plan, &state->sort);
}

static void attempt_linkage(shoal_context *context, void *opaque) {
    const linkage_call *call = opaque;
    if (!shoal_check_hierarchy(context, call->hierarchy))
        return;
    const dendrogram *tree = &call->hierarchy->tree;
    const int32_t rows = SHOAL_MAX(tree->points - 1, 0);
    const shoal_array like = shoal_matrix(NULL, SHOAL_FLOAT64, rows, 4);
    if (!shoal_check_output(context, "linkage", call->linkage, &like) ||
        !shoal_call_on_hierarchy(context, call->hierarchy) || rows == 0)
        return;
    const view_kernels *kernels = KERNELS(context, view_kernels);
    const shoal_array staged = shoal_stage_output(context, call->linkage);
    linkage_state state = {shoal_find_lowest_rows(context, tree), .sort = sort_of(context, rows),
                           .linkage = staged.data};
    shoal_call_phase(context, "linkage", 0.8);
    shoal_reserve_planned(context, plan_linkage, &state);
    kernels->find_owner(context, &state, tree->points + tree->nodes);
    shoal_sort_by(context, &state.sort, kernels->key_by_owner, &state, bit_width((uint64_t)rows));
    shoal_sort_by(context, &state.sort, kernels->key_by_owner_height, &state, 64);
    kernels->open_linkage_row(context, &state, rows);
    shoal_scan_in_place(context, SHOAL_OP_ADD, state.sums, state.row_owners, (range){0, rows});
    shoal_launch_last(context, kernels->write_linkage_row, &state, rows, staged.data,
                      staged.strides[0]);
    shoal_move(context, &staged, call->linkage);
}

shoal_status shoal_hierarchy_linkage(shoal_context *context, const shoal_hierarchy *hierarchy,
                                     const shoal_array *linkage) {
    return shoal_run_view(context, attempt_linkage, &(linkage_call){hierarchy, linkage});
}

typedef struct export_call {
    const shoal_hierarchy *hierarchy;
    named_array outputs[3]; /* links, heights and core distances */
} export_call;

static void attempt_export(shoal_context *context, void *opaque) {
    const export_call *call = opaque;
    const named_array *outputs = call->outputs;
    if (!shoal_check_hierarchy(context, call->hierarchy))
        return;
    const dendrogram *tree = &call->hierarchy->tree;
    for (int k = 0; k < COUNT_OF(call->outputs); k++)
        if (!shoal_check_point_output(context, outputs[k], k == 0 ? SHOAL_INT32 : SHOAL_FLOAT64,
                                      tree->points))
            return;
    if (!shoal_check_all_apart(context, outputs, COUNT_OF(call->outputs),
                               COUNT_OF(call->outputs)) ||
        !shoal_call_on_hierarchy(context, call->hierarchy) || tree->points == 0)
        return;
    const view_kernels *kernels = KERNELS(context, view_kernels);
    const shoal_array links = shoal_stage_output(context, outputs[0].array),
                      heights = shoal_stage_output(context, outputs[1].array),
                      cores = shoal_device_vector(context, tree->core_distances, SHOAL_FLOAT64,
                                                  tree->points);
    const export_state state = {shoal_find_lowest_rows(context, tree), links.data, heights.data};
    shoal_note_final(context, cores.data, (int64_t)shoal_packed_bytes(&cores));
    kernels->link_to_itself(context, &state, tree->points);
    kernels->link_member(context, &state, tree->points + tree->nodes);
    shoal_move(context, &cores, outputs[2].array);
    shoal_move(context, &links, outputs[0].array);
    shoal_move(context, &heights, outputs[1].array);
}

shoal_status shoal_hierarchy_export(shoal_context *context, const shoal_hierarchy *hierarchy,
                                    const shoal_array *links, const shoal_array *heights,
                                    const shoal_array *core_distances) {
    export_call call = {
        hierarchy, {{"links", links}, {"heights", heights}, {"core_distances", core_distances}}};
    return shoal_run_view(context, attempt_export, &call);
}

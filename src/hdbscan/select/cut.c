/* shoal_hierarchy_cut. */
#include "core/sized.h"
#include "core/staging.h"
#include "core/values.h"
#include "hdbscan/select/select.h"

typedef struct cut_call {
    const shoal_hierarchy *hierarchy;
    double eps;
    int64_t min_cluster_size;
    const shoal_array *labels;
    int32_t clusters;
} cut_call;

static void plan_cut(scratch_plan *plan, void *opaque) {
    cut_state *cut = opaque;
    cut->numbers.lowest = PLAN_ARRAY(plan, uint32_t, cut->tree.nodes);
    cut->numbers.firsts = PLAN_ARRAY(plan, bitmap_word, bitmap_words(cut->tree.points));
}

static bool check_arguments(shoal_context *context, const cut_call *call) {
    if (!(call->eps >= 0))
        return shoal_fail(context, SHOAL_ERROR_VALUE, "eps is %g; it must be at least 0",
                          call->eps);
    return shoal_check_at_least_one(context, "min_cluster_size", call->min_cluster_size) &&
           shoal_check_hierarchy(context, call->hierarchy) &&
           shoal_check_point_output(context, (named_array){"labels", call->labels}, SHOAL_INT32,
                                    call->hierarchy->tree.points);
}

static void attempt_cut(shoal_context *context, void *opaque) {
    cut_call *call = opaque;
    if (!check_arguments(context, call) || !shoal_call_on_hierarchy(context, call->hierarchy) ||
        call->hierarchy->tree.points == 0)
        return;
    /* No eps reaches the infinite heights. */
    cut_state cut = {.tree = call->hierarchy->tree,
                     .eps = fmin(call->eps, DBL_MAX),
                     .min_size = clamped_size(call->min_cluster_size)};
    shoal_call_phase(context, "cut", 1);
    shoal_reserve_planned(context, plan_cut, &cut);
    const shoal_array staged = shoal_stage_output(context, call->labels);
    cut.numbers.labels = staged.data;
    context->backend->fill(context, cut.numbers.lowest, 0xff,
                           sizeof(uint32_t) * (size_t)cut.tree.nodes);
    KERNELS(context, select_kernels)->cut_point(context, &cut, cut.tree.points);
    call->clusters = shoal_number_by_lowest(context, &cut.numbers, cut.tree.points);
    shoal_move(context, &staged, call->labels);
}

shoal_status shoal_hierarchy_cut(shoal_context *context, const shoal_hierarchy *hierarchy,
                                 double eps, int64_t min_cluster_size, const shoal_array *labels,
                                 shoal_hdbscan_info *info) {
    if (!shoal_call_begin(context))
        return SHOAL_ERROR_VALUE;
    cut_call call = {hierarchy, eps, min_cluster_size, labels, 0};
    if (shoal_check_sized(context, "info", info, SIZE_THROUGH(shoal_hdbscan_info, device)))
        shoal_call_attempts(context, attempt_cut, &call);
    const shoal_hdbscan_info found = {.n_clusters = call.clusters, .device = context->computes_on};
    return shoal_end_with_info(context, info, &found, sizeof found);
}

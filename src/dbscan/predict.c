/* shoal_predict and shoal_index_predict: the border pass of DBSCAN, from new points to the core
 * points that have labels. */
#include "core/overlap.h"
#include "core/sized.h"
#include "core/staging.h"
#include "dbscan/search/search.h"
#include "neighbors/products/pairs.h"
#include "neighbors/source.h"
#include "neighbors/walk/aim.h"

static const shoal_predict_options default_options = {0};

void shoal_predict_options_init(shoal_predict_options *options, size_t size) {
    shoal_write_sized(options, size, &default_options, sizeof default_options);
}

typedef struct prediction {
    point_source source;
    const shoal_array *labels, *core, *queries;
    const shoal_predict_options *options;
    const shoal_array *predicted;
} prediction;

static bool check_arrays(shoal_context *context, const prediction *call) {
    const int64_t count = call->source.points->shape[0];
    const shoal_array like = shoal_vector(NULL, SHOAL_INT32, call->queries->shape[0]);
    const named_array arrays[] = {
        {"predicted", call->predicted}, {"labels", call->labels}, {"core", call->core}};
    return shoal_check_column(context, "labels", call->labels, count, INTEGERS) &&
           shoal_check_column(context, "core", call->core, count, INTEGERS) &&
           shoal_check_output(context, "predicted", call->predicted, &like) &&
           shoal_check_all_apart(context, arrays, COUNT_OF(arrays), 1) &&
           shoal_check_apart_from_source(context, &call->source, arrays, 1);
}

static void plan_labels(scratch_plan *plan, void *opaque) {
    cluster_state *state = opaque;
    state->labels = PLAN_ARRAY(plan, uint32_t, state->search.tree.points.input.count);
    state->attached = PLAN_ARRAY(plan, uint32_t, state->search.count);
    state->node_sets = PLAN_ARRAY(plan, int32_t, node_count(&state->search.tree));
}

static void predict(shoal_context *context, point_source *source, double eps,
                    const shoal_array *predicted) {
    const cluster_kernels *kernels = KERNELS(context, cluster_kernels);
    cluster_state state = {
        .output = predicted->data, .given_labels = source->labels, .given_core = source->core};
    search_state *search = &state.search;
    context->backend->fill(context, predicted->data, 0xff, shoal_packed_bytes(predicted));
    if (source->points->shape[0] > 0 &&
        shoal_greatest_label(context, source->labels, (int32_t)source->points->shape[0]) >
            INT32_MAX)
        shoal_fail(context, SHOAL_ERROR_VALUE, "labels has a value above %d", INT32_MAX);
    if (!shoal_open_source(context, source, search) ||
        !shoal_reserve_planned(context, plan_labels, &state))
        return;
    shoal_search_within(search, bound_of(source->space.rule.metric, eps));
    kernels->take_given_label(context, &state, search->tree.points.input.count);
    context->backend->fill(context, state.attached, 0xff,
                           sizeof *state.attached * (size_t)search->count);
    pair_source pairs;
    const bool by_products = shoal_open_pairs(context, &pairs, search);
    shoal_call_phase(context, "border", 0.8);
    if (by_products)
        shoal_visit_pairs(context, &pairs, kernels->attach_pair, &state, &state.batch);
    else
        shoal_attach_in_tree(context, &state);
    shoal_launch_last(context, kernels->write_prediction, &state, search->count, state.output,
                      sizeof *state.output);
}

static void attempt_prediction(shoal_context *context, void *opaque) {
    prediction call = *(prediction *)opaque;
    shoal_predict_options options = default_options;
    if (!shoal_read_sized(context, "options", &options, sizeof options, call.options,
                          SIZE_THROUGH(shoal_predict_options, space)) ||
        !shoal_check_radius(context, "eps", options.eps) ||
        !shoal_read_source(context, &call.source, options.space, call.queries) ||
        !shoal_check_description(context, "queries", call.queries) ||
        !check_arrays(context, &call) || !shoal_choose_source_device(context, &call.source) ||
        call.queries->shape[0] == 0)
        return;
    const shoal_array staged = shoal_stage_output(context, call.predicted);
    call.source.labels = shoal_stage_column(context, call.labels);
    call.source.core = shoal_stage_column(context, call.core);
    predict(context, &call.source, options.eps, &staged);
    shoal_move(context, &staged, call.predicted);
}

shoal_status shoal_predict(shoal_context *context, const shoal_array *points,
                           const shoal_array *labels, const shoal_array *core,
                           const shoal_array *queries, const shoal_predict_options *options,
                           const shoal_array *predicted) {
    return shoal_call_run(
        context, attempt_prediction,
        &(prediction){source_of_points(points), labels, core, queries, options, predicted});
}

shoal_status shoal_index_predict(shoal_context *context, const shoal_index *index,
                                 const shoal_array *labels, const shoal_array *core,
                                 const shoal_array *queries, const shoal_predict_options *options,
                                 const shoal_array *predicted) {
    return shoal_call_run(
        context, attempt_prediction,
        &(prediction){source_of_index(index), labels, core, queries, options, predicted});
}

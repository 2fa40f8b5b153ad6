/* shoal_predict: the border pass of DBSCAN, from new points to the core points that have labels. */
#include <inttypes.h>

#include "core/sized.h"
#include "core/staging.h"
#include "neighbors/search.h"

static const shoal_predict_options default_options = {0};

void shoal_predict_options_init(shoal_predict_options *options, size_t size) {
    shoal_write_sized(options, size, &default_options, sizeof default_options);
}

typedef struct prediction {
    const shoal_array *points, *labels, *core, *queries, *predicted;
    const shoal_predict_options *given_options;
    shoal_predict_options options;
    point_space space;
} prediction;

static bool check_arrays(shoal_context *context, const prediction *call) {
    const int64_t count = call->points->shape[0];
    const shoal_array like = shoal_vector(NULL, SHOAL_INT32, call->queries->shape[0]);
    const named_array arrays[] = {{"predicted", call->predicted},
                                  {"points", call->points},
                                  {"labels", call->labels},
                                  {"core", call->core},
                                  {"queries", call->queries},
                                  {"groups", call->space.given.groups},
                                  {"the queries' groups", call->space.given.query_groups}};
    return shoal_check_column(context, "labels", call->labels, count, INTEGERS) &&
           shoal_check_column(context, "core", call->core, count, INTEGERS) &&
           shoal_check_output(context, "predicted", call->predicted, &like) &&
           shoal_check_all_apart(context, arrays, COUNT_OF(arrays), 1);
}

static bool prepare_cores(shoal_context *context, prediction *call, space_state *cores) {
    *cores = shoal_stage_in_space(context, &call->space, call->points, false);
    cores->labels = shoal_stage_column(context, call->labels);
    cores->core = shoal_stage_column(context, call->core);
    if (shoal_greatest_label(context, cores->labels, cores->given.count) > INT32_MAX)
        return shoal_fail(context, SHOAL_ERROR_VALUE, "labels has a value above %d", INT32_MAX);
    cores->placed_labels =
        shoal_reserve(context, context->computes_on, sizeof(int32_t) * (size_t)cores->given.count);
    return shoal_prepare_points(context, "points", cores);
}

static void predict(shoal_context *context, prediction *call, const shoal_array *predicted) {
    shoal_open_space(context, &call->space);
    context->backend->fill(context, predicted->data, 0xff, shoal_packed_bytes(predicted));
    space_state cores;
    if (call->points->shape[0] == 0 || !prepare_cores(context, call, &cores))
        return;
    space_state queries = shoal_stage_in_space(context, &call->space, call->queries, true);
    space_counters found;
    if (!shoal_survey_points(context, "queries", &queries, &found) || cores.given.count == 0 ||
        found.kept == 0)
        return;
    shoal_place_points(context, &queries, &found);
    neighbor_search search = {.state = {.labels = (uint32_t *)cores.placed_labels}};
    search.state.query_labels = shoal_room_for_results(context, &queries, predicted);
    context->backend->fill(context, search.state.query_labels, 0xff,
                           sizeof(int32_t) * (size_t)found.kept);
    const distance_rule rule = call->space.rule;
    if (!shoal_open_search(context, &search, &cores.given, &queries.given, rule,
                           bound_of(rule.metric, call->options.eps)))
        return;
    shoal_call_phase(context, "border", 0.8);
    shoal_run_pass(context, &search, PASS_ATTACH);
    shoal_spread_results(context, &queries, predicted);
}

static void attempt_prediction(shoal_context *context, void *opaque) {
    prediction *call = opaque;
    const shoal_array *points = call->points, *queries = call->queries;
    if (!shoal_read_sized(context, "options", &call->options, sizeof call->options,
                          call->given_options, SIZE_THROUGH(shoal_predict_options, space)) ||
        !shoal_check_radius(context, "eps", call->options.eps) ||
        !shoal_read_space(context, &call->space, call->options.space, points) ||
        !shoal_check_queries(context, &call->space, points, queries) ||
        !check_arrays(context, call) ||
        !shoal_call_choose_device(context,
                                  shoal_estimate_search_seconds(points->shape[0], queries->shape[0],
                                                                dimensions_of(points))) ||
        queries->shape[0] == 0)
        return;
    const shoal_array staged = shoal_stage_output(context, call->predicted);
    predict(context, call, &staged);
    shoal_move(context, &staged, call->predicted);
}

shoal_status shoal_predict(shoal_context *context, const shoal_array *points,
                           const shoal_array *labels, const shoal_array *core,
                           const shoal_array *queries, const shoal_predict_options *options,
                           const shoal_array *predicted) {
    if (!shoal_call_begin(context))
        return SHOAL_ERROR_VALUE;
    prediction call = {
        points, labels, core, queries, predicted, options, .options = default_options};
    shoal_call_attempts(context, attempt_prediction, &call);
    return shoal_call_end(context);
}

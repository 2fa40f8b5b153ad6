/* shoal_hdbscan_predict and shoal_index_hdbscan_predict: each query hangs on one of its nearest. */
#include <inttypes.h>

#include "core/overlap.h"
#include "core/sized.h"
#include "core/staging.h"
#include "core/values.h"
#include "hdbscan/select/select.h"
#include "neighbors/nearest/nearest.h"

typedef struct prediction {
    point_source source;
    const shoal_hdbscan_fit *fit;
    const shoal_array *queries, *predicted;
} prediction;

static bool check_arguments(shoal_context *context, prediction *call, shoal_hdbscan_fit *fit) {
    if (!shoal_read_sized(context, "fit", fit, sizeof *fit, call->fit,
                          SIZE_THROUGH(shoal_hdbscan_fit, limits)) ||
        !shoal_check_at_least_one(context, "min_samples", fit->min_samples) ||
        !shoal_read_source(context, &call->source, fit->space, call->queries) ||
        !shoal_check_description(context, "queries", call->queries) ||
        !shoal_check_description(context, "limits", fit->limits))
        return false;
    const int64_t count = call->source.points->shape[0];
    const named_array arrays[] = {{"predicted", call->predicted},
                                  {"labels", fit->labels},
                                  {"core_distances", fit->core_distances},
                                  {"limits", fit->limits}};
    return shoal_check_column(context, "labels", fit->labels, count, INTEGERS) &&
           shoal_check_column(context, "core_distances", fit->core_distances, count, FLOATS) &&
           shoal_check_column(context, "limits", fit->limits, fit->limits->shape[0], FLOATS) &&
           shoal_check_point_output(context, arrays[0], SHOAL_INT32, call->queries->shape[0]) &&
           shoal_check_all_apart(context, arrays, COUNT_OF(arrays), 1) &&
           shoal_check_apart_from_source(context, &call->source, arrays, 1);
}

static bool check_labels(shoal_context *context, column labels, const shoal_hdbscan_fit *fit) {
    const int32_t count = (int32_t)fit->labels->shape[0];
    const int64_t greatest = count > 0 ? shoal_greatest_label(context, labels, count) : NOISE,
                  limits = SHOAL_MIN(fit->limits->shape[0], INT32_MAX);
    return greatest < limits ||
           shoal_fail(context, SHOAL_ERROR_VALUE,
                      "labels has the value %" PRId64 ", but limits is for %" PRId64 " clusters",
                      greatest, limits);
}

typedef struct row_job {
    nearest_output out;
    int64_t queries;
} row_job;

static void plan_rows(scratch_plan *plan, void *opaque) {
    row_job *job = opaque;
    job->out.indices = PLAN_ARRAY(plan, int32_t, job->queries * job->out.width);
    job->out.distances = PLAN_ARRAY(plan, double, job->queries * job->out.width);
}

static void attempt_prediction(shoal_context *context, void *opaque) {
    prediction call = *(prediction *)opaque;
    shoal_hdbscan_fit fit = {0};
    if (!check_arguments(context, &call, &fit) ||
        !shoal_choose_source_device(context, &call.source) || call.queries->shape[0] == 0)
        return;
    const shoal_array staged = shoal_stage_output(context, call.predicted);
    hang_state hang = {.labels = shoal_stage_column(context, fit.labels),
                       .min_samples = fit.min_samples,
                       .predicted = staged.data};
    hang.core_distances = shoal_stage_column(context, fit.core_distances);
    hang.limits = shoal_stage_column(context, fit.limits);
    hang.k = (int32_t)SHOAL_MAX(SHOAL_MIN(fit.min_samples, fit.labels->shape[0]), 1);
    row_job rows = {{.width = hang.k}, call.queries->shape[0]};
    if (!check_labels(context, hang.labels, &fit) ||
        !shoal_reserve_planned(context, plan_rows, &rows))
        return;
    shoal_find_rows(context, &call.source, rows.out);
    hang.indices = rows.out.indices;
    hang.distances = rows.out.distances;
    shoal_launch_last(context, KERNELS(context, select_kernels)->hang_query, &hang, rows.queries,
                      hang.predicted, sizeof *hang.predicted);
    shoal_move(context, &staged, call.predicted);
}

shoal_status shoal_hdbscan_predict(shoal_context *context, const shoal_array *points,
                                   const shoal_hdbscan_fit *fit, const shoal_array *queries,
                                   const shoal_array *predicted) {
    return shoal_call_run(context, attempt_prediction,
                          &(prediction){source_of_points(points), fit, queries, predicted});
}

shoal_status shoal_index_hdbscan_predict(shoal_context *context, const shoal_index *index,
                                         const shoal_hdbscan_fit *fit, const shoal_array *queries,
                                         const shoal_array *predicted) {
    return shoal_call_run(context, attempt_prediction,
                          &(prediction){source_of_index(index), fit, queries, predicted});
}

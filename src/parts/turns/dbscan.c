/* shoal_dbscan: all points at once if they fit, and otherwise in parts. */
#include <stdio.h>

#include "core/call.h"
#include "parts/turns/turns.h"

typedef struct dbscan_job {
    dbscan_call call;
    const shoal_dbscan_options *options;
    const shoal_array *points;
    shoal_dbscan_info found;
} dbscan_job;

/* The error is that of all points at once, which names a need that is certain. */
static void give_up_parts(shoal_context *context, dbscan_job *job, turn_outcome tried) {
    job->found.n_parts = 1;
    job->found.n_clusters = shoal_dbscan_at_once(context, &job->call, job->points);
    const size_t length = strlen(context->message);
    if (context->status == SHOAL_ERROR_MEMORY && tried.largest_part > 0)
        (void)snprintf(context->message + length, sizeof context->message - length,
                       ". In parts it would need about %zu bytes, for the fullest has %d points "
                       "with its halo",
                       tried.needed_bytes, tried.largest_part);
}

static void attempt(shoal_context *context, void *opaque) {
    dbscan_job *job = opaque;
    job->found.n_parts = 1;
    if (!shoal_check_dbscan(context, &job->call, job->points, job->options, SHOAL_INT32) ||
        !shoal_call_choose_device(context, shoal_estimate_dbscan_seconds(job->points)) ||
        job->points->shape[0] == 0)
        return;
    const turn_request request = {context, &job->call, job->points};
    if (!shoal_must_take_turns(&request)) {
        job->found.n_clusters = shoal_dbscan_at_once(context, &job->call, job->points);
        if (!failed(context) || !shoal_may_take_turns(&request))
            return;
    }
    if (!shoal_call_recover(context))
        return;
    const turn_outcome outcome = shoal_dbscan_in_turns(&request);
    job->found.n_clusters = outcome.clusters;
    job->found.n_parts = outcome.parts;
    if (failed(context) && shoal_call_recover(context))
        give_up_parts(context, job, outcome);
}

shoal_status shoal_dbscan(shoal_context *context, const shoal_array *points,
                          const shoal_dbscan_options *options, const shoal_array *labels,
                          shoal_dbscan_info *info) {
    if (!shoal_call_begin(context))
        return SHOAL_ERROR_VALUE;
    dbscan_job job = {{.labels = labels, .info = info}, options, points, {0}};
    shoal_call_attempts(context, attempt, &job);
    job.found.device = context->computes_on;
    return shoal_end_with_info(context, info, &job.found, sizeof job.found);
}

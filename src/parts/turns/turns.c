/* The order of the phases, and the rounds in which the parts are listed: see turns.h. */
#include "parts/turns/turns.h"

#include "core/call.h"
#include "core/staging.h"

/* Listing takes a pass over all points, so a round has as many parts as there is room for. */
static int64_t room_for_rounds(const turn_job *job) {
    int64_t total = 0;
    for (int32_t part = 0; part < job->parts; part++)
        total += job->sizes[part];
    const size_t each = job->plan.chunk_rows ? shoal_bytes_of_copy(&job->listed)
                                             : sizeof(int32_t) + sizeof(uint8_t);
    const size_t fitting = shoal_round_bytes(job) / each;
    return SHOAL_MAX(SHOAL_MIN(total, (int64_t)SHOAL_MIN(fitting, INT32_MAX)), job->largest);
}

static void cluster_parts(turn_job *job) {
    shoal_context *context = job->context;
    const bool streams = job->plan.chunk_rows > 0;
    job->listed = shoal_copy_format(job->call, job->points);
    const int64_t room = room_for_rounds(job);
    shoal_reserve_copies(context, &job->listed, COPY_ROWS, streams ? COPY_COLUMNS : COPY_POINTS,
                         room);
    work_crew *crew = shoal_hire_workers(job);
    range *round = &job->round;
    for (*round = (range){0, 0}; round->end < job->parts && !failed(context);) {
        round->begin = round->end;
        for (int64_t used = 0; round->end < job->parts && used + job->sizes[round->end] <= room;)
            used += job->sizes[round->end++];
        const double begin = (double)round->begin / job->parts;
        shoal_call_part(context, begin, begin);
        if (streams)
            shoal_gather_chunks(job);
        else
            shoal_list_copies(context, &job->deal, job->sizes, *round, &job->listed);
        shoal_call_part(context, begin, (double)round->end / job->parts);
        if (!failed(context))
            shoal_work_through_round(crew);
    }
    shoal_dismiss_workers(crew);
    if (job->rivals > job->plan.rival_room)
        shoal_fail(context, SHOAL_ERROR_MEMORY, "the rivals need more room");
}

static int32_t follow_plan(turn_job *job) {
    shoal_context *context = job->context;
    const shoal_dbscan_options *options = &job->call->options;
    shoal_call_move_to(context, source_of(&job->plan));
    shoal_call_phase(context, "cut", 0.05);
    job->rivals = 0;
    job->can_cut_finer = false;
    job->deal = shoal_open_deal(context, job->call, job->points);
    const input_points *given = &job->deal.source.given;
    const weight_extent weights = options->weights
                                      ? shoal_survey_weights(context, given->weights, given->count)
                                      : (weight_extent){0};
    job->whole = shoal_pose_whole(context, job->call, options->weights ? &weights : NULL);
    shoal_call_move_to(context, job->plan.home);
    job->labels = shoal_stage_room(context, job->call->labels);
    job->core = options->core ? shoal_stage_room(context, options->core) : (shoal_array){0};
    if (failed(context) || !shoal_cut_to_fit(job))
        return 0;

    shoal_call_phase(context, "plant", 0.02);
    shoal_plant_forest(job);
    shoal_call_phase(context, "parts", 0.85);
    const scratch_mark mark = shoal_mark_scratch(context);
    cluster_parts(job);
    shoal_rewind_scratch(context, mark);

    shoal_call_phase(context, "number", 0.08);
    const int32_t clusters = shoal_number_forest(job);
    shoal_move(context, &job->labels, job->call->labels);
    if (options->core)
        shoal_move(context, &job->core, options->core);
    return clusters;
}

turn_outcome shoal_dbscan_in_turns(const turn_request *request) {
    turn_job job = {.context = request->context, .call = request->call, .points = request->points};
    shoal_plan_turns(&job);
    int32_t clusters = 0;
    do
        clusters = follow_plan(&job);
    while (failed(job.context) && shoal_replan_turns(&job));
    shoal_call_move_to(job.context, job.plan.device);
    return (turn_outcome){clusters, job.parts, job.largest, shoal_estimate_need(&job)};
}

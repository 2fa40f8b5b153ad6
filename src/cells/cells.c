/* shoal_cluster_cells: try the tiles, then the general program, and the slots if that finds the
 * cells unsorted. Timed cells go to the slots at once. */
#include "cells/cells.h"

#include "cells/detector.h"
#include "cells/slots/slots.h"
#include "core/array.h"
#include "core/overlap.h"
#include "core/sized.h"
#include "core/staging.h"

#define CELL_LOOP "shoal_reserve_cells"

typedef struct cell_job {
    cells_state state;
    size_t tile_bytes;
} cell_job;

static void plan_tiles(scratch_plan *plan, void *opaque) {
    cell_job *job = opaque;
    shoal_plan_frame(plan, &job->state.frame);
    job->state.counters = PLAN_ARRAY(plan, cell_counters, 1);
    job->state.tile_scratch = plan_bytes(plan, job->tile_bytes);
}

static void plan_everything(scratch_plan *plan, void *job) {
    plan_tiles(plan, job);
    shoal_plan_cell_lists(plan, &((cell_job *)job)->state);
}

static bool place_the_rest(shoal_context *context, cell_job *job) {
    return job->state.records ? !failed(context)
                              : shoal_reserve_planned(context, shoal_plan_cell_lists, &job->state);
}

static program_report run(shoal_context *context, shoal_kernel *program, cells_state *state) {
    return shoal_run_program(context, program, &state->frame, state->count);
}

/* An asynchronous call queues every program, and each sees on the device whether it is needed. */
static program_report find_clusters(shoal_context *context, cell_job *job) {
    cells_state *state = &job->state;
    program_report report = {.fault = NO_FAULT};
    if (!state->timed) {
        shoal_call_phase(context, "tiles", 0.05);
        report = run(context, KERNELS(context, cell_kernels)->cluster_in_tiles, state);
        if (report.left_undone == TILES_GAVE_UP)
            take_back_delivery(context);
        if ((context->asynchronous || report.left_undone != TILES_DONE) &&
            place_the_rest(context, job)) {
            shoal_call_phase(context, "general", 0);
            report = run(context, KERNELS(context, cell_kernels)->cluster_any_cells, state);
        }
    }
    if (state->timed || fault_kind(report.fault) == SHOAL_FAULT_UNSORTED) {
        take_back_delivery(context);
        if (place_the_rest(context, job))
            report = shoal_cluster_in_slots(context, state, NULL);
    } else if (report.fault == NO_FAULT && state->in[CELL_TIME].data &&
               place_the_rest(context, job)) {
        shoal_call_phase(context, "times", 0);
        report = run(context, KERNELS(context, cell_kernels)->find_earliest, state);
    }
    if (report.fault == NO_FAULT && state->out[OUT_EVENT])
        KERNELS(context, cell_kernels)->name_events(context, state, state->count);
    return report;
}

static void cluster(shoal_context *context, cell_problem *problem, cell_job *job,
                    shoal_cell_info *found) {
    cells_state *state = &job->state;
    shoal_open_cells(context, problem, state);
    const shoal_array labels = shoal_stage_output(context, problem->labels);
    state->sets.labels = labels.data;
    shoal_offer_delivery(context, &labels, problem->labels);
    if (!state->timed)
        job->tile_bytes = KERNELS(context, cell_kernels)->tile_bytes(context, state->count);
    if (!shoal_place_planned(context, CELL_LOOP,
                             context->asynchronous ? plan_everything : plan_tiles, job))
        return;

    const program_report report = find_clusters(context, job);
    if (!shoal_check_cell_report(context, state, report))
        return;
    found->n_clusters = (int64_t)report.count;
    shoal_deliver_rest(context, &labels, problem->labels);
    shoal_deliver_measurements(context, problem, found->n_clusters);
    if (problem->options.members && place_the_rest(context, job))
        found->n_cells_in_clusters =
            shoal_list_members(context, *state, (int32_t)report.count, problem->options.offsets,
                               problem->options.members);
}

typedef struct cell_call {
    const shoal_cells *cells;
    const shoal_cell_options *options;
    const shoal_array *labels;
    const shoal_measurements *measurements;
    shoal_cell_info found;
} cell_call;

static void attempt_cells(shoal_context *context, void *opaque) {
    cell_call *call = opaque;
    cell_problem problem;
    if (shoal_read_cell_problem(context, &problem, call->cells, call->options, call->labels,
                                call->measurements) &&
        shoal_choose_cell_device(context, &problem))
        cluster(context, &problem, &(cell_job){0}, &call->found);
}

shoal_status shoal_cluster_cells(shoal_context *context, const shoal_cells *cells,
                                 const shoal_cell_options *options, const shoal_array *labels,
                                 const shoal_measurements *measurements, shoal_cell_info *info) {
    if (!shoal_call_begin(context))
        return SHOAL_ERROR_VALUE;
    cell_call call = {cells, options, labels, measurements, {.n_cells_in_clusters = -1}};
    if (shoal_check_sized(context, "info", info, SIZE_THROUGH(shoal_cell_info, device)))
        shoal_call_attempts(context, attempt_cells, &call);
    call.found.device = context->computes_on;
    return shoal_end_with_info(context, info, &call.found, sizeof call.found);
}

shoal_status shoal_cluster_cells_async(shoal_context *context, const shoal_cells *cells,
                                       const shoal_cell_options *options, const shoal_array *labels,
                                       const shoal_measurements *measurements,
                                       const int64_t *n_cells, shoal_outcome *outcome) {
    if (!shoal_call_begin(context))
        return SHOAL_ERROR_VALUE;
    cell_problem problem;
    cell_job job = {.state = {.frame.outcome = outcome, .n_cells = n_cells}};
    if (shoal_begin_async(context, CELL_LOOP, outcome) &&
        shoal_check_length(context, "n_cells", n_cells) &&
        shoal_read_cell_problem(context, &problem, cells, options, labels, measurements))
        cluster(context, &problem, &job, &(shoal_cell_info){0});
    return shoal_call_end(context);
}

shoal_status shoal_reserve_cells(shoal_context *context, int64_t max_cells,
                                 const shoal_detector *detector) {
    if (!shoal_call_begin(context))
        return SHOAL_ERROR_VALUE;
    if (shoal_check_count(context, "max_cells", max_cells) && shoal_begin_reserving(context)) {
        cell_job largest = {
            .state.count = (int32_t)max_cells,
            .tile_bytes = KERNELS(context, cell_kernels)->tile_bytes(context, (int32_t)max_cells)};
        shoal_set_aside(context, CELL_LOOP, shoal_measure_plan(plan_everything, &largest));
        shoal_detector_tables(context, detector);
        KERNELS(context, cell_kernels)->cluster_in_tiles(context, NULL, 0);
        KERNELS(context, cell_kernels)->cluster_any_cells(context, NULL, 0);
        KERNELS(context, cell_kernels)->find_earliest(context, NULL, 0);
        KERNELS(context, cell_kernels)->name_events(context, NULL, 0);
    }
    return shoal_call_end(context);
}

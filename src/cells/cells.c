/* shoal_cluster_cells: try the tiles, then the general program, and sort only if that asks
 * for it. */
#include "cells/cells.h"

#include <inttypes.h>

#include "cells/detector.h"
#include "core/array.h"
#include "core/sized.h"
#include "core/staging.h"

#define CELL_LOOP "shoal_reserve_cells"

/* What a GPU saves one thread on a cell that must be sorted. On sorted cells the bus eats
 * the gain. */
#define TIMED_CELL_SECONDS 2e-7

static const shoal_cell_options default_options = {.connectivity = 8,
                                                   .diameter = SHOAL_DIAMETER_CHANNEL1,
                                                   .threshold = -INFINITY,
                                                   .time_window = INFINITY};

void shoal_cell_options_init(shoal_cell_options *options, size_t size) {
    shoal_write_sized(options, size, &default_options, sizeof default_options);
}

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

/* What the tiles do without. */
static void plan_the_rest(scratch_plan *plan, void *opaque) {
    cells_state *state = &((cell_job *)opaque)->state;
    const int64_t cells = SHOAL_MAX(state->count, 1), words = bitmap_words(cells);
    state->sets.parent = PLAN_ARRAY(plan, int32_t, cells);
    state->sets.sizes = PLAN_ARRAY(plan, int32_t, cells);
    state->sets.roots = PLAN_ARRAY(plan, bitmap_word, words);
    state->module_starts = PLAN_ARRAY(plan, bitmap_word, words);
    state->kept = PLAN_ARRAY(plan, bitmap_word, words);
    state->records = PLAN_ARRAY(plan, cell_record, cells);
    state->large = PLAN_ARRAY(plan, large_cluster, divide_up(cells, PIECE_CELLS));
    /* Each of these is done with before the next of its line is written. */
    state->sets.places = state->origins = PLAN_ARRAY(plan, int32_t, cells);
    state->keys = PLAN_ARRAY(plan, uint64_t, cells);
    state->first_runs = (uint32_t *)state->keys;
    state->sets.extents = (bitmap_word *)state->keys;
}

static void plan_everything(scratch_plan *plan, void *job) {
    plan_tiles(plan, job);
    plan_the_rest(plan, job);
}

static bool place_the_rest(shoal_context *context, cell_job *job) {
    return job->state.records ? !failed(context)
                              : shoal_reserve_planned(context, plan_the_rest, job);
}

static bool check_report(shoal_context *context, const cells_state *state, program_report report) {
    const shoal_fault kind = fault_kind(report.fault);
    const char *const complaints[] = {
        [SHOAL_FAULT_VALUE] = "an activation that is negative, or not finite as a float32",
        [SHOAL_FAULT_MODULE] = "a module that is not in the detector",
        [SHOAL_FAULT_CHANNEL] = state->detector.slots ? "a channel outside its module's design"
                                                      : "a channel outside -2^31 + 1 to 2^31 - 2",
        [SHOAL_FAULT_TIME] = "a time that is NaN or infinite",
    };
    if (kind == SHOAL_FAULT_ROOM)
        shoal_fail(context, SHOAL_ERROR_VALUE,
                   "there are %" PRIu64 " clusters, but the outputs have room for %" PRId64,
                   report.count, state->room);
    else if (complaints[kind])
        shoal_fail(context, SHOAL_ERROR_VALUE, "cell %" PRId64 " has %s", fault_index(report.fault),
                   complaints[kind]);
    return !failed(context);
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
        state->tiles_ran = true;
        if ((context->asynchronous || report.left_undone != TILES_DONE) &&
            place_the_rest(context, job)) {
            shoal_call_phase(context, "general", 0);
            report = run(context, KERNELS(context, cell_kernels)->cluster_any_cells, state);
        }
    }
    const bool needs_sort = state->timed || fault_kind(report.fault) == SHOAL_FAULT_UNSORTED;
    if (needs_sort && place_the_rest(context, job) && shoal_sort_cells(context, state)) {
        state->tiles_ran = false;
        shoal_call_phase(context, "general", 0);
        report = run(context, KERNELS(context, cell_kernels)->cluster_any_cells, state);
    }
    if (report.fault == NO_FAULT && state->in[CELL_TIME].data && place_the_rest(context, job)) {
        shoal_call_phase(context, "times", 0);
        report = run(context, KERNELS(context, cell_kernels)->find_earliest, state);
    }
    return report;
}

static void apply_options(shoal_context *context, const cell_problem *problem, cells_state *state) {
    const shoal_cell_options *options = &problem->options;
    state->count = (int32_t)problem->count;
    state->room = problem->room;
    state->detector = shoal_detector_tables(context, options->detector);
    state->threshold = shoal_threshold_for(problem->in[CELL_ACTIVATION], options->threshold);
    state->timed = options->time_window < INFINITY && problem->count > 0;
    state->window = options->time_window;
    state->latest_delay = state->window < 0x1p64 ? (uint64_t)ceil(state->window) - 1 : UINT64_MAX;
    state->joins_corners = options->connectivity == 8;
    state->diameter = options->diameter;
    state->sets.min_size = 1;
}

static void cluster(shoal_context *context, const cell_problem *problem, cell_job *job,
                    shoal_cell_info *found) {
    cells_state *state = &job->state;
    apply_options(context, problem, state);
    for (int k = 0; k < CELL_COLUMNS; k++)
        state->in[k] = shoal_stage_column(context, problem->in[k]);
    const shoal_array labels = shoal_stage_output(context, problem->labels);
    state->sets.labels = labels.data;
    shoal_array staged[CELL_OUTPUTS];
    for (int k = 0; k < CELL_OUTPUTS; k++)
        if (problem->out[k]) {
            staged[k] = shoal_stage_output(context, problem->out[k]);
            state->out[k] = staged[k].data;
            state->wants_details |= k < OUT_LOCAL || k > OUT_DIAMETER;
        }
    job->tile_bytes = KERNELS(context, cell_kernels)->tile_bytes(context, state->count);
    if (!shoal_place_planned(context, CELL_LOOP,
                             context->asynchronous ? plan_everything : plan_tiles, job))
        return;

    const program_report report = find_clusters(context, job);
    if (!check_report(context, state, report))
        return;
    found->n_clusters = (int64_t)report.count;
    shoal_deliver_rows(context, &labels, problem->labels, state->count);
    for (int k = 0; k < CELL_OUTPUTS; k++)
        shoal_deliver_rows(context, &staged[k], problem->out[k], found->n_clusters);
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
    cell_problem problem = {.options = default_options};
    if (shoal_read_cell_problem(context, &problem, call->cells, call->options, call->labels,
                                call->measurements) &&
        shoal_call_choose_device(context, problem.options.time_window < INFINITY
                                              ? TIMED_CELL_SECONDS * (double)problem.count
                                              : 0))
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
    cell_problem problem = {.options = default_options};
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
    }
    return shoal_call_end(context);
}

/* The driver of a stream's calls: see state.h. */
#include "cells/stream/stream.h"

#include <float.h>
#include <inttypes.h>

#include "cells/slots/slots.h"
#include "core/buffer.h"
#include "core/call.h"
#include "core/device.h"
#include "core/overlap.h"
#include "core/sized.h"
#include "core/staging.h"

typedef struct stream_job {
    stream_state state;
    shoal_context *context;
    stream_call *call;
    const stream_kernels *kernels;
} stream_job;

/* ---- Memory ---- */

static cell_columns plan_columns(scratch_plan *plan, int32_t count) {
    cell_columns columns;
    columns.modules = PLAN_ARRAY(plan, uint64_t, count);
    columns.times = PLAN_ARRAY(plan, uint64_t, count);
    for (int axis = 0; axis < 2; axis++)
        columns.channels[axis] = PLAN_ARRAY(plan, int32_t, count);
    columns.weights = PLAN_ARRAY(plan, float, count);
    return columns;
}

static void plan_call(scratch_plan *plan, void *opaque) {
    stream_job *job = opaque;
    stream_state *state = &job->state;
    const int32_t count = state->cells.count;
    shoal_plan_frame(plan, &state->cells.frame);
    shoal_plan_cell_lists(plan, &state->cells);
    state->cells.counters = PLAN_ARRAY(plan, cell_counters, 1);
    state->cells.sets.labels = PLAN_ARRAY(plan, int32_t, count);
    state->columns = plan_columns(plan, count);
    state->counters = PLAN_ARRAY(plan, stream_counters, 1);
    state->open = PLAN_ARRAY(plan, bitmap_word, bitmap_words(count));
    state->folded = PLAN_ARRAY(plan, bitmap_word, bitmap_words(count));
    state->held = PLAN_ARRAY(plan, bitmap_word, bitmap_words(count));
    state->asleep = PLAN_ARRAY(plan, bitmap_word, bitmap_words(job->state.items));
    state->labelled = PLAN_ARRAY(plan, bitmap_word, bitmap_words(job->state.items));
}

static void plan_held(scratch_plan *plan, void *opaque) {
    stream_job *job = opaque;
    held_cells *held = &job->state.after;
    held->columns = plan_columns(plan, held->count);
    held->anchors = PLAN_ARRAY(plan, int32_t, held->count);
    held->folded = PLAN_ARRAY(plan, folded_cluster, held->folded_count);
    if (job->state.gives_labels) {
        held->numbers = PLAN_ARRAY(plan, int64_t, held->count);
        held->sleeper_numbers = PLAN_ARRAY(plan, int64_t, held->sleeper_count);
        held->sleeper_anchors = PLAN_ARRAY(plan, int32_t, held->sleeper_count);
    }
}

/* In the buffer that is not in use, so that a failure loses nothing. It gets room to spare, and
 * gives that back when a burst has passed. */
static bool place_held(stream_job *job) {
    enum { SPARE_BYTES = 1 << 16, MOST_EXCESS = 8 };
    shoal_context *context = job->context;
    stream_history *next = &job->call->next;
    shoal_buffer **buffer = &job->call->stream->buffers[next->side ^= 1];
    const size_t needed = shoal_measure_plan(plan_held, job);
    const shoal_array *old = shoal_buffer_array(*buffer);
    if (!old || !same_device(old->device, context->computes_on) || (size_t)old->shape[0] < needed ||
        (size_t)old->shape[0] > MOST_EXCESS * (needed + SPARE_BYTES)) {
        shoal_array like = shoal_vector(NULL, SHOAL_UINT8, (int64_t)(needed / 2 * 3 + SPARE_BYTES));
        like.device = context->computes_on;
        shoal_buffer_destroy(*buffer);
        *buffer = shoal_new_buffer(context, &context->allocator, &like);
    }
    if (*buffer)
        plan_held(&(scratch_plan){.base = (uintptr_t)shoal_buffer_array(*buffer)->data}, job);
    return !failed(context);
}

/* ---- Time ---- */

static double float_lag(uint64_t time, uint64_t latest) {
    return from_ordered_bits(latest) - from_ordered_bits(time);
}

static bool is_late(const stream_call *call, uint64_t time, uint64_t latest) {
    const double lateness = call->stream->lateness;
    if (is_float_dtype(call->next.time_dtype))
        return float_lag(time, latest) > lateness;
    return time < latest && lateness < 0x1p64 && latest - time > (uint64_t)lateness;
}

/* The least key that is not late, by the very rule that refuses one. */
static uint64_t horizon_of(const stream_call *call) {
    const uint64_t latest = call->next.latest;
    uint64_t low = is_float_dtype(call->next.time_dtype) ? ordered_bits(-DBL_MAX) : 0,
             high = latest;
    while (low < high) {
        const uint64_t middle = low + (high - low) / 2;
        if (is_late(call, middle, latest))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool check_lateness(stream_job *job) {
    stream_call *call = job->call;
    const stream_history *history = &call->stream->history;
    stream_counters counters = {0};
    if (call->problem.count == 0)
        return true;
    job->context->backend->fetch(job->context, &counters, job->state.counters, sizeof counters);
    if (history->time_dtype && is_late(call, counters.earliest, history->latest)) {
        const uint64_t lag = history->latest - counters.earliest;
        const double needed = is_float_dtype(history->time_dtype)
                                  ? float_lag(counters.earliest, history->latest)
                                  : (double)lag;
        return shoal_fail(
            job->context, SHOAL_ERROR_VALUE,
            "a cell lies more than %.17g behind the latest time so far; lateness must "
            "be at least %.17g",
            call->stream->lateness, needed);
    }
    call->next.latest = SHOAL_MAX(history->latest, ~counters.inverted_latest);
    return !failed(job->context);
}

/* ---- Phases ---- */

static bool open_columns(stream_job *job) {
    stream_state *state = &job->state;
    cells_state *cells = &state->cells;
    const stream_history *next = &job->call->next;
    *cells = state->chunk;
    cells->count += state->before.count;
    cells->timed = true;
    cells->threshold =
        job->call->stream->options.threshold > -INFINITY ? STREAM_THRESHOLD : -INFINITY;
    job->state.items = cells->count + state->before.sleeper_count;
    if (!shoal_reserve_planned(job->context, plan_call, job))
        return false;
    const cell_columns *columns = &state->columns;
    const shoal_dtype times = is_float_dtype(next->time_dtype)   ? SHOAL_FLOAT64
                              : next->time_dtype == SHOAL_UINT64 ? SHOAL_UINT64
                                                                 : SHOAL_INT64;
    cells->in[CELL_MODULE] = (column){(char *)columns->modules, sizeof(uint64_t), SHOAL_UINT64};
    cells->in[CELL_TIME] = (column){(char *)columns->times, sizeof(uint64_t), times};
    cells->in[CELL_ACTIVATION] = (column){(char *)columns->weights, sizeof(float), SHOAL_FLOAT32};
    for (int axis = 0; axis < 1 + next->has_channel1; axis++)
        cells->in[CELL_CHANNEL0 + axis] =
            (column){(char *)columns->channels[axis], sizeof(int32_t), SHOAL_INT32};
    return true;
}

static bool cluster_cells(stream_job *job) {
    shoal_context *context = job->context;
    stream_state *state = &job->state;
    shoal_call_phase(context, "take in", 0.05);
    const int64_t batches = divide_up(state->cells.count, INTAKE_BATCH),
                  early = shoal_begin_ahead(context, state->chunk.in, CELL_COLUMNS, batches,
                                            INTAKE_BATCH);
    context->backend->fill(context, state->counters, 0xff, sizeof *state->counters);
    shoal_launch_in_two(context, job->kernels->take_in, state, early, batches);
    const cell_bonds bonds = {state->before.anchors, state->before.count};
    program_report report = shoal_cluster_in_slots(context, &state->cells, &bonds);
    if (report.fault != NO_FAULT)
        report.fault = fault_at(fault_index(report.fault) - bonds.count, fault_kind(report.fault));
    job->state.clusters = (int32_t)report.count;
    job->kernels->unfold_clusters(context, state,
                                  report.fault == NO_FAULT && state->before.folded_count > 0);
    return shoal_check_cell_report(context, &state->cells, report);
}

static stream_counters sort_out(stream_job *job) {
    shoal_context *context = job->context;
    stream_state *state = &job->state;
    stream_counters found = {0};
    shoal_call_phase(context, "close", 0.05);
    state->horizon = horizon_of(job->call);
    job->kernels->sort_out(context, state, state->items);
    context->backend->fetch(context, &found, state->counters, sizeof found);
    return found;
}

static bool check_room(const stream_job *job) {
    const stream_call *call = job->call;
    const shoal_stream_outputs *outputs = &call->outputs;
    const int64_t rows = call->found.n_clusters, hits = call->found.n_hits;
    if (outputs->hits && hits > SHOAL_MIN(outputs->hits->shape[0], outputs->labels->shape[0]))
        return shoal_fail(job->context, SHOAL_ERROR_VALUE,
                          "%" PRId64 " cells get labels, but hits or labels is shorter", hits);
    const uint64_t fault = rows > call->problem.room ? fault_at(rows, SHOAL_FAULT_ROOM) : NO_FAULT;
    return shoal_check_cell_report(job->context, &job->state.cells,
                                   (program_report){.count = (uint64_t)rows, .fault = fault});
}

static void pass_numbers_on(stream_job *job) {
    shoal_context *context = job->context;
    const shoal_stream_outputs *outputs = &job->call->outputs;
    const shoal_array *const lists[] = {outputs->hits, outputs->labels};
    const shoal_array staged[] = {shoal_stage_room(context, lists[0]),
                                  shoal_stage_room(context, lists[1])};
    job->state.hits = staged[0].data;
    job->state.labels = staged[1].data;
    shoal_launch_last_filter(context, job->kernels->pass_number_on, &job->state, job->state.items,
                             &staged[0], job->call->found.n_hits);
    shoal_deliver_columns(context, staged, lists, COUNT_OF(lists), job->call->found.n_hits);
}

static void pass_on(stream_job *job, stream_counters counters) {
    shoal_context *context = job->context;
    stream_call *call = job->call;
    stream_state *state = &job->state;
    call->found.n_clusters = job->state.clusters - counters.open;
    call->found.n_hits = counters.labelled;
    state->after = (held_cells){.count = counters.held,
                                .folded_count = counters.folded,
                                .sleeper_count = counters.sleepers};
    if (!check_room(job) || !place_held(job))
        return;
    job->kernels->pass_cluster_on(context, state, job->state.clusters);
    shoal_note_measured(context, &call->problem);
    job->kernels->hold_cell(context, state, state->cells.count);
    shoal_deliver_measurements(context, &call->problem, call->found.n_clusters);
    if (call->stream->gives_labels)
        pass_numbers_on(job);
    call->next.held = state->after;
    call->next.cells += call->problem.count;
    call->next.clusters += call->found.n_clusters;
    call->next.open_clusters = counters.open;
}

static void attempt_call(shoal_context *context, void *opaque) {
    stream_call *call = opaque;
    if (!shoal_read_stream_call(context, call))
        return;
    const stream_history *history = &call->stream->history;
    call->next = *history;
    call->next.is_finished = call->finishes;
    call->found = (shoal_stream_info){.first_cluster = history->clusters};
    if (call->problem.count == 0 && !(call->finishes && history->held.count > 0))
        return;
    if (!history->time_dtype) {
        call->next.time_dtype = call->problem.time_dtype;
        call->next.has_channel1 = call->problem.in[CELL_CHANNEL1] != NULL;
        call->next.device = context->computes_on;
    }
    stream_job job = {.state = {.before = history->held,
                                .finishes = call->finishes,
                                .gives_labels = call->stream->gives_labels,
                                .first_cluster = history->clusters,
                                .first_number = history->cells},
                      .context = context,
                      .call = call,
                      .kernels = KERNELS(context, stream_kernels)};
    shoal_open_cells(context, &call->problem, &job.state.chunk);
    if (open_columns(&job) && cluster_cells(&job) && check_lateness(&job))
        pass_on(&job, sort_out(&job));
}

static shoal_status run_call(shoal_context *context, stream_call *call, shoal_stream_info *info) {
    if (!shoal_call_begin(context))
        return SHOAL_ERROR_VALUE;
    if (shoal_check_sized(context, "info", info, SIZE_THROUGH(shoal_stream_info, device)))
        shoal_call_attempts(context, attempt_call, call);
    call->found.n_open_clusters = call->next.open_clusters;
    call->found.n_held_cells = (int64_t)call->next.held.count + call->next.held.sleeper_count;
    call->found.device = context->computes_on;
    if (shoal_end_with_info(context, info, &call->found, sizeof call->found) == SHOAL_OK)
        call->stream->history = call->next;
    return context->status;
}

shoal_status shoal_cell_stream_push(shoal_context *context, shoal_cell_stream *stream,
                                    const shoal_cells *cells, const shoal_stream_outputs *outputs,
                                    shoal_stream_info *info) {
    return run_call(
        context, &(stream_call){.stream = stream, .cells = cells, .given_outputs = outputs}, info);
}

shoal_status shoal_cell_stream_finish(shoal_context *context, shoal_cell_stream *stream,
                                      const shoal_stream_outputs *outputs,
                                      shoal_stream_info *info) {
    return run_call(context,
                    &(stream_call){.stream = stream, .finishes = true, .given_outputs = outputs},
                    info);
}

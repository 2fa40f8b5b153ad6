/* shoal_radius_graph: count each row, scan, fill the rows, and sort them. */
#include <inttypes.h>

#include "core/sized.h"
#include "core/staging.h"
#include "core/values.h"
#include "neighbors/search.h"
#include "primitives/csr/csr.h"

/* Rows that max_neighbors cuts are first found whole, in batches of at most this many neighbours a
 * point, or the second number if that is more. */
enum { BATCH_NEIGHBORS_PER_POINT = 16, LEAST_BATCH_NEIGHBORS = 1 << 20 };

static const shoal_radius_options default_options = {.max_neighbors = INT64_MAX};

void shoal_radius_options_init(shoal_radius_options *options, size_t size) {
    shoal_write_sized(options, size, &default_options, sizeof default_options);
}

typedef struct graph_job {
    const shoal_array *points;
    shoal_radius_options options;
    point_space space;
    int64_t rows, edges, found; /* `found` counts the rows before they are cut */
    neighbor_search search;
    row_state state;
} graph_job;

static bool read_arguments(shoal_context *context, graph_job *job,
                           const shoal_radius_options *options, const shoal_radius_info *info) {
    job->options = default_options;
    if (!shoal_read_sized(context, "options", &job->options, sizeof job->options, options,
                          SIZE_THROUGH(shoal_radius_options, include_self)) ||
        !shoal_check_sized(context, "info", info, SIZE_THROUGH(shoal_radius_info, device)) ||
        !shoal_check_radius(context, "radius", job->options.radius) ||
        !shoal_check_at_least_one(context, "max_neighbors", job->options.max_neighbors) ||
        !shoal_read_space(context, &job->space, job->options.space, job->points))
        return false;
    const shoal_array *queries = job->options.queries;
    if (queries && !shoal_check_queries(context, &job->space, job->points, queries))
        return false;
    job->rows = (queries ? queries : job->points)->shape[0];
    return job->space.given.on_nan == SHOAL_NAN_IS_ERROR ||
           shoal_fail(context, SHOAL_ERROR_VALUE, "a radius graph has no noise; leave on_nan out");
}

/* Checks the one output that the caller provides, and chooses the device. */
static bool begin_work(shoal_context *context, const graph_job *job, const char *name,
                       const shoal_array *output, shoal_array like) {
    const named_array arrays[] = {
        {name, output},
        {"points", job->points},
        {"queries", job->options.queries},
        {"groups", job->space.given.groups},
        {"the queries' groups", job->options.queries ? job->space.given.query_groups : NULL}};
    return shoal_check_output(context, name, output, &like) &&
           shoal_check_all_apart(context, arrays, COUNT_OF(arrays), 1) &&
           shoal_call_choose_device(context,
                                    shoal_estimate_search_seconds(job->points->shape[0], job->rows,
                                                                  dimensions_of(job->points)));
}

static void plan_rows(scratch_plan *plan, void *opaque) {
    graph_job *job = opaque;
    job->search.state.counts = PLAN_ARRAY(plan, int32_t, job->rows);
    if (job->state.degrees)
        job->state.offsets = PLAN_ARRAY(plan, int64_t, job->rows + 1);
    if (!job->state.degrees && job->state.max_neighbors < job->points->shape[0]) {
        job->search.state.offsets = PLAN_ARRAY(plan, int64_t, job->rows + 1);
        job->search.state.bounds = PLAN_ARRAY(plan, double, job->rows);
    }
}

static bool open_search(shoal_context *context, graph_job *job) {
    const shoal_array *given_queries = job->options.queries;
    shoal_open_space(context, &job->space);
    space_state points = shoal_stage_in_space(context, &job->space, job->points, false), queries;
    if (given_queries)
        queries = shoal_stage_in_space(context, &job->space, given_queries, true);
    const distance_rule rule = job->space.rule;
    return shoal_prepare_points(context, "points", &points) &&
           (!given_queries || shoal_prepare_points(context, "queries", &queries)) &&
           shoal_open_search(context, &job->search, &points.given,
                             given_queries ? &queries.given : NULL, rule,
                             bound_of(rule.metric, job->options.radius));
}

/* Fills in the offsets and their totals. */
static void count_rows(shoal_context *context, graph_job *job) {
    const shoal_radius_options *options = &job->options;
    search_state *search = &job->search.state;
    row_state *rows = &job->state;
    const bool has_pairs = job->rows > 0 && job->points->shape[0] > 0;
    if (has_pairs && !open_search(context, job))
        return;
    rows->max_neighbors = (int32_t)SHOAL_MIN(options->max_neighbors, INT32_MAX);
    search->limit = rows->degrees ? rows->max_neighbors : INT32_MAX;
    search->enough = rows->max_neighbors;
    search->first_count = options->include_self && !options->queries;
    shoal_reserve_planned(context, plan_rows, job);

    shoal_call_phase(context, "count", 0.4);
    if (has_pairs)
        shoal_run_pass(context, &job->search, PASS_COUNT);
    else
        context->backend->fill(context, search->counts, 0, sizeof(int32_t) * (size_t)job->rows);
    rows->search = *search;
    KERNELS(context, search_kernels)->write_degree(context, rows, job->rows);
    job->found = job->edges = shoal_sum_lengths(context, rows->offsets, job->rows);
    if (search->offsets)
        job->found = shoal_sum_lengths(context, (int64_t *)search->offsets, job->rows);
    else
        search->offsets = rows->offsets;
}

static int64_t fetch_offset(shoal_context *context, const search_state *search, int64_t row) {
    int64_t offset = 0;
    context->backend->fetch(context, &offset, search->offsets + row, sizeof offset);
    return offset;
}

/* Moves on to as many rows as have `room` neighbours. Any one row has fewer. */
static void next_batch(shoal_context *context, graph_job *job, int64_t room) {
    search_state *search = &job->search.state;
    int64_t fitting = search->batch.begin = search->batch.end, too_many = job->rows + 1;
    search->first_offset = fetch_offset(context, search, fitting);
    for (int64_t end = job->rows; too_many - fitting > 1; end = (fitting + too_many) / 2)
        *(fetch_offset(context, search, end) - search->first_offset <= room ? &fitting
                                                                            : &too_many) = end;
    search->batch.end = (int32_t)fitting;
}

static void fill_batch(shoal_context *context, graph_job *job) {
    const range batch = job->search.state.batch;
    shoal_run_pass(context, &job->search, PASS_FILL);
    job->state.search = job->search.state;
    KERNELS(context, search_kernels)->finish_row(context, &job->state, batch.end - batch.begin);
}

static void fill_rows(shoal_context *context, graph_job *job) {
    search_state *search = &job->search.state;
    shoal_call_phase(context, "fill", 0.5);
    if (job->found == job->edges) {
        search->neighbors = job->state.neighbors;
        fill_batch(context, job);
        return;
    }
    const int64_t most =
        SHOAL_MAX(BATCH_NEIGHBORS_PER_POINT * job->points->shape[0], LEAST_BATCH_NEIGHBORS);
    const size_t room = (size_t)SHOAL_MIN(job->found, most);
    search->neighbors = shoal_reserve(context, context->computes_on, sizeof(int32_t) * room);
    job->state.nearness = shoal_reserve(context, context->computes_on, sizeof(uint64_t) * room);
    for (search->batch.end = 0; search->batch.end < job->rows && shoal_call_poll(context, 0);) {
        next_batch(context, job, (int64_t)room);
        shoal_call_part(context, (double)search->batch.begin / (double)job->rows,
                        (double)search->batch.end / (double)job->rows);
        fill_batch(context, job);
    }
}

static void build_graph(shoal_context *context, graph_job *job, const shoal_array *offsets,
                        shoal_buffer **buffers[2]) {
    const shoal_array staged_offsets = shoal_stage_output(context, offsets);
    job->state.offsets = staged_offsets.data;
    count_rows(context, job);
    shoal_array staged[2] = {shoal_vector(NULL, SHOAL_INT32, job->edges),
                             shoal_vector(NULL, SHOAL_FLOAT64, job->edges)};
    staged[0].device = staged[1].device = offsets->device;
    if (!shoal_allocate_edges(context, job->edges, staged, buffers))
        return;
    for (int k = 0; k < 2 && buffers[k]; k++)
        staged[k] = shoal_stage_output(context, shoal_buffer_array(*buffers[k]));
    job->state.neighbors = staged[0].data;
    job->state.distances = staged[1].data;
    if (job->edges > 0)
        fill_rows(context, job);
    shoal_move(context, &staged_offsets, offsets);
    for (int k = 0; k < 2 && buffers[k]; k++)
        shoal_move(context, &staged[k], shoal_buffer_array(*buffers[k]));
}

/* The caller's arguments. The output is the offsets, or the degrees. */
typedef struct graph_call {
    const shoal_array *points, *output;
    const shoal_radius_options *options;
    shoal_radius_info *info;
    shoal_buffer **buffers[2];
    int64_t edges;
} graph_call;

static void attempt_graph(shoal_context *context, void *opaque) {
    graph_call *call = opaque;
    graph_job job = {.points = call->points};
    shoal_drop_buffers(call->buffers);
    if (read_arguments(context, &job, call->options, call->info) &&
        begin_work(context, &job, "offsets", call->output,
                   shoal_vector(NULL, SHOAL_INT64, job.rows + 1)))
        build_graph(context, &job, call->output, call->buffers);
    call->edges = job.edges;
}

static void attempt_degrees(shoal_context *context, void *opaque) {
    graph_call *call = opaque;
    graph_job job = {.points = call->points};
    if (!read_arguments(context, &job, call->options, call->info) ||
        !begin_work(context, &job, "degrees", call->output,
                    shoal_vector(NULL, SHOAL_INT32, job.rows)) ||
        job.rows == 0)
        return;
    const shoal_array staged = shoal_stage_output(context, call->output);
    job.state.degrees = staged.data;
    count_rows(context, &job);
    shoal_move(context, &staged, call->output);
    call->edges = job.edges;
}

static shoal_status end_call(shoal_context *context, graph_call *call) {
    const shoal_radius_info found = {.n_edges = call->edges, .device = context->computes_on};
    if (shoal_end_with_info(context, call->info, &found, sizeof found) != SHOAL_OK)
        shoal_drop_buffers(call->buffers);
    return context->status;
}

shoal_status shoal_radius_graph(shoal_context *context, const shoal_array *points,
                                const shoal_radius_options *options, const shoal_array *offsets,
                                shoal_buffer **neighbors, shoal_buffer **distances,
                                shoal_radius_info *info) {
    if (!shoal_call_begin(context))
        return SHOAL_ERROR_VALUE;
    graph_call call = {points, offsets, options, info, .buffers = {neighbors, distances}};
    for (int k = 0; k < 2; k++)
        if (call.buffers[k])
            *call.buffers[k] = NULL;
    if (neighbors)
        shoal_call_attempts(context, attempt_graph, &call);
    else
        shoal_fail(context, SHOAL_ERROR_VALUE, "neighbors is NULL; it must receive the new buffer");
    return end_call(context, &call);
}

shoal_status shoal_radius_degrees(shoal_context *context, const shoal_array *points,
                                  const shoal_radius_options *options, const shoal_array *degrees,
                                  shoal_radius_info *info) {
    if (!shoal_call_begin(context))
        return SHOAL_ERROR_VALUE;
    graph_call call = {points, degrees, options, .info = info};
    shoal_call_attempts(context, attempt_degrees, &call);
    return end_call(context, &call);
}

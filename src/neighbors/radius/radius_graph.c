/* shoal_radius_graph and shoal_radius_degrees, of points or of an index: count each row, scan, fill
 * the rows, and sort them. */
#include "core/overlap.h"
#include "core/sized.h"
#include "core/staging.h"
#include "core/values.h"
#include "neighbors/nearest/nearest.h"
#include "neighbors/products/pairs.h"
#include "neighbors/radius/state.h"
#include "neighbors/source.h"
#include "neighbors/walk/aim.h"
#include "primitives/csr/csr.h"

static const shoal_radius_options default_options = {.max_neighbors = INT64_MAX};

void shoal_radius_options_init(shoal_radius_options *options, size_t size) {
    shoal_write_sized(options, size, &default_options, sizeof default_options);
}

/* The caller's arguments. */
typedef struct graph_call {
    point_source source;
    const shoal_radius_options *options;
    const shoal_array *output; /* the offsets, or the degrees */
    shoal_buffer **buffers[2];
    int64_t edges;
} graph_call;

typedef struct graph_job {
    point_source source;
    shoal_radius_options options;
    int64_t rows; /* once the source is open, only those that the mask leaves */
    radius_state state;
    bool by_products;
    pair_source pairs;
} graph_job;

static bool read_arguments(shoal_context *context, graph_job *job,
                           const shoal_radius_options *given) {
    const shoal_radius_options *options = &job->options;
    job->options = default_options;
    job->source.takes_times = true;
    if (!shoal_read_sized(context, "options", &job->options, sizeof job->options, given,
                          SIZE_THROUGH(shoal_radius_options, include_self)))
        return false;
    if (options->radius == INFINITY && options->max_neighbors == INT64_MAX)
        return shoal_fail(context, SHOAL_ERROR_VALUE,
                          "radius is infinite, which needs max_neighbors");
    if ((options->radius != INFINITY && !shoal_check_radius(context, "radius", options->radius)) ||
        !shoal_check_at_least_one(context, "max_neighbors", options->max_neighbors) ||
        !shoal_read_source(context, &job->source, options->space, options->queries))
        return false;
    job->rows = rows_of_source(&job->source);
    return job->source.space.given.on_nan == SHOAL_NAN_IS_ERROR ||
           shoal_fail(context, SHOAL_ERROR_VALUE, "a radius graph has no noise; leave on_nan out");
}

/* Checks the one output that the caller provides, and chooses the device. */
static bool begin_work(shoal_context *context, const graph_job *job, named_array output,
                       shoal_array like) {
    return shoal_check_output(context, output.name, output.array, &like) &&
           shoal_check_apart_from_source(context, &job->source, &output, 1) &&
           shoal_choose_source_device(context, &job->source);
}

static void plan_rows(scratch_plan *plan, void *opaque) {
    graph_job *job = opaque;
    radius_state *state = &job->state;
    state->counts = PLAN_ARRAY(plan, int32_t, job->rows);
    const bool has_all = job->rows == state->all_rows;
    state->offsets = has_all && state->all_offsets ? state->all_offsets
                                                   : PLAN_ARRAY(plan, int64_t, job->rows + 1);
}

/* The graph is made of the points that are left, and gets the caller's rows at the end. */
static void set_names_aside(graph_job *job) {
    radius_state *state = &job->state;
    point_set *points = &state->search.tree.points;
    state->names = points->names;
    state->all_rows = job->rows;
    points->names = state->search.queries.names = NULL;
    if (!job->options.queries)
        job->rows = points->input.count;
    state->kept_rows = (int32_t)job->rows;
}

/* Fills in the offsets, and returns their total. */
static int64_t count_rows(shoal_context *context, graph_job *job) {
    const radius_kernels *kernels = KERNELS(context, radius_kernels);
    const shoal_radius_options *options = &job->options;
    radius_state *state = &job->state;
    const bool has_pairs =
        job->rows > 0 && shoal_open_source(context, &job->source, &state->search);
    set_names_aside(job);
    state->own = options->include_self && !options->queries;
    state->cap = (int32_t)SHOAL_MIN(options->max_neighbors, INT32_MAX);
    state->limit = state->cap + (!state->all_degrees && state->cap < INT32_MAX);
    shoal_reserve_planned(context, plan_rows, job);
    if (has_pairs) {
        shoal_search_within(
            &state->search,
            fmin(bound_of(job->source.space.rule.metric, options->radius), DBL_MAX));
        job->by_products = shoal_open_pairs(context, &job->pairs, &state->search);
    }

    shoal_call_phase(context, "count", options->max_neighbors == INT64_MAX ? 0.45 : 0.05);
    if (has_pairs && !job->by_products)
        shoal_walk(context, kernels->count_in_tree, &state->search);
    else
        kernels->begin_row(context, state, job->rows);
    if (job->by_products)
        shoal_visit_pairs(context, &job->pairs, kernels->count_pair, state, &state->batch);
    kernels->write_length(context, state, job->rows);
    const int64_t edges = shoal_sum_lengths(context, state->offsets, job->rows);
    if (state->all_degrees)
        shoal_launch_last(context, kernels->spread_row, state, state->all_rows, state->all_degrees,
                          sizeof *state->all_degrees);
    else if (job->rows < state->all_rows)
        kernels->spread_row(context, state, state->all_rows);
    return edges;
}

static void plan_capped(scratch_plan *plan, void *opaque) {
    radius_state *state = opaque;
    state->capped_count = PLAN_ARRAY(plan, int32_t, 1);
    state->capped = PLAN_ARRAY(plan, int32_t, state->search.count);
}

static void fill_capped_rows(shoal_context *context, radius_state *state) {
    int32_t count = 0;
    shoal_reserve_planned(context, plan_capped, state);
    context->backend->fill(context, state->capped_count, 0, sizeof count);
    KERNELS(context, radius_kernels)->note_if_capped(context, state, state->search.count);
    context->backend->fetch(context, &count, state->capped_count, sizeof count);
    nearest_state nearest = {
        .search = state->search,
        .k = state->cap - state->own,
        .out = {state->neighbors, .offsets = state->offsets, .leads_itself = state->own}};
    shoal_choose_queries(context, &nearest.search, state->capped, count);
    if (count > 0)
        shoal_find_nearest(context, nearest, state->search.bound, USUAL_NEAREST_SHARE);
}

static void fill_rows(shoal_context *context, graph_job *job) {
    const radius_kernels *kernels = KERNELS(context, radius_kernels);
    radius_state *state = &job->state;
    shoal_call_phase(context, "fill", job->options.max_neighbors == INT64_MAX ? 0.35 : 0.02);
    if (job->by_products) {
        state->listed =
            shoal_reserve(context, context->computes_on, sizeof(int32_t) * (size_t)job->rows);
        kernels->begin_row(context, state, job->rows);
        shoal_visit_pairs(context, &job->pairs, kernels->list_pair, state, &state->batch);
    } else {
        shoal_walk(context, kernels->list_from_tree, &state->search);
    }
    if (state->cap < state->search.tree.points.input.count)
        fill_capped_rows(context, state);
    shoal_call_phase(context, "fill", 0.02);
    kernels->finish_row(context, state, job->rows);
    if (state->names)
        kernels->name_neighbors(context, state, job->rows);
}

static void attempt_graph(shoal_context *context, void *opaque) {
    graph_call *call = opaque;
    graph_job job = {.source = call->source};
    shoal_drop_buffers(call->buffers);
    if (!read_arguments(context, &job, call->options) ||
        !begin_work(context, &job, (named_array){"offsets", call->output},
                    shoal_vector(NULL, SHOAL_INT64, job.rows + 1)))
        return;
    const shoal_array offsets = shoal_stage_output(context, call->output);
    job.state.all_offsets = offsets.data;
    call->edges = count_rows(context, &job);
    shoal_array staged[2] = {shoal_vector(NULL, SHOAL_INT32, call->edges),
                             shoal_vector(NULL, SHOAL_FLOAT64, call->edges)};
    staged[0].device = staged[1].device = call->output->device;
    if (!shoal_allocate_edges(context, call->edges, staged, call->buffers))
        return;
    for (int k = 0; k < 2 && call->buffers[k]; k++)
        staged[k] = shoal_stage_output(context, shoal_buffer_array(*call->buffers[k]));
    job.state.neighbors = staged[0].data;
    job.state.distances = staged[1].data;
    shoal_offer_delivery(context, &offsets, call->output);
    shoal_note_final(context, offsets.data, (int64_t)shoal_packed_bytes(&offsets));
    if (call->edges > 0)
        fill_rows(context, &job);
    shoal_deliver_rest(context, &offsets, call->output);
    for (int k = 0; k < 2 && call->buffers[k]; k++)
        shoal_move(context, &staged[k], shoal_buffer_array(*call->buffers[k]));
}

static void attempt_degrees(shoal_context *context, void *opaque) {
    graph_call *call = opaque;
    graph_job job = {.source = call->source};
    if (!read_arguments(context, &job, call->options) ||
        !begin_work(context, &job, (named_array){"degrees", call->output},
                    shoal_vector(NULL, SHOAL_INT32, job.rows)) ||
        job.rows == 0)
        return;
    const shoal_array staged = shoal_stage_output(context, call->output);
    job.state.all_degrees = staged.data;
    call->edges = count_rows(context, &job);
    shoal_move(context, &staged, call->output);
}

static shoal_status run_call(shoal_context *context, shoal_attempt *attempt, graph_call call,
                             shoal_radius_info *info) {
    for (int k = 0; k < 2; k++)
        if (call.buffers[k])
            *call.buffers[k] = NULL;
    if (!shoal_call_begin(context))
        return SHOAL_ERROR_VALUE;
    if (attempt == attempt_graph && !call.buffers[0])
        shoal_fail(context, SHOAL_ERROR_VALUE, "neighbors is NULL; it must receive the new buffer");
    else if (shoal_check_sized(context, "info", info, SIZE_THROUGH(shoal_radius_info, device)))
        shoal_call_attempts(context, attempt, &call);
    const shoal_radius_info found = {.n_edges = call.edges, .device = context->computes_on};
    if (shoal_end_with_info(context, info, &found, sizeof found) != SHOAL_OK)
        shoal_drop_buffers(call.buffers);
    return context->status;
}

shoal_status shoal_radius_graph(shoal_context *context, const shoal_array *points,
                                const shoal_radius_options *options, const shoal_array *offsets,
                                shoal_buffer **neighbors, shoal_buffer **distances,
                                shoal_radius_info *info) {
    const graph_call call = {source_of_points(points), options, offsets,
                             .buffers = {neighbors, distances}};
    return run_call(context, attempt_graph, call, info);
}

shoal_status shoal_radius_degrees(shoal_context *context, const shoal_array *points,
                                  const shoal_radius_options *options, const shoal_array *degrees,
                                  shoal_radius_info *info) {
    const graph_call call = {source_of_points(points), options, .output = degrees};
    return run_call(context, attempt_degrees, call, info);
}

shoal_status shoal_index_radius_graph(shoal_context *context, const shoal_index *index,
                                      const shoal_radius_options *options,
                                      const shoal_array *offsets, shoal_buffer **neighbors,
                                      shoal_buffer **distances, shoal_radius_info *info) {
    const graph_call call = {source_of_index(index), options, offsets,
                             .buffers = {neighbors, distances}};
    return run_call(context, attempt_graph, call, info);
}

shoal_status shoal_index_radius_degrees(shoal_context *context, const shoal_index *index,
                                        const shoal_radius_options *options,
                                        const shoal_array *degrees, shoal_radius_info *info) {
    const graph_call call = {source_of_index(index), options, .output = degrees};
    return run_call(context, attempt_degrees, call, info);
}

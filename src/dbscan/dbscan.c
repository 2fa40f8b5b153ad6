/* DBSCAN of all points at once, or of a graph: check the arguments, choose the method, deliver the
 * labels. */
#include "dbscan/dbscan.h"

#include "core/overlap.h"
#include "core/sized.h"
#include "core/staging.h"
#include "core/values.h"
#include "dbscan/grid/state.h"
#include "primitives/bitmap_ranks.h"
#include "primitives/csr/csr.h"

#define GRID_POINT_SECONDS 1e-7 /* one thread's time, roughly */

static const shoal_dbscan_options default_options = {.min_samples = 5, .min_cluster_size = 1};

void shoal_dbscan_options_init(shoal_dbscan_options *options, size_t size) {
    shoal_write_sized(options, size, &default_options, sizeof default_options);
}

static bool read_options(shoal_context *context, dbscan_call *call,
                         const shoal_dbscan_options *options) {
    call->options = default_options;
    return shoal_read_sized(context, "options", &call->options, sizeof call->options, options,
                            SIZE_THROUGH(shoal_dbscan_options, core)) &&
           shoal_check_sized(context, "info", call->info,
                             SIZE_THROUGH(shoal_dbscan_info, device)) &&
           shoal_check_at_least_one(context, "min_samples", call->options.min_samples) &&
           shoal_check_at_least_one(context, "min_cluster_size", call->options.min_cluster_size);
}

static bool check_columns(shoal_context *context, const dbscan_call *call, int64_t count,
                          shoal_dtype label_dtype, named_array input, named_array other_input) {
    const shoal_array like_labels = shoal_vector(NULL, label_dtype, count);
    const shoal_array like_core = shoal_vector(NULL, SHOAL_BOOL, count), *core = call->options.core,
                      *weights = call->options.weights;
    const named_array arrays[] = {
        {"core", core}, {"labels", call->labels}, input, other_input, {"weights", weights}};
    return (!weights || shoal_check_column(context, "weights", weights, count, REAL_NUMBERS)) &&
           shoal_check_output(context, "labels", call->labels, &like_labels) &&
           (!core || shoal_check_output(context, "core", core, &like_core)) &&
           shoal_check_apart_from_space(context, &call->space, arrays, COUNT_OF(arrays), 2);
}

bool shoal_check_dbscan(shoal_context *context, dbscan_call *call, const shoal_array *points,
                        const shoal_dbscan_options *options, shoal_dtype label_dtype) {
    return read_options(context, call, options) &&
           shoal_check_radius(context, "eps", call->options.eps) &&
           shoal_read_space(context, &call->space, call->options.space, points, WITH_TIMES) &&
           check_columns(context, call, points->shape[0], label_dtype,
                         (named_array){"points", points}, (named_array){0});
}

double shoal_estimate_dbscan_seconds(const shoal_array *points) {
    const int64_t count = points->shape[0], dimensions = dimensions_of(points);
    return dimensions <= GRID_MAX_AXES ? (double)count * GRID_POINT_SECONDS
                                       : shoal_estimate_search_seconds(count, count, dimensions);
}

typedef struct size_filter {
    label_state *labels;
    int32_t clusters;
    int32_t *survivors;
    void *rank_workspace;
} size_filter;

static void plan_size_filter(scratch_plan *plan, void *job) {
    size_filter *filter = job;
    filter->labels->sizes = PLAN_ARRAY(plan, uint32_t, filter->clusters);
    filter->labels->kept = PLAN_ARRAY(plan, bitmap_word, bitmap_words(filter->clusters));
    filter->survivors = PLAN_ARRAY(plan, int32_t, 1);
    filter->rank_workspace = plan_bytes(plan, RANK_WORKSPACE_BYTES);
}

/* Returns the number of clusters that are large enough. */
static int32_t mark_large_clusters(shoal_context *context, label_state *labels, int32_t points,
                                   int32_t clusters) {
    const shoal_backend *backend = context->backend;
    size_filter filter = {.labels = labels, .clusters = clusters};
    if (!shoal_reserve_planned(context, plan_size_filter, &filter))
        return 0;
    backend->fill(context, labels->sizes, 0, sizeof *labels->sizes * (size_t)clusters);
    KERNELS(context, label_kernels)->count_member(context, labels, points);
    KERNELS(context, label_kernels)->is_large_enough(context, labels, clusters, labels->kept);
    shoal_rank_bitmap(context, labels->kept, clusters, filter.survivors, filter.rank_workspace);
    backend->fetch(context, &clusters, filter.survivors, sizeof clusters);
    return clusters;
}

void shoal_write_labels(shoal_context *context, const label_state *state, int32_t count) {
    if (state->labels)
        shoal_launch_last(context, KERNELS(context, label_kernels)->write_label, state, count,
                          state->labels, sizeof *state->labels);
}

/* A threshold that no set of points can meet stays so, but fits 32 bits. */
static int32_t narrow_threshold(int64_t threshold) {
    return (int32_t)SHOAL_MIN(threshold, INT32_MAX);
}

dbscan_problem shoal_pose_dbscan(const dbscan_call *call, bool counts_mutually) {
    const shoal_dbscan_options *options = &call->options;
    return (dbscan_problem){.space = &call->space,
                            .bound = bound_of(call->space.rule.metric, options->eps),
                            .min_samples = drops_singletons(options, counts_mutually)
                                               ? 2
                                               : narrow_threshold(options->min_samples)};
}

int32_t shoal_dbscan_points(shoal_context *context, const dbscan_problem *problem) {
    const scratch_mark mark = shoal_mark_scratch(context);
    int32_t clusters = TOO_WIDE_FOR_GRID;
    if (problem->times.values.data)
        clusters = shoal_dbscan_timed_plane(context, problem);
    else if (problem->input.dimensions <= GRID_MAX_AXES)
        clusters = problem->space->is_periodic ? shoal_dbscan_box(context, problem)
                                               : shoal_dbscan_grid(context, problem);
    if (clusters != TOO_WIDE_FOR_GRID)
        return clusters;
    shoal_rewind_scratch(context, mark);
    if (!problem->space->is_periodic)
        return shoal_dbscan_search(context, problem);
    space_state points = {.given = problem->input, .rule = problem->space->rule};
    if (!shoal_prepare_points(context, "points", &points))
        return 0;
    dbscan_problem wrapped = *problem;
    wrapped.input = points.given;
    return shoal_dbscan_search(context, &wrapped);
}

bool shoal_take_points(shoal_context *context, const dbscan_call *call, space_state *points,
                       dbscan_problem *problem) {
    points->rule.periods = NULL; /* the grid wraps points as it unrolls the box */
    if (!shoal_prepare_points(context, "points", points))
        return false;
    problem->input = points->given;
    if (points->times.data)
        problem->times = (row_times){points->times, shoal_name_kept_rows(context, points),
                                     call->space.given.time_eps};
    return true;
}

/* `points` has only its count if there is a graph. */
static int32_t cluster(shoal_context *context, const dbscan_call *call, space_state points,
                       const csr_state *graph) {
    const shoal_dbscan_options *options = &call->options;
    enum { LABELS, CORE, OUTPUTS };
    const shoal_array *const outputs[OUTPUTS] = {call->labels, options->core};
    shoal_array staged[OUTPUTS];
    shoal_stage_outputs(context, outputs, OUTPUTS, staged);
    const int32_t count = points.given.count;
    const bool counts_mutually = !graph && !options->weights;
    dbscan_problem problem = shoal_pose_dbscan(call, counts_mutually);
    problem.graph = graph;
    points.given.weights = shoal_stage_column(context, options->weights);
    if (options->weights)
        problem.weighing =
            shoal_weight_rule(context, shoal_survey_weights(context, points.given.weights, count),
                              options->min_samples);
    if (!shoal_take_points(context, call, &points, &problem))
        return 0;
    problem.coded_labels = shoal_room_for_results(context, &points, &staged[LABELS]);
    label_state state = {.labels = staged[LABELS].data,
                         .core = staged[CORE].data,
                         .all_core = drops_singletons(options, counts_mutually),
                         .usable = points.kept,
                         .min_cluster_size = narrow_threshold(options->min_cluster_size)};
    const bool filters = may_drop_clusters(options, &problem, counts_mutually);
    problem.output = filters || points.kept ? NULL : &state;
    int32_t clusters = 0;
    if (problem.input.count > 0 && !failed(context))
        clusters = (graph ? shoal_dbscan_rows : shoal_dbscan_points)(context, &problem);
    shoal_spread_results(context, &points, &staged[LABELS]);

    shoal_call_phase(context, "output", 0.02);
    if (clusters > 0 && filters)
        clusters = mark_large_clusters(context, &state, count, clusters);
    shoal_write_labels(context, &state, count);
    shoal_deliver_columns(context, staged, outputs, OUTPUTS, count);
    return clusters;
}

int32_t shoal_dbscan_at_once(shoal_context *context, dbscan_call *call, const shoal_array *points) {
    shoal_open_space(context, &call->space);
    return cluster(context, call, shoal_stage_in_space(context, &call->space, points, false), NULL);
}

typedef struct graph_job {
    dbscan_call call;
    const shoal_dbscan_options *options;
    const shoal_array *offsets, *neighbors;
    int32_t clusters;
} graph_job;

static void attempt_graph(shoal_context *context, void *opaque) {
    graph_job *job = opaque;
    const shoal_array *offsets = job->offsets, *neighbors = job->neighbors;
    if (!read_options(context, &job->call, job->options) ||
        !shoal_check_csr(context, offsets, neighbors) ||
        !check_columns(context, &job->call, offsets->shape[0] - 1, SHOAL_INT32,
                       (named_array){"offsets", offsets}, (named_array){"neighbors", neighbors}) ||
        !shoal_call_choose_device(context, 0))
        return;
    csr_state graph = {.points = (int32_t)(offsets->shape[0] - 1)};
    if (shoal_open_csr(context, &graph, offsets, neighbors) && graph.rows > 0)
        job->clusters =
            cluster(context, &job->call, (space_state){.given.count = graph.rows}, &graph);
}

shoal_status shoal_dbscan_graph(shoal_context *context, const shoal_array *offsets,
                                const shoal_array *neighbors, const shoal_dbscan_options *options,
                                const shoal_array *labels, shoal_dbscan_info *info) {
    if (!shoal_call_begin(context))
        return SHOAL_ERROR_VALUE;
    graph_job job = {{.labels = labels, .info = info}, options, offsets, neighbors, 0};
    shoal_call_attempts(context, attempt_graph, &job);
    const shoal_dbscan_info found = {
        .n_clusters = job.clusters, .device = context->computes_on, .n_parts = 1};
    return shoal_end_with_info(context, info, &found, sizeof found);
}

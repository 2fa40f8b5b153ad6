/* shoal_dbscan and shoal_dbscan_graph: check the arguments, choose the device and the method,
 * deliver the labels. */
#include "core/sized.h"
#include "core/staging.h"
#include "core/values.h"
#include "ops/csr.h"
#include "ops/dbscan_method.h"

#define GRID_POINT_SECONDS 1e-7 /* one thread's time, roughly */

static const shoal_dbscan_options default_options = {.min_samples = 5, .min_cluster_size = 1};

void shoal_dbscan_options_init(shoal_dbscan_options *options, size_t size) {
    shoal_write_sized(options, size, &default_options, sizeof default_options);
}

typedef struct dbscan_call {
    shoal_dbscan_options options;
    const shoal_array *labels;
    shoal_dbscan_info *info;
} dbscan_call;

static bool read_options(shoal_context *context, dbscan_call *call,
                         const shoal_dbscan_options *options) {
    return shoal_read_sized(context, "options", &call->options, sizeof call->options, options,
                            SIZE_THROUGH(shoal_dbscan_options, core)) &&
           shoal_check_sized(context, "info", call->info,
                             SIZE_THROUGH(shoal_dbscan_info, device)) &&
           shoal_check_at_least_one(context, "min_samples", call->options.min_samples) &&
           shoal_check_at_least_one(context, "min_cluster_size", call->options.min_cluster_size);
}

static bool check_outputs(shoal_context *context, const dbscan_call *call, int64_t count,
                          named_array input, named_array other_input) {
    const shoal_array like_labels = shoal_vector(NULL, SHOAL_INT32, count);
    const shoal_array like_core = shoal_vector(NULL, SHOAL_BOOL, count), *core = call->options.core;
    const named_array arrays[] = {{"core", core}, {"labels", call->labels}, input, other_input};
    return shoal_check_output(context, "labels", call->labels, &like_labels) &&
           (!core || shoal_check_output(context, "core", core, &like_core)) &&
           shoal_check_all_apart(context, arrays, COUNT_OF(arrays), 2);
}

static double estimate_cpu_seconds(const shoal_array *points) {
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
    backend->labels->count_member(context, labels, points);
    backend->labels->is_large_enough(context, labels, clusters, labels->kept);
    shoal_rank_bitmap(context, labels->kept, clusters, filter.survivors, filter.rank_workspace);
    backend->fetch(context, &clusters, filter.survivors, sizeof clusters);
    return clusters;
}

/* A threshold that no set of points can meet stays so, but fits 32 bits. */
static int32_t narrow_threshold(int64_t threshold) {
    return (int32_t)SHOAL_MIN(threshold, INT32_MAX);
}

static int32_t cluster(shoal_context *context, const dbscan_call *call, dbscan_problem problem) {
    const shoal_dbscan_options *options = &call->options;
    const shoal_array *labels = call->labels;
    const shoal_array staged_labels = shoal_stage_output(context, labels);
    const shoal_array staged_core =
        options->core ? shoal_stage_output(context, options->core) : (shoal_array){0};
    if (failed(context))
        return 0;

    /* Friends-of-friends without its singletons is DBSCAN at min_samples 2, but for the flags. That
     * and the shortcut below need neighbours to be mutual, which a graph's may not be. */
    const bool drops_singletons =
        !problem.graph && options->min_samples == 1 && options->min_cluster_size > 1;
    problem.eps = options->eps;
    problem.min_samples = drops_singletons ? 2 : narrow_threshold(options->min_samples);
    problem.verdicts = staged_labels.data;
    int32_t clusters = problem.graph ? shoal_dbscan_rows(context, &problem)
                       : problem.input.dimensions <= GRID_MAX_AXES
                           ? shoal_dbscan_grid(context, &problem)
                           : shoal_dbscan_search(context, &problem);

    shoal_call_phase(context, "output", 0.02);
    label_state state = {.labels = problem.verdicts,
                         .core = staged_core.data,
                         .all_core = drops_singletons,
                         .min_cluster_size = narrow_threshold(options->min_cluster_size)};
    /* At min_samples 2 a cluster has two members. Above, others may have claimed its borders. */
    const int32_t surely_has = !problem.graph && problem.min_samples == 2 ? 2 : 1;
    if (clusters > 0 && state.min_cluster_size > surely_has)
        clusters = mark_large_clusters(context, &state, problem.input.count, clusters);
    context->backend->labels->write_label(context, &state, problem.input.count);
    shoal_move(context, &staged_labels, labels);
    if (options->core)
        shoal_move(context, &staged_core, options->core);
    return clusters;
}

static shoal_status end_with_info(shoal_context *context, const dbscan_call *call,
                                  int32_t clusters) {
    const shoal_dbscan_info found = {.n_clusters = clusters, .device = context->computes_on};
    if (shoal_call_end(context) == SHOAL_OK && call->info)
        shoal_write_sized(call->info, call->info->size, &found, sizeof found);
    return context->status;
}

shoal_status shoal_dbscan(shoal_context *context, const shoal_array *points,
                          const shoal_dbscan_options *options, const shoal_array *labels,
                          shoal_dbscan_info *info) {
    if (!shoal_call_begin(context))
        return SHOAL_ERROR_VALUE;
    dbscan_call call = {default_options, labels, info};
    int32_t clusters = 0;
    if (read_options(context, &call, options) &&
        shoal_check_radius(context, "eps", call.options.eps) &&
        shoal_check_points(context, "points", points) &&
        check_outputs(context, &call, points->shape[0], (named_array){"points", points},
                      (named_array){0}) &&
        shoal_call_choose_device(context, estimate_cpu_seconds(points)) && points->shape[0] > 0)
        clusters =
            cluster(context, &call, (dbscan_problem){.input = shoal_stage_points(context, points)});
    return end_with_info(context, &call, clusters);
}

shoal_status shoal_dbscan_graph(shoal_context *context, const shoal_array *offsets,
                                const shoal_array *neighbors, const shoal_dbscan_options *options,
                                const shoal_array *labels, shoal_dbscan_info *info) {
    if (!shoal_call_begin(context))
        return SHOAL_ERROR_VALUE;
    dbscan_call call = {default_options, labels, info};
    int32_t clusters = 0;
    if (read_options(context, &call, options) && shoal_check_csr(context, offsets, neighbors) &&
        check_outputs(context, &call, offsets->shape[0] - 1, (named_array){"offsets", offsets},
                      (named_array){"neighbors", neighbors}) &&
        shoal_call_choose_device(context, 0)) {
        csr_state graph = {.points = (int32_t)(offsets->shape[0] - 1)};
        if (shoal_open_csr(context, &graph, offsets, neighbors) && graph.rows > 0)
            clusters = cluster(context, &call,
                               (dbscan_problem){.input.count = graph.rows, .graph = &graph});
    }
    return end_with_info(context, &call, clusters);
}

/* shoal_dbscan: check the arguments, choose the device and the method, deliver the labels. */
#include <inttypes.h>

#include "core/array.h"
#include "core/sized.h"
#include "core/staging.h"
#include "core/values.h"
#include "ops/dbscan_method.h"

#define MIN_EPS 1e-150
#define MAX_EPS 1e150
/* One thread's time, roughly: for a point on the grid, and for a coordinate of a pair. */
#define GRID_POINT_SECONDS 1e-7
#define PAIR_AXIS_SECONDS 2e-10

static const shoal_dbscan_options default_options = {.min_samples = 5, .min_cluster_size = 1};

void shoal_dbscan_options_init(shoal_dbscan_options *options, size_t size) {
    shoal_write_sized(options, size, &default_options, sizeof default_options);
}

bool shoal_check_finite(shoal_context *context, uint64_t first_bad_row) {
    if (first_bad_row != NO_BAD_ROW)
        shoal_fail(context, SHOAL_ERROR_VALUE,
                   "points has NaN or infinity in row %" PRIu64
                   "; remove such rows or fill them in",
                   first_bad_row);
    return !failed(context);
}

static bool check_options(shoal_context *context, const shoal_dbscan_options *options) {
    if (!(options->eps >= MIN_EPS && options->eps <= MAX_EPS))
        return shoal_fail(context, SHOAL_ERROR_VALUE, "eps is %g; it must be from %g to %g",
                          options->eps, MIN_EPS, MAX_EPS);
    return shoal_check_at_least_one(context, "min_samples", options->min_samples) &&
           shoal_check_at_least_one(context, "min_cluster_size", options->min_cluster_size);
}

static int64_t dimensions_of(const shoal_array *points) {
    return points->rank == 2 ? points->shape[1] : 1;
}

static bool check_points(shoal_context *context, const shoal_array *points) {
    if (!shoal_check_input(context, "points", points))
        return false;
    if (points->dtype != SHOAL_FLOAT32 && points->dtype != SHOAL_FLOAT64)
        return shoal_fail(context, SHOAL_ERROR_TYPE,
                          "points has dtype %s; convert it to float32 or float64",
                          shoal_dtype_name(points->dtype));
    if (points->rank > 2)
        return shoal_fail(context, SHOAL_ERROR_VALUE,
                          "points has %d axes; it must have shape (n, d), a row for each point",
                          points->rank);
    if (points->shape[0] > INT32_MAX)
        return shoal_fail(context, SHOAL_ERROR_VALUE,
                          "points has %" PRId64 " rows; one call takes at most %d",
                          points->shape[0], INT32_MAX);
    const int64_t dimensions = dimensions_of(points);
    if (points->shape[0] > 0 && (dimensions < 1 || dimensions > INT32_MAX))
        return shoal_fail(context, SHOAL_ERROR_VALUE,
                          "points has %" PRId64 " columns; it must have 1 to %d", dimensions,
                          INT32_MAX);
    return true;
}

static bool check_outputs(shoal_context *context, const shoal_array *points,
                          const shoal_array *labels, const shoal_array *core) {
    const shoal_array like_labels = shoal_vector(NULL, SHOAL_INT32, points->shape[0]);
    const shoal_array like_core = shoal_vector(NULL, SHOAL_BOOL, points->shape[0]);
    if (!shoal_check_output(context, "labels", labels, &like_labels) ||
        !shoal_check_apart(context, "labels", labels, "points", points))
        return false;
    return !core || (shoal_check_output(context, "core", core, &like_core) &&
                     shoal_check_apart(context, "core", core, "points", points) &&
                     shoal_check_apart(context, "core", core, "labels", labels));
}

static double estimate_cpu_seconds(const shoal_array *points) {
    const double count = (double)points->shape[0], dimensions = (double)dimensions_of(points);
    return dimensions <= GRID_MAX_AXES ? count * GRID_POINT_SECONDS
                                       : count * count * dimensions * PAIR_AXIS_SECONDS;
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

static int32_t cluster(shoal_context *context, const shoal_array *points,
                       const shoal_dbscan_options *options, const shoal_array *labels) {
    const shoal_array input = shoal_stage_input(context, points);
    const shoal_array staged_labels = shoal_stage_output(context, labels);
    const shoal_array staged_core =
        options->core ? shoal_stage_output(context, options->core) : (shoal_array){0};
    if (failed(context))
        return 0;

    /* Friends-of-friends without its singletons is DBSCAN at min_samples 2, but for the flags. */
    const bool drops_singletons = options->min_samples == 1 && options->min_cluster_size > 1;
    const dbscan_problem problem = {
        .input = {input.data, input.strides[0], input.rank == 2 ? input.strides[1] : 0,
                  (int32_t)input.shape[0], (int32_t)dimensions_of(&input),
                  input.dtype == SHOAL_FLOAT64},
        .eps = options->eps,
        .min_samples = drops_singletons ? 2 : narrow_threshold(options->min_samples),
        .verdicts = staged_labels.data,
    };
    int32_t clusters = problem.input.dimensions <= GRID_MAX_AXES
                           ? shoal_dbscan_grid(context, &problem)
                           : shoal_dbscan_all_pairs(context, &problem);

    shoal_call_phase(context, "output", 0.02);
    label_state state = {.labels = problem.verdicts,
                         .core = staged_core.data,
                         .all_core = drops_singletons,
                         .min_cluster_size = narrow_threshold(options->min_cluster_size)};
    /* At min_samples 2 a cluster has two members. Above, others may have claimed its borders. */
    const int32_t surely_has = problem.min_samples == 2 ? 2 : 1;
    if (clusters > 0 && state.min_cluster_size > surely_has)
        clusters = mark_large_clusters(context, &state, problem.input.count, clusters);
    context->backend->labels->write_label(context, &state, problem.input.count);
    shoal_move(context, &staged_labels, labels);
    if (options->core)
        shoal_move(context, &staged_core, options->core);
    return clusters;
}

shoal_status shoal_dbscan(shoal_context *context, const shoal_array *points,
                          const shoal_dbscan_options *options, const shoal_array *labels,
                          shoal_dbscan_info *info) {
    if (!shoal_call_begin(context))
        return SHOAL_ERROR_VALUE;
    shoal_dbscan_options settings = default_options;
    shoal_dbscan_info found = {0};
    if (shoal_read_sized(context, "options", &settings, sizeof settings, options,
                         SIZE_THROUGH(shoal_dbscan_options, core)) &&
        shoal_check_sized(context, "info", info, SIZE_THROUGH(shoal_dbscan_info, device)) &&
        check_options(context, &settings) && check_points(context, points) &&
        check_outputs(context, points, labels, settings.core) &&
        shoal_call_choose_device(context, estimate_cpu_seconds(points)) && points->shape[0] > 0)
        found.n_clusters = cluster(context, points, &settings, labels);
    found.device = context->computes_on;
    if (shoal_call_end(context) == SHOAL_OK && info)
        shoal_write_sized(info, info->size, &found, sizeof found);
    return context->status;
}

/* The calls that make a hierarchy, and shoal_hierarchy_select. */
#include "core/sized.h"
#include "core/values.h"
#include "hdbscan/edges/edges.h"
#include "hdbscan/select/select.h"
#include "primitives/csr/csr.h"

#define SECONDS_PER_ENTRY 3e-8 /* of a graph, on one thread, beyond moving it to a GPU */

static const shoal_hdbscan_options default_options = {
    .alpha = 1, .min_cluster_size = 5, .max_cluster_size = INT64_MAX};

void shoal_hdbscan_options_init(shoal_hdbscan_options *options, size_t size) {
    shoal_write_sized(options, size, &default_options, sizeof default_options);
}

typedef struct hdbscan_call {
    const shoal_hdbscan_options *given_options;
    const shoal_array *labels;
    const shoal_array *points;
    weighted_graph graph;
    const shoal_hierarchy *kept;

    shoal_hdbscan_options options;
    shoal_hierarchy *building;
    int32_t clusters;
} hdbscan_call;

static bool read_options(shoal_context *context, hdbscan_call *call) {
    call->options = default_options;
    return shoal_read_sized(context, "options", &call->options, sizeof call->options,
                            call->given_options, SIZE_THROUGH(shoal_hdbscan_options, limits));
}

static bool begin_building(shoal_context *context, hdbscan_call *call) {
    shoal_hdbscan_options *options = &call->options;
    shoal_empty_hierarchy(call->building);
    if (!read_options(context, call) ||
        !shoal_check_cluster_size(context, options->min_cluster_size))
        return false;
    if (options->min_samples == 0)
        options->min_samples = options->min_cluster_size;
    return shoal_check_at_least_one(context, "min_samples", options->min_samples);
}

static void attempt_on_points(shoal_context *context, void *opaque) {
    hdbscan_call *call = opaque;
    point_source source = source_of_points(call->points);
    if (!begin_building(context, call) ||
        !shoal_read_source(context, &source, call->options.space, NULL))
        return;
    const named_array inputs[] = {{"points", call->points},
                                  {"groups", source.space.given.groups},
                                  {"mask", source.space.given.mask}};
    if (!shoal_check_selection(context, &call->options, call->labels, call->points->shape[0],
                               inputs, COUNT_OF(inputs)) ||
        !shoal_choose_source_device(context, &source))
        return;
    shoal_join_points(context, &source, call->options.min_samples, call->building);
    call->clusters = shoal_select(context, &call->building->tree, &call->options, call->labels);
}

static bool check_matrix(shoal_context *context, const shoal_array *matrix) {
    if (!shoal_check_input(context, "distances", matrix))
        return false;
    if (!is_float_dtype(matrix->dtype))
        return shoal_fail(context, SHOAL_ERROR_TYPE,
                          "distances has dtype %s; it must hold float32 or float64",
                          shoal_dtype_name(matrix->dtype));
    return (matrix->rank == 2 && matrix->shape[0] == matrix->shape[1]) ||
           shoal_fail(context, SHOAL_ERROR_VALUE,
                      "distances has shape (%s); without offsets it must be a square matrix",
                      shoal_describe_shape(matrix).text);
}

static bool check_graph(shoal_context *context, weighted_graph graph, double alpha) {
    if (!(alpha > 0 && alpha < INFINITY))
        return shoal_fail(context, SHOAL_ERROR_VALUE, "alpha is %g; it must be finite and above 0",
                          alpha);
    if (!graph.offsets && !graph.neighbors)
        return check_matrix(context, graph.distances);
    return shoal_check_csr(context, graph.offsets, graph.neighbors) &&
           shoal_check_column(context, "distances", graph.distances, graph.neighbors->shape[0],
                              FLOATS);
}

static void attempt_on_graph(shoal_context *context, void *opaque) {
    hdbscan_call *call = opaque;
    const weighted_graph graph = call->graph;
    if (!begin_building(context, call) || !check_graph(context, graph, call->options.alpha))
        return;
    const int64_t count = graph.offsets ? graph.offsets->shape[0] - 1 : graph.distances->shape[0];
    const named_array inputs[] = {
        {"offsets", graph.offsets}, {"neighbors", graph.neighbors}, {"distances", graph.distances}};
    if (!shoal_check_selection(context, &call->options, call->labels, count, inputs,
                               COUNT_OF(inputs)) ||
        !shoal_call_choose_device(context,
                                  SECONDS_PER_ENTRY * (double)shoal_element_count(graph.distances)))
        return;
    shoal_join_graph(context, graph, call->options.min_samples, call->options.alpha,
                     call->building);
    call->clusters = shoal_select(context, &call->building->tree, &call->options, call->labels);
}

static void attempt_selection(shoal_context *context, void *opaque) {
    hdbscan_call *call = opaque;
    if (read_options(context, call) && shoal_check_hierarchy(context, call->kept) &&
        shoal_check_selection(context, &call->options, call->labels, call->kept->tree.points, NULL,
                              0) &&
        shoal_call_on_hierarchy(context, call->kept))
        call->clusters = shoal_select(context, &call->kept->tree, &call->options, call->labels);
}

static shoal_status run_call(shoal_context *context, shoal_attempt *attempt, hdbscan_call *call,
                             shoal_hierarchy **hierarchy, shoal_hdbscan_info *info) {
    if (hierarchy)
        *hierarchy = NULL;
    if (!shoal_call_begin(context))
        return SHOAL_ERROR_VALUE;
    shoal_check_sized(context, "info", info, SIZE_THROUGH(shoal_hdbscan_info, device));
    shoal_attempt_hierarchy(context, attempt, call, &call->building, hierarchy);
    const shoal_hdbscan_info found = {.n_clusters = call->clusters, .device = context->computes_on};
    return shoal_end_with_info(context, info, &found, sizeof found);
}

shoal_status shoal_hdbscan(shoal_context *context, const shoal_array *points,
                           const shoal_hdbscan_options *options, const shoal_array *labels,
                           shoal_hierarchy **hierarchy, shoal_hdbscan_info *info) {
    return run_call(context, attempt_on_points, &(hdbscan_call){options, labels, .points = points},
                    hierarchy, info);
}

shoal_status shoal_hdbscan_graph(shoal_context *context, const shoal_array *offsets,
                                 const shoal_array *neighbors, const shoal_array *distances,
                                 const shoal_hdbscan_options *options, const shoal_array *labels,
                                 shoal_hierarchy **hierarchy, shoal_hdbscan_info *info) {
    hdbscan_call call = {options, labels, .graph = {offsets, neighbors, distances}};
    return run_call(context, attempt_on_graph, &call, hierarchy, info);
}

shoal_status shoal_hierarchy_select(shoal_context *context, const shoal_hierarchy *hierarchy,
                                    const shoal_hdbscan_options *options, const shoal_array *labels,
                                    shoal_hdbscan_info *info) {
    hdbscan_call call = {options, labels, .kept = hierarchy};
    return run_call(context, attempt_selection, &call, NULL, info);
}

/* ---- From the stored form -------------------------------------------------------------------- */

typedef struct import_call {
    const shoal_array *links, *heights, *core_distances;
    shoal_hierarchy *building;
} import_call;

static bool check_stored_form(shoal_context *context, const import_call *call) {
    if (!shoal_check_description(context, "links", call->links))
        return false;
    const int64_t count = call->links->shape[0];
    if (call->links->dtype != SHOAL_INT32)
        return shoal_fail(context, SHOAL_ERROR_TYPE, "links has dtype %s; it must be int32",
                          shoal_dtype_name(call->links->dtype));
    return shoal_check_hierarchy_points(context, count) &&
           shoal_check_column(context, "links", call->links, count, INTEGERS) &&
           shoal_check_column(context, "heights", call->heights, count, FLOATS) &&
           shoal_check_column(context, "core_distances", call->core_distances, count, FLOATS);
}

static void attempt_import(shoal_context *context, void *opaque) {
    const import_call *call = opaque;
    shoal_empty_hierarchy(call->building);
    if (check_stored_form(context, call) &&
        shoal_call_choose_device(context, 10 * SECONDS_PER_ENTRY * (double)call->links->shape[0]))
        shoal_join_links(context, call->links, call->heights, call->core_distances, call->building);
}

shoal_status shoal_hierarchy_import(shoal_context *context, const shoal_array *links,
                                    const shoal_array *heights, const shoal_array *core_distances,
                                    shoal_hierarchy **hierarchy) {
    if (hierarchy)
        *hierarchy = NULL;
    if (!shoal_call_begin(context))
        return SHOAL_ERROR_VALUE;
    if (!hierarchy)
        shoal_fail(context, SHOAL_ERROR_VALUE, "hierarchy is NULL; it must receive the new one");
    import_call call = {links, heights, core_distances, NULL};
    shoal_attempt_hierarchy(context, attempt_import, &call, &call.building, hierarchy);
    return shoal_call_end(context);
}

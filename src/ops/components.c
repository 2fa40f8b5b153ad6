/* shoal_connected_components and shoal_count_nodes. Under SHOAL_DEVICE_AUTO, host arrays stay on
 * the CPU. */
#include <inttypes.h>

#include "core/array.h"
#include "core/sized.h"
#include "core/staging.h"
#include "ops/scan_lines.h"

#define SLAB_EDGES ((int64_t)1 << 30)

/* After this many edges to a node, most sets have their final root. If more than as many again
 * follow, every node is pointed at its root first, so that an edge costs two loads. */
enum { EDGES_BEFORE_FLATTENING = 2 };

typedef struct components_job {
    components_state state;
    void *rank_workspace;
} components_job;

static bool check_edges(shoal_context *context, const shoal_array *edges) {
    if (!shoal_check_input(context, "edges", edges))
        return false;
    if (edges->dtype != SHOAL_INT32 && edges->dtype != SHOAL_INT64)
        return shoal_fail(context, SHOAL_ERROR_TYPE,
                          "edges has dtype %s; convert it to int32 or int64",
                          shoal_dtype_name(edges->dtype));
    return (edges->rank == 2 && edges->shape[0] == 2) ||
           shoal_fail(context, SHOAL_ERROR_VALUE,
                      "edges has shape (%s); it must have shape (2, E), the sources first",
                      shoal_describe_shape(edges).text);
}

static edge_list stage_edges(shoal_context *context, const shoal_array *edges) {
    const shoal_array staged = shoal_stage_input(context, edges);
    return (edge_list){.sources = staged.data,
                       .edge_stride = staged.strides[1],
                       .end_stride = staged.strides[0],
                       .count = staged.shape[1],
                       .wide = staged.dtype == SHOAL_INT64};
}

/* Fails the call if a kernel met an id outside the graph. */
static graph_tally fetch_tally(shoal_context *context, const components_state *graph) {
    graph_tally tally = {.first_bad_edge = NO_BAD_EDGE};
    context->backend->fetch(context, &tally, graph->tally, sizeof tally);
    if (tally.first_bad_edge != NO_BAD_EDGE)
        shoal_fail(context, SHOAL_ERROR_VALUE,
                   "edge %" PRIu64 " has a node id that is negative, or not below %d",
                   tally.first_bad_edge, graph->nodes);
    return tally;
}

static int64_t count_nodes(shoal_context *context, const shoal_array *edges) {
    components_state graph = {.edges = stage_edges(context, edges), .nodes = INT32_MAX};
    graph.tally = shoal_reserve(context, context->computes_on, sizeof *graph.tally);
    shoal_call_phase(context, "nodes", 1);
    context->backend->fill(context, graph.tally, 0xff, sizeof *graph.tally);
    context->backend->components->find_last_node(context, &graph,
                                                 divide_up(graph.edges.count, EDGE_BATCH));
    return (int64_t)~fetch_tally(context, &graph).inverted_last_node;
}

shoal_status shoal_count_nodes(shoal_context *context, const shoal_array *edges, int64_t *n_nodes) {
    if (!shoal_call_begin(context))
        return SHOAL_ERROR_VALUE;
    if (!n_nodes)
        shoal_fail(context, SHOAL_ERROR_VALUE, "n_nodes is NULL; it must receive the count");
    else if (check_edges(context, edges) && shoal_call_choose_device(context, 0))
        *n_nodes = count_nodes(context, edges);
    return shoal_call_end(context);
}

static bool check_labels(shoal_context *context, const shoal_array *labels,
                         const shoal_array *edges) {
    if (!shoal_check_description(context, "labels", labels))
        return false;
    if (labels->shape[0] > INT32_MAX)
        return shoal_fail(context, SHOAL_ERROR_VALUE,
                          "labels is for %" PRId64 " nodes; one call takes at most %d",
                          labels->shape[0], INT32_MAX);
    const shoal_array like = shoal_vector(NULL, SHOAL_INT32, labels->shape[0]);
    return shoal_check_output(context, "labels", labels, &like) &&
           shoal_check_apart(context, "labels", labels, "edges", edges);
}

static void plan_components(scratch_plan *plan, void *opaque) {
    components_job *job = opaque;
    job->state.tally = PLAN_ARRAY(plan, graph_tally, 1);
    job->state.parent = PLAN_ARRAY(plan, int32_t, job->state.nodes);
    job->state.roots = PLAN_ARRAY(plan, bitmap_word, bitmap_words(job->state.nodes));
    job->rank_workspace = plan_bytes(plan, RANK_WORKSPACE_BYTES);
}

static void link_edges(shoal_context *context, components_state *graph, int64_t begin,
                       int64_t end) {
    for (; begin < end; begin += SLAB_EDGES) {
        graph->edges.slab_begin = begin;
        context->backend->components->link_edge(context, graph, SHOAL_MIN(end - begin, SLAB_EDGES));
    }
}

static int32_t find_components(shoal_context *context, const shoal_array *edges,
                               const shoal_array *labels) {
    const components_kernels *kernels = context->backend->components;
    components_job job = {
        .state = {.edges = stage_edges(context, edges), .nodes = (int32_t)labels->shape[0]}};
    components_state *graph = &job.state;
    const shoal_array staged_labels = shoal_stage_output(context, labels);
    graph->labels = staged_labels.data;
    if (!shoal_reserve_planned(context, plan_components, &job))
        return 0;

    shoal_call_phase(context, "link", 0.8);
    context->backend->fill(context, graph->tally, 0xff, sizeof *graph->tally);
    kernels->make_singleton(context, graph, graph->nodes);
    const int64_t early = (int64_t)EDGES_BEFORE_FLATTENING * graph->nodes;
    const int64_t flatten_at = graph->edges.count > 2 * early ? early : 0;
    link_edges(context, graph, 0, flatten_at);
    if (flatten_at > 0)
        kernels->point_at_root(context, graph, graph->nodes);
    link_edges(context, graph, flatten_at, graph->edges.count);

    shoal_call_phase(context, "number", 0.2);
    kernels->is_root(context, graph, graph->nodes, graph->roots);
    shoal_rank_bitmap(context, graph->roots, graph->nodes, &graph->tally->components,
                      job.rank_workspace);
    kernels->label_node(context, graph, graph->nodes);
    shoal_move(context, &staged_labels, labels);
    return fetch_tally(context, graph).components;
}

shoal_status shoal_connected_components(shoal_context *context, const shoal_array *edges,
                                        const shoal_array *labels, shoal_components_info *info) {
    if (!shoal_call_begin(context))
        return SHOAL_ERROR_VALUE;
    shoal_components_info found = {0};
    if (shoal_check_sized(context, "info", info, SIZE_THROUGH(shoal_components_info, device)) &&
        check_edges(context, edges) && check_labels(context, labels, edges) &&
        shoal_call_choose_device(context, 0))
        found.n_components = find_components(context, edges, labels);
    found.device = context->computes_on;
    if (shoal_call_end(context) == SHOAL_OK && info)
        shoal_write_sized(info, info->size, &found, sizeof found);
    return context->status;
}

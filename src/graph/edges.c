#include "graph/edges.h"

#include <inttypes.h>

#include "core/overlap.h"
#include "core/staging.h"

bool shoal_check_edges(shoal_context *context, const shoal_array *edges) {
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

bool shoal_check_node_labels(shoal_context *context, const shoal_array *labels) {
    return shoal_check_description(context, "labels", labels) &&
           shoal_check_count(context, "the length of labels", labels->shape[0]) &&
           shoal_check_room(context, "labels", labels, SHOAL_INT32);
}

bool shoal_begin_async_graph(shoal_context *context, graph_input *graph, const int64_t *n_edges,
                             const int64_t *n_nodes, shoal_outcome *outcome) {
    *graph = (graph_input){.frame.outcome = outcome, .n_edges = n_edges, .n_nodes = n_nodes};
    return shoal_begin_async(context, GRAPH_LOOP, outcome) &&
           shoal_check_length(context, "n_edges", n_edges) &&
           shoal_check_length(context, "n_nodes", n_nodes);
}

bool shoal_choose_graph_device(shoal_context *context, double cpu_seconds) {
    return context->asynchronous || shoal_call_choose_device(context, cpu_seconds);
}

edge_list shoal_edge_list(const shoal_array *staged) {
    return (edge_list){.sources = staged->data,
                       .edge_stride = staged->strides[1],
                       .end_stride = staged->strides[0],
                       .count = staged->shape[1],
                       .wide = staged->dtype == SHOAL_INT64};
}

int64_t shoal_early_edges(shoal_context *context, const edge_list *edges, column scores) {
    const column read[] = {{.data = edges->sources, .stride = edges->edge_stride}, scores};
    return shoal_begin_ahead(context, read, COUNT_OF(read), edges->count, 1);
}

void shoal_pause_after(shoal_context *context, shoal_kernel *program, graph_input *graph,
                       int64_t early) {
    graph->first_edge = 0;
    if (early == 0)
        return;
    const int64_t edges = graph->edges.count;
    graph->edges.count = early;
    graph->pauses = true;
    program(context, graph, SHOAL_MAX(early, graph->nodes));
    shoal_end_ahead(context);
    graph->edges.count = edges;
    graph->pauses = false;
    graph->first_edge = early;
}

bool shoal_check_node_ids(shoal_context *context, uint64_t fault, int64_t first_edge,
                          int32_t nodes) {
    if (fault_kind(fault) == SHOAL_FAULT_NODE)
        shoal_fail(context, SHOAL_ERROR_VALUE,
                   "edge %" PRId64 " has a node id that is negative, or not below %d",
                   first_edge + fault_index(fault), nodes);
    return !failed(context);
}

static int64_t count_nodes(shoal_context *context, const shoal_array *edges) {
    const shoal_array staged = shoal_stage_input(context, edges);
    uint64_t found[2] = {NO_FAULT, UINT64_MAX};
    uint64_t *counters = shoal_reserve(context, context->computes_on, sizeof found);
    if (!counters)
        return 0;
    const node_search search = {
        {.frame.fault = &counters[0], .edges = shoal_edge_list(&staged), .nodes = INT32_MAX},
        &counters[1]};
    shoal_call_phase(context, "nodes", 1);
    const int64_t early = shoal_early_edges(context, &search.graph.edges, (column){0});
    context->backend->fill(context, counters, 0xff, sizeof found);
    shoal_launch_in_two(context, KERNELS(context, graph_kernels)->find_last_node, &search,
                        early / EDGE_BATCH, divide_up(edges->shape[1], EDGE_BATCH));
    context->backend->fetch(context, found, counters, sizeof found);
    shoal_check_node_ids(context, found[0], 0, INT32_MAX);
    return (int64_t)~found[1];
}

shoal_status shoal_count_nodes(shoal_context *context, const shoal_array *edges, int64_t *n_nodes) {
    if (!shoal_call_begin(context))
        return SHOAL_ERROR_VALUE;
    if (!n_nodes)
        shoal_fail(context, SHOAL_ERROR_VALUE, "n_nodes is NULL; it must receive the count");
    else if (shoal_check_edges(context, edges) && shoal_choose_graph_device(context, 0))
        *n_nodes = count_nodes(context, edges);
    return shoal_call_end(context);
}

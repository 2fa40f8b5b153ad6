/* The kernels of components.h. Include a back end's launch header first. */
#pragma once

#include "common/components.h"
#include "common/union_find.h"

/* As an unsigned number, a negative id is beyond any graph. */
SHOAL_FN uint64_t node_of_edge(const edge_list *edges, int64_t edge, int end) {
    const char *id = edges->sources + edge * edges->edge_stride + end * edges->end_stride;
    return (uint64_t)(edges->wide ? load_once((const int64_t *)id)
                                  : load_once((const int32_t *)id));
}

SHOAL_FN uint64_t greater_node(const edge_list *edges, int64_t edge) {
    const uint64_t source = node_of_edge(edges, edge, 0), target = node_of_edge(edges, edge, 1);
    return SHOAL_MAX(source, target);
}

SHOAL_FN void find_last_node(const components_state *graph, int32_t batch, int lane) {
    const int64_t begin = (int64_t)batch * EDGE_BATCH;
    const int64_t end = SHOAL_MIN(begin + EDGE_BATCH, graph->edges.count);
    uint64_t greatest = 0;
    for (int64_t edge = begin + lane; edge < end; edge += TEAM_SIZE) {
        const uint64_t node = greater_node(&graph->edges, edge);
        if (node >= (uint64_t)graph->nodes)
            atomic_min64(&graph->tally->first_bad_edge, (uint64_t)edge);
        greatest = SHOAL_MAX(greatest, node);
    }
    team_min64(&graph->tally->inverted_last_node, ~(greatest + 1));
}

SHOAL_FN void make_singleton(const components_state *graph, int32_t node) {
    graph->parent[node] = node;
}

SHOAL_FN void link_edge(const components_state *graph, int32_t item) {
    enum { LOOK_AHEAD = 16 };
    const int64_t edge = graph->edges.slab_begin + item;
    for (int end = 0; end < 2 && edge + LOOK_AHEAD < graph->edges.count; end++)
        prefetch(graph->parent + SHOAL_MIN(node_of_edge(&graph->edges, edge + LOOK_AHEAD, end),
                                           (uint64_t)graph->nodes));
    const uint64_t a = node_of_edge(&graph->edges, edge, 0),
                   b = node_of_edge(&graph->edges, edge, 1);
    if (SHOAL_MAX(a, b) >= (uint64_t)graph->nodes) {
        atomic_min64(&graph->tally->first_bad_edge, (uint64_t)edge);
        return;
    }
    const int32_t above_a = racy_load(&graph->parent[a]), above_b = racy_load(&graph->parent[b]);
    if (above_a != above_b)
        unite(graph->parent, (int32_t)a, (int32_t)b);
}

SHOAL_FN void point_at_root(const components_state *graph, int32_t node) {
    racy_store(&graph->parent[node], find_root(graph->parent, node));
}

SHOAL_FN bool is_root(const components_state *graph, int32_t node) {
    return graph->parent[node] == node;
}

/* A root is its set's lowest node, so its rank is the label. */
SHOAL_FN void label_node(const components_state *graph, int32_t node) {
    graph->labels[node] = rank_of(graph->roots, find_root(graph->parent, node));
}

#define COMPONENTS_LAUNCHER(kind, name) SHOAL_##kind(name, components_state)
COMPONENTS_KERNEL_LIST(COMPONENTS_LAUNCHER)

static const components_kernels components_kernel_table = {
    COMPONENTS_KERNEL_LIST(SHOAL_KERNEL_ENTRY)};

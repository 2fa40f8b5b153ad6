/* Reading the caller's edges. */
#pragma once

#include "graph/state.h"
#include "primitives/set_steps.h"

SHOAL_FN char *address_of_end(const edge_list *edges, int64_t edge, int end) {
    return edges->sources + edge * edges->edge_stride + end * edges->end_stride;
}

/* As an unsigned number, a negative id is beyond any graph. */
SHOAL_FN uint64_t node_of_edge(const edge_list *edges, int64_t edge, int end) {
    const char *id = address_of_end(edges, edge, end);
    return (uint64_t)(edges->wide ? load_once((const int64_t *)id)
                                  : load_once((const int32_t *)id));
}

typedef struct unchecked_edge {
    uint64_t source, target;
} unchecked_edge;

SHOAL_FN unchecked_edge load_edge(const edge_list *edges, int64_t edge) {
    const unchecked_edge ids = {node_of_edge(edges, edge, AT_SOURCE),
                                node_of_edge(edges, edge, AT_TARGET)};
    return ids;
}

/* A bad edge is noted, and reads as a loop at node 0. Scratch always has room for that node. */
SHOAL_FN edge_ends check_edge(const graph_input *graph, int64_t edge, unchecked_edge ids) {
    edge_ends ends = {(int32_t)ids.source, (int32_t)ids.target};
    if (SHOAL_MAX(ids.source, ids.target) >= (uint64_t)graph->nodes) {
        note_fault(&graph->frame, edge, SHOAL_FAULT_NODE);
        ends.source = ends.target = 0;
    }
    return ends;
}

SHOAL_FN edge_ends read_edge(const graph_input *graph, int64_t edge) {
    return check_edge(graph, edge, load_edge(&graph->edges, edge));
}

/* Whether it pays to look for a giant component. */
SHOAL_FN bool is_dense(const graph_input *graph) {
    enum { EDGES_PER_NODE = 4 };
    return graph->nodes > 0 && graph->edges.count > (int64_t)EDGES_PER_NODE * graph->nodes;
}

/* Takes the lengths from the device, if they are there. Returns false if either is out of range. */
SHOAL_FN bool take_lengths(graph_input *graph) {
    graph->edges.count = length_within(graph->n_edges, graph->edges.count);
    graph->nodes = (int32_t)length_within(graph->n_nodes, graph->nodes);
    return graph->edges.count >= 0 && graph->nodes >= 0;
}

/* Begins a program. A step must end before the first edge is read. Returns whether to go on. */
SHOAL_FN bool open_graph(runner *run, graph_input *graph) {
    const bool fine = take_lengths(graph);
    if (is_leader(run) && graph->first_edge == 0) {
        *graph->frame.fault = fine ? NO_FAULT : fault_at(0, SHOAL_FAULT_LENGTH);
        if (!fine)
            send_report(&graph->frame, 0, *graph->frame.fault);
    }
    return fine;
}

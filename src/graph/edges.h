/* What the graph operations share. */
#pragma once

#include "core/array.h"
#include "core/event_loop.h"
#include "core/values.h"
#include "graph/state.h"

#define GRAPH_LOOP "shoal_reserve_graphs"

bool shoal_check_edges(shoal_context *context, const shoal_array *edges);

/* SHOAL_INT32, with one element for each node. */
bool shoal_check_node_labels(shoal_context *context, const shoal_array *labels);

/* The lengths and the outcome of an asynchronous call, which this begins. */
bool shoal_begin_async_graph(shoal_context *context, graph_input *graph, const int64_t *n_edges,
                             const int64_t *n_nodes, shoal_outcome *outcome);

/* As shoal_call_choose_device, unless the call is asynchronous and has its device already. */
bool shoal_choose_graph_device(shoal_context *context, double cpu_seconds);

edge_list shoal_edge_list(const shoal_array *staged);

/* shoal_begin_ahead for edges, which may have scores. */
int64_t shoal_early_edges(shoal_context *context, const edge_list *edges, column scores);
/* Gives a program those early edges, and ends the work ahead. Its state begins with `graph`. */
void shoal_pause_after(shoal_context *context, shoal_kernel *program, graph_input *graph,
                       int64_t early);

/* Fails the call if the fault is a bad edge. Returns whether to go on. */
bool shoal_check_node_ids(shoal_context *context, uint64_t fault, int64_t first_edge,
                          int32_t nodes);

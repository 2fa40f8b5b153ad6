/* Graphs for the tests, and the plain twin of connected components. */
#pragma once

#include "support/support.h"

typedef struct graph {
    int64_t *ids; /* edge by edge: source, target */
    int64_t edges, nodes;
} graph;

/* Each releases the temporaries first. Low ids are the likelier ones in a random graph. */
graph new_graph(int64_t edges, int64_t nodes);
graph random_graph(int64_t edges, int64_t nodes);

const shoal_array *upload_edges(const graph *given, shoal_dtype dtype);

/* An element of a packed int32 or int64 array on the host. */
int64_t id_at(const shoal_array *ids, int64_t position);

/* Spreads the lowest id along the edges until nothing changes, then numbers those ids. */
int32_t label_by_spreading(const graph *given, int32_t *labels);

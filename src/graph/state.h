/* Graphs as edge lists: what the drivers and the programs share. */
#pragma once

#include "core/column.h"
#include "primitives/csr/state.h"
#include "primitives/rows.h"
#include "primitives/sets.h"

typedef struct edge_list {
    char *sources;
    int64_t edge_stride, end_stride; /* in bytes: to the next edge, and from source to target */
    int64_t count;
    bool wide; /* int64, or else int32 */
} edge_list;

enum { AT_SOURCE, AT_TARGET };

typedef struct graph_input {
    program_frame frame;
    edge_list edges;
    int32_t nodes;
    const int64_t *n_edges, *n_nodes; /* lengths on the device, if the two above are capacities */
    /* While the last edges are on the bus, a program pauses after its first pass over the others.
     * Launched again, it goes on with that pass at `first_edge`. */
    bool pauses;
    int64_t first_edge;
} graph_input;

/* ---- Counting the nodes ---- */

enum { EDGE_BATCH = 2048 }; /* the edges of one team */

typedef struct node_search {
    graph_input graph;
    uint64_t *inverted_count; /* starts as all ones */
} node_search;

/* ---- Components ---- */

enum { PROBES = 64 }; /* the edge ends that vote on whether there is a giant component */

typedef struct giant_counters {
    uint64_t vote; /* the complement of the most votes, above the root that got them */
    uint64_t root;
    int32_t probed[PROBES];
} giant_counters;

enum { LABELS_TO_WRITE = 1 }; /* what label_components leaves undone */

typedef struct components_state {
    graph_input graph;
    int32_t *parent, *labels;
    bitmap_word *roots;
    giant_counters *giant;
    uint32_t *in_giant; /* bits without ranks, so that twice as many fit a cache */
} components_state;

/* ---- Removing nodes and cutting edges ---- */

enum { COPIES_AT_ONCE = 4 };

/* Either program marks the rows to keep, and copies them to their ranks. */
typedef struct compaction_state {
    graph_input graph;
    bitmap_word *kept;
    int64_t room; /* the rows that the outputs hold */
    row_copy copies[COPIES_AT_ONCE];
    int32_t copy_count;
    bool of_nodes;
    int64_t first_row, end_row; /* the most that copy_kept_rows takes */

    edge_list renumbered;
    char *kept_nodes; /* packed, of the edges' dtype */

    column scores;
    double cut;
} compaction_state;

/* ---- From compressed rows to pairs ---- */

typedef struct pair_state {
    csr_state graph;
    int64_t *offsets; /* to list each pair once, in the row of its lower end */
    int32_t *counts;
    int64_t *sources, *targets;
} pair_state;

#define GRAPH_KERNEL_LIST(X)                                                                       \
    X(TEAM, find_last_node)                                                                        \
    X(PROGRAM, label_components)                                                                   \
    X(EACH, label_node)                                                                            \
    X(EACH, renumber_edge)                                                                         \
    X(PROGRAM, remove_unused)                                                                      \
    X(PROGRAM, cut_by_score)                                                                       \
    X(PROGRAM, copy_kept_rows)                                                                     \
    X(WARP, list_row)                                                                              \
    X(WARP, gather_pairs)                                                                          \
    X(WARP, finish_pairs)

typedef struct graph_kernels {
    GRAPH_KERNEL_LIST(SHOAL_KERNEL_FIELD)
} graph_kernels;

DECLARE_KERNELS(graph_kernels)

/* Connected components straight from an edge list: what the driver and its kernels share. */
#pragma once

#include "common/kernel.h"

/* The caller's edges. Kernel items are 32-bit, so drivers pass slabs of them. */
typedef struct edge_list {
    const char *sources;
    int64_t edge_stride, end_stride; /* in bytes: to the next edge, and from source to target */
    int64_t count, slab_begin;
    bool wide; /* int64, or else int32 */
} edge_list;

#define NO_BAD_EDGE UINT64_MAX

/* Starts as all ones. */
typedef struct graph_tally {
    uint64_t first_bad_edge;
    uint64_t inverted_last_node; /* the complement of one more than the greatest id */
    int32_t components;
} graph_tally;

enum { EDGE_BATCH = 2048 }; /* the edges of one team in the search for the last node */

typedef struct components_state {
    edge_list edges;
    int32_t nodes;
    graph_tally *tally;
    int32_t *parent, *labels;
    bitmap_word *roots;
} components_state;

#define COMPONENTS_KERNEL_LIST(X)                                                                  \
    X(TEAM, find_last_node)                                                                        \
    X(EACH, make_singleton)                                                                        \
    X(EACH, link_edge) X(EACH, point_at_root) X(MARK, is_root) X(EACH, label_node)

typedef struct components_kernels {
    COMPONENTS_KERNEL_LIST(SHOAL_KERNEL_FIELD)
} components_kernels;

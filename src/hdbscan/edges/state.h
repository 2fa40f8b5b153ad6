/* Finding each part's lightest edge, among points or in a graph. An edge weighs the greatest of its
 * ends' core distances and its own.
 *
 * Among points, weights are measures and arrays are by the tree's places. Each point knows one edge
 * out of its part, if it can, and a floor under all of them. The lists of nearest neighbours give
 * most of the edges. A point searches only while its floor is under its part's lightest so far. */
#pragma once

#include "hdbscan/rounds/state.h"
#include "neighbors/products/state.h"
#include "primitives/csr/state.h"

enum {
    INSIDE = -1,      /* no listed or adjacent point is in another part, now or ever again */
    MIXED_PARTS = -2, /* under a node */
};

typedef struct edge_state {
    search_state search;
    round_state rounds;
    int32_t *lists, list_length;
    int32_t *ends; /* of the known edges, or INSIDE. It is padded as `part_of` is. */
    uint64_t *weights, *floors;
    int32_t *node_parts;  /* NO_PART beyond the last */
    uint64_t *node_cores; /* the least under each */
    int32_t level;        /* that is summed up */
    /* A search looks this many times as far as its part's lightest edge. The edges and floors that
     * it finds there spare it the next rounds. */
    double slack;
    int32_t *needs_exact; /* some bound is beyond the range of the float32 filter */
} edge_state;

/* A part's own points pass the products' filter, and cost far more than those that fail. So a large
 * part is multiplied apart, with its points hidden. */
enum { MOST_LARGE_PARTS = 64, EVERY_PART = -1, SMALL_PARTS = -2 };

typedef struct large_part {
    int32_t part, size;
} large_part;

typedef struct part_census {
    int32_t chosen, large_count;
    large_part large[MOST_LARGE_PARTS];
} part_census;

typedef struct wide_state {
    product_state products;
    edge_state edges;
    int32_t *sizes; /* of the active parts */
    int32_t least_large;
    part_census *census;
    int32_t part; /* whose points are chosen, or EVERY_PART or SMALL_PARTS */
    int32_t *chosen;
    int32_t *half_norms; /* of the points, with none hidden */
} wide_state;

/* Without offsets all rows are `width` long, and without neighbours they list every point. */
typedef struct graph_state {
    round_state rounds;
    csr_state graph;
    int64_t width;
    column distances;
    double alpha;
    int32_t others; /* that make a point core */

    /* Of a stored hierarchy. */
    column core_distances;
    bitmap_word *group_heads;
    int32_t *groups;
} graph_state;

#define EDGE_KERNEL_LIST(X)                                                                        \
    X(EACH, place_row, edge_state)                                                                 \
    X(EACH, give_no_core, edge_state)                                                              \
    X(EACH, open_edges, edge_state)                                                                \
    X(WARP, sum_up_cores, edge_state)                                                              \
    X(EACH, sum_up_parts, edge_state)                                                              \
    X(EACH, offer_known_edge, edge_state)                                                          \
    X(EACH, check_bound, edge_state)                                                               \
    X(MARK, must_search, edge_state)                                                               \
    X(EACH, list_searcher, edge_state)                                                             \
    X(EACH, name_targets, edge_state)                                                              \
    X(EACH, count_point, wide_state)                                                               \
    X(EACH, list_if_large, wide_state)                                                             \
    X(EACH, let_part_wait, wide_state)                                                             \
    X(EACH, choose_query, wide_state)                                                              \
    X(EACH, hide_own_point, wide_state)                                                            \
    X(WARP, take_candidates, wide_state)                                                           \
    X(EACH, raise_floor, wide_state)                                                               \
    X(WARP, find_stored_core, graph_state)                                                         \
    X(WARP, offer_stored_edges, graph_state)                                                       \
    X(WARP, name_stored_targets, graph_state)                                                      \
    X(MARK, heads_group, graph_state)                                                              \
    X(EACH, take_link, graph_state)

typedef struct edge_kernels {
    EDGE_KERNEL_LIST(SHOAL_TYPED_FIELD)
    shoal_kernel *search_lighter;
} edge_kernels;

DECLARE_KERNELS(edge_kernels)

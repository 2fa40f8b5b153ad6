/* DBSCAN by passes over the neighbours, which the tree or the products find or a graph has: count,
 * link the core points, number the clusters, and attach the others. Arrays are by the tree's
 * places.
 *
 * Counting in the tree keeps each point's first few neighbours. Where those are all that it has,
 * its list serves the later passes. Only the busy points, which have more, walk the tree again. */
#pragma once

#include "dbscan/state.h"
#include "neighbors/products/state.h"
#include "primitives/csr/state.h"
#include "space/labels.h"
#include "space/weights.h"

/* What is known of the busy core points under a node, unless all are in one set. Then it is a
 * member of that set. */
enum { NO_CORE = -1, MIXED_SETS = -2 };

typedef struct cluster_state {
    search_state search; /* for a graph, only its points' count and weights */
    pair_batch batch;
    csr_state graph;

    int32_t min_samples, most_counted; /* a point with so many is left to be counted in bulk */
    weight_rule weighing;
    shared_sum *sums; /* NULL without weights */
    int32_t *counts;  /* of other points, as far as is needed */
    int32_t *lists, list_room;

    bitmap_word *core, *busy_core;
    int32_t *parent;
    int32_t *node_sets; /* while linking; while attaching, the least label under each node */
    int32_t level;      /* that is summed up, or the stage of the walk that links */
    uint64_t *steps_taken, most_steps; /* in that walk; NULL if there is no limit */

    uint32_t *lowest;                /* for the root of a cluster, its lowest row */
    bitmap_word *first_cores;        /* those rows */
    uint32_t *labels;                /* of the core points. NOISE is above every label. */
    uint32_t *attached;              /* the lowest label in reach of each other point, or query */
    int32_t *output;                 /* by the caller's row */
    column given_labels, given_core; /* for a prediction */
    rival_list rivals;
} cluster_state;

#define CLUSTER_KERNEL_LIST(X)                                                                     \
    X(EACH, begin_count, cluster_state)                                                            \
    X(EACH, count_pair, cluster_state)                                                             \
    X(WARP, count_stored_row, cluster_state)                                                       \
    X(MARK, is_core, cluster_state)                                                                \
    X(MARK, is_left_open, cluster_state)                                                           \
    X(MARK, is_busy_core, cluster_state)                                                           \
    X(EACH, link_list, cluster_state)                                                              \
    X(EACH, unsettle_node, cluster_state)                                                          \
    X(WARP, sum_up_sets, cluster_state)                                                            \
    X(EACH, link_pair, cluster_state)                                                              \
    X(WARP, link_stored_row, cluster_state)                                                        \
    X(EACH, lower_root, cluster_state)                                                             \
    X(EACH, mark_first_core, cluster_state)                                                        \
    X(EACH, label_core, cluster_state)                                                             \
    X(EACH, take_given_label, cluster_state)                                                       \
    X(WARP, sum_up_labels, cluster_state)                                                          \
    X(EACH, attach_by_list, cluster_state)                                                         \
    X(EACH, attach_pair, cluster_state)                                                            \
    X(WARP, attach_stored_row, cluster_state)                                                      \
    X(EACH, write_coded_label, cluster_state)                                                      \
    X(EACH, write_prediction, cluster_state)

typedef struct cluster_kernels {
    CLUSTER_KERNEL_LIST(SHOAL_TYPED_FIELD)
    shoal_kernel *count_in_tree, *link_in_tree, *attach_in_tree, *list_rivals_in_tree;
} cluster_kernels;

DECLARE_KERNELS(cluster_kernels)

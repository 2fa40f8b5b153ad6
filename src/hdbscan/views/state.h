/* A hierarchy as tables. Their rows are in an order that depends on the points' rows alone, and not
 * on the order of the dendrogram's nodes.
 *
 * A member is a point or a node. The points count from 0, and the nodes follow them. */
#pragma once

#include "hdbscan/select/state.h"
#include "primitives/sort/sort.h"

/* Each node's lowest row. */
typedef struct lowest_state {
    dendrogram tree;
    uint32_t *lowest;
    int32_t first; /* node of the running level */
} lowest_state;

typedef struct export_state {
    lowest_state nodes;
    int32_t *links;
    double *heights;
} export_state;

/* Every point but the first is the lowest of one member that joins an owner: a node, or the top,
 * which stands after the nodes for all at an infinite height. That is a row of the linkage. */
typedef struct linkage_state {
    lowest_state nodes;
    int32_t *joiners, *owners; /* by point */
    int32_t *heirs;            /* by owner: the member that has its lowest point */
    int32_t *last_rows;        /* by owner */
    sort_job sort;             /* of the points, into rows */
    int32_t *row_owners, *sums;
    double *linkage;
} linkage_state;

/* A member's event is at the height at which it appears. */
typedef struct sweep_state {
    dendrogram tree;
    int32_t *children; /* of each node */
    sort_job sort;
    int32_t *clusters, *cores, *sizes; /* by event, and then so far */
    bitmap_word *ends;                 /* the last event of each finite height */
    double *eps;
    int32_t *n_clusters, *noise, *largest;
} sweep_state;

typedef struct table_state {
    condensed_tree condensed;
    const uint32_t *lowest;
    sort_job sort;    /* of the clusters, the roots first */
    int32_t *numbers; /* their positions in it */
    int32_t roots;
    bitmap_word *listed; /* the points that leave a cluster */
    int32_t *parent, *child, *size;
    double *lambda;
} table_state;

#define VIEW_KERNEL_LIST(X)                                                                        \
    X(EACH, lower_by_point, lowest_state)                                                          \
    X(EACH, lower_by_chain, lowest_state)                                                          \
    X(EACH, link_to_itself, export_state)                                                          \
    X(EACH, link_member, export_state)                                                             \
    X(EACH, find_owner, linkage_state)                                                             \
    X(EACH, key_by_owner, linkage_state)                                                           \
    X(EACH, key_by_owner_height, linkage_state)                                                    \
    X(EACH, open_linkage_row, linkage_state)                                                       \
    X(EACH, write_linkage_row, linkage_state)                                                      \
    X(EACH, open_event, sweep_state)                                                               \
    X(MARK, ends_height, sweep_state)                                                              \
    X(EACH, write_sweep_row, sweep_state)                                                          \
    X(EACH, key_by_lowest, table_state)                                                            \
    X(EACH, key_by_birth, table_state)                                                             \
    X(EACH, number_cluster, table_state)                                                           \
    X(MARK, leaves_cluster, table_state)                                                           \
    X(EACH, write_cluster_row, table_state)                                                        \
    X(EACH, write_point_row, table_state)

typedef struct view_kernels {
    VIEW_KERNEL_LIST(SHOAL_TYPED_FIELD)
} view_kernels;

DECLARE_KERNELS(view_kernels)

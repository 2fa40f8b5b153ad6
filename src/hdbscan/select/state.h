/* Condensing a dendrogram, choosing among its clusters, and labelling the points.
 *
 * A node is large if it has min_cluster_size points. A cluster is a path of large nodes. Its top is
 * a root or has a large sibling, and at its bottom it splits or ends. Clusters are numbered as
 * their tops are, so they too come in chains and levels.
 *
 * Stabilities are exact. Each is a number of several limbs, worth 2^32 times the one before, in
 * units of the least lambda's last bit. A limb has 64 bits and a sign, so no sum needs a carry. */
#pragma once

#include "hdbscan/dendrogram.h"
#include "space/labels.h"

enum {
    NO_CLUSTER = -1,
    LIMB_BITS = 32,
    LAMBDA_LIMBS = 3,    /* that 53 bits can touch */
    WEIGHED_NODES = 512, /* by one warp */
};

/* Where the points of a node leave the condensed tree. */
typedef struct __attribute__((aligned(16))) node_fate {
    double height; /* as it is stored */
    int32_t cluster;
} node_fate;

typedef struct cluster_levels {
    int32_t starts[MAX_LEVELS + 1];
    uint32_t inverted_longest[MAX_LEVELS]; /* chain */
} cluster_levels;

typedef struct condensed_tree {
    dendrogram tree;
    int32_t min_size;
    int32_t *large_children; /* of each node, counted as far as 2 */
    bitmap_word *is_top;
    node_fate *fates;

    int32_t clusters;
    int32_t *tops, *bottoms; /* nodes */
    int32_t *parents, *chain_ends;
    cluster_levels *levels;
} condensed_tree;

/* Numbers clusters by their lowest rows. Until then a label names its cluster's entry in `lowest`.
 */
enum { ALONE = -2 }; /* a cluster of one point, which has none */

typedef struct numbering {
    int32_t *labels;
    uint32_t *lowest;
    bitmap_word *firsts;
} numbering;

/* What some clusters that follow each other in a chain make of the best total x below them:
 * max(best, x + beside). */
typedef struct chain_spans {
    uint64_t *best, *beside;
    uint64_t *depths; /* the least height under them */
} chain_spans;

typedef struct select_state {
    numbering numbers;
    condensed_tree condensed;
    shoal_selection method;
    bool allows_root;
    int32_t max_size;
    double epsilon;

    int32_t limbs, least_exponent;
    uint64_t *stabilities;
    uint64_t *beside; /* the best total of a cluster's children that end other chains */
    uint64_t *depths;
    int32_t *child_sizes; /* of a root, in all */
    chain_spans spans[2]; /* read and written by one doubling */
    range level;
    int32_t span;

    bool *wins;
    uint32_t *inverted_highest; /* by a chain's end: 1 + its last winner */
    int32_t *choices;           /* the winner that a cluster is in, or NO_CLUSTER */
    uint64_t *inverted_reach;   /* of a root: its last member's height */
    double *probabilities, *outlier_scores, *limits; /* any may be NULL */
} select_state;

typedef struct cut_state {
    numbering numbers;
    dendrogram tree;
    double eps;
    int32_t min_size;
} cut_state;

typedef struct hang_state {
    column labels, core_distances, limits;
    int32_t k;
    const int32_t *indices; /* of each query's k nearest */
    const double *distances;
    int64_t min_samples;
    int32_t *predicted;
} hang_state;

#define SELECT_KERNEL_LIST(X)                                                                      \
    X(EACH, count_large_child, condensed_tree)                                                     \
    X(MARK, is_cluster_top, condensed_tree)                                                        \
    X(EACH, open_cluster, condensed_tree)                                                          \
    X(EACH, find_fate, condensed_tree)                                                             \
    X(EACH, link_cluster, condensed_tree)                                                          \
    X(EACH, start_level, condensed_tree)                                                           \
    X(WARP, weigh_nodes, select_state)                                                             \
    X(EACH, add_to_root, select_state)                                                             \
    X(EACH, open_span, select_state)                                                               \
    X(EACH, double_span, select_state)                                                             \
    X(EACH, judge_cluster, select_state)                                                           \
    X(EACH, raise_winner, select_state)                                                            \
    X(EACH, find_choice, select_state)                                                             \
    X(EACH, undo_low_split, select_state)                                                          \
    X(EACH, score_point, select_state)                                                             \
    X(EACH, write_limit, select_state)                                                             \
    X(EACH, cut_point, cut_state)                                                                  \
    X(MARK, is_first_member, numbering)                                                            \
    X(EACH, number_member, numbering)                                                              \
    X(EACH, hang_query, hang_state)

typedef struct select_kernels {
    SELECT_KERNEL_LIST(SHOAL_TYPED_FIELD)
} select_kernels;

DECLARE_KERNELS(select_kernels)

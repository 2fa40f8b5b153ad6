/* Building the tree: what the driver and the kernels share. */
#pragma once

#include "neighbors/tree/tree.h"

enum {
    EXTENT_BATCH = 2048, /* the points of one team */
    SPLIT_KEY_BITS = 16,
};

/* Starts as all ones, and is lowered by atomics. */
typedef struct tree_extent {
    uint64_t lower[MAX_CURVE_AXES], negated_upper[MAX_CURVE_AXES]; /* as ordered_bits */
    uint64_t first_bad_row;
} tree_extent;

typedef struct tree_split {
    int32_t axis;
    double pivot, scale;
} tree_split;

typedef struct build_state {
    point_tree tree;
    tree_extent *extent;
    void *keys;
    bool has_wide_keys;

    uint64_t *crowding; /* for each leaf, about the points of one cell that follow its first */

    /* The points are split within spans of 2^span_bits places. */
    int32_t span_bits;
    tree_split *splits;

    point_set stored; /* the tree's points, or queries */
    int32_t *homes;   /* of queries */
    int32_t level;
} build_state;

#define BUILD_KERNEL_LIST(X)                                                                       \
    X(TEAM, survey_points, build_state)                                                            \
    X(EACH, key_by_curve, build_state)                                                             \
    X(EACH, find_on_curve, build_state)                                                            \
    X(EACH, survey_leaf, build_state)                                                              \
    X(EACH, key_by_group, build_state)                                                             \
    X(WARP, choose_split, build_state)                                                             \
    X(EACH, key_by_split, build_state)                                                             \
    X(EACH, store_in_leaf, build_state)                                                            \
    X(EACH, bound_node, build_state)                                                               \
    X(EACH, find_group_start, build_state)

typedef struct build_kernels {
    BUILD_KERNEL_LIST(SHOAL_TYPED_FIELD)
    int32_t curve_batch; /* the points of one item of key_by_curve or find_on_curve */
    int32_t most_curve_axes;
} build_kernels;

DECLARE_KERNELS(build_kernels)

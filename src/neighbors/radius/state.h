/* Radius graphs: what the driver and the kernels share. Rows are counted, and then listed. Those
 * that are over the cap take their nearest instead. */
#pragma once

#include "neighbors/products/state.h"

typedef struct radius_state {
    search_state search;
    pair_batch batch;
    int32_t own;     /* 1 if a point is in its own row */
    int32_t cap;     /* of a row's length */
    int32_t limit;   /* at which counting may stop */
    int32_t *counts; /* by row, with the point itself */
    int32_t *listed; /* each row's length so far, for pairs that come in no order */
    int64_t *offsets;
    int32_t *neighbors;
    double *distances;
    int32_t *capped, *capped_count; /* the places of the queries whose rows are over the cap */

    /* The caller's outputs, of which there is one. They are those above unless a mask left rows
     * out. */
    int64_t *all_offsets, all_rows;
    int32_t *all_degrees, kept_rows;
    const int32_t *names; /* the caller's row of each point; NULL if none was left out */
} radius_state;

#define RADIUS_KERNEL_LIST(X)                                                                      \
    X(EACH, begin_row, radius_state)                                                               \
    X(EACH, count_pair, radius_state)                                                              \
    X(EACH, write_length, radius_state)                                                            \
    X(EACH, list_pair, radius_state)                                                               \
    X(EACH, spread_row, radius_state)                                                              \
    X(WARP, name_neighbors, radius_state)                                                          \
    X(EACH, note_if_capped, radius_state)                                                          \
    X(WARP, finish_row, radius_state)

typedef struct radius_kernels {
    RADIUS_KERNEL_LIST(SHOAL_TYPED_FIELD)
    shoal_kernel *count_in_tree, *list_from_tree;
} radius_kernels;

DECLARE_KERNELS(radius_kernels)

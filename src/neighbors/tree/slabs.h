/* Cutting time into slabs: what the driver and the kernels share. See tree_times. */
#pragma once

#include "neighbors/tree/tree.h"

enum { TIME_BATCH = 2048 }; /* the rows of one team in the search for the times' extent */

/* As column_key. It starts as all ones. */
typedef struct time_extent {
    uint64_t earliest, inverted_latest;
} time_extent;

typedef struct slab_state {
    point_tree tree;
    row_times given;
    const int32_t *groups;
    time_extent *extent, *slab_extents;
    /* A slab counts from the earliest key, in integers or in halves of floats. */
    uint64_t earliest, ticks;
    double half_length;
    int64_t slabs_in_group;
    int64_t *wide_slabs; /* of each row, if they are too many for the next */
    int32_t *slabs;
} slab_state;

#define SLAB_KERNEL_LIST(X)                                                                        \
    X(TEAM, find_time_extent, slab_state)                                                          \
    X(EACH, find_slab, slab_state)                                                                 \
    X(WORD, place_times, slab_state)                                                               \
    X(EACH, find_reach, slab_state)

typedef struct slab_kernels {
    SLAB_KERNEL_LIST(SHOAL_TYPED_FIELD)
} slab_kernels;

DECLARE_KERNELS(slab_kernels)

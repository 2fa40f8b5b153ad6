/* The all-pairs method, for any number of dimensions: what its driver and its kernels share.
 *
 * Points are widened to float64 in tiles, axis by axis within a tile. A kernel takes every point
 * against one slab of tiles, which stays in cache; the driver steps through the slabs. */
#pragma once

#include "common/distance.h"
#include "common/input.h"
#include "common/kernel.h"
#include "common/key_table.h"

enum { TILE_POINTS = WORD_BITS }; /* so that one bitmap word describes one tile */

typedef struct all_pairs_state {
    input_points input;
    double eps_squared;
    int32_t min_samples;
    uint64_t *first_bad_row;
    double *tiles;
    range slab; /* of tiles */
    int32_t *neighbor_counts, *parent;
    bitmap_word *core, *founders;
    int32_t *verdicts; /* see labels.h */
} all_pairs_state;

#define ALL_PAIRS_KERNEL_LIST(X)                                                                   \
    X(EACH, widen_point)                                                                           \
    X(EACH, count_in_slab)                                                                         \
    X(MARK, has_enough)                                                                            \
    X(EACH, link_in_slab)                                                                          \
    X(MARK, is_founder)                                                                            \
    X(EACH, label_core)                                                                            \
    X(EACH, attach_in_slab)

typedef struct all_pairs_kernels {
    ALL_PAIRS_KERNEL_LIST(SHOAL_KERNEL_FIELD)
} all_pairs_kernels;

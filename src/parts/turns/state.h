/* The parts of arrays in memory are joined in the labels themselves, so that no scratch grows with
 * the number of rows.
 *
 * A cluster of a part is named by its lowest core row. Each row's entry is that name, or NOISE,
 * which makes a union-find of the core rows. The roots are then the lowest core rows of whole
 * clusters. A root's entry goes on to hold its size, and then its number, as a value below NOISE.
 */
#pragma once

#include "parts/state.h"

typedef struct forest_state {
    int32_t count;
    int32_t *labels;
    uint8_t *core; /* NULL if not wanted */
    bool all_core;
    space_state source;             /* has no points unless rows may be left out */
    int32_t first_row, *chunk_rows; /* of a chunk, and rows that count from there */

    part_state part;   /* its coded labels become coded names, and its rivals' places rows */
    rival_list rivals; /* of all parts */

    int32_t min_cluster_size; /* 0 if sizes are not counted */
    int32_t block_rows;
    bitmap_word *roots; /* their number in each block */
} forest_state;

#define FOREST_KERNEL_LIST(X)                                                                      \
    X(EACH, plant_row, forest_state)                                                               \
    X(EACH, shift_row, forest_state)                                                               \
    X(EACH, name_label, forest_state)                                                              \
    X(EACH, name_rival, forest_state)                                                              \
    X(EACH, graft_copy, forest_state)                                                              \
    X(EACH, weigh_rival, forest_state)                                                             \
    X(EACH, begin_size, forest_state)                                                              \
    X(EACH, add_to_size, forest_state)                                                             \
    X(WARP, count_roots, forest_state)                                                             \
    X(WARP, number_roots, forest_state)                                                            \
    X(EACH, inherit_number, forest_state)                                                          \
    X(EACH, decode_number, forest_state)

typedef struct forest_kernels {
    FOREST_KERNEL_LIST(SHOAL_TYPED_FIELD)
} forest_kernels;

DECLARE_KERNELS(forest_kernels)

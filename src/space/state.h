/* Making the caller's points fit for a method: what the drivers and kernels share. */
#pragma once

#include "core/kernel.h"
#include "space/distance.h"

enum { SURVEY_BATCH = 2048 }; /* the values of one team in the search for a column's extent */

enum { MAX_BOX_AXES = 3 }; /* that can be unrolled */

/* Starts as all ones. */
typedef struct space_counters {
    uint64_t first_bad_row, first_bad_latitude, first_bad_time;
    int32_t all_inside;  /* no point needs wrapping */
    int32_t all_float32; /* no value that was computed needs more bits */
    int32_t kept, outer, ghosts;
} space_counters;

/* Packed points that a kernel makes. */
typedef struct point_store {
    void *values;
    bool is_float64;
    int32_t *groups;
    double *weights;
} point_store;

/* What a zero vector becomes for the cosine metric. */
typedef enum zero_vectors {
    ZEROS_AS_QUERIES = -1,
    ZEROS_STAY = 0,
    ZEROS_AS_POINTS = 1,
} zero_vectors;

typedef struct space_state {
    input_points given;
    distance_rule rule;
    bool skips_bad_rows;
    zero_vectors zeros;
    /* If there are labels, only the core points that have one are wanted. */
    column labels, core;
    column mask, times;
    space_counters *counters;
    bitmap_word *kept; /* NULL if all rows are */
    point_store placed;
    int32_t all_rows; /* before any were left out */

    double margin;                 /* just over eps */
    double inner[MAX_BOX_AXES][2]; /* the range in which a point needs no wrapping and no ghost */
    bitmap_word *outer;            /* the other rows */
    int32_t *origins;              /* of each ghost, or each kept point, its row */
    /* For each word of rows, the number of their ghosts, and as its rank where those begin. */
    bitmap_word *ghost_room;

    /* To spread the kept rows' results over all rows. */
    const void *results;
    void *spread;
} space_state;

/* Starts as all ones, and is lowered by atomics. */
typedef struct column_extent {
    uint64_t least, inverted_greatest; /* as column_key; for floats, of finite ones */
    uint64_t first_bad_row;
    uint64_t finest; /* the least lowest set bit of a weight, as ordered_bits */
    uint64_t negatives_less_one;
} column_extent;

typedef struct column_state {
    column values;
    int32_t count;
    column_extent *extent;

    /* To number the distinct values, their runs are sorted. */
    uint64_t least;
    bitmap_word *heads, *distinct;
    uint64_t *keys;
    int32_t *order, *run_numbers, *numbers;
    int32_t runs, distinct_count;
} column_state;

#define SPACE_KERNEL_LIST(X)                                                                       \
    X(MARK, is_usable, space_state)                                                                \
    X(WARP, normalise_rows, space_state)                                                           \
    X(EACH, place_point, space_state)                                                              \
    X(EACH, name_kept_row, space_state)                                                            \
    X(MARK, is_outer, space_state)                                                                 \
    X(EACH, count_ghosts, space_state)                                                             \
    X(EACH, copy_point, space_state)                                                               \
    X(EACH, make_images, space_state)                                                              \
    X(EACH, spread_label, space_state)                                                             \
    X(EACH, spread_distance, space_state)                                                          \
    X(TEAM, survey_integers, column_state)                                                         \
    X(TEAM, survey_weights, column_state)                                                          \
    X(MARK, begins_group, column_state)                                                            \
    X(EACH, key_run, column_state)                                                                 \
    X(MARK, is_distinct, column_state)                                                             \
    X(EACH, number_run, column_state)                                                              \
    X(EACH, number_member, column_state)                                                           \
    X(EACH, look_up_group, column_state)

typedef struct space_kernels {
    SPACE_KERNEL_LIST(SHOAL_TYPED_FIELD)
} space_kernels;

DECLARE_KERNELS(space_kernels)

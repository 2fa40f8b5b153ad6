/* Clustering detector cells: what the driver and the programs share. */
#pragma once

#include "cells/detector_tables.h"
#include "core/column.h"
#include "primitives/sets.h"

/* A column without data has its default. The order is that of the sort, last key first. */
enum { CELL_TIME, CELL_CHANNEL0, CELL_CHANNEL1, CELL_MODULE, CELL_ACTIVATION, CELL_COLUMNS };
enum { SORT_KEYS = CELL_MODULE + 1 };

/* In the order of shoal_measurements. A pair's second follows its first. */
enum {
    OUT_GEOMETRY_ID,
    OUT_LOCAL,
    OUT_VARIANCE = OUT_LOCAL + 2,
    OUT_DIAMETER = OUT_VARIANCE + 2,
    OUT_DIMENSIONS,
    OUT_SUBSPACE,
    OUT_CHARGE,
    OUT_SIZE,
    OUT_TIME,
    OUT_LOWEST,
    OUT_HIGHEST = OUT_LOWEST + 2,
    CELL_OUTPUTS = OUT_HIGHEST + 2
};

/* What the tiles achieved. They stop at anything unusual, faults too, and leave that to the general
 * program. Module ids that ascend cannot come up twice; other orders need a check. */
typedef enum tile_result { TILES_DONE, TILES_DONE_IF_NO_REPEAT, TILES_GAVE_UP } tile_result;

typedef struct cell_counters {
    uint64_t clusters;
    uint64_t result; /* a tile_result */
    uint64_t has_descent, has_large_cluster;
    uint64_t least_key[SORT_KEYS], inverted_greatest_key[SORT_KEYS]; /* start as all ones */
} cell_counters;

typedef struct __attribute__((aligned(16))) cell_record {
    int32_t channels[2];
    float weight;
    int32_t tag; /* the number of its module while cells are linked, and then its input index */
} cell_record;

enum { MOMENTS = 5 }; /* the weight, and for each axis the first and second */

/* What does not depend on the order in which a cluster's cells are added. */
typedef struct cluster_outline {
    uint64_t inverted_heaviest;              /* the complement of its weight, above its index */
    uint32_t lowest[2], inverted_highest[2]; /* channels, with the sign bit flipped */
} cluster_outline;

enum { LIMBS = 3 };        /* the whole numbers that hold one of a large cluster's sums */
enum { PIECE_CELLS = 32 }; /* a larger cluster is summed by several threads */

typedef struct large_cluster {
    cluster_outline outline;
    uint64_t limbs[MOMENTS][LIMBS];
} large_cluster;

/* A key of the sort is made of these columns' keys, less their least. */
typedef struct key_recipe {
    int32_t bits[SORT_KEYS]; /* 0 leaves a column out */
    uint64_t least[SORT_KEYS];
    bool is_first;
} key_recipe;

typedef struct cells_state {
    program_frame frame;
    column in[CELL_COLUMNS];
    int32_t count;
    const int64_t *n_cells; /* the length on the device, if `count` is a capacity */
    detector_tables detector;
    double threshold;
    double window;         /* for float times; infinite if time does not matter */
    uint64_t latest_delay; /* for integer times: the greatest that joins */
    bool timed, joins_corners;
    shoal_diameter diameter;
    void *out[CELL_OUTPUTS];
    bool wants_details; /* any but positions, variances and diameters */
    int64_t room;

    cell_counters *counters;
    void *tile_scratch;
    bool tiles_ran;
    set_lists sets;
    bitmap_word *module_starts, *kept;
    uint32_t *first_runs; /* a hash table of the first cell of each module */
    uint64_t first_run_slots;
    cell_record *records;
    int32_t *origins; /* each record's input index */
    large_cluster *large;
    uint64_t *keys; /* of the sorts; then the records' times; then the clusters' earliest */

    int32_t *order; /* the sorted cells; NULL if the input is sorted */
    key_recipe recipe;
    int64_t *offsets;
} cells_state;

enum { KEY_BATCH = 4096 }; /* the cells of one team in the search for the keys' ranges */

#define CELL_KERNEL_LIST(X)                                                                        \
    X(PROGRAM, cluster_any_cells)                                                                  \
    X(PROGRAM, find_earliest)                                                                      \
    X(TEAM, find_key_ranges)                                                                       \
    X(EACH, key_by_recipe)                                                                         \
    X(EACH, key_by_cluster)                                                                        \
    X(EACH, note_first_member)

typedef struct cell_kernels {
    CELL_KERNEL_LIST(SHOAL_KERNEL_FIELD)
    /* A program for sorted cells in small groups, and the scratch that it needs. */
    shoal_kernel *cluster_in_tiles;
    size_t (*tile_bytes)(const shoal_context *, int32_t cells);
} cell_kernels;

DECLARE_KERNELS(cell_kernels)

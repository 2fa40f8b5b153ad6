/* Clustering detector cells: what the driver and the programs share. */
#pragma once

#include "cells/detector_tables.h"
#include "core/column.h"
#include "primitives/sets.h"

/* A column without data has its default. The tiles load those from channel0 on. */
enum {
    CELL_EVENT,
    CELL_TIME,
    CELL_CHANNEL0,
    CELL_CHANNEL1,
    CELL_MODULE,
    CELL_ACTIVATION,
    CELL_COLUMNS
};

enum { NO_CELL = -1 };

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
    OUT_EVENT = OUT_HIGHEST + 2,
    CELL_OUTPUTS
};

/* What the tiles achieved. They stop at anything unusual, faults too, and leave that to the general
 * program. Module ids that ascend cannot come up twice; other orders need a check. */
typedef enum tile_result { TILES_DONE, TILES_DONE_IF_NO_REPEAT, TILES_GAVE_UP } tile_result;

typedef struct cell_counters {
    uint64_t clusters;
    uint64_t result; /* a tile_result */
    uint64_t has_descent;
    int32_t is_shuffled;
    int32_t pieces; /* of the large clusters */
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

typedef struct listed_piece {
    int32_t cluster, first; /* the latter counts from the start of the cluster's list */
} listed_piece;

/* Over half of a large cluster's pieces are full. */
SHOAL_HOST_FN int64_t most_pieces(int64_t cells) {
    return 2 * divide_up(cells, PIECE_CELLS);
}

typedef struct large_cluster {
    cluster_outline outline;
    uint64_t limbs[MOMENTS][LIMBS];
} large_cluster;

/* The moments are about one of the cluster's own cells, so that little cancels in the variance. */
typedef struct cluster_sums {
    double first[2], second[2], weight;
    int32_t lowest[2], highest[2], origin[2];
    int32_t size;
} cluster_sums;

/* A cluster before it is measured. */
typedef struct cluster_total {
    cluster_sums sums;
    uint64_t earliest; /* its key */
    int32_t first_cell;
} cluster_total;

/* That of a stream's cell whose cluster has summed it already. It counts only in the size. */
#define GHOST_WEIGHT (-1.0F)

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
    shoal_dtype time_dtype; /* of the output */
    void *out[CELL_OUTPUTS];
    bool wants_details; /* any but positions, variances and diameters */
    int64_t room;
    cluster_total *totals; /* if set, the sums go here and not to the outputs */

    cell_counters *counters;
    void *tile_scratch;
    /* On a GPU. A launch takes the tiles from the first to the pause, which is INT32_MAX if none.
     */
    uint32_t tile_cells;
    int32_t first_tile, pause_tile;
    set_lists sets;
    bitmap_word *module_starts, *kept;
    uint32_t *first_runs; /* a hash table of the first cell of each module */
    uint64_t first_run_slots;
    cell_record *records;
    int32_t *origins; /* each record's item in the sets */
    large_cluster *large;
    listed_piece *pieces;
    uint64_t *keys; /* of the sorts; then the records' times; then the clusters' earliest */

    int32_t *order; /* the sorted cells; NULL if the input is sorted */
    int64_t *offsets;
} cells_state;

#define CELL_KERNEL_LIST(X)                                                                        \
    X(PROGRAM, cluster_any_cells)                                                                  \
    X(PROGRAM, find_earliest)                                                                      \
    X(PROGRAM, name_events)                                                                        \
    X(EACH, key_by_cluster)                                                                        \
    X(EACH, note_first_member)

typedef struct cell_kernels {
    CELL_KERNEL_LIST(SHOAL_KERNEL_FIELD)
    /* A program for sorted cells in small groups, and the scratch that it needs. */
    shoal_kernel *cluster_in_tiles;
    size_t (*tile_bytes)(const shoal_context *, int32_t cells);
} cell_kernels;

DECLARE_KERNELS(cell_kernels)

/* A stream of cells: what the driver and the kernels share.
 *
 * Each call clusters the cells that the stream holds, followed by the new ones. The horizon is the
 * earliest time that a later cell may have. A cell is live if one at the horizon or after it could
 * join it, and a cluster is open if it has a live cell. The others go out, and the cells of the
 * open ones are held.
 *
 * A large open cluster with old cells is folded: its total is kept, and only its live cells and its
 * first, the anchor, are held, as ghosts. For labels, its other cells leave their numbers behind,
 * as sleepers. */
#pragma once

#include "cells/state.h"

enum {
    LEAST_FOLDED = 1024, /* cells. A smaller cluster is summed once, exactly as in one call. */
    INTAKE_BATCH = 1024, /* the cells of one team */
};

/* The weight of a cell that the threshold drops, and a threshold that drops only those. */
#define DROPPED_WEIGHT (-2.0F)
#define STREAM_THRESHOLD (-1.5)

typedef struct cell_columns {
    uint64_t *modules, *times; /* times as float64, int64 or uint64 */
    int32_t *channels[2];
    float *weights;
} cell_columns;

typedef struct folded_cluster {
    cluster_total total; /* its first cell is its anchor's index among those held */
    int32_t ghosts;
} folded_cluster;

/* What a stream keeps between calls. */
typedef struct held_cells {
    int32_t count, folded_count, sleeper_count;
    cell_columns columns;
    int32_t *anchors; /* NO_CELL if the cell is no ghost */
    folded_cluster *folded;
    /* Only for labels */
    int64_t *numbers, *sleeper_numbers;
    int32_t *sleeper_anchors;
} held_cells;

typedef struct stream_counters {
    uint64_t earliest, inverted_latest; /* keys of the new cells' times; they start as all ones */
    int32_t open, folded, held, sleepers, labelled;
} stream_counters;

typedef struct stream_state {
    cells_state cells; /* the held cells and the new ones, in `columns` */
    cells_state chunk; /* the new ones, as they were given */
    cell_columns columns;
    held_cells before, after;
    stream_counters *counters;
    int32_t clusters, items; /* the latter are the sleepers and the cells */
    bool finishes, gives_labels;
    uint64_t horizon;                    /* its key */
    int64_t first_cluster, first_number; /* the next running numbers */
    bitmap_word *open, *folded;          /* of the clusters */
    bitmap_word *held;                   /* of the cells */
    bitmap_word *asleep, *labelled;      /* of the sleepers, followed by the cells */
    int64_t *hits, *labels;
} stream_state;

#define STREAM_KERNEL_LIST(X)                                                                      \
    X(TEAM, take_in)                                                                               \
    X(EACH, unfold_clusters)                                                                       \
    X(PROGRAM, sort_out)                                                                           \
    X(EACH, pass_cluster_on)                                                                       \
    X(EACH, hold_cell)                                                                             \
    X(EACH, pass_number_on)

typedef struct stream_kernels {
    STREAM_KERNEL_LIST(SHOAL_KERNEL_FIELD)
} stream_kernels;

DECLARE_KERNELS(stream_kernels)

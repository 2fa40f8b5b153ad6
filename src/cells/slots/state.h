/* Clustering cells in slots: what the driver and the kernels share.
 *
 * A slice is a stretch of time that is at least a window long, or without a window a row. Cells
 * that join are of one group, and in one slice or two that follow each other. A cell's slot is its
 * slice plus a hash of its group, modulo the slots. So it finds all that it could join in its own
 * slot and the two beside it, whatever else has landed there.
 *
 * One counting pass lays the slots end to end. A cell's place is its index there, and the sets are
 * of places. Those are joined within tiles, in fast memory, and then across the tiles' borders.
 * Hits that come roughly in order of time stay in the caches throughout. */
#pragma once

#include "cells/slots/slots.h"

enum {
    MOST_REACH = 192, /* two slots with more cells are a crowd, and are sorted by pixel */
    SORT_KEYS = CELL_MODULE + 1,
    KEY_BATCH = 4096, /* the cells of one team in the search for the keys' ranges */
};

/* One sector of memory. */
typedef struct __attribute__((aligned(16))) slot_cell {
    int32_t channels[2];
    uint64_t group; /* its group_hash */
    uint64_t time;  /* its key */
    float weight;
    int32_t cell;
} slot_cell;

typedef struct slot_counters {
    uint64_t fault;
    int32_t has_crowd, clusters, listed;
    int32_t slice_bits; /* a slice is 2 to this power long, */
    double per_slice;   /* and this is the inverse of that */
} slot_counters;

/* Both start as all ones. */
typedef struct key_ranges {
    uint64_t least[SORT_KEYS], inverted_greatest[SORT_KEYS];
} key_ranges;

/* A key of a crowd's sort is made of these columns' keys, less their least. */
typedef struct key_recipe {
    int32_t bits[SORT_KEYS]; /* 0 leaves a column out */
    uint64_t least[SORT_KEYS];
} key_recipe;

typedef struct slot_state {
    cells_state cells;
    cell_bonds bonds;
    slot_counters *counters;
    int32_t slot_bits, tile_places;
    int32_t sampled_cells; /* the first so many decide the slices' length */
    int32_t *starts;       /* of each slot, and the end of the last: the number of kept cells */
    int32_t *places;       /* of each cell, or NO_CELL if it is dropped; at first within its slot */
    slot_cell *dealt;
    int32_t *clusters; /* at each place */

    /* For a GPU alone */
    int32_t *arrivals;        /* in each tile, of cells that are dealt loosely */
    int32_t *first_cells;     /* of each root; then its cluster */
    bitmap_word *list_starts; /* of the clusters whose roots are in each word of places */
    uint64_t *earliest;       /* of each cluster; NULL if it is not wanted */

    key_ranges *ranges;
    key_recipe recipe;
} slot_state;

static inline bool wants_sums(const cells_state *cells) {
    bool wants = cells->totals;
    for (int k = 0; k < OUT_EVENT; k++)
        wants |= cells->out[k] != NULL;
    return wants;
}

#define SLOT_KERNEL_LIST(X)                                                                        \
    X(EACH, choose_slices)                                                                         \
    X(WARP, join_across_tiles)                                                                     \
    X(EACH, join_anchor)                                                                           \
    X(MARK, is_in_crowd)                                                                           \
    X(EACH, list_crowd)                                                                            \
    X(TEAM, find_key_ranges)                                                                       \
    X(EACH, key_by_recipe)                                                                         \
    X(PROGRAM, link_crowd)

typedef struct slot_kernels {
    SLOT_KERNEL_LIST(SHOAL_KERNEL_FIELD)
    /* Each back end has its own way to these. */
    shoal_kernel *draw_places, *deal_cells, *join_in_tiles;
    shoal_kernel *number_clusters;
    void (*measure_clusters)(shoal_context *, slot_state *, slot_counters found);
    int32_t cells_per_slot; /* at most, on average */
    int32_t tile_places;
} slot_kernels;

DECLARE_KERNELS(slot_kernels)

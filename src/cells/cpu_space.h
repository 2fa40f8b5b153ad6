/* What a thread holds of the tile of cells that it works on. */
#pragma once

#include "cells/measure.h"
#include "cpu/vector.h"

enum {
    MAX_TILE_CELLS = 65000, /* their places fit 16 bits */
    /* A key is a row number and a column. The number grows by 2 at a cut, so keys ascend in
     * a tile. */
    ONE_ROW = 1 << 14,
    KEYS_AT_ONCE = LANES_32 + 4, /* a vector of cells passes about as many in the rows above */
    PADDING = LANES_32 + KEYS_AT_ONCE,
    MARKS_A_WORD = 64,
    TILE_COLUMNS = CELL_COLUMNS - CELL_CHANNEL0,
};

/* One thread's. The cell arrays begin with the cell before the tile. */
typedef struct tile_space {
    uint64_t *modules;
    int32_t *channels[2], *keys;
    float *weights;   /* negative for a dropped cell */
    int32_t *origins; /* of the cells that a threshold leaves */
    int32_t *links;   /* a lower cell of the cluster; then the cluster */
    uint64_t *breaks; /* a bit for each cell that joins two others, which may still be apart */
    union {
        uint32_t *pairs;      /* those two */
        int32_t *first_cells; /* then each cluster's */
    };
    cluster_sums *sums;
    column upcoming[TILE_COLUMNS]; /* the input from where the thread will likely go on */
    bool has_repeats;              /* of a pixel */
    int32_t in_use;
} tile_space;

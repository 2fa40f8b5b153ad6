/* Clustering cells of any order, timed or not. */
#pragma once

#include "cells/state.h"

/* What a stream adds to a call. */
typedef struct cell_bonds {
    const int32_t *anchors; /* for the first cells: one of the same cluster, or NO_CELL */
    int32_t count;
} cell_bonds;

/* The state has its frame, its counters and its lists. With `bonds`, a cell that has an anchor is a
 * ghost, and the clusters go to state->totals, which this reserves. */
program_report shoal_cluster_in_slots(shoal_context *context, cells_state *state,
                                      const cell_bonds *bonds);

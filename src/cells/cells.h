/* What the parts of shoal_cluster_cells share. */
#pragma once

#include "cells/state.h"
#include "core/event_loop.h"
#include "core/values.h"

/* The caller's arguments. An array that was not given is NULL. */
typedef struct cell_problem {
    const shoal_array *in[CELL_COLUMNS], *labels, *out[CELL_OUTPUTS];
    shoal_cell_options options;
    int64_t count, room;
} cell_problem;

/* Fills in a problem whose options hold their defaults. */
bool shoal_read_cell_problem(shoal_context *context, cell_problem *problem,
                             const shoal_cells *cells, const shoal_cell_options *options,
                             const shoal_array *labels, const shoal_measurements *measurements);

/* Sets state->order. Returns whether to go on. */
bool shoal_sort_cells(shoal_context *context, cells_state *state);

/* From the labels. Returns the number of cells in clusters. */
int64_t shoal_list_members(shoal_context *context, cells_state state, int32_t clusters,
                           const shoal_array *offsets, const shoal_array *members);

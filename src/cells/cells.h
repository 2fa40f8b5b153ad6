/* What the drivers of cells share. */
#pragma once

#include "cells/state.h"
#include "core/array.h"
#include "core/event_loop.h"
#include "core/values.h"
#include "primitives/sort/sort.h"

/* The caller's arguments. An array that was not given is NULL. */
typedef struct cell_problem {
    const shoal_array *in[CELL_COLUMNS], *labels, *out[CELL_OUTPUTS];
    shoal_cell_options options;
    shoal_dtype time_dtype; /* 0 without times */
    int64_t count, room;
    shoal_array staged[CELL_OUTPUTS];
} cell_problem;

bool shoal_read_cell_problem(shoal_context *context, cell_problem *problem,
                             const shoal_cells *cells, const shoal_cell_options *options,
                             const shoal_array *labels, const shoal_measurements *measurements);

/* Its parts, in their order. The last lowers the room, and keeps `others` apart too. */
bool shoal_read_cell_options(shoal_context *context, shoal_cell_options *options,
                             const shoal_cell_options *given);
bool shoal_read_cells(shoal_context *context, cell_problem *problem, const shoal_cells *cells);
bool shoal_read_measurements(shoal_context *context, cell_problem *problem,
                             const shoal_measurements *measurements, const named_array *others,
                             int count);

bool shoal_choose_cell_device(shoal_context *context, const cell_problem *problem);

/* Applies the options, and stages the cells and the measurements. */
void shoal_open_cells(shoal_context *context, cell_problem *problem, cells_state *state);

/* For a cells_state: what every path but the tiles needs. */
scratch_planner shoal_plan_cell_lists;

bool shoal_check_cell_report(shoal_context *context, const cells_state *state,
                             program_report report);
/* Says that they are final, so that they need not wait for the kernels that are queued next. */
void shoal_note_measured(shoal_context *context, const cell_problem *problem);
void shoal_deliver_measurements(shoal_context *context, const cell_problem *problem,
                                int64_t clusters);

/* A sort of state->keys and state->order, which it reserves. */
bool shoal_open_cell_sort(shoal_context *context, cells_state *state, sort_job *sort,
                          int key_bytes);
void shoal_run_cell_sort(shoal_context *context, cells_state *state, sort_job *sort);

/* From the labels. Returns the number of cells in clusters. */
int64_t shoal_list_members(shoal_context *context, cells_state state, int32_t clusters,
                           const shoal_array *offsets, const shoal_array *members);

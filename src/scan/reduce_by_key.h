/* Reduction by key for the other operations, on arrays of the computing device. */
#pragma once

#include "primitives/scan/arrays.h"
#include "scan/state.h"

/* Returns the number of runs. */
int64_t shoal_index_runs(shoal_context *context, const shoal_array *keys, run_state *state);

void shoal_reduce_runs(shoal_context *context, run_index runs, const shoal_array *values,
                       const shoal_array *reduced, shoal_operator op, int axis);

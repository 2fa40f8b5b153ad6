/* What the operations on points share. */
#pragma once

#include "core/array.h"
#include "core/call.h"
#include "space/distance.h"

bool shoal_check_points(shoal_context *context, const char *name, const shoal_array *points);
bool shoal_check_radius(shoal_context *context, const char *name, double radius);

static inline int64_t dimensions_of(const shoal_array *points) {
    return points->rank == 2 ? points->shape[1] : 1;
}

input_points shoal_stage_points(shoal_context *context, const shoal_array *points);

/* Fails the call if a method found a row with NaN or infinity. Returns whether to go on. */
bool shoal_check_finite(shoal_context *context, const char *name, uint64_t first_bad_row);

/* One thread's time for the neighbour search, roughly, before anything is known of the data. */
double shoal_estimate_search_seconds(int64_t points, int64_t queries, int64_t dimensions);

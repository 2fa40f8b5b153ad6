/* Checking the caller's numbers. */
#pragma once

#include "shoal.h"

bool shoal_check_at_least_one(shoal_context *context, const char *name, int64_t value);

/* Of points, cells or nodes: from 0 to 2^31 - 1. */
bool shoal_check_count(shoal_context *context, const char *name, int64_t count);

bool shoal_check_threshold(shoal_context *context, const char *name, double threshold);

/* A threshold as the dtype of these optional values holds it, so that 0.1f is not above 0.1. */
double shoal_threshold_for(const shoal_array *values, double threshold);

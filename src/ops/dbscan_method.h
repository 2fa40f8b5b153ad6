/* What a DBSCAN method is given, and what it must deliver. */
#pragma once

#include "ops/scan_lines.h"

typedef struct dbscan_problem {
    input_points input; /* at least one point, on the computing device */
    double eps;
    int32_t min_samples;
    int32_t *verdicts; /* the result, one for each point: see common/labels.h */
} dbscan_problem;

/* Each returns the number of clusters. */
int32_t shoal_dbscan_grid(shoal_context *context, const dbscan_problem *problem);
int32_t shoal_dbscan_all_pairs(shoal_context *context, const dbscan_problem *problem);

/* Fails the call if a method found a row with NaN or infinity. Returns whether to go on. */
bool shoal_check_finite(shoal_context *context, uint64_t first_bad_row);

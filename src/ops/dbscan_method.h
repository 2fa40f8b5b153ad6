/* What a DBSCAN method is given, and what it must deliver. */
#pragma once

#include "ops/points.h"
#include "ops/scan_lines.h"

typedef struct dbscan_problem {
    input_points input;     /* at least one point, on the computing device */
    const csr_state *graph; /* if not NULL, the input has only its count */
    double eps;
    int32_t min_samples;
    int32_t *verdicts; /* the result, one for each point: see common/labels.h */
} dbscan_problem;

/* Each returns the number of clusters. */
int32_t shoal_dbscan_grid(shoal_context *context, const dbscan_problem *problem);
int32_t shoal_dbscan_search(shoal_context *context, const dbscan_problem *problem);
int32_t shoal_dbscan_rows(shoal_context *context, const dbscan_problem *problem);

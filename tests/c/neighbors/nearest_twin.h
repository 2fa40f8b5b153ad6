/* The contract of nearest neighbours, checked by brute force. */
#pragma once

#include "dbscan/dbscan_support.h"

/* The rows of a search, on the host. */
typedef struct nearest_rows {
    const int32_t *indices;
    const double *distances;
    int64_t k;
} nearest_rows;

/* Whether `distance` is what a pair of this measure reports: the least eps that makes it
 * neighbours, or 0 for copies. */
bool is_least_eps(shoal_metric metric, double measure, double distance);

/* `queries` may be NULL. Of a large problem, evenly spread rows are checked. */
void check_nearest_rows(const problem *points, const problem *queries, bool include_self,
                        nearest_rows found);

/* The reported distance from each query to each point, row by row. It is infinite for a pair that
 * no eps makes neighbours. */
double *twin_distances(const problem *points, const problem *queries);

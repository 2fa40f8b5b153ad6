/* HDBSCAN's contract by brute force: from all distances, and from the top down. */
#pragma once

#include "dbscan/dbscan_support.h"

enum { MOST_TWIN_POINTS = 500 };

/* On the host. */
typedef struct selected {
    int32_t *labels;
    double *probabilities, *outlier_scores, *core_distances, *limits;
    int64_t clusters;
} selected;

typedef struct twin_hierarchy {
    int64_t count;
    const int64_t *groups; /* may be NULL */
    double *cores;         /* NaN for a hole */
    double *joins;         /* for each pair, the height at which they are in one cluster */
} twin_hierarchy;

/* `distances` is a matrix, whose rows give the core distances. `is_hole` may be NULL. */
twin_hierarchy join_by_brute_force(int64_t count, const double *distances, const bool *is_hole,
                                   int64_t min_samples, double alpha);
twin_hierarchy twin_of_points(const problem *given);

selected select_by_brute_force(const twin_hierarchy *twin, const shoal_hdbscan_options *options);

/* `distances` are those of one query to all points. */
int32_t predict_by_brute_force(int64_t count, const double *distances, int64_t min_samples,
                               selected fit);

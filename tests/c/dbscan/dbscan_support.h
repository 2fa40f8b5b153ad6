/* Running DBSCAN in the tests, and its brute-force twin. */
#pragma once

#include "support/support.h"

typedef struct problem {
    double *values; /* row by row; rounded to `dtype` before use */
    int64_t count, dimensions;
    shoal_dtype dtype;
    double eps;
    int64_t min_samples, min_cluster_size;
    shoal_metric metric;
    shoal_nan_rule on_nan;
    double *box, *weights; /* these three may be NULL. The twin adds the weights in float64. */
    int64_t *groups;
    bool *mask; /* may be NULL too, as may the times */
    double *times, time_eps;
    bool has_whole_times;
} problem;

typedef struct clustering {
    int32_t *labels;
    bool *core;
    int64_t clusters;
} clustering;

/* Points at the origin, in temporary memory. */
problem new_problem(int64_t count, int64_t dimensions, shoal_dtype dtype, double eps,
                    int64_t min_samples);
double *point_of(const problem *given, int64_t i);
void fill_uniform(const problem *given, double side);
void shuffle_points(const problem *given);

shoal_array host_points(const problem *given);
shoal_space *space_of(const problem *given);
const shoal_array *weights_of(const problem *given);
shoal_dbscan_options options_of(const problem *given);
clustering new_clustering(int64_t count);

/* With the points, labels and core flags on the device under test. */
clustering solve(const problem *given);

/* A coordinate as the library sees it: rounded to the dtype, and wrapped. */
double twin_value(const problem *given, int64_t i, int64_t axis);

/* In the metric and box of `a`. It is infinite between groups, and NaN for a hole. */
double twin_distance(const problem *a, int64_t i, const problem *b, int64_t j);
bool twin_neighbors(const problem *a, int64_t i, const problem *b, int64_t j);

/* The contract, word for word, in quadratic time. */
clustering solve_by_brute_force(const problem *given);

void check_same(const problem *given, clustering found, clustering expected);
void check_against_twin(const problem *given);

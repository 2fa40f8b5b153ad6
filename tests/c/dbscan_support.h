/* Running DBSCAN in the tests, and its brute-force twin. */
#pragma once

#include "support.h"

typedef struct problem {
    double *values; /* row by row; rounded to `dtype` before use */
    int64_t count, dimensions;
    shoal_dtype dtype;
    double eps;
    int64_t min_samples, min_cluster_size;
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
shoal_dbscan_options options_of(const problem *given);
clustering new_clustering(int64_t count);

/* With the points, labels and core flags on the device under test. */
clustering solve(const problem *given);

/* The contract, word for word, in quadratic time. */
clustering solve_by_brute_force(const problem *given);

void check_same(const problem *given, clustering found, clustering expected);
void check_against_twin(const problem *given);

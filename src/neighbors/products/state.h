/* The search by blocked products, for points of so many axes that boxes rule out little.
 *
 * Points are rounded to small integers, whose products with each other are exact and fast. They
 * only filter: the pairs that pass are candidates for the contract's test. docs/search.md
 * derives the error band. */
#pragma once

#include "neighbors/walk/search.h"

enum {
    SAMPLE_POINTS = 128,
    PRODUCT_BLOCK = 256,      /* the quantised points are padded to a multiple of this */
    MAX_PRODUCT_AXES = 16384, /* the filter ignores later ones, so its sums fit 32 bits */
    MAX_QUANTUM = 127,
    ERROR_UNITS = 4096,          /* to a squared quantum */
    HIDDEN_NORM = INT32_MAX / 2, /* a half norm that no product makes up for */
};

/* An item is a position here. */
typedef struct quantised_set {
    void *values;        /* in the back end's arrangement */
    int32_t *half_norms; /* rounded down */
    int32_t *places, *groups;
    int32_t count;
} quantised_set;

typedef struct place_pair {
    int32_t query, point;
} place_pair;

/* Pairs for a job's kernel, an item each. */
typedef struct pair_batch {
    const place_pair *pairs;
    bool are_neighbors; /* or else they are only candidates */
} pair_batch;

typedef struct product_counters {
    uint64_t candidates, kept;
    uint32_t inverted_error; /* the greatest squared distance of a point from its quanta */
} product_counters;

typedef struct product_state {
    search_state search;
    /* What the filter sees of each row: all of it, or a prefix of its rotation. Neighbours'
     * prefixes are within `prefix_radius`, which is 0 for whole rows. */
    input_points seen_points, seen_queries;
    double prefix_radius;
    double *sample, *centre;
    double scale;
    int32_t axes; /* padded */
    product_counters *counters;

    /* Points are taken `stride` places apart, round and round, so that any stretch of them is a
     * fair sample. Those with `most_copies` copies before them are left out, unless that is 0. */
    quantised_set points, queries;
    int32_t stride, most_copies;
    int32_t first_query; /* among the chosen ones */

    /* A pair passes if its product, less the point's half norm, is at least the query's
     * threshold. */
    int32_t *thresholds;
    range batch, slab; /* the queries and the points of one launch */
    bool each_pair_once;
    const int32_t *sets; /* optional, by place: two of the same set are no pair */

    /* Candidates go to one list of pairs, or with `row_lengths` to a row for each query. An entry
     * of a row has the half measure above the point's item. Each has `room`, and is counted
     * beyond. */
    place_pair *pairs, *kept;
    int64_t *rows;
    int32_t *row_lengths;
    int64_t room, pair_count;
} product_state;

/* c = a b, where b and c have packed rows of a whole number of tiles. */
typedef struct matrix_product {
    const double *a, *b;
    double *c;
    int64_t row_step, inner_step; /* of a */
    int32_t rows, inner, columns;
} matrix_product;

/* Rows from the centre and in units of the radius: consecutive ones, or every other of a sample. */
typedef struct centred_rows {
    input_points input;
    const double *centre;
    double scale, *values;
    int32_t axes, first, sampled; /* 0 for consecutive rows */
} centred_rows;

/* Counts the pairs of a sample whose prefixes of 1, 2, ... steps pass the filter. */
typedef struct prefix_trial {
    const double *prefixes;
    int32_t count, axes, step;
    int32_t *passing;
} prefix_trial;

#define PRODUCT_KERNEL_LIST(X)                                                                     \
    X(WARP, centre_row, centred_rows)                                                              \
    X(HEAVY, multiply_tile_of_matrix, matrix_product)                                              \
    X(WARP, try_prefixes, prefix_trial)                                                            \
    X(EACH, take_sample, product_state)                                                            \
    X(WARP, quantise_point, product_state)                                                         \
    X(WARP, quantise_query, product_state)                                                         \
    X(EACH, set_threshold, product_state)                                                          \
    X(EACH, keep_narrow_pair, product_state)                                                       \
    X(WARP, keep_wide_pairs, product_state)

typedef struct product_kernels {
    PRODUCT_KERNEL_LIST(SHOAL_TYPED_FIELD)
    shoal_kernel *multiply; /* the batch with the slab */
    int32_t axis_step;      /* axes are padded to a multiple of this */
    int32_t quantum_bytes, slab_quanta;
    /* The time for one axis of one pair, where the tree takes 1. */
    double product_cost, exact_cost;
    double least_for_prefix; /* the products of axes that take as long as finding a rotation */
    int32_t pairs_at_once;   /* in an item of keep_wide_pairs */
    int32_t tile_rows, tile_columns; /* of a matrix_product's item */
} product_kernels;

DECLARE_KERNELS(product_kernels)

/* Clamping brings no two points further apart. */
SHOAL_HOST_FN double clamped_value(double value, double centre, double scale) {
    const double scaled = (value - centre) * scale, most = (double)MAX_QUANTUM;
    return scaled > most ? most : scaled < -most ? -most : scaled;
}

SHOAL_HOST_FN int32_t nearest_quantum(double clamped) {
    return (int32_t)(clamped + ((double)MAX_QUANTUM + 1.5)) - (MAX_QUANTUM + 1);
}

/* Of two points that are within a radius, and whose quanta together lie `error` from them. */
SHOAL_HOST_FN int32_t squared_bound(double radius, double scale, double error, int32_t axes) {
    const double bound = (radius * scale + error) * (1 + 0x1p-20);
    return (int32_t)fmin(bound * bound, (double)(4 * MAX_QUANTUM * MAX_QUANTUM) * axes);
}

/* The filter is Euclidean, so it takes the ball around the metric's own. */
SHOAL_HOST_FN double filter_radius(const product_state *products, double bound) {
    const point_tree *tree = &products->search.tree;
    const shoal_metric metric = tree->rule.metric;
    if (products->prefix_radius > 0)
        return products->prefix_radius;
    return radius_of(metric, bound) *
           (metric == SHOAL_METRIC_CHEBYSHEV ? sqrt((double)tree->points.input.dimensions) : 1);
}

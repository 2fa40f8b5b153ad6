/* The nearest neighbours: what the drivers and the kernels share.
 *
 * Up to MOST_LISTED of them are found in a short list that is ordered by rough, float32 measures.
 * That is right unless the next candidate lies within the error band of the last. Such queries, and
 * any that want more, are searched with a heap of exact measures. */
#pragma once

#include "neighbors/products/state.h"

enum { MOST_LISTED = 64 };

/* Results that stay in the tree's order, for a search of its own points. */
typedef struct placed_output {
    double *measures; /* of the k-th, or infinite */
    /* The places of the first few. One that is missing has the query's own. */
    int32_t *lists, list_length;
    const int32_t *places; /* of each row */
} placed_output;

/* Where the results go, by the caller's rows, unless `placed` has measures. */
typedef struct nearest_output {
    int32_t *indices;
    double *distances;      /* may be NULL */
    int64_t width;          /* of a row, */
    const int64_t *offsets; /* unless these say where each begins */
    bool leads_itself;
    /* If not 0, only the last distance is wanted, at least MIN_EPS, at the input's row / stride. */
    int32_t stride;
    placed_output placed;
    bool is_offered; /* the indices, or else the distances: see draft.h */
} nearest_output;

typedef struct heap_entry {
    double measure;
    int32_t row;
} heap_entry;

/* The queries that one method leaves to the next, each with a measure that its k-th is within. */
typedef struct left_queries {
    int32_t *count, *places;
    float *ceilings;
} left_queries;

typedef struct nearest_state {
    search_state search;
    int32_t k; /* beside the query itself */
    nearest_output out;
    left_queries left;
    const float *ceilings;        /* of the chosen queries, or NULL */
    heap_entry *heaps;            /* k for each chosen query, the furthest first */
    int32_t *places, first_place; /* for the kernels that choose queries */
} nearest_state;

typedef struct merge_state {
    product_state products;
    heap_entry *heaps;
    int32_t k;
    left_queries left;
} merge_state;

/* Each chosen query's row of a draft, as its number and then its words. */
typedef struct mend_state {
    search_state search;
    const int32_t *staged;
    int32_t *patches;
    int64_t row_words;
} mend_state;

typedef struct nearest_kernels {
    shoal_kernel *list_nearest[3]; /* of up to 16, 32 and 64 */
    shoal_kernel *empty_heap, *heap_nearest, *write_heap, *number_query, *clear_row, *pick_sample;
    shoal_kernel *merge_candidates; /* of a merge_state */
    shoal_kernel *cut_patch;        /* of a mend_state */
} nearest_kernels;

DECLARE_KERNELS(nearest_kernels)

/* Graphs in compressed rows: what their drivers and kernels share. */
#pragma once

#include "core/column.h"
#include "core/program.h"
#include "neighbors/state.h"

/* Finishes the rows that a search has filled. */
typedef struct row_state {
    search_state search;
    int32_t *degrees;
    int64_t *offsets; /* of the result; the search's are longer where max_neighbors cuts a row */
    int32_t max_neighbors;
    uint64_t *nearness; /* for each of the search's neighbours, a key of its distance */
    int32_t *neighbors;
    double *distances;
} row_state;

/* The caller's graph. */
typedef struct csr_state {
    column offsets, neighbors;
    int32_t rows, points;
    int64_t entries;
    bool must_ascend;
    uint64_t *fault;

    search_state search; /* to cluster it */

    int64_t *pair_offsets; /* to list each pair once, in the row of its lower end */
    int32_t *pair_counts;
    int64_t *sources, *targets;
} csr_state;

#define CSR_KERNEL_LIST(X)                                                                         \
    X(EACH, write_degree, row_state)                                                               \
    X(WARP, finish_row, row_state)                                                                 \
    X(WARP, check_stored_row, csr_state)                                                           \
    X(WARP, count_stored_row, csr_state)                                                           \
    X(WARP, weigh_stored_row, csr_state)                                                           \
    X(WARP, use_stored_row, csr_state)                                                             \
    X(WARP, list_row, csr_state)                                                                   \
    X(WARP, gather_pairs, csr_state)                                                               \
    X(WARP, finish_pairs, csr_state)

typedef struct csr_kernels {
    CSR_KERNEL_LIST(SHOAL_TYPED_FIELD)
} csr_kernels;

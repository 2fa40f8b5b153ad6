/* All pairs within a bound, by products, for jobs that take their pairs in any order. */
#pragma once

#include "neighbors/products/state.h"

typedef struct pair_source {
    product_state products;
    double passing,
        cost; /* the share of all pairs; and for a query, as shoal_cost_of_products counts */
    int64_t kept_room;
    int64_t kept; /* the pairs of neighbours, once a pass has found that they all fit; or -1 */
    bool has_overflowed;
} pair_source;

/* Returns whether the products would be faster than the tree, and then prepares them. */
bool shoal_open_pairs(shoal_context *context, pair_source *source, const search_state *search);

/* Runs `kernel` on batch after batch, which it puts into the kernel's state. Of the points with
 * themselves each pair comes once, in either order. */
void shoal_visit_pairs(shoal_context *context, pair_source *source, shoal_kernel *kernel,
                       const void *state, pair_batch *batch);

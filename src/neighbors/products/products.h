/* What the searches by products share. */
#pragma once

#include "neighbors/products/state.h"

/* What the filter costs a query, as shoal_walk_costs_more counts, if it meets this share of the
 * points. It is 0 if the products are forced, and infinite if they cannot serve, or could not save
 * the time that choosing them takes. */
double shoal_cost_of_products(const shoal_context *context, const search_state *search,
                              double share);

/* Has the search's points and queries, and no scale yet. */
product_state shoal_begin_products(const shoal_context *context, const search_state *search);

/* Reserves the quanta of the points and of this many queries, and makes the points'. With no
 * queries the points are their own. */
void shoal_quantise_points(shoal_context *context, product_state *products, int32_t queries);

/* Makes the quanta of some of the chosen queries, or with none takes the points'. Either way it
 * sets their thresholds by the search's bound. */
void shoal_quantise_queries(shoal_context *context, product_state *products, range numbers);

/* The points of a slab that fits a cache, and is soon done if the call is cancelled. */
int32_t shoal_slab_points(const shoal_context *context, const product_state *products);

static inline int64_t whole_product_blocks(int64_t count) {
    return divide_up(count, PRODUCT_BLOCK) * PRODUCT_BLOCK;
}

/* ---- A row of candidates for each query ---- */

/* A slab has up to this many times the points before it. */
enum { SLAB_GROWTH = 7 };

/* The queries of one batch, by the rows' room. */
int64_t shoal_batch_of_rows(const shoal_context *context, const product_state *products);

typedef struct slab_pass {
    /* After each slab it empties a query's row and sets its threshold. Its state has the products.
     */
    shoal_kernel *take_row;
    const void *state;
    int32_t first_slab;
    double begin, end; /* the part of the phase */
} slab_pass;

/* Multiplies the quantised queries with all points. */
void shoal_multiply_slabs(shoal_context *context, product_state *products, slab_pass pass);

/* Has the filter of a search within a bound see only a prefix of each row, if that is quicker. */
void shoal_choose_prefix(shoal_context *context, product_state *products);

/* ---- The scale, from a sample ---- */

/* A copy of some points on the host, axis by axis. */
typedef struct point_sample {
    double *values, *centre;
    int32_t count, dimensions;
} point_sample;

/* Also puts the centre on the device. */
point_sample shoal_take_sample(shoal_context *context, product_state *products);

/* At which a usual point just fits the quanta. */
double shoal_scale_to_fit(const point_sample *sample);

/* Sets the scale for the search's bound. Returns the share of the sample's pairs that then pass. */
double shoal_scale_for_bound(shoal_context *context, const point_sample *sample,
                             product_state *products);

/* The neighbour search, for DBSCAN above three dimensions and for radius graphs. */
#pragma once

#include "neighbors/state.h"
#include "space/space.h"

typedef struct neighbor_search {
    search_state state;
    bool by_products;
    int64_t listed; /* the pairs that the products have found, or -1 if they did not all fit */
} neighbor_search;

/* Checks that the values are finite, and chooses and prepares a method. `queries` may be NULL, but
 * neither set empty. Returns whether to go on. */
bool shoal_open_search(shoal_context *context, neighbor_search *search, const input_points *points,
                       const input_points *queries, distance_rule rule, double bound);

/* The same for a search of the points themselves that has no bound, which only the tree can do. */
bool shoal_open_tree(shoal_context *context, search_state *state, const input_points *points,
                     distance_rule rule);

/* Tells the call that its phase may have to test every pair. */
void shoal_expect_all_pairs(shoal_context *context, const search_state *state);

/* Over the state's batch of queries. Counting takes all of them. */
void shoal_run_pass(shoal_context *context, neighbor_search *search, search_pass pass);

/* ---- Within the search ---- */

/* Coordinates are scaled so that `unit` is from 1 to 2. */
void shoal_build_tree(shoal_context *context, search_state *state, double unit);

/* A copy of some points on the host, axis by axis. */
typedef struct point_sample {
    double *values, *centre;
    int32_t count, dimensions;
} point_sample;

/* Also puts the centre on the device. */
point_sample shoal_take_sample(shoal_context *context, search_state *state);

/* About how far its points lie from the centre along the widest axis; 0 if all are alike. */
double shoal_sample_spread(const point_sample *sample);

/* Sets the filter's scale and bound. Returns the share of the sample's pairs that pass it. */
double shoal_tune_filter(shoal_context *context, const point_sample *sample, double eps,
                         product_filter *filter);

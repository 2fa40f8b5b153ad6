/* Preparing a search of a tree that is built. */
#pragma once

#include "neighbors/walk/search.h"

/* For these queries, of which there is at least one, or with NULL for the tree's own points.
 * Returns whether to go on. */
bool shoal_aim_search(shoal_context *context, search_state *search, const point_set *queries);

/* Narrows the search to the queries at these places, which should ascend more or less. */
void shoal_choose_queries(const shoal_context *context, search_state *search, const int32_t *places,
                          int32_t count);

/* Each sets the bound and the test: to find all within the bound, or the nearest of those. */
void shoal_search_within(search_state *search, double bound);
void shoal_search_nearest(search_state *search, double bound);

/* Runs a kernel of SHOAL_WALK, whose state begins with this search. */
void shoal_walk(shoal_context *context, shoal_kernel *kernel, const search_state *search);

/* Whether such a kernel costs a query more than this many axes of pairs, by a trial on a few. The
 * kernel's search is changed meanwhile. */
bool shoal_walk_costs_more(shoal_context *context, shoal_kernel *kernel, search_state *search,
                           double cost);

/* The steps of a walk that cost so much. */
double shoal_steps_for(const search_state *search, double cost);

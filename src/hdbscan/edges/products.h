/* Searching for the lightest edges by products, in the rounds in which that is faster. */
#pragma once

#include "hdbscan/edges/state.h"

/* `wide` starts as zeros, and keeps its scratch from round to round. Afterwards, the points that it
 * has dealt with need no search. */
void shoal_multiply_if_faster(shoal_context *context, wide_state *wide, const edge_state *edges);

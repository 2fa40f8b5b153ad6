/* The nearest neighbours of a search's chosen queries. */
#pragma once

#include "neighbors/nearest/state.h"
#include "neighbors/source.h"

#define USUAL_NEAREST_SHARE 0.8

/* The state has its search, which is aimed, its k and its output. It takes `share` of the call. */
void shoal_find_nearest(shoal_context *context, nearest_state nearest, double bound, double share);

/* Opens a source whose device is chosen, and fills a whole row for each of its queries. */
void shoal_find_rows(shoal_context *context, point_source *source, nearest_output out);

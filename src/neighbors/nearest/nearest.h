/* The nearest neighbours of a search's chosen queries. */
#pragma once

#include "neighbors/nearest/state.h"

/* The state has its search, which is aimed, its k and its output. */
void shoal_find_nearest(shoal_context *context, nearest_state nearest, double bound);

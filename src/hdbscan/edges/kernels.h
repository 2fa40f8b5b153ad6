/* The table of state.h. */
#pragma once

#include "hdbscan/edges/search.h"
#include "hdbscan/edges/stored.h"
#include "hdbscan/edges/wide.h"

EDGE_KERNEL_LIST(SHOAL_TYPED_LAUNCHER)
SHOAL_WALK(search_lighter, edge_state, 10)

#define EDGE_KERNEL_TABLE {EDGE_KERNEL_LIST(SHOAL_TYPED_ENTRY) launch_search_lighter}

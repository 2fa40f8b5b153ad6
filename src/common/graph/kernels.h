/* The table of state.h. Include a back end's program header first. */
#pragma once

#include "common/graph/compaction.h"
#include "common/graph/components.h"
#include "common/graph/track_lists.h"
#include "common/graph/walk.h"

#define GRAPH_KERNEL_TABLE {GRAPH_KERNEL_LIST(SHOAL_KERNEL_ENTRY)}

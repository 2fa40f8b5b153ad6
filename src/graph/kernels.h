/* The table of state.h. Include a back end's program header first. */
#pragma once

#include "graph/compaction.h"
#include "graph/components.h"
#include "tracks/lists.h"
#include "tracks/walk.h"

#define GRAPH_KERNEL_TABLE {GRAPH_KERNEL_LIST(SHOAL_KERNEL_ENTRY)}

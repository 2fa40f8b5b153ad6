/* The launchers of one variant's kernels, but for those that each back end has its own of. */
#pragma once

#include "dbscan/grid/core.h"
#include "dbscan/grid/crowds.h"
#include "dbscan/grid/index.h"
#include "dbscan/grid/label.h"
#include "dbscan/grid/link.h"

static inline row_list rows_of(const cloud *points) {
    const row_list rows = {row_slot(points, 0),
                           (int32_t)(row_slot(points, 1) - row_slot(points, 0))};
    return rows;
}

#define GRID_LAUNCHER(kind, name) SHOAL_##kind(name, grid_state)

GRID_KERNEL_LIST(GRID_LAUNCHER)

/* What both back ends put in their tables, once they have made their own launchers. */
#define COMMON_GRID_ENTRIES                                                                        \
    .point_bytes = CLOUD_POINT_BYTES, .box_bytes = sizeof(box),                                    \
    .tilted_box_bytes = sizeof(tilted_box), .rows_behind = ROWS_BEHIND, .rows_of = rows_of,        \
    GRID_KERNEL_LIST(SHOAL_NAMED_ENTRY).is_core = launch_is_core, .is_heavy = launch_is_heavy,     \
    .link_sample = launch_link_sample, .link_rest = launch_link_rest

/* One variant's table of grid kernels, named GRID_TABLE. Include a back end's launch and cloud
 * headers first. */
#pragma once

#include "dbscan/grid/core.h"
#include "dbscan/grid/crowds.h"
#include "dbscan/grid/index.h"
#include "dbscan/grid/label.h"
#include "dbscan/grid/link.h"

#define GRID_LAUNCHER(kind, name) SHOAL_##kind(name, grid_state)

GRID_KERNEL_LIST(GRID_LAUNCHER)

SHOAL_BEGIN_C
extern const grid_kernels GRID_TABLE;
const grid_kernels GRID_TABLE = {CLOUD_POINT_BYTES, sizeof(box), ROWS_BEHIND,
                                 GRID_KERNEL_LIST(SHOAL_KERNEL_ENTRY)};
SHOAL_END_C

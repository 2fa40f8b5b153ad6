/* One variant's table of grid kernels, named GRID_TABLE. Include a back end's launch and cloud
 * headers first. */
#pragma once

#include "common/grid/core.h"
#include "common/grid/crowds.h"
#include "common/grid/index.h"
#include "common/grid/label.h"
#include "common/grid/link.h"

#define GRID_LAUNCHER(kind, name) SHOAL_##kind(name, grid_state)

GRID_KERNEL_LIST(GRID_LAUNCHER)

SHOAL_BEGIN_C
extern const grid_kernels GRID_TABLE;
const grid_kernels GRID_TABLE = {CLOUD_POINT_BYTES, sizeof(box), ROWS_BEHIND,
                                 GRID_KERNEL_LIST(SHOAL_KERNEL_ENTRY)};
SHOAL_END_C

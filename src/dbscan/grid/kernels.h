/* The launchers of one variant's kernels, but for the two that count. */
#pragma once

#include "dbscan/grid/core.h"
#include "dbscan/grid/crowds.h"
#include "dbscan/grid/index.h"
#include "dbscan/grid/label.h"
#include "dbscan/grid/link.h"

#define GRID_LAUNCHER(kind, name) SHOAL_##kind(name, grid_state)

GRID_KERNEL_LIST(GRID_LAUNCHER)

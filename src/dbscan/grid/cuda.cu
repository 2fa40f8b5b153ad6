/* One variant of the grid kernels, for CUDA. */
#include "dbscan/grid/kernels.h"

SHOAL_MARK(is_core, grid_state)
SHOAL_MARK(is_heavy, grid_state)

DEFINE_VARIANT(grid_kernels, GRID_TABLE) = {CLOUD_POINT_BYTES, sizeof(box), ROWS_BEHIND,
                                            GRID_KERNEL_LIST(SHOAL_KERNEL_ENTRY) launch_is_core,
                                            launch_is_heavy};

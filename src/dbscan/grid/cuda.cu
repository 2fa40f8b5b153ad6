/* One variant of the grid kernels, for CUDA. */
#include "dbscan/grid/cuda_labels.cuh"
#include "dbscan/grid/cuda_sort.cuh"
#include "dbscan/grid/kernels.h"

SHOAL_MARK(is_core, grid_state)
SHOAL_MARK(is_heavy, grid_state)

DEFINE_VARIANT(grid_kernels, GRID_TABLE) = {
    CLOUD_POINT_BYTES, sizeof(box),   sizeof(tilted_box),
    ROWS_BEHIND,       rows_of,       GRID_KERNEL_LIST(SHOAL_KERNEL_ENTRY) launch_is_core,
    launch_is_heavy,   SORT_CARRYING, deliver_labels};

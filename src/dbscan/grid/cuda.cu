/* One variant of the grid kernels, for CUDA. */
#include "dbscan/grid/cuda_labels.cuh"
#include "dbscan/grid/cuda_sort.cuh"
#include "dbscan/grid/kernels.h"

SHOAL_MARK(is_core, grid_state)
SHOAL_MARK(is_heavy, grid_state)

DEFINE_VARIANT(grid_kernels, GRID_TABLE) = {COMMON_GRID_ENTRIES, .sort_carrying = SORT_CARRYING,
                                            .deliver_labels = deliver_labels};

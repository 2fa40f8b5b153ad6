/* One variant of the grid kernels, for CUDA. */
#include "dbscan/grid/cuda_labels.cuh"
#include "dbscan/grid/cuda_link.cuh"
#include "dbscan/grid/cuda_sort.cuh"
#include "dbscan/grid/kernels.h"

SHOAL_MARK(is_core, grid_state)
SHOAL_MARK(is_heavy, grid_state)
SHOAL_MARK(link_sample, grid_state)
SHOAL_BRIEF(list_unfinished, grid_state)
SHOAL_EACH(link_rest, grid_state)
SHOAL_EACH(link_rest_by_row, grid_state)

DEFINE_VARIANT(grid_kernels,
               GRID_TABLE) = {COMMON_GRID_ENTRIES, .list_unfinished = launch_list_unfinished,
                              .link_rest_by_row = launch_link_rest_by_row,
                              .sort_carrying = SORT_CARRYING, .deliver_labels = deliver_labels};

/* One variant of the grid kernels, for CUDA. */
#include "dbscan/grid/cuda_labels.cuh"
#include "dbscan/grid/cuda_link.cuh"
#include "dbscan/grid/cuda_sort.cuh"
#include "dbscan/grid/kernels.h"

/* A block keeps its room until its slowest warp has linked. */
enum { LINKING_THREADS = 128 };

SHOAL_MARK(is_core, grid_state)
SHOAL_MARK(is_heavy, grid_state)
SHOAL_MARK_IN_BLOCKS(link_sample, grid_state, LINKING_THREADS)
SHOAL_BRIEF(list_unfinished, grid_state)
SHOAL_EACH_IN_BLOCKS(link_rest, grid_state, LINKING_THREADS)
SHOAL_EACH(link_rest_by_row, grid_state)

DEFINE_VARIANT(grid_kernels,
               GRID_TABLE) = {COMMON_GRID_ENTRIES, .list_unfinished = launch_list_unfinished,
                              .link_rest_by_row = launch_link_rest_by_row,
                              .sort_carrying = SORT_CARRYING, .deliver_labels = deliver_labels};

/* One variant of the grid kernels, for each of the CPU's instruction sets. */
#include "dbscan/grid/cpu_link.h"
#include "dbscan/grid/cpu_sweep.h"
#include "dbscan/grid/kernels.h"

SHOAL_WORDS(is_core, grid_state, sweep_counting)
SHOAL_WORDS(is_heavy, grid_state, sweep_weighing)
SHOAL_WORDS(link_sample, grid_state, link_sample)
SHOAL_WORD(link_rest, grid_state)

DEFINE_VARIANT(grid_kernels, GRID_TABLE) = {COMMON_GRID_ENTRIES};

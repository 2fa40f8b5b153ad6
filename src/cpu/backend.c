/* The CPU back end's table, built once for each instruction set: SHOAL_BUILD names it. */
#include "cpu/launch.h"
#include "cpu/primitives.h"

#include "common/all_pairs_kernels.h"
#include "common/label_kernels.h"

DECLARE_GRID_TABLES(SHOAL_BUILD);

const shoal_backend SHOAL_PASTE(shoal_backend_, SHOAL_BUILD) = {
    .items_at_once = 1,
    .fill = shoal_cpu_fill,
    .copy = shoal_cpu_copy,
    .fetch = shoal_cpu_fetch,
    .wait = shoal_cpu_wait,
    .sort_workspace_bytes = shoal_cpu_sort_workspace_bytes,
    .sort = shoal_cpu_sort,
    .rank_bitmap = shoal_cpu_rank_bitmap,
    .fill_key_table = shoal_cpu_fill_key_table,
    .grid = GRID_TABLES(SHOAL_BUILD),
    .all_pairs = &all_pairs_kernel_table,
    .labels = &label_kernel_table,
};

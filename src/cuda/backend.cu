/* The CUDA back end's table. */
#include "cuda/launch.cuh"
#include "cuda/runtime.cuh"

#include "primitives/csr/kernels.h"
#include "dbscan/kernels.h"
#include "scan/kernels.h"

extern "C" {
DECLARE_GRID_TABLES(cuda)
DECLARE_SCANS(cuda)
}

const shoal_backend shoal_backend_cuda = {
    .items_at_once = 1 << 19,
    .lanes = WARP_SIZE,
    .fill = shoal_cuda_fill,
    .copy = shoal_cuda_copy,
    .fetch = shoal_cuda_fetch,
    .wait = shoal_cuda_wait,
    .mailbox = shoal_cuda_mailbox,
    .collect = shoal_cuda_collect,
    .sort_workspace_bytes = shoal_cuda_sort_workspace_bytes,
    .sort = shoal_cuda_sort,
    .plan_scan = shoal_cuda_plan_scan,
    .fill_key_table = shoal_cuda_fill_key_table,
    .grid = GRID_TABLES(cuda),
    .space = &shoal_cuda_space,
    .summaries = &shoal_cuda_summaries,
    .search = &shoal_cuda_search,
    .csr = &csr_kernel_table,
    .labels = &label_kernel_table,
    .graphs = &shoal_cuda_graphs,
    .cells = &shoal_cuda_cells,
    .cluster_in_tiles = shoal_cuda_cluster_in_tiles,
    .cell_tile_bytes = shoal_cuda_cell_tile_bytes,
    .runs = &run_kernel_table,
    .scans = SCAN_TABLE(cuda),
};

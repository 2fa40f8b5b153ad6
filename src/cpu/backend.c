/* The CPU back end's table, built once for each instruction set: SHOAL_BUILD names it, and
 * SHOAL_SCAN_BUILD the one whose scans it uses. */
#include "neighbors/cpu_leaves.h"
#include "cpu/primitives.h"
#include "neighbors/cpu_products.h"
#include "primitives/program/cpu.h"

#include "cells/kernels.h"
#include "primitives/csr/kernels.h"
#include "graph/kernels.h"
#include "dbscan/kernels.h"
#include "scan/kernels.h"
#include "neighbors/kernels.h"
#include "space/kernels.h"
#include "summary/kernels.h"
#include "cells/cpu_tiles.h"

DECLARE_GRID_TABLES(SHOAL_BUILD)
DECLARE_SCANS(SHOAL_SCAN_BUILD)

static const graph_kernels graph_kernel_table = GRAPH_KERNEL_TABLE;
static const cell_kernels cell_kernel_table = CELL_KERNEL_TABLE;
static const search_kernels search_kernel_table = SEARCH_KERNEL_TABLE;
static const space_kernels space_kernel_table = SPACE_KERNEL_TABLE;
static const summary_kernels summary_kernel_table = SUMMARY_KERNEL_TABLE;

const shoal_backend SHOAL_PASTE(shoal_backend_, SHOAL_BUILD) = {
    .items_at_once = 1,
    .lanes = 1,
    .fill = shoal_cpu_fill,
    .copy = shoal_cpu_copy,
    .fetch = shoal_cpu_fetch,
    .wait = shoal_cpu_wait,
    .mailbox = shoal_cpu_mailbox,
    .collect = shoal_cpu_collect,
    .sort_workspace_bytes = shoal_cpu_sort_workspace_bytes,
    .sort = shoal_cpu_sort,
    .plan_scan = shoal_cpu_plan_scan,
    .fill_key_table = shoal_cpu_fill_key_table,
    .grid = GRID_TABLES(SHOAL_BUILD),
    .space = &space_kernel_table,
    .summaries = &summary_kernel_table,
    .search = &search_kernel_table,
    .csr = &csr_kernel_table,
    .labels = &label_kernel_table,
    .graphs = &graph_kernel_table,
    .cells = &cell_kernel_table,
    .cluster_in_tiles = cluster_in_tiles,
    .cell_tile_bytes = cell_tile_bytes,
    .runs = &run_kernel_table,
    .scans = SCAN_TABLE(SHOAL_SCAN_BUILD),
};

/* The CUDA back end's functions: see core/backend.h. */
#pragma once

#include "core/backend.h"

extern const shoal_backend shoal_backend_cuda;
extern const graph_kernels shoal_cuda_graphs;
extern const search_kernels shoal_cuda_search;
extern const space_kernels shoal_cuda_space;
extern const summary_kernels shoal_cuda_summaries;
extern const cell_kernels shoal_cuda_cells;

void shoal_cuda_fill(shoal_context *context, void *memory, int byte, size_t bytes);
void shoal_cuda_copy(shoal_context *context, const strided_copy *copy);
void shoal_cuda_transfer(shoal_context *context, void *to, const void *from, size_t bytes);
void shoal_cuda_fetch(shoal_context *context, void *host, const void *memory, size_t bytes);
void shoal_cuda_wait(shoal_context *context);
program_report *shoal_cuda_mailbox(shoal_context *context);
program_report shoal_cuda_collect(shoal_context *context);
size_t shoal_cuda_sort_workspace_bytes(shoal_context *context, int32_t count);
void shoal_cuda_sort(shoal_context *context, sort_job *job);
void shoal_cuda_plan_scan(shoal_context *context, scan_job *job, bool has_workspace);
void shoal_cuda_fill_key_table(shoal_context *context, const key_table *table);
void shoal_cuda_cluster_in_tiles(shoal_context *context, const void *state, int64_t cells);
size_t shoal_cuda_cell_tile_bytes(const shoal_context *context, int32_t cells);

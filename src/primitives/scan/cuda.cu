/* The GPU's scan kernels, built once for each value type and rule. */
#include "core/overlap.h"
#include "cuda/runtime.cuh"
#include "primitives/scan/cuda_flat.cuh"
#include "primitives/scan/cuda_lines.cuh"

static void launch_tiles(shoal_context *context, const void *given, int64_t tiles) {
    scan_job job = *(const scan_job *)given;
    job.first_tile = take_first_item(context);
    launch(context, scan_flat, tiles - job.first_tile, FLAT_THREADS, job);
}

static void run(shoal_context *context, const scan_job *job) {
    if (job->method == SCAN_FLAT) {
        const column read[] = {{job->in.data, job->in.step}, {job->keys.data, job->keys.step}};
        const int64_t tiles = flat_tiles(job, sizeof(value)),
                      early = shoal_begin_ahead(context, read, COUNT_OF(read), tiles, TILE_VALUES);
        shoal_cuda_fill(context, job->workspace, TILE_PENDING, job->workspace_bytes);
        const int64_t early_results = job->heads == HEADS_BY_RUNS ? 0 : early * TILE_VALUES;
        shoal_launch_around_note(context, launch_tiles, job, early, tiles, job->out.data,
                                 early_results * job->out.step);
    } else {
        const dim3 blocks((unsigned)line_groups(job), (unsigned)job->chunks);
        launch(context,
               job->lane_values == FEW_LANE_VALUES ? scan_lines<FEW_LANE_VALUES>
                                                   : scan_lines<many_lane_values(sizeof(value))>,
               blocks, LINE_WARPS * WARP_SIZE, *job);
    }
}

DEFINE_VARIANT(scan_kernels, SCAN_TABLE) = {shoal_cuda_plan_scan, run};

/* The GPU's scan kernels, built once for each value type and rule. */
#include "cuda/runtime.cuh"
#include "primitives/scan/cuda_flat.cuh"
#include "primitives/scan/cuda_lines.cuh"

static void run(shoal_context *context, const scan_job *job) {
    if (job->method == SCAN_FLAT) {
        shoal_cuda_fill(context, job->workspace, TILE_PENDING, job->workspace_bytes);
        launch(context, scan_flat, flat_tiles(job, sizeof(value)), FLAT_THREADS, *job);
    } else {
        const dim3 blocks((unsigned)line_groups(job), (unsigned)job->chunks);
        launch(context,
               job->lane_values == FEW_LANE_VALUES ? scan_lines<FEW_LANE_VALUES>
                                                   : scan_lines<many_lane_values(sizeof(value))>,
               blocks, LINE_WARPS * WARP_SIZE, *job);
    }
}

DEFINE_VARIANT(scan_kernels, SCAN_TABLE) = {shoal_cuda_plan_scan, run};

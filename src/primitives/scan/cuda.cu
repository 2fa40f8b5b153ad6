/* The GPU's scan kernels, built once for each value type and rule. */
#include "core/overlap.h"
#include "primitives/scan/cuda_flat.cuh"
#include "primitives/scan/cuda_lines.cuh"

static void launch_tiles(shoal_context *context, const void *given, int64_t tiles) {
    scan_job job = *(const scan_job *)given;
    job.first_block = take_first_item(context);
    launch(context, scan_flat, tiles - job.first_block, FLAT_THREADS, job);
}

static void launch_lines(shoal_context *context, const void *given, int64_t items) {
    scan_job job = *(const scan_job *)given;
    dim3 blocks((unsigned)line_groups(&job), (unsigned)job.chunks);
    if (shoal_cuda_splits_by_chunks(&job)) {
        job.first_chunk = take_first_item(context);
        blocks.y = items - job.first_chunk;
    } else {
        job.first_block = take_first_item(context);
        blocks.x = items - job.first_block;
    }
    launch(context,
           job.lane_values == FEW_LANE_VALUES ? scan_lines<FEW_LANE_VALUES>
                                              : scan_lines<many_lane_values(sizeof(value))>,
           blocks, LINE_WARPS * WARP_SIZE, job);
}

static void run(shoal_context *context, const scan_job *job) {
    shoal_cuda_run_pass(context, job, job->method == SCAN_FLAT ? launch_tiles : launch_lines);
}

DEFINE_VARIANT(scan_kernels, SCAN_TABLE) = {shoal_cuda_plan_scan, run};

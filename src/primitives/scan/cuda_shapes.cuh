/* The shapes of the scan kernels' blocks, which the plan must know too. */
#pragma once

#include "cuda/launch.cuh"
#include "primitives/scan/job.h"

enum {
    VECTOR_BYTES = 16,
    /* Larger flat tiles look back less often; smaller ones overlap more of the waiting. */
    FLAT_THREADS = 256,
    FLAT_ROUNDS = 8, /* vectors that a thread holds */
    FLAT_BLOCKS_PER_SM = 3,
    /* How far ahead to prefetch. Much further, and lines leave the L2 cache unused. */
    PREFETCH_BYTES = 3 << 20,
    KEYED_PREFETCH_BYTES = 2 << 20,
    LINE_WARPS = 8,
    LINE_BYTES_PER_THREAD = 64, /* in flight at once */
    LINE_BLOCKS_PER_SM = 4,
    FEW_LANE_VALUES = 4, /* for short lines, which would leave most of a thread's slots empty */
};

enum tile_status : uint32_t { TILE_PENDING, TILE_TOTAL, TILE_PREFIX };

void shoal_cuda_plan_scan(shoal_context *context, scan_job *job, bool has_workspace);

/* The launcher's items are chunks if shoal_cuda_splits_by_chunks, and else tiles or groups of
 * lines. */
void shoal_cuda_run_pass(shoal_context *context, const scan_job *job, shoal_kernel *launcher);
bool shoal_cuda_splits_by_chunks(const scan_job *job);

SHOAL_HOST_FN constexpr int flat_tile_values(int bytes) {
    return FLAT_THREADS * FLAT_ROUNDS * VECTOR_BYTES / bytes;
}

SHOAL_HOST_FN int64_t flat_tiles(const scan_job *job, int bytes) {
    return divide_up(job->lines * job->length, flat_tile_values(bytes));
}

/* A tile publishes its value in 32-bit pieces, each with the status in the same word. */
SHOAL_HOST_FN constexpr int status_words(int bytes) {
    return bytes / 4;
}

SHOAL_HOST_FN constexpr int many_lane_values(int bytes) {
    return LINE_BYTES_PER_THREAD / bytes;
}

SHOAL_HOST_FN int lines_in_group(const scan_job *job) {
    return job->lane_width * (LINE_WARPS / job->stacked_warps);
}

/* How many blocks it takes to hold all lines side by side. */
SHOAL_HOST_FN int64_t line_groups(const scan_job *job) {
    return divide_up(job->lines, lines_in_group(job));
}

/* The passes of a scan: see primitives/scan/job.h. */
#include "primitives/scan/lines.h"

static const scan_kernels *kernels_for(const shoal_context *context, const scan_job *job) {
    static const scan_kernels *const variants[SCAN_TYPES][SCAN_RULES][BUILD_CUDA + 1] = {
        {BUILDS_OF(scan_word32_add), BUILDS_OF(scan_word32_mul), BUILDS_OF(scan_word32_least)},
        {BUILDS_OF(scan_word64_add), BUILDS_OF(scan_word64_mul), BUILDS_OF(scan_word64_least)},
        {BUILDS_OF(scan_float32_add), BUILDS_OF(scan_float32_mul), BUILDS_OF(scan_float32_least)},
        {BUILDS_OF(scan_float64_add), BUILDS_OF(scan_float64_mul), BUILDS_OF(scan_float64_least)},
        {BUILDS_OF(scan_complex64_add), BUILDS_OF(scan_complex64_mul),
         BUILDS_OF(scan_complex64_least)},
        {BUILDS_OF(scan_complex128_add), BUILDS_OF(scan_complex128_mul),
         BUILDS_OF(scan_complex128_least)},
    };
    return variants[job->type][job->rule][context->build];
}

static size_t totals_bytes(const scan_job *job) {
    return (size_t)(job->chunks * job->lines * value_bytes(job->type));
}

void shoal_plan_scan(shoal_context *context, scan_job *job) {
    kernels_for(context, job)->plan(context, job, true);
    if (job->chunks > 1)
        job->workspace_bytes = totals_bytes(job) + (size_t)(job->chunks * job->lines);
}

/* Makes each chunk's total that of the line so far, in place. */
static scan_job scan_of_totals(shoal_context *context, const scan_job *job) {
    const int64_t bytes = value_bytes(job->type);
    const line_array totals = {job->workspace, job->lines * bytes, {bytes}};
    scan_job carrying = {
        .type = job->type,
        .rule = job->rule,
        .flip = job->flip,
        .heads = has_heads(job) ? HEADS_BY_FLAG : NO_HEADS,
        .in = totals,
        .out = totals,
        .keys = {(char *)job->chunk_heads, job->lines, {1}},
        .length = job->chunks,
        .lines = job->lines,
        .extents = {job->lines, 1, 1, 1},
    };
    kernels_for(context, job)->plan(context, &carrying, false);
    return carrying;
}

void shoal_run_scan(shoal_context *context, scan_job job, void *workspace) {
    const scan_kernels *kernels = kernels_for(context, &job);
    if (failed(context))
        return;
    job.workspace = workspace;
    if (job.chunks > 1)
        job.chunk_heads = (uint8_t *)workspace + totals_bytes(&job);
    if (job.chunks > 1 && !job.in_order) {
        job.totals_only = true;
        kernels->run(context, &job);
        const scan_job carrying = scan_of_totals(context, &job);
        kernels->run(context, &carrying);
        job.totals_only = false;
    }
    kernels->run(context, &job);
}

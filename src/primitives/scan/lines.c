/* The passes of a scan: see primitives/scan/job.h. */
#include "primitives/scan/lines.h"

static size_t totals_bytes(const scan_job *job) {
    return (size_t)(job->chunks * job->lines * value_bytes(job->type));
}

void shoal_plan_scan(shoal_context *context, scan_job *job) {
    context->backend->plan_scan(context, job, true);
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
    context->backend->plan_scan(context, &carrying, false);
    return carrying;
}

void shoal_run_scan(shoal_context *context, scan_job job, void *workspace) {
    scan_kernel *kernel = context->backend->scans[job.type][job.rule];
    if (failed(context))
        return;
    job.workspace = workspace;
    if (job.chunks > 1)
        job.chunk_heads = (uint8_t *)workspace + totals_bytes(&job);
    if (job.chunks > 1 && !job.in_order) {
        job.totals_only = true;
        kernel(context, &job);
        const scan_job carrying = scan_of_totals(context, &job);
        kernel(context, &carrying);
        job.totals_only = false;
    }
    kernel(context, &job);
}

scan_job shoal_marks_before(const bitmap_word *bitmap, int64_t items, scan_type type, void *ranks,
                            int64_t step, void *total) {
    return (scan_job){
        .type = type,
        .rule = SCAN_add,
        .source = FROM_BIT_COUNT,
        .exclusive = true,
        .in = {(char *)&bitmap->bits, sizeof *bitmap, {0}},
        .keys = {(char *)bitmap, 0, {0}},
        .out = {ranks, step, {0}},
        .length = bitmap_words(items),
        .lines = 1,
        .extents = {1, 1, 1, 1},
        .total = total,
    };
}

void shoal_rank_words(shoal_context *context, bitmap_word *words, int64_t count, word_unit unit,
                      int32_t *total, void *workspace) {
    if (count == 0) {
        context->backend->fill(context, total, 0, sizeof *total);
        return;
    }
    scan_job job = shoal_marks_before(words, count * WORD_BITS, SCAN_word32, &words->rank,
                                      sizeof *words, total);
    if (unit == WORD_IS_SIZE)
        job.source = FROM_SAME;
    shoal_plan_scan(context, &job);
    if (job.workspace_bytes > RANK_WORKSPACE_BYTES)
        shoal_fail(context, SHOAL_ERROR_INTERNAL, "ranking needs %zu bytes", job.workspace_bytes);
    shoal_run_scan(context, job, workspace);
}

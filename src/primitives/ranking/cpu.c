/* Ranking by the scan engine. */
#include "primitives/bitmap_ranks.h"
#include "primitives/ranking/ranking.h"

static void rank(shoal_context *context, const rank_job *given) {
    bitmap_word *words = given->words;
    scan_job job = shoal_marks_before(words, given->count * WORD_BITS, SCAN_WORD32, &words->rank,
                                      sizeof *words, given->total);
    if (given->unit == WORD_IS_SIZE)
        job.source = FROM_SAME;
    shoal_plan_scan(context, &job);
    if (job.workspace_bytes > RANK_WORKSPACE_BYTES)
        shoal_fail(context, SHOAL_ERROR_INTERNAL, "ranking needs %zu bytes", job.workspace_bytes);
    shoal_run_scan(context, job, given->workspace);
}

DEFINE_KERNELS(rank_kernels) = {rank};

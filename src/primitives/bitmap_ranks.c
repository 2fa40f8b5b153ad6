#include "primitives/bitmap_ranks.h"

#include "primitives/ranking/ranking.h"

scan_job shoal_marks_before(const bitmap_word *bitmap, int64_t items, scan_type type, void *ranks,
                            int64_t step, void *total) {
    return (scan_job){
        .type = type,
        .rule = RULE_ADD,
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
    const rank_job job = {words, count, unit, total, workspace};
    KERNELS(context, rank_kernels)->rank(context, &job);
}

int32_t shoal_count_marks(shoal_context *context, bitmap_word *bitmap, int64_t items) {
    const scratch_mark mark = shoal_mark_scratch(context);
    int32_t count = 0;
    char *workspace =
        shoal_reserve(context, context->computes_on, RANK_WORKSPACE_BYTES + sizeof count);
    if (!workspace)
        return 0;
    int32_t *total = (int32_t *)(workspace + RANK_WORKSPACE_BYTES);
    shoal_rank_bitmap(context, bitmap, items, total, workspace);
    context->backend->fetch(context, &count, total, sizeof count);
    shoal_rewind_scratch(context, mark);
    return failed(context) ? 0 : count;
}

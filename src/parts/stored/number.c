/* Numbering the clusters in the order of their roots, and giving the chunks their labels. */
#include "core/pool.h"
#include "parts/stored/step.h"

enum { BLOCK_WORDS = NUMBERING_WORDS - 1, MEMBER_GRAIN = 1 << 14 };

typedef struct root_block {
    int64_t rank;
    uint64_t bits[BLOCK_WORDS];
} root_block;

static bool check_blocks(shoal_context *context, const shoal_array *blocks) {
    return shoal_check_stored(context, "blocks", blocks, SHOAL_INT64, ANY_LENGTH, NUMBERING_WORDS);
}

static bool refuse_stray(shoal_context *context) {
    return shoal_fail(context, SHOAL_ERROR_VALUE, "a step was given the rows of another");
}

/* ---- Marking ---- */

typedef struct mark_job {
    const shoal_array *roots, *sizes, *blocks;
    int64_t min_cluster_size, first_row;
    stored_results *results;
} mark_job;

/* Returns how many clusters it marked, whose sizes it lists. */
static int32_t mark_large(shoal_context *context, const mark_job *job, const sort_job *by_root,
                          int64_t *listed) {
    const int64_t *roots = by_root->keys[0], *sizes = job->sizes->data;
    root_block *blocks = job->blocks->data;
    int32_t marked = 0;
    for (int32_t k = 0; k < by_root->count;) {
        const int64_t root = roots[k];
        int64_t size = 0;
        for (; k < by_root->count && roots[k] == root; k++)
            size += sizes[by_root->values[0][k]];
        const uint64_t row = (uint64_t)(root - job->first_row);
        if (row / NUMBERING_ROWS >= (uint64_t)job->blocks->shape[0])
            return refuse_stray(context);
        if (size >= job->min_cluster_size) {
            blocks[row / NUMBERING_ROWS].bits[row % NUMBERING_ROWS / 64] |= (uint64_t)1 << row % 64;
            listed[marked++] = size;
        }
    }
    return marked;
}

static void attempt_mark(shoal_context *context, void *opaque) {
    const mark_job *job = opaque;
    sort_job sort;
    if (!shoal_check_stored(context, "tallies", job->roots, SHOAL_INT64, ANY_LENGTH, 0) ||
        !shoal_check_stored(context, "sizes", job->sizes, SHOAL_INT64, job->roots->shape[0], 0) ||
        !check_blocks(context, job->blocks) || !shoal_call_on(context, HOST_DEVICE) ||
        !shoal_reserve_row_sort(context, &sort, (int32_t)job->roots->shape[0]) ||
        !shoal_sort_rows(context, &sort, job->roots->data))
        return;
    context->backend->fill(context, job->blocks->data, 0, shoal_packed_bytes(job->blocks));
    int64_t *listed = sort.keys[1];
    const int32_t marked = mark_large(context, job, &sort, listed);
    int64_t *sizes = new_int64s(context, job->results, "sizes", marked);
    if (sizes)
        memcpy(sizes, listed, sizeof *sizes * (size_t)marked);
}

shoal_status shoal_private_mark(shoal_context *context, const shoal_array *roots,
                                const shoal_array *sizes, int64_t min_cluster_size,
                                int64_t first_row, const shoal_array *blocks,
                                stored_results *results) {
    mark_job job = {roots, sizes, blocks, min_cluster_size, first_row, results};
    return shoal_call_run(context, attempt_mark, &job);
}

/* ---- Ranking ---- */

static void attempt_rank(shoal_context *context, void *opaque) {
    const shoal_array *numbering = opaque;
    if (!check_blocks(context, numbering) || !shoal_call_on(context, HOST_DEVICE))
        return;
    root_block *blocks = numbering->data;
    for (int64_t k = 0, before = 0; k < numbering->shape[0]; k++) {
        blocks[k].rank = before;
        for (int word = 0; word < BLOCK_WORDS; word++)
            before += __builtin_popcountll(blocks[k].bits[word]);
    }
}

shoal_status shoal_private_rank(shoal_context *context, const shoal_array *numbering) {
    shoal_array blocks = *numbering;
    return shoal_call_run(context, attempt_rank, &blocks);
}

/* ---- Collecting ---- */

typedef struct collect_job {
    const shoal_array *rows, *coded, *numbering, *labels, *core;
    int64_t first_row;
    int32_t *has_strays;
} collect_job;

static int64_t label_of(const char *numbering, uint64_t root) {
    root_block block;
    memcpy(&block, numbering + root / NUMBERING_ROWS * sizeof block, sizeof block);
    const uint64_t own = root % NUMBERING_ROWS / 64, bit = (uint64_t)1 << root % 64;
    int64_t label = block.rank + __builtin_popcountll(block.bits[own] & (bit - 1));
    for (uint64_t word = 0; word < BLOCK_WORDS - 1; word++)
        label += __builtin_popcountll(word < own ? block.bits[word] : 0);
    return block.bits[own] & bit ? label : NOISE;
}

static void label_members(const void *opaque, int64_t begin, int64_t end) {
    const collect_job *job = opaque;
    const int64_t *rows = job->rows->data, *coded = job->coded->data;
    const int64_t numbered = job->numbering->shape[0] * NUMBERING_ROWS;
    for (int64_t k = begin; k < end; k++) {
        const int64_t row = rows[k] - job->first_row,
                      root = coded[k] >= 0 ? coded[k] : flip_root(coded[k]);
        if (row < 0 || row >= job->labels->shape[0] || root >= numbered) {
            racy_store(job->has_strays, 1);
            return;
        }
        const int64_t label =
            root == NOISE ? NOISE : label_of(job->numbering->data, (uint64_t)root);
        if (job->labels->dtype == SHOAL_INT64)
            ((int64_t *)job->labels->data)[row] = label;
        else
            ((int32_t *)job->labels->data)[row] = (int32_t)label;
        ((uint8_t *)job->core->data)[row] = coded[k] >= NOISE;
    }
}

static void attempt_collect(shoal_context *context, void *opaque) {
    const collect_job *job = opaque;
    const shoal_array *labels = job->labels;
    if (!shoal_check_stored(context, "members", job->rows, SHOAL_INT64, ANY_LENGTH, 0) ||
        !shoal_check_stored(context, "roots", job->coded, SHOAL_INT64, job->rows->shape[0], 0) ||
        !shoal_check_stored(context, "labels", labels,
                            labels->dtype == SHOAL_INT64 ? SHOAL_INT64 : SHOAL_INT32, ANY_LENGTH,
                            0) ||
        !shoal_check_stored(context, "core", job->core, SHOAL_BOOL, labels->shape[0], 0) ||
        !shoal_check_stored(context, "numbering", job->numbering, SHOAL_UINT8, ANY_LENGTH,
                            sizeof(root_block)) ||
        !shoal_call_on(context, HOST_DEVICE) || labels->shape[0] == 0)
        return;
    context->backend->fill(context, labels->data, 0xff, shoal_packed_bytes(labels));
    context->backend->fill(context, job->core->data, 0, shoal_packed_bytes(job->core));
    shoal_parallel_for(context, job->rows->shape[0], MEMBER_GRAIN, label_members, job);
    if (*job->has_strays)
        refuse_stray(context);
}

shoal_status shoal_private_collect(shoal_context *context, const shoal_array *rows,
                                   const shoal_array *coded, const shoal_array *numbering,
                                   int64_t first_row, const shoal_array *labels,
                                   const shoal_array *core) {
    int32_t has_strays = 0;
    collect_job job = {rows, coded, numbering, labels, core, first_row, &has_strays};
    return shoal_call_run(context, attempt_collect, &job);
}

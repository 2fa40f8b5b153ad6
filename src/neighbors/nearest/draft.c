#include "neighbors/nearest/draft.h"

#include "core/call.h"
#include "core/device.h"
#include "core/overlap.h"
#include "core/pool.h"

enum {
    MISS_BYTES = 256, /* reaching a scattered row takes the host as long as copying so many */
    MENDED_PART = 8,  /* mending may cost this part of what the draft does */
    /* Mending has a fixed cost too, so a draft must be this much longer than other early copies. */
    LENGTH_FACTOR = 4,
    MEND_GRAIN = 1 << 10,
};

static int64_t row_bytes_of(const nearest_output *out) {
    return out->indices ? out->width * (int64_t)sizeof(int32_t) : (int64_t)sizeof(double);
}

/* However small, a batch takes as long as its slowest query. So a single one is not split. */
int32_t shoal_first_late_query(const shoal_context *context, const nearest_state *nearest,
                               int32_t batch) {
    const size_t bytes = context->overlap.offered.bytes;
    const int32_t count = nearest->search.count;
    const size_t room = SHOAL_MIN(shoal_scratch_left(context, SHOAL_DEVICE_CPU),
                                  shoal_scratch_left(context, SHOAL_DEVICE_CUDA));
    if (!nearest->out.is_offered || !shoal_is_worth_overlapping(context, bytes / LENGTH_FACTOR) ||
        room < bytes / MENDED_PART)
        return count;
    const int64_t most_rows =
        (int64_t)bytes / MENDED_PART / (row_bytes_of(&nearest->out) + MISS_BYTES);
    const bool is_one_batch = count <= batch;
    if (is_one_batch)
        return count <= most_rows ? 0 : count;
    return count - (int32_t)SHOAL_MIN(most_rows, batch);
}

void shoal_release_draft(shoal_context *context) {
    const byte_copy *offered = &context->overlap.offered;
    shoal_note_final(context, offered->from, (int64_t)offered->bytes);
}

typedef struct mend_job {
    const int32_t *patches;
    char *output;
    int64_t row_words;
} mend_job;

static void apply_patches(const void *opaque, int64_t begin, int64_t end) {
    const mend_job *job = opaque;
    const size_t row_bytes = sizeof(int32_t) * (size_t)job->row_words;
    for (int64_t number = begin; number < end; number++) {
        const int32_t *patch = job->patches + number * (1 + job->row_words);
        memcpy(job->output + (size_t)patch[0] * row_bytes, patch + 1, row_bytes);
    }
}

void shoal_mend_draft(shoal_context *context, const nearest_state *nearest) {
    if (!has_delivered(context))
        return;
    const byte_copy draft = context->overlap.offered;
    const int64_t rows = nearest->search.count,
                  row_words = row_bytes_of(&nearest->out) / (int64_t)sizeof(int32_t);
    const size_t bytes = sizeof(int32_t) * (size_t)(rows * (1 + row_words));
    const scratch_mark mark = shoal_mark_scratch(context);
    const mend_state mend = {nearest->search, (const int32_t *)draft.from,
                             shoal_reserve(context, context->computes_on, bytes), row_words};
    int32_t *patches = shoal_reserve(context, HOST_DEVICE, bytes);
    KERNELS(context, nearest_kernels)->cut_patch(context, &mend, rows);
    context->backend->fetch(context, patches, mend.patches, bytes);
    shoal_parallel_for(context, rows, MEND_GRAIN, apply_patches,
                       &(mend_job){patches, draft.to, row_words});
    shoal_rewind_scratch(context, mark);
}

/* Each loop here is inlined with its type, and where it can its step, as constants. */
#include "primitives/scan/cpu_pieces.h"

#include "core/context.h"

enum {
    /* Long lines are cut unless that many threads have work anyway. Across, cutting costs even one
     * thread a second reading. */
    ENOUGH_LINES = 64,
    ENOUGH_PIECES = 8,
    CHUNK_VALUES = 1 << 16,
    MIN_CHUNK_LENGTH = 512, /* keeps the totals small beside the values */
    MIN_LENGTH_ALONG = 16,
    MAX_LENGTH_TO_JOIN = 128, /* beyond this, starting a line costs less than testing for heads */
};

void shoal_cpu_plan_scan(shoal_context *context, scan_job *job, bool has_workspace) {
    if (has_workspace && job->lines > 1 && job->length > 1 && job->length <= MAX_LENGTH_TO_JOIN &&
        lines_are_end_to_end(job)) {
        job->period = job->length;
        job->length *= job->lines;
        job->lines = job->extents[0] = 1;
    }
    const bool across = job->extents[0] >= MIN_LINES_ACROSS &&
                        (!axis_is_finest(job) || job->length < MIN_LENGTH_ALONG);
    /* Across, a line is folded strictly from left to right, as `in_order` folds its chunks. */
    job->method = across || !has_workspace ? SCAN_ACROSS : SCAN_ALONG;
    const int64_t width = across ? SHOAL_MIN(job->extents[0], PIECE_VALUES) : 1;
    const bool cut = has_workspace && job->lines / width < (across ? ENOUGH_PIECES : ENOUGH_LINES);
    job->chunk_length = cut ? SHOAL_MAX(CHUNK_VALUES / width, MIN_CHUNK_LENGTH) : job->length;
    job->chunks = divide_up(job->length, job->chunk_length);
    job->in_order = job->method == SCAN_ALONG && context->threads == 1;
}

static int64_t step_of(const line_array *array, const scan_piece *piece) {
    return piece->across ? array->line_steps[0] : array->step;
}

SHOAL_FN void copy_sized(char *to, int64_t to_step, const char *from, int64_t from_step, int count,
                         size_t bytes) {
    SHOAL_UNROLL
    for (int k = 0; k < count; k++, to += to_step, from += from_step)
        memcpy(to, from, bytes);
}

static void copy_values(char *to, int64_t to_step, const char *from, int64_t from_step, int count,
                        int bytes) {
    if (bytes == 4)
        copy_sized(to, to_step, from, from_step, count, 4);
    else if (bytes == 8)
        copy_sized(to, to_step, from, from_step, count, 8);
    else
        copy_sized(to, to_step, from, from_step, count, 16);
}

SHOAL_FN void widen_values(uint32_t *restrict to, const char *from, int64_t step, int count,
                           scan_source source, int64_t usual_step) {
    if (step == usual_step)
        for (int64_t k = 0; k < count; k++)
            to[k] = widened(source, from + k * usual_step);
    else
        for (int64_t k = 0; k < count; k++)
            to[k] = widened(source, from + k * step);
}

const void *shoal_piece_values(const scan_job *job, const scan_piece *piece, void *buffer) {
    const char *from = piece->start.in + piece->position * job->in.step;
    const int64_t step = step_of(&job->in, piece);
    const int count = piece->count, bytes = value_bytes(job->type);
    switch (job->source) {
    case FROM_SAME:
        if (step == bytes)
            return from;
        copy_values(buffer, bytes, from, step, count, bytes);
        break;
    case FROM_INT8:
        widen_values(buffer, from, step, count, FROM_INT8, 1);
        break;
    case FROM_UINT8:
        widen_values(buffer, from, step, count, FROM_UINT8, 1);
        break;
    case FROM_INT16:
        widen_values(buffer, from, step, count, FROM_INT16, 2);
        break;
    case FROM_UINT16:
        widen_values(buffer, from, step, count, FROM_UINT16, 2);
        break;
    case FROM_BIT_COUNT:
        for (int64_t k = 0; k < count; k++)
            if (bytes == 4)
                ((uint32_t *)buffer)[k] = widened(FROM_BIT_COUNT, from + k * step);
            else
                ((uint64_t *)buffer)[k] = widened(FROM_BIT_COUNT, from + k * step);
        break;
    }
    return buffer;
}

/* For keys that all have one before them, at `back` bytes. */
SHOAL_FN void compare_keys(int8_t *restrict heads, const char *keys, int64_t step, int64_t back,
                           int count, scan_heads kind) {
    if (step == key_bytes(kind))
        for (int64_t k = 0; k < count; k++)
            heads[k] = (int8_t)-keys_differ(kind, keys + k * key_bytes(kind), back);
    else
        for (int64_t k = 0; k < count; k++)
            heads[k] = (int8_t)-keys_differ(kind, keys + k * step, back);
}

void shoal_piece_heads(const scan_job *job, const scan_piece *piece, int8_t *heads) {
    const char *keys = piece->start.keys + piece->position * job->keys.step;
    const int64_t step = step_of(&job->keys, piece);
    const int count = piece->count;
    if (job->heads == NO_HEADS) {
        memset(heads, 0, (size_t)count);
    } else if (piece->across &&
               (piece->position == 0 || step == 0 || job->heads == HEADS_BY_RUNS) &&
               job->heads != HEADS_BY_FLAG) {
        memset(heads, -is_head(job->heads, job, keys, piece->position), (size_t)count);
    } else if (job->heads == HEADS_BY_FLAG || job->heads == HEADS_BY_RUNS) {
        for (int64_t k = 0; k < count; k++)
            heads[k] = (int8_t)-is_head(job->heads, job, keys + k * step, piece->position + k);
    } else {
        const int skip = piece->position == 0;
        heads[0] = 0;
        if (job->heads == HEADS_BY_KEY32)
            compare_keys(heads + skip, keys + skip * step, step, job->keys.step, count - skip,
                         HEADS_BY_KEY32);
        else
            compare_keys(heads + skip, keys + skip * step, step, job->keys.step, count - skip,
                         HEADS_BY_KEY64);
    }
    const int64_t period = job->period;
    if (period > 0)
        for (int64_t k = (period - piece->position % period) % period; k < count; k += period)
            heads[k] = -1;
}

void *shoal_piece_results(const scan_job *job, const scan_piece *piece, void *buffer) {
    const bool packed = step_of(&job->out, piece) == value_bytes(job->type);
    if (job->totals_only || job->heads == HEADS_BY_RUNS || !packed)
        return buffer;
    return piece->start.out + piece->position * job->out.step;
}

/* Walks the marks that follow the piece's positions: each ends a run. */
static void deliver_run_ends(const scan_job *job, const scan_piece *piece, const char *buffer) {
    const int bytes = value_bytes(job->type);
    const int64_t first = piece->position + 1, end = first + piece->count;
    char *to = piece->start.out + (runs_before(&job->runs, first) - 1) * job->out.step;
    for (int64_t base = first - first % WORD_BITS; base < end; base += WORD_BITS) {
        uint32_t marks = job->runs.heads[base / WORD_BITS].bits;
        marks &= low_bits((int)SHOAL_MIN(end - base, WORD_BITS));
        marks &= ~low_bits((int)SHOAL_MAX(first - base, 0));
        for (; marks; marks &= marks - 1, to += job->out.step)
            copy_values(to, 0, buffer + (base + lowest_bit(marks) - first) * bytes, 0, 1, bytes);
    }
}

void shoal_piece_deliver(const scan_job *job, const scan_piece *piece, const void *buffer) {
    if (job->totals_only)
        return;
    if (job->heads == HEADS_BY_RUNS && !piece->across) {
        deliver_run_ends(job, piece, buffer);
        return;
    }
    const int bytes = value_bytes(job->type);
    char *to = result_address(job, piece->start.out, piece->position);
    if (to)
        copy_values(to, step_of(&job->out, piece), buffer, bytes, piece->count, bytes);
}

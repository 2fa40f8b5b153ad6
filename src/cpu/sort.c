/* A parallel, stable radix sort, lowest digit first. Each pass counts the digits of every slice of
 * the input, turns the counts into places, and moves the slices. */
#include "core/context.h"
#include "cpu/pool.h"
#include "cpu/primitives.h"

enum {
    /* Wider digits save passes, until the places that they write to outgrow the cache. */
    MAX_DIGIT_BITS = 11,
    MIN_DIGIT_BITS = 4,
    MIN_SLICE_ITEMS = 1 << 14,
    MAX_SLICE_ITEMS = 1 << 20, /* bounds the wait for a cancellation */
    SLICES_PER_THREAD = 4,
};

typedef struct sort_pass {
    const sort_job *job;
    int64_t slice_items;
    int shift, digit_bits;
} sort_pass;

static int widest_digit(int32_t count) {
    const int bits = bit_width((uint64_t)count);
    return SHOAL_MIN(SHOAL_MAX(bits, MIN_DIGIT_BITS), MAX_DIGIT_BITS);
}

size_t shoal_cpu_sort_workspace_bytes(shoal_context *context, int32_t count) {
    (void)context;
    return sizeof(int32_t) * (size_t)divide_up(count, MIN_SLICE_ITEMS) << widest_digit(count);
}

static int32_t *places_of(const sort_pass *pass, int64_t slice) {
    return (int32_t *)pass->job->workspace + (slice << pass->digit_bits);
}

SHOAL_FN uint64_t key_at(const void *keys, int64_t i, int key_bytes) {
    return key_bytes == 4 ? ((const uint32_t *)keys)[i] : ((const uint64_t *)keys)[i];
}

SHOAL_FN void visit_slice(const sort_pass *pass, int64_t slice, int key_bytes, bool move) {
    const sort_job job = *pass->job;
    const int shift = pass->shift;
    const uint64_t digit_mask = ((uint64_t)1 << pass->digit_bits) - 1;
    const int64_t end = SHOAL_MIN((slice + 1) * pass->slice_items, job.count);
    int32_t *places = places_of(pass, slice);
    if (!move)
        memset(places, 0, sizeof *places << pass->digit_bits);
    for (int64_t i = slice * pass->slice_items; i < end; i++) {
        const uint64_t key = key_at(job.keys[0], i, key_bytes);
        const int32_t place = places[key >> shift & digit_mask]++;
        if (!move)
            continue;
        if (key_bytes == 4)
            ((uint32_t *)job.keys[1])[place] = (uint32_t)key;
        else
            ((uint64_t *)job.keys[1])[place] = key;
        job.values[1][place] = job.values[0][i];
    }
}

SHOAL_FN void visit_slices(const sort_pass *pass, int64_t begin, int64_t end, bool move) {
    for (int64_t slice = begin; slice < end; slice++)
        if (pass->job->key_bytes == 4)
            visit_slice(pass, slice, 4, move);
        else
            visit_slice(pass, slice, 8, move);
}

static void count_digits(const void *pass, int64_t begin, int64_t end) {
    visit_slices(pass, begin, end, false);
}

static void move_items(const void *pass, int64_t begin, int64_t end) {
    visit_slices(pass, begin, end, true);
}

static void counts_to_places(const sort_pass *pass, int64_t slices) {
    int32_t place = 0;
    for (int digit = 0; digit < 1 << pass->digit_bits; digit++)
        for (int64_t slice = 0; slice < slices; slice++) {
            const int32_t count = places_of(pass, slice)[digit];
            places_of(pass, slice)[digit] = place;
            place += count;
        }
}

void shoal_cpu_sort(shoal_context *context, sort_job *job) {
    const int64_t even_share = divide_up(job->count, (int64_t)context->threads * SLICES_PER_THREAD);
    const int64_t passes = divide_up(job->key_bits, widest_digit(job->count));
    sort_pass pass = {
        .job = job,
        .slice_items = SHOAL_MIN(SHOAL_MAX(even_share, MIN_SLICE_ITEMS), MAX_SLICE_ITEMS),
        .digit_bits = (int)divide_up(job->key_bits, passes),
    };
    const int64_t slices = divide_up(job->count, pass.slice_items);
    for (; pass.shift < job->key_bits; pass.shift += pass.digit_bits) {
        shoal_parallel_for(context, slices, 1, count_digits, &pass);
        if (failed(context))
            return;
        counts_to_places(&pass, slices);
        shoal_parallel_for(context, slices, 1, move_items, &pass);
        swap_sort_sides(job);
    }
}

/* A parallel, stable radix sort. A pass counts one digit in every slice of its input, turns the
 * counts into places, and moves the slices.
 *
 * A long input is first split into buckets by its highest digit. One thread then takes a bucket
 * through the other digits, lowest first, within its own cache. */
#include "core/context.h"
#include "core/pool.h"
#include "primitives/sort/sort.h"

enum {
    /* Wider digits save passes, until the places that they write to outgrow the cache. */
    MAX_DIGIT_BITS = 11,
    MIN_DIGIT_BITS = 4,
    MIN_SLICE_ITEMS = 1 << 14,
    MAX_SLICE_ITEMS = 1 << 20, /* bounds the wait for a cancellation */
    SLICES_PER_THREAD = 4,
    BUCKET_ITEMS = 1 << 12, /* both sides of so many fit the L2 cache, with room for skew */
    MIN_BUCKETS = 8,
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

static size_t workspace_bytes(shoal_context *context, int32_t count) {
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

static int64_t slice_items_of(const shoal_context *context, int32_t count) {
    const int64_t even_share = divide_up(count, (int64_t)context->threads * SLICES_PER_THREAD);
    return SHOAL_MIN(SHOAL_MAX(even_share, MIN_SLICE_ITEMS), MAX_SLICE_ITEMS);
}

/* Without a context, it runs on this thread as one slice. */
static void sort_by_digit(shoal_context *context, sort_job *job, int shift, int digit_bits) {
    const sort_pass pass = {job, context ? slice_items_of(context, job->count) : job->count, shift,
                            digit_bits};
    if (context) {
        const int64_t slices = divide_up(job->count, pass.slice_items);
        shoal_parallel_for(context, slices, 1, count_digits, &pass);
        if (failed(context))
            return;
        counts_to_places(&pass, slices);
        shoal_parallel_for(context, slices, 1, move_items, &pass);
    } else {
        count_digits(&pass, 0, 1);
        counts_to_places(&pass, 1);
        move_items(&pass, 0, 1);
    }
    swap_sort_sides(job);
}

static void sort_by_low_digits(shoal_context *context, sort_job *job, int passes) {
    const int digit_bits = (int)divide_up(job->key_bits, passes);
    for (int pass = 0; pass < passes; pass++)
        sort_by_digit(context, job, pass * digit_bits, digit_bits);
}

/* ---- Buckets. All take as many passes, so that they end on the same side. ---- */

typedef struct bucket_list {
    sort_job whole; /* whose key_bits are those below the highest digit */
    int passes;
    int64_t most_for_one_thread;
    int32_t starts[(1 << MAX_DIGIT_BITS) + 1];
} bucket_list;

static sort_job bucket_at(const bucket_list *list, int64_t bucket) {
    sort_job part = list->whole;
    const int64_t start = list->starts[bucket];
    for (int side = 0; side < 2; side++) {
        part.keys[side] = (char *)part.keys[side] + start * part.key_bytes;
        part.values[side] += start;
    }
    part.count = (int32_t)(list->starts[bucket + 1] - start);
    return part;
}

static void sort_small_buckets(const void *opaque, int64_t begin, int64_t end) {
    const bucket_list *list = opaque;
    int32_t places[1 << MAX_DIGIT_BITS];
    for (int64_t bucket = begin; bucket < end; bucket++) {
        sort_job part = bucket_at(list, bucket);
        part.workspace = places;
        if (part.count > 0 && part.count <= list->most_for_one_thread)
            sort_by_low_digits(NULL, &part, list->passes);
    }
}

static void sort_in_buckets(shoal_context *context, sort_job *job, int high_bits) {
    const int low_bits = job->key_bits - high_bits, buckets = 1 << high_bits;
    sort_by_digit(context, job, low_bits, high_bits);
    if (failed(context))
        return;
    bucket_list list = {.whole = *job,
                        .passes = (int)divide_up(low_bits, MAX_DIGIT_BITS),
                        .most_for_one_thread = slice_items_of(context, job->count)};
    list.whole.key_bits = low_bits;
    /* The last slice's places have run on to the buckets' ends. */
    const int64_t last_slice = divide_up(job->count, list.most_for_one_thread) - 1;
    memcpy(list.starts + 1, (int32_t *)job->workspace + (last_slice << high_bits),
           sizeof(int32_t) << high_bits);

    shoal_parallel_for(context, buckets, 1, sort_small_buckets, &list);
    for (int bucket = 0; bucket < buckets; bucket++) {
        sort_job part = bucket_at(&list, bucket);
        if (part.count > list.most_for_one_thread)
            sort_by_low_digits(context, &part, list.passes);
    }
    if (list.passes % 2)
        swap_sort_sides(job);
}

static void sort(shoal_context *context, sort_job *job) {
    const int passes = (int)divide_up(job->key_bits, widest_digit(job->count));
    const int buckets = job->count / BUCKET_ITEMS;
    if (passes > 1 && buckets >= MIN_BUCKETS)
        sort_in_buckets(context, job, SHOAL_MIN(bit_width((uint64_t)buckets), MAX_DIGIT_BITS));
    else
        sort_by_low_digits(context, job, passes);
}

DEFINE_KERNELS(sort_kernels) = {workspace_bytes, sort};

/* Building the two look-up tables: a bitmap's ranks, and the table on sorted keys. */
#include "core/context.h"
#include "cpu/pool.h"
#include "cpu/primitives.h"

enum {
    MAX_SLICES = RANK_WORKSPACE_BYTES / sizeof(int32_t),
    MIN_SLICE_WORDS = 1 << 13,
    GRAIN_ENTRIES = 1 << 13,
};

typedef struct rank_job {
    bitmap_word *bitmap;
    int64_t words, slice_words;
    int32_t *slice_marks; /* each slice's own, and then those before it */
} rank_job;

static void rank_within_slices(const void *opaque, int64_t begin, int64_t end) {
    const rank_job *job = opaque;
    for (int64_t slice = begin; slice < end; slice++) {
        const int64_t last = SHOAL_MIN((slice + 1) * job->slice_words, job->words);
        int32_t marks = 0;
        for (int64_t word = slice * job->slice_words; word < last; word++) {
            job->bitmap[word].rank = marks;
            marks += count_bits(job->bitmap[word].bits);
        }
        job->slice_marks[slice] = marks;
    }
}

static void add_earlier_slices(const void *opaque, int64_t begin, int64_t end) {
    const rank_job *job = opaque;
    for (int64_t slice = SHOAL_MAX(begin, 1); slice < end; slice++) {
        const int64_t last = SHOAL_MIN((slice + 1) * job->slice_words, job->words);
        const int32_t before = job->slice_marks[slice];
        for (int64_t word = slice * job->slice_words; word < last; word++)
            job->bitmap[word].rank += before;
    }
}

void shoal_cpu_rank_bitmap(shoal_context *context, bitmap_word *bitmap, int64_t items,
                           int32_t *total, void *workspace) {
    const int64_t words = bitmap_words(items);
    const rank_job job = {bitmap, words, SHOAL_MAX(divide_up(words, MAX_SLICES), MIN_SLICE_WORDS),
                          workspace};
    const int64_t slices = divide_up(words, job.slice_words);
    shoal_parallel_for(context, slices, 1, rank_within_slices, &job);
    if (failed(context))
        return;
    int32_t marks = 0;
    for (int64_t slice = 0; slice < slices; slice++) {
        const int32_t own = job.slice_marks[slice];
        job.slice_marks[slice] = marks;
        marks += own;
    }
    *total = marks;
    shoal_parallel_for(context, slices, 1, add_earlier_slices, &job);
}

/* Each key notes its position in its entry, the first key last. Then an empty entry takes its
 * successor's. Merging keys with entries would mispredict a branch for nearly every key. */
static void fill_entries(const void *opaque, int64_t begin, int64_t end) {
    const key_table table = *(const key_table *)opaque;
    const int32_t first =
        lower_bound(table.keys, 0, table.key_count, (uint64_t)begin << table.shift);
    int32_t next = lower_bound(table.keys, first, table.key_count, (uint64_t)end << table.shift);
    for (int64_t entry = begin; entry < end; entry++)
        table.starts[entry] = INT32_MAX;
    for (int32_t i = next - 1; i >= first; i--)
        table.starts[table.keys[i] >> table.shift] = i;
    for (int64_t entry = end - 1; entry >= begin; entry--) {
        next = SHOAL_MIN(next, table.starts[entry]);
        table.starts[entry] = next;
    }
}

void shoal_cpu_fill_key_table(shoal_context *context, const key_table *table) {
    shoal_parallel_for(context, table->entries, GRAIN_ENTRIES, fill_entries, table);
}

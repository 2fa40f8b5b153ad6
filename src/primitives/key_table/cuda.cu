/* Filling the table on sorted keys. */
#include "cuda/launch.cuh"
#include "primitives/key_table/key_table.h"

/* One entry in so many is searched for among all keys, and the rest between two of those. */
enum { COARSE_ENTRY_STEP = 512 };

static __global__ void fill_coarse_entries(key_table table) {
    await_kernel_before();
    const int64_t entry = thread_number() * COARSE_ENTRY_STEP;
    if (entry < table.entries)
        table.starts[entry] =
            lower_bound(table.keys, 0, table.key_count, (uint64_t)entry << table.shift);
}

/* A group's searches take their steps together, so that their loads overlap. */
static __global__ void fill_entry_groups(key_table table) {
    await_kernel_before();
    const int64_t first = thread_number() * ENTRY_GROUP, coarse = first & -COARSE_ENTRY_STEP;
    if (first >= table.entries)
        return;
    const int64_t next = coarse + COARSE_ENTRY_STEP;
    const int32_t begin = table.starts[coarse];
    int32_t left = (next < table.entries ? table.starts[next] : table.key_count) - begin;
    entry_group found = {{begin, begin, begin, begin}};
    for (; left > 0; left /= 2) {
        SHOAL_UNROLL
        for (int k = 0; k < ENTRY_GROUP; k++)
            found.starts[k] = narrow_bound(table.keys, found.starts[k], left,
                                           (uint64_t)(first + k) << table.shift);
    }
    *(entry_group *)(table.starts + first) = found; /* a coarse entry keeps its value */
}

static void fill(shoal_context *context, const key_table *table) {
    const int64_t coarse_entries = divide_up(table->entries, COARSE_ENTRY_STEP);
    launch(context, fill_coarse_entries, chained(divide_up(coarse_entries, BLOCK_SIZE), BLOCK_SIZE),
           *table);
    launch(context, fill_entry_groups,
           chained(divide_up(table->entries / ENTRY_GROUP, BLOCK_SIZE), BLOCK_SIZE), *table);
}

DEFINE_KERNELS(key_table_kernels) = {fill};

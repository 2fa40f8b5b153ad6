/* Filling the table on sorted keys. */
#include "core/context.h"
#include "core/pool.h"
#include "primitives/key_table/key_table.h"

enum { GRAIN_ENTRIES = 1 << 13 };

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
        table.starts[key_at(table.keys, i) >> table.shift] = i;
    for (int64_t entry = end - 1; entry >= begin; entry--) {
        next = SHOAL_MIN(next, table.starts[entry]);
        table.starts[entry] = next;
    }
}

static void fill(shoal_context *context, const key_table *table) {
    shoal_parallel_for(context, table->entries, GRAIN_ENTRIES, fill_entries, table);
}

DEFINE_KERNELS(key_table_kernels) = {fill};

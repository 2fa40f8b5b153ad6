/* Finding a range of sorted keys through a table on their top bits. */
#pragma once

#include "common/portable.h"

typedef struct key_table {
    const uint64_t *keys;
    int32_t *starts; /* starts[b] is the position of the first key with key >> shift >= b */
    int64_t entries;
    int32_t key_count, shift;
} key_table;

typedef struct range {
    int32_t begin, end;
} range;

/* The first position in [begin, end) whose key is at least `key`, or `end`. */
SHOAL_FN int32_t lower_bound(const uint64_t *keys, int32_t begin, int32_t end, uint64_t key) {
    while (begin < end) {
        const int32_t middle = (int32_t)(((uint32_t)begin + (uint32_t)end) / 2);
        const bool below = keys[middle] < key;
        begin = below ? middle + 1 : begin;
        end = below ? end : middle;
    }
    return begin;
}

/* The positions of the keys in [low, high). */
SHOAL_FN range search_keys(const key_table *table, uint64_t low, uint64_t high) {
    const int32_t limit = table->starts[((high - 1) >> table->shift) + 1];
    range found;
    found.begin = lower_bound(table->keys, table->starts[low >> table->shift], limit, low);
    found.end = found.begin;
    if (found.begin < limit && table->keys[found.begin] < high)
        found.end = lower_bound(table->keys, found.begin + 1, limit, high);
    return found;
}

/* Finding a range of sorted keys through a table on their top bits. */
#pragma once

#include "core/kernel.h"

enum { ENTRY_GROUP = 4 }; /* a table has a whole number of groups, one GPU thread's work each */

typedef struct key_table {
    const uint64_t *keys;
    int32_t *starts; /* starts[b] is the position of the first key with key >> shift >= b */
    int64_t entries;
    int32_t key_count, shift;
} key_table;

typedef struct key_table_kernels {
    void (*fill)(shoal_context *, const key_table *); /* its starts */
} key_table_kernels;

DECLARE_KERNELS(key_table_kernels)

/* One step of a binary search among `left` keys from `begin`. After it, left / 2 are left. */
SHOAL_FN int32_t narrow_bound(const uint64_t *keys, int32_t begin, uint32_t left, uint64_t key) {
    return begin + choose(keys[begin + left / 2] < key, (int32_t)(left - left / 2), 0);
}

/* The first position in [begin, end) whose key is at least `key`, or `end`. */
SHOAL_FN int32_t lower_bound(const uint64_t *keys, int32_t begin, int32_t end, uint64_t key) {
    for (uint32_t left = (uint32_t)(end - begin); left > 0; left /= 2)
        begin = narrow_bound(keys, begin, left, key);
    return begin;
}

/* The positions under the entries that hold the keys in [low, high). */
SHOAL_FN range bracket_keys(const key_table *table, uint64_t low, uint64_t high) {
    const range bracket = {table->starts[low >> table->shift],
                           table->starts[((high - 1) >> table->shift) + 1]};
    return bracket;
}

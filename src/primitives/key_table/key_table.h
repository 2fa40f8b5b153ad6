/* Finding a range of sorted keys through a table on their top bits. */
#pragma once

#include "core/kernel.h"

enum { ENTRY_GROUP = 4 }; /* a table has a whole number of groups, one GPU thread's work each */

typedef struct __attribute__((aligned(16))) entry_group {
    int32_t starts[ENTRY_GROUP];
} entry_group;

/* Keys of 32 bits, or of 64. */
typedef struct key_list {
    void *data;
    bool is_wide;
} key_list;

typedef struct key_table {
    key_list keys;
    int32_t *starts; /* starts[b] is the position of the first key with key >> shift >= b */
    int64_t entries;
    int32_t key_count, shift;
} key_table;

typedef struct key_table_kernels {
    void (*fill)(shoal_context *, const key_table *); /* its starts */
} key_table_kernels;

DECLARE_KERNELS(key_table_kernels)

SHOAL_FN key_list wide_keys(const uint64_t *keys) {
    const key_list list = {(void *)keys, true};
    return list;
}

SHOAL_FN uint64_t key_at(key_list keys, int64_t i) {
    return keys.is_wide ? ((const uint64_t *)keys.data)[i] : ((const uint32_t *)keys.data)[i];
}

SHOAL_FN void set_key(key_list keys, int64_t i, uint64_t key) {
    if (keys.is_wide)
        ((uint64_t *)keys.data)[i] = key;
    else
        ((uint32_t *)keys.data)[i] = (uint32_t)key;
}

/* One step of a binary search among `left` keys from `begin`. After it, left / 2 are left. */
SHOAL_FN int32_t narrow_bound(key_list keys, int32_t begin, uint32_t left, uint64_t key) {
    return begin + choose(key_at(keys, begin + left / 2) < key, (int32_t)(left - left / 2), 0);
}

/* The first position in [begin, end) whose key is at least `key`, or `end`. */
SHOAL_FN int32_t lower_bound(key_list keys, int32_t begin, int32_t end, uint64_t key) {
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

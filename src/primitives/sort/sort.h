/* The radix sort. */
#pragma once

#include "core/kernel.h"

/* A stable sort of int32 values by unsigned keys. The input is in keys[0] and values[0], the other
 * two are spare, and the sort swaps them so that the result is in keys[0] and values[0] again. */
typedef struct sort_job {
    void *keys[2];
    int32_t *values[2];
    int32_t count;
    int key_bytes, key_bits; /* 4 or 8, of which only the low bits are in use */
    void *workspace;
    size_t workspace_bytes;
} sort_job;

static inline void swap_sort_sides(sort_job *job) {
    const sort_job before = *job;
    for (int side = 0; side < 2; side++) {
        job->keys[side] = before.keys[1 - side];
        job->values[side] = before.values[1 - side];
    }
}

size_t shoal_sort_workspace_bytes(shoal_context *context, int32_t count);

/* Gives a sort its second side and its workspace. */
bool shoal_reserve_spares(shoal_context *context, sort_job *sort);

void shoal_sort(shoal_context *context, sort_job *sort);

typedef struct sort_kernels {
    size_t (*workspace_bytes)(shoal_context *, int32_t count);
    void (*sort)(shoal_context *, sort_job *);
} sort_kernels;

DECLARE_KERNELS(sort_kernels)

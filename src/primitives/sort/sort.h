/* The radix sort. */
#pragma once

#include "core/kernel.h"
#include "core/scratch.h"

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

/* Gives a sort that has its count and the size of its workspace all its arrays, for either key. */
void shoal_plan_sort(scratch_plan *plan, sort_job *sort);

/* Runs the kernel that makes keys of this many bits, on the state that holds the sort, and sorts.
 */
void shoal_sort_by(shoal_context *context, sort_job *sort, shoal_kernel *make_key,
                   const void *state, int key_bits);

void shoal_sort(shoal_context *context, sort_job *sort);

typedef struct sort_kernels {
    size_t (*workspace_bytes)(shoal_context *, int32_t count);
    void (*sort)(shoal_context *, sort_job *);
} sort_kernels;

DECLARE_KERNELS(sort_kernels)

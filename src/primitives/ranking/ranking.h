/* Each back end's way to rank a bitmap: see shoal_rank_words. */
#pragma once

#include "core/program.h"

typedef struct rank_job {
    bitmap_word *words;
    int64_t count; /* at least one */
    word_unit unit;
    int32_t *total;
    void *workspace; /* of RANK_WORKSPACE_BYTES */
} rank_job;

typedef struct rank_kernels {
    void (*rank)(shoal_context *, const rank_job *);
} rank_kernels;

DECLARE_KERNELS(rank_kernels)

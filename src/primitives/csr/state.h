/* The caller's graph in compressed rows. */
#pragma once

#include "core/column.h"
#include "core/program.h"

typedef struct csr_state {
    column offsets, neighbors;
    int32_t rows, points;
    int64_t entries;
    bool must_ascend;
    uint64_t *fault;
} csr_state;

typedef struct csr_kernels {
    shoal_kernel *check_stored_row;
} csr_kernels;

DECLARE_KERNELS(csr_kernels)

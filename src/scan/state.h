/* Finding the runs of a key vector. Kernel items are 32-bit, so the driver passes slabs of keys. */
#pragma once

#include "core/kernel.h"
#include "primitives/scan/job.h"

typedef struct run_state {
    line_array keys, run_keys;
    bool wide_keys;
    int64_t length, slab_begin;
    run_index runs;
} run_state;

#define RUN_KERNEL_LIST(X) X(MARK, is_run_boundary) X(EACH, keep_run_key)

typedef struct run_kernels {
    RUN_KERNEL_LIST(SHOAL_KERNEL_FIELD)
} run_kernels;

DECLARE_KERNELS(run_kernels)

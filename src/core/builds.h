/* Tables of kernels.
 *
 * A folder's cpu.c is compiled once for each instruction set and its cuda.cu once, and each of
 * these builds defines the folder's table. Its driver takes the one for the running call:
 *
 *   DECLARE_KERNELS(cell_kernels)            after the table's type
 *   DEFINE_KERNELS(cell_kernels) = {...};    where the kernels are compiled
 *   KERNELS(context, cell_kernels)->name     in the driver
 *
 * The build system says which build is being compiled, in SHOAL_BUILD. It tells the drivers which
 * one stands for each kernel_build, since a library may leave some out. */
#pragma once

#include "core/portable.h"

typedef enum kernel_build { BUILD_BASELINE, BUILD_AVX2, BUILD_AVX512, BUILD_CUDA } kernel_build;

#ifndef SHOAL_BUILD
#define SHOAL_BUILD baseline
#endif

#define TABLE_OF(name, build) SHOAL_PASTE(SHOAL_PASTE(shoal_, name), SHOAL_PASTE(_, build))

/* Kernels that are compiled in several variants have one type of table, and a name for each. */
#define DECLARE_VARIANT(type, name)                                                                \
    SHOAL_BEGIN_C                                                                                  \
    extern const type TABLE_OF(name, baseline), TABLE_OF(name, avx2), TABLE_OF(name, avx512),      \
        TABLE_OF(name, cuda);                                                                      \
    SHOAL_END_C
#define DEFINE_VARIANT(type, name) const type TABLE_OF(name, SHOAL_BUILD)

#define DECLARE_KERNELS(type) DECLARE_VARIANT(type, type)
#define DEFINE_KERNELS(type) DEFINE_VARIANT(type, type)

/* A table's builds, in the order of kernel_build. */
#define BUILDS_OF(name)                                                                            \
    {&TABLE_OF(name, SHOAL_FOR_BASELINE), &TABLE_OF(name, SHOAL_FOR_AVX2),                         \
     &TABLE_OF(name, SHOAL_FOR_AVX512), &TABLE_OF(name, SHOAL_FOR_CUDA)}

#define KERNELS(context, type) ((const type *const[])BUILDS_OF(type))[(context)->build]

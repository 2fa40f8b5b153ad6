/* The cell programs for CUDA. */
#include "cuda/primitives.cuh"
#include "cuda/program.cuh"

#include "common/cells/kernels.h"

const cell_kernels shoal_cuda_cells = CELL_KERNEL_TABLE;

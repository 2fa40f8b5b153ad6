/* The cell programs for CUDA. */
#include "cuda/runtime.cuh"
#include "primitives/program/cuda.cuh"

#include "cells/kernels.h"

const cell_kernels shoal_cuda_cells = CELL_KERNEL_TABLE;

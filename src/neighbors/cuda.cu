/* The neighbour search for CUDA. */
#include "neighbors/cuda_leaves.cuh"
#include "cuda/runtime.cuh"
#include "neighbors/cuda_products.cuh"

#include "neighbors/kernels.h"

const search_kernels shoal_cuda_search = SEARCH_KERNEL_TABLE;

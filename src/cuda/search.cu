/* The neighbour search for CUDA. */
#include "cuda/leaves.cuh"
#include "cuda/primitives.cuh"
#include "cuda/products.cuh"

#include "common/search/kernels.h"

const search_kernels shoal_cuda_search = SEARCH_KERNEL_TABLE;

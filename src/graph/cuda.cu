/* The graph programs for CUDA. */
#include "cuda/runtime.cuh"
#include "graph/cuda_small.cuh"

#include "graph/kernels.h"

const graph_kernels shoal_cuda_graphs = GRAPH_KERNEL_TABLE;

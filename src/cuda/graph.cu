/* The graph programs for CUDA. */
#include "cuda/primitives.cuh"
#include "cuda/small_graph.cuh"

#include "common/graph/kernels.h"

const graph_kernels shoal_cuda_graphs = GRAPH_KERNEL_TABLE;

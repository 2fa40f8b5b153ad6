/* Placing points and summarising clusters, for CUDA. */
#include "cuda/launch.cuh"
#include "cuda/runtime.cuh"

#include "space/kernels.h"
#include "summary/kernels.h"

const space_kernels shoal_cuda_space = SPACE_KERNEL_TABLE;
const summary_kernels shoal_cuda_summaries = SUMMARY_KERNEL_TABLE;

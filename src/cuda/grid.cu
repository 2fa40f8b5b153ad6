/* The grid kernels for the GPU, built once for each variant. */
#include "cuda/cloud.cuh"

#include "common/grid/kernels.h"

/* The grid kernels for the GPU, built once for each precision and number of axes. */
#include "cuda/cloud.cuh"

#include "common/grid/kernels.h"

/* The grid kernels for the GPU, built once for each variant. */
#include "dbscan/grid/cuda_cloud.cuh"

#include "dbscan/grid/kernels.h"

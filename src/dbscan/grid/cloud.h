/* The back end's arrangement of points, and its tests of many at once. */
#pragma once

#ifdef __CUDACC__
#include "dbscan/grid/cuda_cloud.cuh"
#else
#include "dbscan/grid/cpu_cloud.h"
#endif

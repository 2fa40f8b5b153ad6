/* The back end's arrangement of points, and its tests of many at once. */
#pragma once

#ifdef __CUDACC__
#include "dbscan/grid/cuda_cloud.cuh"
#else
#include "dbscan/grid/cpu_cloud.h"
#endif

SHOAL_FN int32_t load_row(const cloud *points, int32_t i) {
    return *row_slot(points, i);
}

/* Loads of several points pass the end. What they find there is ignored, but it is not undefined.
 */
SHOAL_FN void pad_cloud(const cloud *points, int32_t count, point p) {
    for (int32_t k = 0; k < CLOUD_PADDING && k <= INT32_MAX - count; k++)
        store_point(points, count + k, p, 0);
}

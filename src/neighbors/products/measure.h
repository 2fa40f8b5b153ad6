/* The exact measures of a warp's candidates for one query. */
#pragma once

#include "neighbors/products/candidates.h"

#ifdef __CUDACC__

/* A measure adds its axes in order, so it is one lane's work. But a row is read fast only by many
 * lanes together, so the differences change hands in shared memory. All lanes call this, and those
 * with no candidate give a row of -1. */
SHOAL_FN double measure_in_lane(const search_state *search, int32_t query_row, int32_t row) {
    enum { STRETCH = 16, ROWS_AT_ONCE = WARP_SIZE / STRETCH };
    __shared__ double of_block[BLOCK_WARPS][WARP_SIZE][STRETCH + 1];
    double (*differences)[STRETCH + 1] = of_block[threadIdx.x / WARP_SIZE];
    const input_points *points = &search->tree.points.input;
    const int along = own_lane() % STRETCH;
    double sum = 0;
    for (int32_t axis = along; axis - along < points->dimensions; axis += STRETCH) {
        const bool has_axis = axis < points->dimensions;
        const double own = has_axis ? input_value(&search->queries.input, query_row, axis) : 0;
#pragma unroll 8
        for (int first = 0; first < WARP_SIZE; first += ROWS_AT_ONCE) {
            const int lane = first + own_lane() / STRETCH;
            const int32_t other = value_of_lane(row, lane);
            differences[lane][along] =
                has_axis && other >= 0 ? own - input_value(points, other, axis) : 0;
        }
        __syncwarp();
        SHOAL_UNROLL
        for (int k = 0; k < STRETCH; k++)
            sum = add_difference(SHOAL_METRIC_EUCLIDEAN, sum, differences[own_lane()][k]);
        __syncwarp();
    }
    return sum;
}

#else

SHOAL_FN double measure_in_lane(const search_state *search, int32_t query_row, int32_t row) {
    return measure_between(&search->tree.rule, &search->queries.input, query_row,
                           &search->tree.points.input, row);
}

#endif

/* The exact measures of a warp's candidates for one query, by a metric that uses squares and
 * without a box. Each lane gives ROWS_IN_LANE rows, which are -1 from where it has no candidate. */
#pragma once

#include "neighbors/products/candidates.h"

#ifdef __CUDACC__

enum { ROWS_IN_LANE = 1 };

/* A measure adds its axes in order, so it is one lane's work. But a row is read fast only by many
 * lanes together, so the differences change hands in shared memory. */
SHOAL_FN void measure_rows(const search_state *search, int32_t query_row, const int32_t *rows,
                           double *measures) {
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
            const int32_t other = value_of_lane(rows[0], lane);
            differences[lane][along] =
                has_axis && other >= 0 ? own - input_value(points, other, axis) : 0;
        }
        __syncwarp();
        SHOAL_UNROLL
        for (int k = 0; k < STRETCH; k++)
            sum = add_difference(SHOAL_METRIC_EUCLIDEAN, sum, differences[own_lane()][k]);
        __syncwarp();
    }
    measures[0] = sum;
}

#else

/* Each addition waits for the one before it, so several sums take no longer than one. */
enum { ROWS_IN_LANE = 4 };

SHOAL_FN void measure_rows(const search_state *search, int32_t query_row, const int32_t *rows,
                           double *measures) {
    const input_points *points = &search->tree.points.input;
    double sums[ROWS_IN_LANE] = {0};
    for (int32_t axis = 0; axis < points->dimensions; axis++) {
        const double own = input_value(&search->queries.input, query_row, axis);
        SHOAL_UNROLL
        for (int k = 0; k < ROWS_IN_LANE; k++)
            sums[k] = add_difference(SHOAL_METRIC_EUCLIDEAN, sums[k],
                                     own - input_value(points, rows[rows[k] < 0 ? 0 : k], axis));
    }
    memcpy(measures, sums, sizeof sums);
}

#endif

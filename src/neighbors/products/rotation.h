/* The kernels of prefix.c. */
#pragma once

#include "neighbors/products/candidates.h"

/* In radii. Clamping moves no two points apart, and bounds the rounding of their rotation. */
#define MOST_CENTRED 0x1p10
/* The square of the radius within which prefixes pass, once they are rounded to quanta. */
#define USUAL_FILTER_BOUND 1.15

enum {
    OWN_COLUMNS = LANES > 1 ? 2 : 8,
    MATRIX_TILE_COLUMNS = OWN_COLUMNS * LANES,
    MATRIX_TILE_ROWS = LANES > 1 ? 8 : 4, /* whose sums fill the registers */
};

SHOAL_FN void centre_row(const centred_rows *rows, int32_t item) {
    const int32_t row =
        rows->sampled ? sample_place(rows->input.count, 2 * item + rows->first, 2 * rows->sampled)
                      : rows->first + item;
    for (int32_t axis = own_lane(); axis < rows->axes; axis += LANES) {
        const double value =
            (input_value(&rows->input, row, axis) - rows->centre[axis]) * rows->scale;
        rows->values[(int64_t)item * rows->axes + axis] =
            SHOAL_MAX(SHOAL_MIN(value, MOST_CENTRED), -MOST_CENTRED);
    }
}

SHOAL_FN void add_multiple(double sums[OWN_COLUMNS], double factor, const double *values) {
#ifdef __CUDACC__
    const double2 both = *(const double2 *)values;
    sums[0] = fma(factor, both.x, sums[0]);
    sums[1] = fma(factor, both.y, sums[1]);
#else
    SHOAL_UNROLL
    for (int k = 0; k < OWN_COLUMNS; k += LANES_64)
        *(vector_f64 *)(sums + k) += factor * *(const vector_f64 *)(values + k);
#endif
}

SHOAL_FN void multiply_tile_of_matrix(const matrix_product *product, int32_t tile) {
    const int32_t across = product->columns / MATRIX_TILE_COLUMNS;
    const int64_t first = (int64_t)(tile / across) * MATRIX_TILE_ROWS;
    const int32_t own = tile % across * MATRIX_TILE_COLUMNS + own_lane() * OWN_COLUMNS;
    double sums[MATRIX_TILE_ROWS][OWN_COLUMNS] = {{0}};
    const double *rows[MATRIX_TILE_ROWS], *b = product->b + own;
    SHOAL_UNROLL
    for (int row = 0; row < MATRIX_TILE_ROWS; row++)
        rows[row] = product->a + SHOAL_MIN(first + row, product->rows - 1) * product->row_step;
    for (int64_t inner = 0; inner < product->inner; inner++, b += product->columns) {
        SHOAL_UNROLL
        for (int row = 0; row < MATRIX_TILE_ROWS; row++)
            add_multiple(sums[row], rows[row][inner * product->inner_step], b);
    }
    SHOAL_UNROLL
    for (int row = 0; row < MATRIX_TILE_ROWS; row++)
        if (first + row < product->rows)
            memcpy(product->c + (first + row) * product->columns + own, sums[row], sizeof *sums);
}

/* One point of the sample with those before it. */
SHOAL_FN void try_prefixes(const prefix_trial *trial, int32_t item) {
    const double *own = trial->prefixes + (int64_t)item * trial->axes;
    for (int32_t before = own_lane(); before < item; before += LANES) {
        const double *other = trial->prefixes + (int64_t)before * trial->axes;
        double sum = 0;
        for (int32_t first = 0; first < trial->axes && sum <= USUAL_FILTER_BOUND;
             first += trial->step) {
            for (int32_t axis = first; axis < first + trial->step; axis++)
                sum += (own[axis] - other[axis]) * (own[axis] - other[axis]);
            if (sum <= USUAL_FILTER_BOUND)
                atomic_add(&trial->passing[first / trial->step], 1);
        }
    }
}

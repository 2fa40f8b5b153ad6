/* Points as kernels read them: the caller's own, or those that space/space.c made of them. */
#pragma once

#include "core/column.h"

typedef struct input_points {
    const char *data;
    int64_t row_stride, axis_stride; /* in bytes */
    int32_t count, dimensions;
    bool is_float64;
    int32_t group_count;
    const int32_t *groups; /* numbered from 0; NULL if all are in one */
    column weights;
} input_points;

/* The caller's times, for points of which some may have been left out. */
typedef struct row_times {
    column values;        /* has no data if time does not matter */
    const int32_t *names; /* the caller's row of each point; NULL if none was left out */
    double eps;
} row_times;

/* Where each row begins. */
SHOAL_HOST_FN column rows_as_column(const input_points *input) {
    const column rows = {input->data, input->row_stride,
                         input->is_float64 ? SHOAL_FLOAT64 : SHOAL_FLOAT32};
    return rows;
}

SHOAL_FN const char *input_address(const input_points *input, int32_t row, int32_t axis) {
    return input->data + row * input->row_stride + axis * input->axis_stride;
}

SHOAL_FN double input_value(const input_points *input, int32_t row, int32_t axis) {
    const char *address = input_address(input, row, axis);
    return input->is_float64 ? *(const double *)address : *(const float *)address;
}

SHOAL_FN bool is_finite_row(const input_points *input, int32_t row) {
    bool finite = true;
    for (int32_t axis = 0; axis < input->dimensions; axis++)
        finite &= isfinite(input_value(input, row, axis)) != 0;
    return finite;
}

/* Runs a statement. A CPU compiles it apart for the commonest layouts, with its loops unrolled. */
#ifdef __CUDACC__
#define FOR_LAYOUT_OF(input, statement) statement
#else
// NOLINTBEGIN(bugprone-branch-clone,bugprone-macro-parentheses)
#define FOR_LAYOUT_OF(input, statement)                                                            \
    do {                                                                                           \
        if ((input).dimensions == 2 && (input).is_float64)                                         \
            statement;                                                                             \
        else if ((input).dimensions == 2)                                                          \
            statement;                                                                             \
        else if ((input).dimensions == 3 && (input).is_float64)                                    \
            statement;                                                                             \
        else if ((input).dimensions == 3)                                                          \
            statement;                                                                             \
        else                                                                                       \
            statement;                                                                             \
    } while (0)
// NOLINTEND(bugprone-branch-clone,bugprone-macro-parentheses)
#endif

#define NO_BAD_ROW UINT64_MAX

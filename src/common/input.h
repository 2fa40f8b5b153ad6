/* The caller's points, as kernels read them. */
#pragma once

#include "common/portable.h"

typedef struct input_points {
    const char *data;
    int64_t row_stride, axis_stride; /* in bytes */
    int32_t count, dimensions;
    bool is_float64;
} input_points;

SHOAL_FN const char *input_address(const input_points *input, int32_t row, int32_t axis) {
    return input->data + row * input->row_stride + axis * input->axis_stride;
}

SHOAL_FN double input_value(const input_points *input, int32_t row, int32_t axis) {
    const char *address = input_address(input, row, axis);
    return input->is_float64 ? *(const double *)address : *(const float *)address;
}

#define NO_BAD_ROW UINT64_MAX

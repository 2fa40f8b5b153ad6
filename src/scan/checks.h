/* What shoal_scan and shoal_reduce_by_key both check. */
#pragma once

#include "core/array.h"

bool shoal_check_operator_and_axis(shoal_context *context, shoal_operator op, int32_t axis);
bool shoal_check_key_dtype(shoal_context *context, const shoal_array *keys);

static inline int64_t extent_along(const shoal_array *array, int axis) {
    return axis < array->rank ? array->shape[axis] : 1;
}

/* From the caller's arrays to a scan job: what shoal_scan and shoal_reduce_by_key share. */
#pragma once

#include "primitives/scan/lines.h"

bool shoal_check_operator_and_axis(shoal_context *context, shoal_operator op, int32_t axis);
bool shoal_check_key_dtype(shoal_context *context, const shoal_array *keys);

static inline int64_t extent_along(const shoal_array *array, int axis) {
    return axis < array->rank ? array->shape[axis] : 1;
}

/* For staged arrays with at least one element. `keys` may be NULL. */
scan_job shoal_scan_job(const shoal_array *values, const shoal_array *keys, const shoal_array *out,
                        shoal_operator op, int axis, bool reverse);

/* Plans the job, reserves its workspace and runs it. */
void shoal_reserve_and_scan(shoal_context *context, scan_job job);

/* From the caller's arrays to a scan job. */
#pragma once

#include "primitives/scan/lines.h"

/* For staged arrays with at least one element. `keys` may be NULL. */
scan_job shoal_scan_job(const shoal_array *values, const shoal_array *keys, const shoal_array *out,
                        shoal_operator op, int axis, bool reverse);

/* Plans the job, reserves its workspace and runs it. */
void shoal_reserve_and_scan(shoal_context *context, scan_job job);

/* An inclusive scan of int32 on the computing device, in place. `keys` may be NULL. */
void shoal_scan_in_place(shoal_context *context, shoal_operator op, int32_t *values,
                         const int32_t *keys, range span);

/* From the caller's arrays to a scan job. */
#pragma once

#include "primitives/scan/lines.h"

/* For staged arrays with at least one element. `keys` may be NULL. */
scan_job shoal_scan_job(const shoal_array *values, const shoal_array *keys, const shoal_array *out,
                        shoal_operator op, int axis, bool reverse);

/* Plans the job, reserves its workspace and runs it. */
void shoal_reserve_and_scan(shoal_context *context, scan_job job);

/* Running scans for the other operations, on memory of the computing device. */
#pragma once

#include "core/call.h"
#include "primitives/scan/job.h"

/* Lets the back end choose how, which sets job->workspace_bytes. */
void shoal_plan_scan(shoal_context *context, scan_job *job);
void shoal_run_scan(shoal_context *context, scan_job job, void *workspace);

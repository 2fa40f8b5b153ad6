/* Running scans for the other operations, on memory of the computing device. */
#pragma once

#include "core/call.h"

/* Lets the back end choose how, which sets job->workspace_bytes. */
void shoal_plan_scan(shoal_context *context, scan_job *job);
void shoal_run_scan(shoal_context *context, scan_job job, void *workspace);

/* An exclusive sum of the marks in a bitmap's words, into 32-bit or 64-bit words `step` apart. */
scan_job shoal_marks_before(const bitmap_word *bitmap, int64_t items, scan_type type, void *ranks,
                            int64_t step, void *total);

/* Enough for the chunks of a bitmap of 2^31 items, on any back end. */
enum { RANK_WORKSPACE_BYTES = 8192 };

/* Fills in a bitmap's ranks, and writes the number of marks to `total`. */
void shoal_rank_bitmap(shoal_context *context, bitmap_word *bitmap, int64_t items, int32_t *total,
                       void *workspace);

/* The parts of the CPU back end that are the same for every instruction set: see core/backend.h. */
#pragma once

#include "core/backend.h"

void shoal_cpu_fill(shoal_context *context, void *memory, int byte, size_t bytes);
void shoal_cpu_copy(shoal_context *context, const strided_copy *copy);
void shoal_cpu_fetch(shoal_context *context, void *host, const void *memory, size_t bytes);
void shoal_cpu_wait(shoal_context *context);
program_report *shoal_cpu_mailbox(shoal_context *context);
program_report shoal_cpu_collect(shoal_context *context);
size_t shoal_cpu_sort_workspace_bytes(shoal_context *context, int32_t count);
void shoal_cpu_sort(shoal_context *context, sort_job *job);
void shoal_cpu_plan_scan(shoal_context *context, scan_job *job, bool has_workspace);
void shoal_cpu_fill_key_table(shoal_context *context, const key_table *table);

/* The frame of a call that runs programs, whether it waits for them or is asynchronous. */
#pragma once

#include "core/call.h"

/* Begins a shoal_reserve_ call, on the context's device. */
bool shoal_begin_reserving(shoal_context *context);

/* Begins an asynchronous call, on the device of the scratch that was set aside for it. */
bool shoal_begin_async(shoal_context *context, const char *kind, shoal_outcome *outcome);

/* Whether an optional length is on that device too. */
bool shoal_check_length(shoal_context *context, const char *name, const int64_t *length);

/* As shoal_reserve_planned, but an asynchronous call plans over the scratch that was set aside. */
bool shoal_place_planned(shoal_context *context, const char *kind, scratch_planner *planner,
                         void *job);

void shoal_plan_frame(scratch_plan *plan, program_frame *frame);

/* Starts a program whose state begins with `frame`. Unless the call is asynchronous, this waits and
 * returns its report. */
program_report shoal_run_program(shoal_context *context, shoal_kernel *program,
                                 program_frame *frame, int64_t items);

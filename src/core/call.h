/* The frame of one call: its device, its phases, its progress and its end. */
#pragma once

#include "core/context.h"

SHOAL_BEGIN_C

/* Returns false if there is no context. */
bool shoal_call_begin(shoal_context *context);

/* Chooses the device and its back end, after all arrays were checked. `cpu_seconds` estimates the
 * work on one thread that a GPU would save, net of moving the arrays. */
bool shoal_call_choose_device(shoal_context *context, double cpu_seconds);

/* All of a call's work, from checking its arguments to delivering its results. It must be able to
 * begin again after a failure, so it may not have changed an input by then. */
typedef void shoal_attempt(shoal_context *context, void *job);

/* Runs the attempt, and runs it again where that cures its failure: with scratch of the exact sizes
 * if larger blocks that it reused took it over the memory limit; and on the CPU, with a warning, if
 * a GPU that it was free to do without is full or unusable. */
void shoal_call_attempts(shoal_context *context, shoal_attempt *attempt, void *job);

/* Lets an attempt go on in another way after it ran short of memory, with no scratch left. Returns
 * false, and does nothing, after any other failure or if exact blocks may yet cure this one. */
bool shoal_call_recover(shoal_context *context);

/* All of a call that has no info to give: its beginning, its attempts and its end. */
shoal_status shoal_call_run(shoal_context *context, shoal_attempt *attempt, void *job);

/* Chooses the device for work that only it can do, whatever the context's. If it is a GPU, a
 * checked array is on it. */
bool shoal_call_on(shoal_context *context, shoal_device device);

/* Has the next steps compute on the host, or again on the device that was chosen. */
void shoal_call_move_to(shoal_context *context, shoal_device device);

/* Begins a phase that takes about `share` of the call. The shares of a call add up to at most 1. */
void shoal_call_phase(shoal_context *context, const char *name, double share);

/* Says that the next loops cover only this part of the phase, from 0 to 1. */
void shoal_call_part(shoal_context *context, double begin, double end);

/* Says how many tests of a pair's axis the phase takes at worst, where that is not linear in the
 * input. If they could take long, a GPU's kernels are watched, so that they can be cancelled. */
void shoal_call_at_worst(shoal_context *context, double tests);

/* Reports progress if a report is due; `done` is how much of the current part is complete.
 * Returns whether to go on. Only for the caller's thread. */
bool shoal_call_poll(shoal_context *context, double done);

/* Waits for the device, unless the call is asynchronous, and returns the call's status. */
shoal_status shoal_call_end(shoal_context *context);

/* The same, and on success fills the caller's checked info struct, if any, from `found`. */
shoal_status shoal_end_with_info(shoal_context *context, void *info, const void *found,
                                 size_t size);

SHOAL_END_C

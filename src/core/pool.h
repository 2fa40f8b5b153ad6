/* Parallel loops on the process's threads. */
#pragma once

#include "core/portable.h"
#include "shoal.h"

struct thread_pool;

typedef void shoal_loop_body(const void *job, int64_t begin, int64_t end);

SHOAL_BEGIN_C

/* Runs `body` over [0, items), in ranges that begin at multiples of `grain`, or of a 32nd of it if
 * that is whole. They are claimed in order. The caller works too, and reports progress between its
 * ranges. If the call is cancelled, later ones do not run. */
void shoal_parallel_for(shoal_context *context, int64_t items, int64_t grain, shoal_loop_body *body,
                        const void *job);

/* Starts a loop on the other threads and returns. It is for work that may as well be left undone:
 * without threads or memory nothing happens, and shoal_end_chores stops it where it is. A failure,
 * the move of an array to the host and the end of the call do so. */
void shoal_begin_chore(shoal_context *context, int64_t items, int64_t grain, shoal_loop_body *body,
                       const void *job);
void shoal_end_chores(shoal_context *context);

/* For a body, on any thread: reports progress if that is due, and returns whether to go on. */
bool shoal_poll_within_item(void);

/* The last context to leave ends the threads. */
void shoal_leave_pool(struct thread_pool *pool);

SHOAL_END_C

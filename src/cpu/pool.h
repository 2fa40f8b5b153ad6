/* Parallel loops on the context's threads. */
#pragma once

#include "shoal.h"

struct thread_pool;

typedef void shoal_loop_body(const void *job, int64_t begin, int64_t end);

/* Runs `body` over [0, items), in chunks that begin at multiples of `grain` and are claimed in
 * order. The caller works too, and reports progress between its chunks. If the call is cancelled,
 * later chunks do not run. */
void shoal_parallel_for(shoal_context *context, int64_t items, int64_t grain, shoal_loop_body *body,
                        const void *job);

void shoal_pool_destroy(struct thread_pool *pool);

/* An allocator that counts, can fail, and gets its memory, host or GPU, from another context.
 * Host memory comes full of POISON. */
#pragma once

#include "support/support.h"

enum { MAX_LOANS = 256 };

typedef struct lender {
    shoal_context *source;
    shoal_buffer *loans[MAX_LOANS];
    int requests, failing_request;
    shoal_device_type refused_on;          /* where the failing request wanted its memory */
    size_t bytes_out, out[2], most_out[2]; /* the last two by shoal_device_type */
} lender;

/* To the context under test. Stopping checks that all was given back. */
void start_lending(lender *from);
void stop_lending(lender *from);

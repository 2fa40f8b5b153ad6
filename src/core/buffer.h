/* Buffers that a running call makes. */
#pragma once

#include "core/allocator.h"

/* For a checked `like`. NULL if the call has failed, now or before: shoal_buffer_create is a call
 * of its own, and would forget that failure. */
shoal_buffer *shoal_new_buffer(shoal_context *context, const allocator_hooks *allocator,
                               const shoal_array *like);

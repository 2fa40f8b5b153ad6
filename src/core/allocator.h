/* A caller's allocator, of either public kind. It is a plain value, so that a buffer's copy of it
 * outlives the context. */
#pragma once

#include "shoal.h"

/* One pair is set, and the other is NULL. */
typedef struct allocator_hooks {
    void *(*allocate)(void *user, shoal_device device, size_t bytes);
    void (*release)(void *user, shoal_device device, void *memory, size_t bytes);
    void *(*allocate_on)(void *user, shoal_device device, size_t bytes, void *stream);
    void (*release_on)(void *user, shoal_device device, void *memory, size_t bytes, void *stream);
    void *user;
} allocator_hooks;

static inline void *hooks_allocate(const allocator_hooks *hooks, shoal_device device, size_t bytes,
                                   void *stream) {
    return hooks->allocate ? hooks->allocate(hooks->user, device, bytes)
                           : hooks->allocate_on(hooks->user, device, bytes, stream);
}

static inline void hooks_release(const allocator_hooks *hooks, shoal_device device, void *memory,
                                 size_t bytes, void *stream) {
    if (hooks->release)
        hooks->release(hooks->user, device, memory, bytes);
    else
        hooks->release_on(hooks->user, device, memory, bytes, stream);
}

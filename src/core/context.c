/* A context's life and settings. */
#include "core/context.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/device.h"
#include "core/pool.h"
#include "core/sized.h"

bool shoal_fail(shoal_context *context, shoal_status status, const char *format, ...) {
    shoal_end_chores(context); /* their memory may be about to go */
    if (!failed(context)) {
        context->status = status;
        va_list arguments;
        va_start(arguments, format);
        (void)vsnprintf(context->message, sizeof context->message, format, arguments);
        va_end(arguments);
    }
    return false;
}

const char *shoal_status_name(shoal_status status) {
    switch (status) { /* with no default, so that the compiler names one that is missing */
    case SHOAL_OK:
        return "SHOAL_OK";
    case SHOAL_ERROR_VALUE:
        return "SHOAL_ERROR_VALUE";
    case SHOAL_ERROR_TYPE:
        return "SHOAL_ERROR_TYPE";
    case SHOAL_ERROR_MEMORY:
        return "SHOAL_ERROR_MEMORY";
    case SHOAL_ERROR_DEVICE:
        return "SHOAL_ERROR_DEVICE";
    case SHOAL_ERROR_CANCELLED:
        return "SHOAL_ERROR_CANCELLED";
    case SHOAL_ERROR_INTERNAL:
        return "SHOAL_ERROR_INTERNAL";
    }
    return "unknown";
}

bool shoal_clear_status(shoal_context *context) {
    if (!context)
        return false;
    context->status = SHOAL_OK;
    context->message[0] = '\0';
    context->last_located.bytes = 0;
    return true;
}

shoal_context *shoal_context_create(void) {
    shoal_context *context = calloc(1, sizeof *context);
    if (!context)
        return NULL;
    context->device.type = SHOAL_DEVICE_AUTO;
    context->threads = shoal_default_threads();
    context->allocator = shoal_default_allocator;
    context->arenas[SHOAL_DEVICE_CPU].limit = SIZE_MAX;
    context->arenas[SHOAL_DEVICE_CUDA].limit = SIZE_MAX;
    return context;
}

void shoal_context_destroy(shoal_context *context) {
    if (!context)
        return;
    shoal_leave_pool(context->pool);
    shoal_context_release_memory(context);
    free(context);
}

const char *shoal_context_error(const shoal_context *context) {
    return context ? context->message : "the context is NULL; make one with shoal_context_create";
}

const char *shoal_context_warning(const shoal_context *context) {
    return context ? context->warning : "";
}

shoal_status shoal_context_set_device(shoal_context *context, shoal_device device) {
    if (!shoal_clear_status(context))
        return SHOAL_ERROR_VALUE;
    const shoal_device needed =
        device.type == SHOAL_DEVICE_ALL_CUDA ? (shoal_device){SHOAL_DEVICE_CUDA, 0} : device;
    if (device.type == SHOAL_DEVICE_AUTO || shoal_check_device(context, "the context", needed))
        context->device = device;
    return context->status;
}

shoal_status shoal_context_set_threads(shoal_context *context, int threads) {
    if (!shoal_clear_status(context))
        return SHOAL_ERROR_VALUE;
    if (threads < 0 || threads > MAX_THREADS)
        shoal_fail(context, SHOAL_ERROR_VALUE, "threads is %d; it must be from 1 to %d", threads,
                   MAX_THREADS);
    else
        context->threads = threads ? threads : shoal_default_threads();
    return context->status;
}

shoal_status shoal_context_set_stream(shoal_context *context, void *stream) {
    if (!shoal_clear_status(context))
        return SHOAL_ERROR_VALUE;
    context->stream = stream;
    return SHOAL_OK;
}

static shoal_status take_allocator(shoal_context *context, allocator_hooks hooks) {
    if (!(hooks.allocate && hooks.release) && !(hooks.allocate_on && hooks.release_on)) {
        shoal_fail(context, SHOAL_ERROR_VALUE, "an allocator needs both allocate and release");
        return context->status;
    }
    shoal_context_release_memory(context);
    context->allocator = hooks;
    return SHOAL_OK;
}

shoal_status shoal_context_set_allocator(shoal_context *context, const shoal_allocator *allocator) {
    if (!shoal_clear_status(context))
        return SHOAL_ERROR_VALUE;
    if (!allocator)
        return take_allocator(context, shoal_default_allocator);
    return take_allocator(context, (allocator_hooks){.allocate = allocator->allocate,
                                                     .release = allocator->release,
                                                     .user = allocator->user});
}

shoal_status shoal_context_set_stream_allocator(shoal_context *context,
                                                const shoal_stream_allocator *allocator) {
    if (!allocator)
        return shoal_context_set_allocator(context, NULL);
    if (!shoal_clear_status(context))
        return SHOAL_ERROR_VALUE;
    shoal_stream_allocator own = {0};
    if (!shoal_read_sized(context, "allocator", &own, sizeof own, allocator,
                          SIZE_THROUGH(shoal_stream_allocator, user)))
        return context->status;
    return take_allocator(context, (allocator_hooks){.allocate_on = own.allocate,
                                                     .release_on = own.release,
                                                     .user = own.user});
}

shoal_status shoal_context_set_progress(shoal_context *context, shoal_progress_fn report,
                                        void *user) {
    if (!shoal_clear_status(context))
        return SHOAL_ERROR_VALUE;
    context->report = report;
    context->report_user = user;
    return SHOAL_OK;
}

shoal_status shoal_context_set_timing(shoal_context *context, bool enabled) {
    if (!shoal_clear_status(context))
        return SHOAL_ERROR_VALUE;
    context->timing = enabled;
    return SHOAL_OK;
}

int shoal_context_phases(const shoal_context *context, const shoal_phase **phases) {
    if (!context)
        return 0;
    if (phases)
        *phases = context->phase.timed;
    return context->phase.timed_count;
}

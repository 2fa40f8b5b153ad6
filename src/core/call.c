#include "core/call.h"

#include <math.h>
#include <stdio.h>
#include <time.h>

#include "core/device.h"
#include "core/gpu.h"
#include "core/pool.h"
#include "core/sized.h"

#define REPORT_SECONDS 0.05
#define TESTS_WORTH_WATCHING 2e10 /* a small GPU does them in half a second */
/* What a GPU must save for host arrays to go there: starting CUDA, or just a call's launches. */
#define COLD_GPU_SECONDS 1.0
#define AWAKE_GPU_SECONDS 0.0005

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static void begin_attempt(shoal_context *context) {
    context->backend = NULL;
    context->computes_on = HOST_DEVICE;
    context->gpu = -1;
    context->visit = (gpu_visit){0};
    context->arenas[SHOAL_DEVICE_CPU].reserved = context->arenas[SHOAL_DEVICE_CUDA].reserved = 0;
    context->asynchronous = context->gpu_is_idle = context->has_mapped_array = false;
    context->attempt = (attempt_notes){0};
    context->overlap = (overlap_notes){0};
    context->phase = (phase_clock){0};
}

bool shoal_call_begin(shoal_context *context) {
    if (!shoal_clear_status(context))
        return false;
    context->warning[0] = '\0';
    begin_attempt(context);
    return true;
}

static void leave_gpu(shoal_context *context) {
    shoal_end_chores(context);
    if (!context->visit.is_open)
        return;
    /* After a failure too: queued work must not outlive the caller's arrays. */
    if (!context->asynchronous)
        shoal_gpu->backend->wait(context);
    shoal_gpu->leave(context->visit);
    context->visit = (gpu_visit){0};
}

static bool gpu_pays(const shoal_context *context, double cpu_seconds) {
    /* A call that short gains far less from threads than their number. */
    if (cpu_seconds / sqrt(context->threads) < AWAKE_GPU_SECONDS)
        return false;
    return (cpu_seconds / context->threads > COLD_GPU_SECONDS || shoal_gpu_is_awake()) &&
           shoal_gpu_count(NULL) > 0;
}

bool shoal_call_choose_device(shoal_context *context, double cpu_seconds) {
    const shoal_device wanted = context->device;
    if (wanted.type == SHOAL_DEVICE_CUDA) {
        if (!shoal_check_device(context, "the context", wanted))
            return false;
        if (context->gpu >= 0 && context->gpu != wanted.index)
            return shoal_fail(context, SHOAL_ERROR_VALUE,
                              "the arrays are on cuda:%d but the device is cuda:%d; move them, or "
                              "use the device auto",
                              context->gpu, wanted.index);
        context->gpu = wanted.index;
    } else if (wanted.type == SHOAL_DEVICE_ALL_CUDA && context->gpu < 0) {
        if (!shoal_check_device(context, "the context", (shoal_device){SHOAL_DEVICE_CUDA, 0}))
            return false;
        context->gpu = shoal_gpu->current();
    } else if (wanted.type == SHOAL_DEVICE_AUTO && context->gpu < 0 &&
               !context->attempt.has_left_gpu && gpu_pays(context, cpu_seconds)) {
        context->gpu = shoal_gpu->current();
        context->attempt.may_retry_on_cpu = true;
    }
    const bool takes_gpu = context->gpu >= 0 && wanted.type != SHOAL_DEVICE_CPU;
    return shoal_call_on(context,
                         takes_gpu ? (shoal_device){SHOAL_DEVICE_CUDA, context->gpu} : HOST_DEVICE);
}

/* Returns false if the attempt's queued work turns out to have failed as well. */
static bool undo_attempt(shoal_context *context) {
    context->overlap = (overlap_notes){0};
    shoal_clear_status(context);
    leave_gpu(context);
    if (context->status == SHOAL_ERROR_DEVICE)
        return false;
    shoal_clear_status(context);
    shoal_release_arena(context, SHOAL_DEVICE_CUDA);
    const double reported = context->phase.reported;
    begin_attempt(context);
    context->phase.reported = reported;
    return true;
}

static bool retries_with_exact_blocks(shoal_context *context) {
    const attempt_notes last = context->attempt;
    if (!last.met_limit || !last.has_oversized || !undo_attempt(context))
        return false;
    shoal_release_arena(context, SHOAL_DEVICE_CPU);
    context->attempt.has_left_gpu = last.has_left_gpu;
    return true;
}

static bool retries_on_cpu(shoal_context *context) {
    const attempt_notes last = context->attempt;
    if (!last.may_retry_on_cpu || !(last.gpu_is_unusable || context->status == SHOAL_ERROR_MEMORY))
        return false;
    char warning[MAX_MESSAGE];
    (void)snprintf(warning, sizeof warning, "the GPU %s, so the CPU does the work: %.*s",
                   last.gpu_is_unusable ? "cannot be used" : "is short of memory",
                   (int)strcspn(context->message, ";"), context->message);
    if (!undo_attempt(context))
        return false;
    memcpy(context->warning, warning, sizeof warning);
    context->attempt = (attempt_notes){.may_oversize = true, .has_left_gpu = true};
    return true;
}

void shoal_call_attempts(shoal_context *context, shoal_attempt *attempt, void *job) {
    context->attempt.may_oversize = true;
    do
        attempt(context, job);
    while (failed(context) && (retries_with_exact_blocks(context) || retries_on_cpu(context)));
}

bool shoal_call_recover(shoal_context *context) {
    const attempt_notes last = context->attempt;
    if (failed(context) &&
        (context->status != SHOAL_ERROR_MEMORY || (last.met_limit && last.has_oversized)))
        return false;
    context->overlap = (overlap_notes){0};
    shoal_clear_status(context);
    if (context->visit.is_open)
        shoal_gpu->backend->wait(context);
    for (shoal_device_type where = SHOAL_DEVICE_CPU; where <= SHOAL_DEVICE_CUDA; where++) {
        shoal_release_arena(context, where);
        context->arenas[where].reserved = 0;
    }
    context->attempt.may_oversize = context->attempt.has_oversized = false;
    context->phase.fraction = context->phase.share = 0;
    return !failed(context);
}

shoal_status shoal_call_run(shoal_context *context, shoal_attempt *attempt, void *job) {
    if (!shoal_call_begin(context))
        return SHOAL_ERROR_VALUE;
    shoal_call_attempts(context, attempt, job);
    return shoal_call_end(context);
}

bool shoal_call_on(shoal_context *context, shoal_device device) {
    if (context->gpu >= 0) {
        context->visit = shoal_gpu->enter(context, context->gpu);
        context->gpu_is_idle = failed(context); /* there may be no stream to wait for */
    }
    shoal_call_move_to(context, device);
    return !failed(context);
}

void shoal_call_move_to(shoal_context *context, shoal_device device) {
    context->computes_on = device;
    const bool is_gpu = device.type == SHOAL_DEVICE_CUDA;
    context->backend = is_gpu ? shoal_gpu->backend : &shoal_cpu_backend;
    context->build = is_gpu ? BUILD_CUDA : shoal_cpu_build();
}

static void report(shoal_context *context, double fraction) {
    phase_clock *phase = &context->phase;
    phase->reported = SHOAL_MAX(phase->reported, SHOAL_MIN(fraction, 1.0));
    const char *name = phase->name ? phase->name : "prepare";
    if (!context->report(context->report_user, name, phase->reported))
        shoal_fail(context, SHOAL_ERROR_CANCELLED, "cancelled in the phase '%s'", name);
    phase->last_report = now();
}

/* A phase that runs again adds to its first time. */
static void record_time(shoal_context *context) {
    phase_clock *phase = &context->phase;
    context->backend->wait(context);
    const double ended = now();
    int slot = 0;
    while (phase->name && slot < phase->timed_count &&
           strcmp(phase->timed[slot].name, phase->name) != 0)
        slot++;
    if (phase->name && slot < MAX_PHASES) {
        phase->timed[slot].name = phase->name;
        phase->timed[slot].seconds += ended - phase->began;
        phase->timed_count = SHOAL_MAX(phase->timed_count, slot + 1);
    }
    phase->began = ended;
}

void shoal_call_part(shoal_context *context, double begin, double end) {
    context->phase.part_begin = begin;
    context->phase.part_end = end;
}

void shoal_call_phase(shoal_context *context, const char *name, double share) {
    if (failed(context) || context->asynchronous)
        return;
    if (context->timing)
        record_time(context);
    phase_clock *phase = &context->phase;
    phase->name = name;
    phase->fraction += phase->share;
    phase->share = share;
    phase->is_watched = false;
    shoal_call_part(context, 0, 1);
    if (context->report)
        report(context, phase->fraction);
}

void shoal_call_at_worst(shoal_context *context, double tests) {
    context->phase.is_watched = context->report && tests > TESTS_WORTH_WATCHING;
}

bool shoal_call_poll(shoal_context *context, double done) {
    const phase_clock *phase = &context->phase;
    if (context->report && !context->asynchronous && !failed(context) &&
        (context->hooks.reports_eagerly || now() - phase->last_report >= REPORT_SECONDS))
        report(context, phase->fraction +
                            phase->share *
                                (phase->part_begin + done * (phase->part_end - phase->part_begin)));
    return !failed(context);
}

shoal_status shoal_call_end(shoal_context *context) {
    if (context->timing && context->backend && !failed(context) && !context->asynchronous)
        record_time(context);
    leave_gpu(context);
    return context->status;
}

shoal_status shoal_end_with_info(shoal_context *context, void *info, const void *found,
                                 size_t size) {
    if (shoal_call_end(context) == SHOAL_OK && info)
        shoal_write_sized(info, *(size_t *)info, found, size);
    return context->status;
}

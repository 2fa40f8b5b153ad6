/* The CPU's side of core/backend.h. */
#include "core/array.h"
#include "core/context.h"
#include "core/pool.h"

enum { GRAIN_BYTES = 1 << 18, GRAIN_ELEMENTS = 1 << 14 };

typedef struct fill_job {
    char *memory;
    int byte;
} fill_job;

static void fill_bytes(const void *opaque, int64_t begin, int64_t end) {
    const fill_job *job = opaque;
    memset(job->memory + begin, job->byte, (size_t)(end - begin));
}

static void cpu_fill(shoal_context *context, void *memory, int byte, size_t bytes) {
    const fill_job job = {memory, byte};
    shoal_parallel_for(context, (int64_t)bytes, GRAIN_BYTES, fill_bytes, &job);
}

static void copy_bytes(const void *opaque, int64_t begin, int64_t end) {
    const strided_copy *copy = opaque;
    memcpy((char *)copy->to.data + begin, (const char *)copy->from.data + begin,
           (size_t)(end - begin));
}

static void copy_elements(const void *copy, int64_t begin, int64_t end) {
    for (int64_t element = begin; element < end; element++)
        copy_element(copy, element);
}

static void cpu_copy(shoal_context *context, const strided_copy *copy) {
    if (shoal_is_packed(&copy->from) && shoal_is_packed(&copy->to))
        shoal_parallel_for(context, copy->elements * copy->element_bytes, GRAIN_BYTES, copy_bytes,
                           copy);
    else
        shoal_parallel_for(context, copy->elements, GRAIN_ELEMENTS, copy_elements, copy);
}

static void cpu_fetch(shoal_context *context, void *host, const void *memory, size_t bytes) {
    if (!failed(context))
        memcpy(host, memory, bytes);
}

/* A CPU loop has ended when it returns. */
static void cpu_wait(shoal_context *context) {
    (void)context;
}

static program_report *cpu_mailbox(shoal_context *context) {
    return &context->cpu_mailbox;
}

static program_report cpu_collect(shoal_context *context) {
    return failed(context) ? (program_report){.fault = NO_FAULT} : context->cpu_mailbox;
}

const shoal_backend shoal_cpu_backend = {
    .items_at_once = 1,
    .lanes = 1,
    .fill = cpu_fill,
    .copy = cpu_copy,
    .fetch = cpu_fetch,
    .wait = cpu_wait,
    .mailbox = cpu_mailbox,
    .collect = cpu_collect,
};

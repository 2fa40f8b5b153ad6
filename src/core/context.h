/* The inside of a context, and how code reports a failure through it. */
#pragma once

#include "core/gpu.h"
#include "core/scratch.h"

enum { MAX_THREADS = 1024, MAX_PHASES = 24, MAX_MESSAGE = 512 };

/* Where the running call is, for its progress reports and phase times. */
typedef struct phase_clock {
    const char *name;
    double began, last_report;   /* seconds */
    double fraction, share;      /* of the whole call: done before this phase, and this phase's */
    double part_begin, part_end; /* of the phase: what the running loop covers */
    double reported;
    bool is_watched; /* see shoal_call_at_worst */
    shoal_phase timed[MAX_PHASES];
    int timed_count;
} phase_clock;

/* What decides whether a call that has failed tries again: see shoal_call_attempts. */
typedef struct attempt_notes {
    bool may_oversize;  /* under a memory limit, a block that is larger than asked may be used, */
    bool has_oversized; /* and one was */
    bool met_limit, gpu_is_full;
    bool may_retry_on_cpu; /* the GPU was auto's own choice, and the host has not run out */
    bool gpu_is_unusable;  /* too old for this build, say, or held by another process */
    bool has_left_gpu;     /* in an earlier attempt */
} attempt_notes;

/* What of a call's copies may overlap its kernels: see core/overlap.h. */
typedef struct overlap_notes {
    /* The last bytes of this upload follow the milestone. NULL once anything follows them. */
    const char *late_array;
    int64_t late_bytes;
    bool has_host_output; /* a long one */
    /* The first bytes of this output were final at the milestone. */
    const char *final_array;
    int64_t final_bytes;
    byte_copy offered;       /* a whole delivery, which the host may begin rather than wait, */
    int64_t delivered_bytes; /* and how far it got */
    int64_t first_item;      /* of the kernel that is being launched */
    bool is_aside;
} overlap_notes;

/* What only the tests set. */
typedef struct test_hooks {
    int forced_method;    /* of an operation that has several; 0 lets it choose */
    bool reports_eagerly; /* so that the shortest loops can be cancelled */
    /* A GPU refuses a cooperative launch of this many blocks or more; 0 for no refusals. */
    int refused_blocks;
    /* Of a call that can work in parts; 0 lets it choose. */
    int forced_parts, forced_workers, forced_chunk_rows;
    /* It can hold up the stream. If it is set, the shortest copies overlap with kernels. */
    void (*after_milestone)(void *stream);
    unsigned early_starts, early_deliveries; /* counted for them */
} test_hooks;

struct shoal_context {
    /* Settings */
    shoal_device device;
    int threads;
    void *stream;
    allocator_hooks allocator;
    shoal_progress_fn report;
    void *report_user;
    bool timing;
    test_hooks hooks;

    /* Kept between calls */
    struct thread_pool *pool; /* the process's, once this context has used it */
    scratch_arena arenas[2];  /* by shoal_device_type */
    loop_scratch set_aside[MAX_LOOP_KINDS];
    program_report cpu_mailbox, *gpu_mailbox;
    int mailbox_gpu;          /* which allocated that */
    struct pinned_ring *ring; /* through which long copies go, */
    int ring_gpu;             /* and whose events it has */

    /* The running call, or the last */
    shoal_status status;
    char message[MAX_MESSAGE], warning[MAX_MESSAGE];
    const shoal_backend *backend;
    kernel_build build;
    shoal_device computes_on;
    int gpu; /* -1 if the call touches none */
    gpu_visit visit;
    bool asynchronous;
    attempt_notes attempt;
    overlap_notes overlap;
    bool gpu_is_idle;        /* nothing was queued since the last wait */
    allocation last_located; /* a call's arrays often share one */
    bool has_mapped_array;   /* a "GPU" array is pinned or managed memory */
    struct loop *chores;     /* see shoal_begin_chore */
    phase_clock phase;
};

SHOAL_BEGIN_C

/* Records the first failure of a call. Returns false, so that a check can return it. */
bool shoal_fail(shoal_context *context, shoal_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Forgets the last call's failure. Returns false if there is no context. */
bool shoal_clear_status(shoal_context *context);

SHOAL_END_C

static inline bool failed(const shoal_context *context) {
    return context->status != SHOAL_OK;
}

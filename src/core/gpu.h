/* The CUDA runtime as the rest of the library sees it. cuda/devices.cu implements this, and
 * cuda/absent.c does in a build without CUDA. */
#pragma once

#include "core/backend.h"

typedef enum address_kind { OUT_OF_REACH, IN_GPU_MEMORY, MAPPED_FROM_HOST } address_kind;

/* The memory around an address, and what it is to the kernels on one GPU. */
typedef struct allocation {
    address_kind kind;
    int gpu;
    uint64_t start;
    size_t bytes;
} allocation;

typedef struct gpu_visit {
    int index;
    bool is_open;
    bool has_switched; /* from another GPU, or from none */
} gpu_visit;

typedef struct byte_copy {
    char *to;
    const char *from;
    size_t bytes;
    bool is_lasting; /* an upload whose source stays as it is until the host next waits */
} byte_copy;

enum {
    MOST_COPIES = 16, /* in one transfer */
    /* A transfer goes in turns. Each wakes the threads, and pinning its buffer takes half a
     * millisecond a megabyte, once. */
    MOST_TURN_BYTES = 1 << 24,
};

typedef struct gpu_runtime {
    const shoal_backend *backend;
    int (*current)(void); /* this thread's GPU */
    /* Makes GPU `index` current on this thread, until the visit ends. */
    gpu_visit (*enter)(shoal_context *, int index);
    void (*leave)(gpu_visit);
    allocation (*locate)(int index, const void *address);
    void *(*allocate)(int index, size_t bytes);
    void (*release)(int index, void *memory);
    void (*release_mailbox)(int index, program_report *mailbox);
    void (*release_ring)(shoal_context *);
    /* Copies between host and GPU, all the same way, in the order of the context's stream. */
    void (*transfer)(shoal_context *, const byte_copy *copies, int count);
    /* Gets the buffers for a download now, since getting them waits for the GPU. */
    void (*prepare_download)(shoal_context *, byte_copy copy);
    /* For core/overlap.h: the context's work moves to a second stream, where it waits only for
     * what preceded the milestone, and back. Without a second stream no milestone is set. */
    bool (*set_milestone)(shoal_context *);
    void (*step_aside)(shoal_context *);
    void (*step_back)(shoal_context *);
    bool (*describe)(int index, shoal_gpu_info *);
    size_t (*free_bytes)(int index);
    void *thread_stream; /* stands for a stream of the calling thread's own */
} gpu_runtime;

SHOAL_BEGIN_C

/* NULL in a build without CUDA, where shoal_gpu_count() is zero. */
extern const gpu_runtime *const shoal_gpu;

/* Whether this process has already paid for starting CUDA. Asking does not start it. */
bool shoal_gpu_is_awake(void);

SHOAL_END_C

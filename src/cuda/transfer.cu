/* Copies between the host and the GPU.
 *
 * The driver takes pageable memory through a buffer of its own, on one thread, at an eighth of the
 * bus's speed. Here the pool's threads fill or empty one pinned buffer while another is on the bus.
 */
#include <stdlib.h>

#include "core/pool.h"
#include "core/staging.h"
#include "cuda/launch.cuh"
#include "cuda/runtime.cuh"

enum {
    RING_BUFFERS = 3,
    LEAST_STAGED_BYTES = 1 << 20,
    /* Pinning takes half a millisecond a megabyte, once. Each buffer's turn wakes the threads. */
    MOST_BUFFER_BYTES = 1 << 24,
    LEAST_TURNS = 6, /* of a long copy, since its first and last overlap nothing */
    COPY_GRAIN = 1 << 17,
};

struct pinned_ring {
    char *memory;
    size_t buffer_bytes;
    cudaEvent_t copied[RING_BUFFERS]; /* the GPU is done with each */
};

cudaError_t shoal_cuda_free_ring(pinned_ring *ring) {
    for (cudaEvent_t event : ring->copied)
        if (event)
            cudaEventDestroy(event);
    return cudaFreeHost(ring->memory);
}

/* NULL if there is no pinned memory to be had. The driver's copy needs none. */
static pinned_ring *ring_for(shoal_context *context, size_t buffer_bytes) {
    if (context->ring &&
        (context->ring->buffer_bytes < buffer_bytes || context->ring_gpu != context->gpu)) {
        shoal_cuda_wait(context);
        shoal_gpu->release_ring(context);
    }
    if (context->ring)
        return context->ring;
    pinned_ring *ring = context->ring = (pinned_ring *)calloc(1, sizeof *ring);
    context->ring_gpu = context->gpu;
    bool is_whole =
        ring && cudaMallocHost(&ring->memory, RING_BUFFERS * buffer_bytes) == cudaSuccess;
    for (int k = 0; is_whole && k < RING_BUFFERS; k++)
        is_whole =
            cudaEventCreateWithFlags(&ring->copied[k], cudaEventDisableTiming) == cudaSuccess;
    if (is_whole) {
        ring->buffer_bytes = buffer_bytes;
    } else {
        cudaGetLastError();
        shoal_gpu->release_ring(context);
    }
    return context->ring;
}

typedef struct byte_copy {
    char *to;
    const char *from;
    size_t bytes;
} byte_copy;

static void copy_range(const void *job, int64_t begin, int64_t end) {
    const byte_copy *copy = (const byte_copy *)job;
    memcpy(copy->to + begin, copy->from + begin, (size_t)(end - begin));
}

static void copy_on_host(shoal_context *context, byte_copy copy) {
    shoal_parallel_for(context, (int64_t)copy.bytes, COPY_GRAIN, copy_range, &copy);
}

static void queue_copy(shoal_context *context, byte_copy copy, cudaEvent_t then = NULL) {
    if (!failed(context) &&
        shoal_cuda_check(
            context,
            cudaMemcpyAsync(copy.to, copy.from, copy.bytes, cudaMemcpyDefault, queue_on(context)),
            "copying memory") &&
        then)
        shoal_cuda_check(context, cudaEventRecord(then, queue_on(context)), "copying memory");
}

/* One buffer's worth of a copy. */
typedef struct ring_turn {
    byte_copy into_buffer, out_of_buffer;
    cudaEvent_t copied;
} ring_turn;

static ring_turn turn_of(const pinned_ring *ring, byte_copy whole, size_t step, int64_t turn) {
    char *buffer = ring->memory + turn % RING_BUFFERS * ring->buffer_bytes;
    const size_t done = (size_t)turn * step, bytes = SHOAL_MIN(step, whole.bytes - done);
    return {{buffer, whole.from + done, bytes},
            {whole.to + done, buffer, bytes},
            ring->copied[turn % RING_BUFFERS]};
}

static void await_buffer(shoal_context *context, const ring_turn &turn) {
    if (!failed(context))
        shoal_cuda_check(context, cudaEventSynchronize(turn.copied), "running a kernel");
}

/* It ends with its last buffers still queued, so the next kernels follow them at once. */
static void upload(shoal_context *context, const pinned_ring *ring, byte_copy whole, size_t step) {
    for (int64_t k = 0; k < divide_up((int64_t)whole.bytes, (int64_t)step); k++) {
        const ring_turn turn = turn_of(ring, whole, step, k);
        await_buffer(context, turn);
        copy_on_host(context, turn.into_buffer);
        queue_copy(context, turn.out_of_buffer, turn.copied);
    }
}

/* A new array gets its pages as it is first written, and a buffer's worth is too few huge ones to
 * keep all threads busy. So they are all touched first, while the first buffers fill. */
static void download(shoal_context *context, const pinned_ring *ring, byte_copy whole,
                     size_t step) {
    const int64_t turns = divide_up((int64_t)whole.bytes, (int64_t)step);
    for (int64_t k = 0, queued = 0; k < turns; k++) {
        for (; queued < SHOAL_MIN(k + RING_BUFFERS, turns); queued++) {
            const ring_turn ahead = turn_of(ring, whole, step, queued);
            queue_copy(context, ahead.into_buffer, ahead.copied);
        }
        if (k == 0)
            shoal_parallel_for(context, (int64_t)whole.bytes, TOUCH_GRAIN, shoal_touch_pages,
                               whole.to);
        const ring_turn turn = turn_of(ring, whole, step, k);
        await_buffer(context, turn);
        copy_on_host(context, turn.out_of_buffer);
    }
}

static bool is_pageable(const void *memory) {
    cudaPointerAttributes found = {};
    return cudaPointerGetAttributes(&found, memory) == cudaSuccess &&
           found.type == cudaMemoryTypeUnregistered;
}

/* Host memory may be used as soon as this returns, pinned or not. */
void shoal_cuda_transfer(shoal_context *context, void *to, const void *from, size_t bytes) {
    const byte_copy whole = {(char *)to, (const char *)from, bytes};
    if (failed(context))
        return;
    const bool is_long = bytes >= LEAST_STAGED_BYTES && !context->asynchronous;
    const bool goes_up = is_long && is_pageable(from);
    const size_t step =
        SHOAL_MIN((size_t)1 << bit_width(bytes / LEAST_TURNS), (size_t)MOST_BUFFER_BYTES);
    const pinned_ring *ring =
        goes_up || (is_long && is_pageable(to)) ? ring_for(context, step) : NULL;
    if (ring) {
        (goes_up ? upload : download)(context, ring, whole, step);
    } else {
        queue_copy(context, whole);
        shoal_cuda_wait(context);
    }
}

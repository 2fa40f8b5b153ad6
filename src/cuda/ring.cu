#include "cuda/ring.cuh"

#include <stdlib.h>

#include "cuda/runtime.cuh"

cudaError_t shoal_cuda_free_ring(pinned_ring *ring) {
    for (cudaEvent_t event : ring->copied)
        if (event)
            cudaEventDestroy(event);
    for (cudaEvent_t event : {ring->milestone, ring->rejoined})
        if (event)
            cudaEventDestroy(event);
    if (ring->other_stream)
        cudaStreamDestroy(ring->other_stream);
    return cudaFreeHost(ring->memory);
}

static bool create_event(cudaEvent_t *event) {
    return cudaEventCreateWithFlags(event, cudaEventDisableTiming) == cudaSuccess;
}

static bool equip(pinned_ring *ring, size_t buffer_bytes) {
    ring->buffer_bytes = buffer_bytes;
    for (cudaEvent_t &event : ring->copied)
        if (!create_event(&event))
            return false;
    return create_event(&ring->milestone) && create_event(&ring->rejoined) &&
           cudaStreamCreateWithFlags(&ring->other_stream, cudaStreamNonBlocking) == cudaSuccess &&
           (buffer_bytes == 0 ||
            cudaMallocHost(&ring->memory, RING_BUFFERS * buffer_bytes) == cudaSuccess);
}

pinned_ring *shoal_cuda_ring_for(shoal_context *context, size_t buffer_bytes) {
    if (context->ring &&
        (context->ring->buffer_bytes < buffer_bytes || context->ring_gpu != context->gpu)) {
        shoal_cuda_wait(context);
        shoal_gpu->release_ring(context);
    }
    if (context->ring)
        return context->ring;
    context->ring = (pinned_ring *)calloc(1, sizeof(pinned_ring));
    context->ring_gpu = context->gpu;
    if (!context->ring || !equip(context->ring, buffer_bytes)) {
        cudaGetLastError();
        shoal_gpu->release_ring(context);
    }
    return context->ring;
}

/* ---- The second stream ---- */

static bool record(shoal_context *context, cudaEvent_t event) {
    return shoal_cuda_check(context, cudaEventRecord(event, queue_on(context)), "ordering streams");
}

static void go_on_after(shoal_context *context, cudaEvent_t event) {
    void *const left = context->stream;
    context->stream = context->ring->other_stream;
    context->ring->other_stream = (cudaStream_t)left;
    context->overlap.is_aside ^= true;
    shoal_cuda_check(context, cudaStreamWaitEvent(queue_on(context), event), "ordering streams");
}

bool shoal_cuda_set_milestone(shoal_context *context) {
    if (failed(context) || !shoal_cuda_ring_for(context, 0))
        return false;
    record(context, context->ring->milestone);
    if (context->hooks.after_milestone)
        context->hooks.after_milestone(context->stream);
    return !failed(context);
}

void shoal_cuda_step_aside(shoal_context *context) {
    go_on_after(context, context->ring->milestone);
}

/* After a failure too, so that waiting for the context's stream is waiting for all work. */
void shoal_cuda_step_back(shoal_context *context) {
    record(context, context->ring->rejoined);
    go_on_after(context, context->ring->rejoined);
}

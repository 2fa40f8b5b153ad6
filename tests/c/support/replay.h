/* Asynchronous calls, made once and replayed: from a CUDA graph on a GPU, and anew on a CPU.
 * Capture fails if a call allocates or waits. */
#pragma once

#include "support/support.h"

#ifdef HAS_CUDA
#include <cuda_runtime_api.h>
#endif

typedef struct recording {
    void (*queue_calls)(const void *job);
    const void *job;
    void *stream, *graph;
} recording;

static recording record(void (*queue_calls)(const void *job), const void *job) {
    recording made = {queue_calls, job, NULL, NULL};
#ifdef HAS_CUDA
    if (device.type == SHOAL_DEVICE_CUDA) {
        cudaGraph_t captured = NULL;
        CHECK(cudaStreamCreate((cudaStream_t *)&made.stream) == cudaSuccess);
        CHECK_OK(shoal_context_set_stream(context, made.stream));
        CHECK(cudaStreamBeginCapture(made.stream, cudaStreamCaptureModeGlobal) == cudaSuccess);
        queue_calls(job);
        CHECK(cudaStreamEndCapture(made.stream, &captured) == cudaSuccess);
        CHECK(cudaGraphInstantiate((cudaGraphExec_t *)&made.graph, captured, 0) == cudaSuccess);
        CHECK(cudaGraphDestroy(captured) == cudaSuccess);
    }
#endif
    return made;
}

static void replay(const recording *recorded) {
#ifdef HAS_CUDA
    if (recorded->graph) {
        CHECK(cudaGraphLaunch(recorded->graph, recorded->stream) == cudaSuccess);
        CHECK(cudaStreamSynchronize(recorded->stream) == cudaSuccess);
        return;
    }
#endif
    recorded->queue_calls(recorded->job);
}

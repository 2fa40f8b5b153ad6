/* What long copies between the host and a GPU go through: pinned buffers, and a second stream. */
#pragma once

#include "cuda/launch.cuh"

enum { RING_BUFFERS = 3 };

struct pinned_ring {
    char *memory;
    size_t buffer_bytes;
    cudaEvent_t copied[RING_BUFFERS]; /* the GPU is done with each */
    /* The stream that the context is not using now: see core/overlap.h. */
    cudaStream_t other_stream;
    cudaEvent_t milestone, rejoined; /* where work on the second stream may begin, and its end */
};

/* NULL if there is no pinned memory to be had. The driver's copy needs none. */
pinned_ring *shoal_cuda_ring_for(shoal_context *context, size_t buffer_bytes);

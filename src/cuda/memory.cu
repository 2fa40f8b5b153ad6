/* Filling and copying GPU memory, in the order of the context's stream. */
#include "core/array.h"
#include "cuda/launch.cuh"
#include "cuda/runtime.cuh"

void shoal_cuda_fill(shoal_context *context, void *memory, int byte, size_t bytes) {
    if (!failed(context) && bytes > 0)
        shoal_cuda_check(context, cudaMemsetAsync(memory, byte, bytes, queue_on(context)),
                         "filling memory");
}

void shoal_cuda_wait(shoal_context *context) {
    shoal_use_idle_time(context);
    if (!context->gpu_is_idle)
        shoal_cuda_check(context, cudaStreamSynchronize(queue_on(context)), "running a kernel");
    context->gpu_is_idle = true;
}

static __global__ void copy_kernel(const __grid_constant__ strided_copy copy) {
    if (thread_number() < copy.elements)
        copy_element(&copy, thread_number());
}

void shoal_cuda_copy(shoal_context *context, const strided_copy *copy) {
    const byte_copy whole = {(char *)copy->to.data, (const char *)copy->from.data,
                             shoal_packed_bytes(&copy->to)};
    if (shoal_is_packed(&copy->from) && shoal_is_packed(&copy->to))
        shoal_cuda_transfer(context, &whole, 1);
    else
        launch(context, copy_kernel, divide_up(copy->elements, BLOCK_SIZE), BLOCK_SIZE, *copy);
}

const shoal_backend shoal_cuda_backend = {
    .items_at_once = 1 << 19,
    .lanes = WARP_SIZE,
    .fill = shoal_cuda_fill,
    .copy = shoal_cuda_copy,
    .fetch = shoal_cuda_fetch,
    .wait = shoal_cuda_wait,
    .mailbox = shoal_cuda_mailbox,
    .collect = shoal_cuda_collect,
};

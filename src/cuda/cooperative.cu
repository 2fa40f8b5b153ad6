/* Starting kernels whose blocks all run at once. */
#include "cuda/launch.cuh"

int shoal_cuda_resident_blocks(shoal_context *context, resident_kernel *kernel) {
    int *known = context->gpu < REMEMBERED_GPUS ? &kernel->blocks_on[context->gpu] : NULL;
    int blocks = known ? __atomic_load_n(known, __ATOMIC_RELAXED) : 0, multiprocessors = 0;
    if (blocks > 0 || failed(context))
        return blocks;
    if (shoal_cuda_check(context,
                         cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel->function,
                                                                       kernel->threads, 0),
                         "sizing a kernel"))
        cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, context->gpu);
    if (known)
        __atomic_store_n(known, blocks * multiprocessors, __ATOMIC_RELAXED);
    return blocks * multiprocessors;
}

static cudaError_t try_together(shoal_context *context, const resident_kernel *kernel,
                                void **arguments, int blocks) {
    if (context->hooks.refused_blocks > 0 && blocks >= context->hooks.refused_blocks)
        return cudaErrorCooperativeLaunchTooLarge;
    return cudaLaunchCooperativeKernel(kernel->function, blocks, kernel->threads, arguments, 0,
                                       queue_on(context));
}

/* A process may have only a part of the GPU, as under MPS, and nothing but a refusal says so. Half
 * as many blocks are tried next. One block needs no cooperation: see meet(). */
void shoal_cuda_launch_together(shoal_context *context, resident_kernel *kernel, const void *state,
                                int64_t wanted) {
    void *arguments[] = {(void *)state};
    if (failed(context))
        return;
    for (int blocks = (int)wanted; blocks > 1;) {
        const cudaError_t error = try_together(context, kernel, arguments, blocks);
        if (error != cudaErrorCooperativeLaunchTooLarge && error != cudaErrorNotSupported) {
            shoal_cuda_check(context, error, "starting a kernel");
            return;
        }
        cudaGetLastError();
        blocks /= 2;
        if (context->gpu < REMEMBERED_GPUS && context->hooks.refused_blocks == 0)
            __atomic_store_n(&kernel->blocks_on[context->gpu], blocks, __ATOMIC_RELAXED);
    }
    shoal_cuda_check(
        context,
        cudaLaunchKernel(kernel->function, 1, kernel->threads, arguments, 0, queue_on(context)),
        "starting a kernel");
}

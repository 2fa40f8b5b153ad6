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

void shoal_cuda_launch_together(shoal_context *context, const resident_kernel *kernel,
                                const void *state, int64_t blocks) {
    void *arguments[] = {(void *)state};
    if (!failed(context))
        shoal_cuda_check(context,
                         cudaLaunchCooperativeKernel(kernel->function, (unsigned)blocks,
                                                     kernel->threads, arguments, 0,
                                                     queue_on(context)),
                         "starting a kernel");
}

/* Stopping a long kernel when its call is cancelled: see launch_stoppable. */
#include <thread>

#include "core/call.h"
#include "cuda/launch.cuh"

/* The ticket of the launch that is to stop. No two launches have the same, so it needs no reset. */
static __device__ uint64_t stopped_ticket;

stop_signal shoal_cuda_stop_signal(shoal_context *context) {
    static uint64_t tickets;
    void *word = NULL;
    if (failed(context) || !shoal_cuda_check(context, cudaGetSymbolAddress(&word, stopped_ticket),
                                             "finding the stop signal"))
        return {};
    return {(uint64_t *)word, __atomic_add_fetch(&tickets, 1, __ATOMIC_RELAXED)};
}

static bool is_running(const shoal_context *context) {
    const bool is_busy = cudaStreamQuery((cudaStream_t)context->stream) == cudaErrorNotReady;
    cudaGetLastError(); /* a kernel's fault lasts, and the next wait reports it */
    return is_busy;
}

/* A copy on another stream overtakes the kernel. It is repeated, since calls on other threads
 * write the same word. */
static void stop_kernel(const shoal_context *context, stop_signal stop) {
    cudaStream_t beside = NULL;
    if (cudaStreamCreateWithFlags(&beside, cudaStreamNonBlocking) != cudaSuccess)
        return;
    while (is_running(context)) {
        cudaMemcpyAsync(stop.word, &stop.ticket, sizeof stop.ticket, cudaMemcpyHostToDevice,
                        beside);
        cudaStreamSynchronize(beside);
    }
    cudaStreamDestroy(beside);
}

void shoal_cuda_watch(shoal_context *context, stop_signal stop) {
    shoal_use_idle_time(context);
    while (is_running(context))
        if (shoal_call_poll(context, 0))
            std::this_thread::yield();
        else
            return stop_kernel(context, stop);
}

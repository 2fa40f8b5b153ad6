/* Finding GPUs, choosing one and allocating on it: see core/gpu.h. */
#include <pthread.h>
#include <stdio.h>

#include "core/gpu.h"
#include "cuda/launch.cuh"
#include "cuda/runtime.cuh"

static int found_gpus;
static char why_no_gpus[256];
static bool awake;

/* CUDA does not survive a fork. */
static void forget_gpus() {
    found_gpus = 0;
    strcpy(why_no_gpus, "CUDA was started before this process was forked");
}

static void probe() {
    int driver = 0;
    cudaDriverGetVersion(&driver);
    const cudaError_t error = cudaGetDeviceCount(&found_gpus);
    if (error == cudaSuccess) {
        pthread_atfork(NULL, NULL, forget_gpus);
        return;
    }
    found_gpus = 0;
    snprintf(why_no_gpus, sizeof why_no_gpus, "%s",
             driver == 0 ? "no NVIDIA driver is installed" : cudaGetErrorString(error));
}

int shoal_gpu_count(const char **why_none) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, probe);
    if (why_none)
        *why_none = why_no_gpus;
    return found_gpus;
}

bool shoal_gpu_is_awake(void) {
    return __atomic_load_n(&awake, __ATOMIC_RELAXED);
}

bool shoal_cuda_check(shoal_context *context, cudaError_t error, const char *action) {
    if (error == cudaSuccess)
        return true;
    cudaGetLastError(); /* or CUB would report it again in the next call */
    return shoal_fail(context,
                      error == cudaErrorMemoryAllocation ? SHOAL_ERROR_MEMORY : SHOAL_ERROR_DEVICE,
                      "CUDA failed while %s: %s", action, cudaGetErrorString(error));
}

static int enter(shoal_context *context, int index) {
    int previous = index;
    cudaGetDevice(&previous);
    if ((previous == index && shoal_gpu_is_awake()) ||
        shoal_cuda_check(context, cudaSetDevice(index), "choosing the GPU"))
        __atomic_store_n(&awake, true, __ATOMIC_RELAXED);
    return previous;
}

static void leave(int previous) {
    int current = previous;
    cudaGetDevice(&current);
    if (current != previous)
        cudaSetDevice(previous);
}

static address_kind locate(int index, const void *address) {
    cudaPointerAttributes found = {};
    if (cudaPointerGetAttributes(&found, address) != cudaSuccess) {
        cudaGetLastError();
        return OUT_OF_REACH;
    }
    if (found.type == cudaMemoryTypeDevice)
        return found.device == index ? IN_GPU_MEMORY : OUT_OF_REACH;
    return found.type == cudaMemoryTypeUnregistered ? OUT_OF_REACH : MAPPED_FROM_HOST;
}

static void *allocate(int index, size_t bytes) {
    int previous = index;
    void *memory = NULL;
    cudaGetDevice(&previous);
    if (cudaSetDevice(index) != cudaSuccess || cudaMalloc(&memory, bytes) != cudaSuccess)
        memory = NULL;
    leave(previous);
    cudaGetLastError();
    return memory;
}

/* In a forked child the memory is the parent's. */
static void release(void *memory) {
    if (shoal_gpu_count(NULL) > 0)
        cudaFree(memory);
}

static void release_mailbox(program_report *mailbox) {
    if (shoal_gpu_count(NULL) > 0)
        cudaFreeHost(mailbox);
}

static bool describe(int index, shoal_gpu_info *info) {
    cudaDeviceProp properties;
    if (cudaGetDeviceProperties(&properties, index) != cudaSuccess)
        return false;
    snprintf(info->name, sizeof info->name, "%s", properties.name);
    info->memory_bytes = properties.totalGlobalMem;
    info->compute_major = properties.major;
    info->compute_minor = properties.minor;
    return true;
}

static const gpu_runtime runtime = {
    &shoal_cuda_backend, enter,    leave, locate, allocate, release, release_mailbox,
    shoal_cuda_transfer, describe,
};
const gpu_runtime *const shoal_gpu = &runtime;

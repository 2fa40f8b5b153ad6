/* Finding GPUs, choosing one and allocating on it: see core/gpu.h. */
#include <cuda.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/gpu.h"
#include "cuda/launch.cuh"
#include "cuda/runtime.cuh"

static int found_gpus;
static char why_no_gpus[256];
static bool awake;

/* The runtime's cudaSetDevice makes a context on the GPU that it is given, so going back to a GPU
 * that the thread never used would take memory there. The driver's stack of contexts does not. */
static struct {
    decltype(cuCtxGetCurrent) *context_in_use;
    decltype(cuCtxGetDevice) *device_in_use;
    decltype(cuDevicePrimaryCtxRetain) *retain;
    decltype(cuDevicePrimaryCtxRelease) *release;
    decltype(cuCtxPushCurrent) *push;
    decltype(cuCtxPopCurrent) *pop;
    decltype(cuPointerGetAttributes) *describe_address;
} driver_calls;

template <typename Function>
static void find_call(void *library, const char *name, Function **call) {
    *call = (Function *)dlsym(library, name);
}

/* The runtime has loaded the driver by now. */
static void find_driver_calls() {
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    find_call(library, "cuCtxGetCurrent", &driver_calls.context_in_use);
    find_call(library, "cuCtxGetDevice", &driver_calls.device_in_use);
    find_call(library, "cuDevicePrimaryCtxRetain", &driver_calls.retain);
    find_call(library, "cuDevicePrimaryCtxRelease_v2", &driver_calls.release);
    find_call(library, "cuCtxPushCurrent_v2", &driver_calls.push);
    find_call(library, "cuCtxPopCurrent_v2", &driver_calls.pop);
    find_call(library, "cuPointerGetAttributes", &driver_calls.describe_address);
}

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
        find_driver_calls();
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

static bool means_unusable(cudaError_t error) {
    return error == cudaErrorNoKernelImageForDevice || error == cudaErrorInvalidDeviceFunction ||
           error == cudaErrorUnsupportedPtxVersion || error == cudaErrorJitCompilerNotFound ||
           error == cudaErrorJitCompilationDisabled || error == cudaErrorDevicesUnavailable;
}

bool shoal_cuda_check(shoal_context *context, cudaError_t error, const char *action) {
    if (error == cudaSuccess)
        return true;
    cudaGetLastError(); /* or CUB would report it again in the next call */
    context->attempt.gpu_is_unusable |= means_unusable(error) && !failed(context);
    return shoal_fail(context,
                      error == cudaErrorMemoryAllocation ? SHOAL_ERROR_MEMORY : SHOAL_ERROR_DEVICE,
                      "CUDA failed while %s: %s", action, cudaGetErrorString(error));
}

static int current() {
    int index = 0;
    cudaGetDevice(&index);
    return index;
}

/* A GPU's context is retained once for good, as the runtime does, and again for each visit, which
 * revives it if the program has reset the GPU. The driver's error numbers are the runtime's. */
static cudaError_t begin_visit(int index, gpu_visit *visit) {
    static uint64_t kept_gpus;
    *visit = {index, false, false};
    CUdevice in_use = -1;
    CUcontext bound = NULL;
    driver_calls.context_in_use(&bound); /* to ask none for its GPU is an error to the sanitizer */
    if ((!bound || driver_calls.device_in_use(&in_use) != CUDA_SUCCESS) && current() == index) {
        /* The thread's own GPU stays bound, as after any call of the runtime. */
        if (const cudaError_t error = cudaSetDevice(index)) {
            cudaGetLastError();
            return error;
        }
    } else if (in_use != index) {
        CUcontext primary = NULL;
        if (const CUresult error = driver_calls.retain(&primary, index))
            return (cudaError_t)error;
        const uint64_t bit = index < 64 ? (uint64_t)1 << index : 0;
        if (!(__atomic_fetch_or(&kept_gpus, bit, __ATOMIC_RELAXED) & bit))
            driver_calls.retain(&primary, index);
        driver_calls.push(primary);
        visit->has_switched = true;
    }
    visit->is_open = true;
    return cudaSuccess;
}

static void leave(gpu_visit visit) {
    if (!visit.has_switched)
        return;
    CUcontext primary = NULL;
    driver_calls.pop(&primary);
    driver_calls.release(visit.index);
}

static gpu_visit enter(shoal_context *context, int index) {
    gpu_visit visit;
    if (shoal_cuda_check(context, begin_visit(index, &visit), "choosing the GPU"))
        __atomic_store_n(&awake, true, __ATOMIC_RELAXED);
    else
        context->attempt.gpu_is_unusable = true;
    return visit;
}

/* Makes one call of the runtime on a GPU. It clears that call's error, but none from before. In a
 * forked child there is no GPU, and its memory is the parent's. */
template <typename Call> static bool on_gpu(int index, Call call) {
    gpu_visit visit;
    if (shoal_gpu_count(NULL) == 0 || begin_visit(index, &visit) != cudaSuccess)
        return false;
    const bool done = call() == cudaSuccess;
    if (!done)
        cudaGetLastError();
    leave(visit);
    return done;
}

static allocation locate(int index, const void *address) {
    CUpointer_attribute names[] = {
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
        CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
        CU_POINTER_ATTRIBUTE_RANGE_SIZE};
    unsigned type = 0, is_managed = 0;
    int owner = -1;
    allocation found = {OUT_OF_REACH, index};
    void *values[] = {&type, &is_managed, &owner, &found.start, &found.bytes};
    if (shoal_gpu_count(NULL) == 0 ||
        driver_calls.describe_address(COUNT_OF(names), names, values, (CUdeviceptr)address) !=
            CUDA_SUCCESS)
        return {};
    if (is_managed || type == CU_MEMORYTYPE_HOST)
        found.kind = MAPPED_FROM_HOST;
    else if (type == CU_MEMORYTYPE_DEVICE && owner == index)
        found.kind = IN_GPU_MEMORY;
    return found;
}

static void *allocate(int index, size_t bytes) {
    void *memory = NULL;
    return on_gpu(index, [&] { return cudaMalloc(&memory, bytes); }) ? memory : NULL;
}

static void release(int index, void *memory) {
    on_gpu(index, [&] { return cudaFree(memory); });
}

static void release_mailbox(int index, program_report *mailbox) {
    on_gpu(index, [&] { return cudaFreeHost(mailbox); });
}

static void release_ring(shoal_context *context) {
    if (context->ring)
        on_gpu(context->ring_gpu, [&] { return shoal_cuda_free_ring(context->ring); });
    free(context->ring);
    context->ring = NULL;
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

static size_t free_bytes(int index) {
    size_t unused = 0, total = 0;
    on_gpu(index, [&] { return cudaMemGetInfo(&unused, &total); });
    return unused;
}

static const gpu_runtime runtime = {
    &shoal_cuda_backend,
    current,
    enter,
    leave,
    locate,
    allocate,
    release,
    release_mailbox,
    release_ring,
    shoal_cuda_transfer,
    shoal_cuda_prepare_download,
    shoal_cuda_set_milestone,
    shoal_cuda_step_aside,
    shoal_cuda_step_back,
    describe,
    free_bytes,
    cudaStreamPerThread,
};
const gpu_runtime *const shoal_gpu = &runtime;

/* Kernels as CUDA launches: the GPU's side of common/kernel.h. */
#pragma once

#include <cuda_runtime.h>

#include "common/kernel.h"
#include "core/context.h"

enum { WARP_SIZE = 32, BLOCK_SIZE = 256, TEAM_SIZE = 128 };

#define ALL_LANES 0xffffffffU

/* Records a CUDA error as the call's failure. Returns whether there was none. */
bool shoal_cuda_check(shoal_context *context, cudaError_t error, const char *action);

static inline cudaStream_t stream_of(const shoal_context *context) {
    return (cudaStream_t)context->stream;
}

/* Queues a kernel on the context's stream, unless the call has failed or there is nothing to do. */
template <typename... Parameters, typename... Arguments>
static void launch(shoal_context *context, void (*kernel)(Parameters...), dim3 blocks, int threads,
                   const Arguments &...arguments) {
    if (failed(context) || blocks.x == 0)
        return;
    cudaLaunchConfig_t config = {};
    config.gridDim = blocks;
    config.blockDim = dim3((unsigned)threads);
    config.stream = stream_of(context);
    shoal_cuda_check(context, cudaLaunchKernelEx(&config, kernel, arguments...),
                     "starting a kernel");
}

SHOAL_FN int64_t thread_number() {
    return (int64_t)blockIdx.x * blockDim.x + threadIdx.x;
}

/* The lanes of a warp drift apart in loops with atomics, and then run at a fraction of its speed.
 * A kernel notes its lanes as it begins, and all of them must reach each call that names them. */
#define lanes_in_step() __activemask()
#define any_lane(lanes, condition) __any_sync(lanes, condition)

/* Every lane of the team must call this. */
SHOAL_FN void team_min64(uint64_t *word, uint64_t value) {
    for (int distance = WARP_SIZE / 2; distance > 0; distance /= 2)
        value = min(value, __shfl_xor_sync(ALL_LANES, value, distance));
    if (threadIdx.x % WARP_SIZE == 0 && value < __ldcg(word))
        atomic_min64(word, value);
}

#define SHOAL_EACH(name, type)                                                                     \
    static __global__ void __launch_bounds__(BLOCK_SIZE)                                           \
        name##_kernel(const __grid_constant__ type state, uint32_t items) {                        \
        const uint32_t item = blockIdx.x * BLOCK_SIZE + threadIdx.x;                               \
        if (item < items)                                                                          \
            name(&state, (int32_t)item);                                                           \
    }                                                                                              \
    static void launch_##name(shoal_context *context, const void *state, int64_t items) {          \
        launch(context, name##_kernel, divide_up(items, BLOCK_SIZE), BLOCK_SIZE,                   \
               *(const type *)state, (uint32_t)items);                                             \
    }

#define SHOAL_TEAM(name, type)                                                                     \
    static __global__ void __launch_bounds__(TEAM_SIZE)                                            \
        name##_kernel(const __grid_constant__ type state) {                                        \
        name(&state, (int32_t)blockIdx.x, (int)threadIdx.x);                                       \
    }                                                                                              \
    static void launch_##name(shoal_context *context, const void *state, int64_t items) {          \
        launch(context, name##_kernel, items, TEAM_SIZE, *(const type *)state);                    \
    }

#define SHOAL_MARK(name, type)                                                                     \
    static __global__ void __launch_bounds__(BLOCK_SIZE)                                           \
        name##_kernel(const __grid_constant__ type state, uint32_t items, bitmap_word *marks) {    \
        const uint32_t item = blockIdx.x * BLOCK_SIZE + threadIdx.x;                               \
        const uint32_t bits =                                                                      \
            __ballot_sync(ALL_LANES, item < items && name(&state, (int32_t)item));                 \
        if (item < items && item % WORD_BITS == 0)                                                 \
            marks[item / WORD_BITS].bits = bits;                                                   \
    }                                                                                              \
    static void launch_##name(shoal_context *context, const void *state, int64_t items,            \
                              bitmap_word *marks) {                                                \
        launch(context, name##_kernel, divide_up(items, BLOCK_SIZE), BLOCK_SIZE,                   \
               *(const type *)state, (uint32_t)items, marks);                                      \
    }

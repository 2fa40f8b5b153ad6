/* Kernels as CUDA launches: the GPU's side of core/kernel.h. */
#pragma once

#include <cuda_runtime.h>

#include "core/context.h"
#include "core/kernel.h"
#include "core/overlap.h"

enum { WARP_SIZE = 32, BLOCK_SIZE = 256, TEAM_SIZE = 128, LANES = WARP_SIZE };

#define ALL_LANES 0xffffffffU

/* Records a CUDA error as the call's failure. Returns whether there was none. */
bool shoal_cuda_check(shoal_context *context, cudaError_t error, const char *action);

/* The context's stream, for putting work on it. */
static inline cudaStream_t queue_on(shoal_context *context) {
    context->gpu_is_idle = false;
    context->overlap.late_array = NULL;
    return (cudaStream_t)context->stream;
}

typedef struct launch_shape {
    dim3 blocks;
    int threads;
    /* The kernel begins with await_kernel_before. So it may be placed on the GPU while that one
     * ends, which hides the microsecond or two between them. */
    bool is_chained;
    size_t shared_bytes;
} launch_shape;

/* Whether the kernels that this GPU runs were compiled to be chained. */
bool shoal_cuda_can_chain(shoal_context *context);

SHOAL_FN void await_kernel_before() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait; griddepcontrol.launch_dependents;" ::: "memory");
#endif
}

/* Queues a kernel on the context's stream, unless the call has failed or there is nothing to do. */
template <typename... Parameters, typename... Arguments>
static void launch(shoal_context *context, void (*kernel)(Parameters...), launch_shape shape,
                   const Arguments &...arguments) {
    if (failed(context) || shape.blocks.x == 0)
        return;
    cudaLaunchAttribute chaining = {cudaLaunchAttributeProgrammaticStreamSerialization};
    chaining.val.programmaticStreamSerializationAllowed = 1;
    const cudaLaunchConfig_t config = {
        shape.blocks,       dim3((unsigned)shape.threads),
        shape.shared_bytes, queue_on(context),
        &chaining,          shape.is_chained && shoal_cuda_can_chain(context)};
    shoal_cuda_check(context, cudaLaunchKernelEx(&config, kernel, arguments...),
                     "starting a kernel");
}

template <typename... Parameters, typename... Arguments>
static void launch(shoal_context *context, void (*kernel)(Parameters...), dim3 blocks, int threads,
                   const Arguments &...arguments) {
    launch(context, kernel, launch_shape{blocks, threads}, arguments...);
}

static inline launch_shape chained(int64_t blocks, int threads, size_t shared_bytes = 0) {
    return {dim3((unsigned)blocks), threads, true, shared_bytes};
}

/* Returns whether this GPU lets the kernel's blocks have so much shared memory. */
template <typename Kernel> static bool allow_shared_bytes(Kernel kernel, size_t bytes) {
    if (cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, (int)bytes) ==
        cudaSuccess)
        return true;
    cudaGetLastError();
    return false;
}

/* A kernel is to stop once the word holds its ticket. The word is NULL if nobody could ask. */
typedef struct stop_signal {
    uint64_t *word, ticket;
} stop_signal;

stop_signal shoal_cuda_stop_signal(shoal_context *context);
/* Waits for the stream and reports progress meanwhile. If that cancels the call, it signals. */
void shoal_cuda_watch(shoal_context *context, stop_signal stop);

/* All lanes must call this. */
SHOAL_FN bool is_stopped(stop_signal stop) {
    return stop.word && __any_sync(ALL_LANES, *(volatile uint64_t *)stop.word == stop.ticket);
}

/* For a kernel whose last parameter is a stop_signal. What it leaves undone is never read: nothing
 * is queued behind a watched kernel until it has ended, and nothing at all in a cancelled call. */
template <typename... Parameters, typename... Arguments>
static void launch_stoppable(shoal_context *context, void (*kernel)(Parameters...),
                             launch_shape shape, const Arguments &...arguments) {
    const stop_signal stop =
        context->phase.is_watched ? shoal_cuda_stop_signal(context) : stop_signal{};
    launch(context, kernel, shape, arguments..., stop);
    if (stop.word)
        shoal_cuda_watch(context, stop);
}

enum { REMEMBERED_GPUS = 16 };

/* A kernel that takes one struct, and whose blocks all run at once. */
typedef struct resident_kernel {
    const void *function;
    int threads;
    int blocks_on[REMEMBERED_GPUS]; /* kept, since the driver is slow to say */
} resident_kernel;

/* How many of its blocks the GPU holds. */
int shoal_cuda_resident_blocks(shoal_context *context, resident_kernel *kernel);
void shoal_cuda_launch_together(shoal_context *context, resident_kernel *kernel, const void *state,
                                int64_t wanted);

SHOAL_FN int64_t thread_number() {
    return (int64_t)blockIdx.x * blockDim.x + threadIdx.x;
}

/* The lanes of a warp drift apart in loops with atomics, and then run at a fraction of its speed.
 * A kernel notes its lanes as it begins, and all of them must reach each call that names them. */
#define lanes_in_step() __activemask()
#define any_lane(lanes, condition) __any_sync(lanes, condition)

/* The sum of `value` over this lane and those before it. All lanes must call this. */
SHOAL_FN int32_t sum_through_lane(int32_t value) {
    SHOAL_UNROLL
    for (int distance = 1; distance < WARP_SIZE; distance *= 2) {
        const int32_t before = __shfl_up_sync(ALL_LANES, value, distance);
        value += (int)(threadIdx.x % WARP_SIZE) >= distance ? before : 0;
    }
    return value;
}

#define own_lane() ((int)(threadIdx.x % WARP_SIZE))
#define lanes_where(condition) __ballot_sync(ALL_LANES, condition)
#define value_of_lane(value, lane) __shfl_sync(ALL_LANES, value, lane)
#define gather_lanes() __syncwarp()
#define item_goes_on(size) true
#define multiply_add(a, b, c) fmaf(a, b, c)

template <typename Word> SHOAL_FN Word least_of_lanes(Word value) {
    for (int distance = WARP_SIZE / 2; distance > 0; distance /= 2)
        value = min(value, __shfl_xor_sync(ALL_LANES, value, distance));
    return value;
}

#if __CUDA_ARCH__ >= 800
[[maybe_unused]] SHOAL_FN uint32_t least_of_lanes(uint32_t value) {
    return __reduce_min_sync(ALL_LANES, value);
}
#endif

[[maybe_unused]] SHOAL_FN uint32_t union_of_lanes(uint32_t bits) {
#if __CUDA_ARCH__ >= 800
    return __reduce_or_sync(ALL_LANES, bits);
#else
    for (int distance = WARP_SIZE / 2; distance > 0; distance /= 2)
        bits |= __shfl_xor_sync(ALL_LANES, bits, distance);
    return bits;
#endif
}

SHOAL_FN int32_t sum_of_lanes(int32_t value) {
#if __CUDA_ARCH__ >= 800
    return __reduce_add_sync(ALL_LANES, value);
#else
    return __shfl_sync(ALL_LANES, sum_through_lane(value), WARP_SIZE - 1);
#endif
}

/* The sum of `value` over the block's threads before this one. It leaves each warp's sum in
 * `warp_sums`, shared memory that nobody may still be reading. */
[[maybe_unused]] SHOAL_FN int32_t sum_before_thread(int32_t value, int32_t *warp_sums) {
    const int warp = threadIdx.x / WARP_SIZE;
    const int32_t through_lane = sum_through_lane(value);
    if (own_lane() == WARP_SIZE - 1)
        warp_sums[warp] = through_lane;
    __syncthreads();
    return sum_of_lanes(own_lane() < warp ? warp_sums[own_lane()] : 0) + through_lane - value;
}

[[maybe_unused]] SHOAL_FN double least_of_all(double value) {
    return from_ordered_bits(least_of_lanes(ordered_bits(value)));
}

[[maybe_unused]] SHOAL_FN int64_t wide_sum_of_lanes(int64_t value) {
    for (int distance = WARP_SIZE / 2; distance > 0; distance /= 2)
        value += __shfl_xor_sync(ALL_LANES, value, distance);
    return value;
}

[[maybe_unused]] SHOAL_FN int32_t sum_of_some_lanes(uint32_t lanes, int32_t value) {
#if __CUDA_ARCH__ >= 800
    return __reduce_add_sync(lanes, value);
#else
    int32_t sum = 0;
    for (uint32_t left = __ballot_sync(lanes, value != 0); left; left &= left - 1)
        sum += __shfl_sync(lanes, value, lowest_bit(left));
    return sum;
#endif
}

/* Every lane of the team must call this. */
SHOAL_FN void team_min64(uint64_t *word, uint64_t value) {
    value = least_of_lanes(value);
    if (threadIdx.x % WARP_SIZE == 0 && value < __ldcg(word))
        atomic_min64(word, value);
}

#define SHOAL_EACH_IN_BLOCKS(name, type, threads)                                                  \
    static __global__ void __launch_bounds__(threads) name##_kernel(                               \
        const __grid_constant__ type state, uint32_t first, uint32_t items, stop_signal stop) {    \
        await_kernel_before();                                                                     \
        const uint32_t item = first + blockIdx.x * (threads) + threadIdx.x;                        \
        if (!is_stopped(stop) && item < items)                                                     \
            name(&state, (int32_t)item);                                                           \
    }                                                                                              \
    static void launch_##name(shoal_context *context, const void *state, int64_t items) {          \
        const uint32_t first = (uint32_t)take_first_item(context);                                 \
        launch_stoppable(context, name##_kernel,                                                   \
                         chained(divide_up(items - first, threads), threads),                      \
                         *(const type *)state, first, (uint32_t)items);                            \
    }

#define SHOAL_EACH(name, type) SHOAL_EACH_IN_BLOCKS(name, type, BLOCK_SIZE)

/* A block keeps its room until its slowest warp ends. Several items to a warp even that out, where
 * there are enough to fill the GPU many times. */
enum {
    BLOCK_WARPS = BLOCK_SIZE / WARP_SIZE,
    MOST_ITEMS_PER_WARP = 16,
    ENOUGH_WARPS = 1 << 15,
};

/* On a multiprocessor. It stops the compiler from spending registers to shorten that loop. */
#if __CUDA_ARCH__ >= 800
#define WARP_KERNEL_BLOCKS 5
#else
#define WARP_KERNEL_BLOCKS 4
#endif

#define SHOAL_WARP(name, type)                                                                     \
    static __global__ void __launch_bounds__(BLOCK_SIZE, WARP_KERNEL_BLOCKS)                       \
        name##_kernel(const __grid_constant__ type state, uint32_t first, uint32_t items,          \
                      uint32_t each, stop_signal stop) {                                           \
        await_kernel_before();                                                                     \
        first += (blockIdx.x * BLOCK_WARPS + threadIdx.x / WARP_SIZE) * each;                      \
        _Pragma("unroll 1") for (uint32_t item = first; item < min(first + each, items); item++) { \
            if (is_stopped(stop))                                                                  \
                return;                                                                            \
            name(&state, (int32_t)item);                                                           \
            __syncwarp();                                                                          \
        }                                                                                          \
    }                                                                                              \
    static void launch_##name(shoal_context *context, const void *state, int64_t items) {          \
        const uint32_t first = (uint32_t)take_first_item(context);                                 \
        const int64_t each = SHOAL_MIN((items - first) / ENOUGH_WARPS + 1, MOST_ITEMS_PER_WARP);   \
        launch_stoppable(context, name##_kernel,                                                   \
                         chained(divide_up(items - first, each * BLOCK_WARPS), BLOCK_SIZE),        \
                         *(const type *)state, first, (uint32_t)items, (uint32_t)each);            \
    }

/* A warp for each of its items, with registers for the asking. */
enum { HEAVY_WARPS = 4, HEAVY_KERNEL_BLOCKS = 5 };

#define SHOAL_HEAVY(name, type) SHOAL_HEAVY_IN_BLOCKS(name, type, HEAVY_KERNEL_BLOCKS)

/* A multiprocessor is to hold so many blocks, which limits the registers. */
#define SHOAL_HEAVY_IN_BLOCKS(name, type, blocks)                                                  \
    static __global__ void __launch_bounds__(HEAVY_WARPS *WARP_SIZE, blocks)                       \
        name##_kernel(const __grid_constant__ type state, uint32_t items, stop_signal stop) {      \
        await_kernel_before();                                                                     \
        const uint32_t item = blockIdx.x * HEAVY_WARPS + threadIdx.x / WARP_SIZE;                  \
        if (!is_stopped(stop) && item < items)                                                     \
            name(&state, (int32_t)item);                                                           \
    }                                                                                              \
    static void launch_##name(shoal_context *context, const void *state, int64_t items) {          \
        launch_stoppable(context, name##_kernel,                                                   \
                         chained(divide_up(items, HEAVY_WARPS), HEAVY_WARPS * WARP_SIZE),          \
                         *(const type *)state, (uint32_t)items);                                   \
    }

/* Declares `name`, a pointer to memory that the lanes of such a kernel share. */
#define WARP_MEMORY(type, name)                                                                    \
    __shared__ type name##_of_block[HEAVY_WARPS];                                                  \
    type *const name = &name##_of_block[threadIdx.x / WARP_SIZE]

/* These two kinds are so short that starting their blocks would take as long as their work. So
 * where items are many, a thread takes several. */
enum { BRIEF_ITEMS = 4 };

#define SHOAL_IN_ROUNDS(name, type, offset, call)                                                  \
    static __global__ void __launch_bounds__(BLOCK_SIZE)                                           \
        name##_kernel(const __grid_constant__ type state, uint32_t items, uint32_t each) {         \
        await_kernel_before();                                                                     \
        uint32_t item = blockIdx.x * each * BLOCK_SIZE + (offset);                                 \
        for (; each > 0 && item < items; each--, item += BLOCK_SIZE)                               \
            call;                                                                                  \
    }                                                                                              \
    static void launch_##name(shoal_context *context, const void *state, int64_t items) {          \
        const int64_t each = items > ENOUGH_WARPS * WARP_SIZE ? BRIEF_ITEMS : 1;                   \
        launch(context, name##_kernel, chained(divide_up(items, each * BLOCK_SIZE), BLOCK_SIZE),   \
               *(const type *)state, (uint32_t)items, (uint32_t)each);                             \
    }

/* Such a kernel has too few loads in flight to keep memory busy, unless it asks for later items. */
SHOAL_FN void request_ahead(const void *words, int32_t item, int32_t items) {
    enum { AHEAD = 1 << 19, SECTOR_WORDS = 8 };
    if (item % SECTOR_WORDS == 0 && items - item > AHEAD)
        asm volatile("prefetch.global.L2 [%0];" ::"l"((const int32_t *)words + item + AHEAD));
}

#define SHOAL_BRIEF(name, type)                                                                    \
    SHOAL_IN_ROUNDS(name, type, threadIdx.x, name(&state, (int32_t)item))

#define SHOAL_WORD(name, type)                                                                     \
    SHOAL_IN_ROUNDS(name, type, threadIdx.x / WARP_SIZE * WORD_BITS,                               \
                    name(&state, (int32_t)item, (int)min(items - item, (uint32_t)WORD_BITS)))

#define SHOAL_TEAM(name, type)                                                                     \
    static __global__ void __launch_bounds__(TEAM_SIZE)                                            \
        name##_kernel(const __grid_constant__ type state, uint32_t first) {                        \
        await_kernel_before();                                                                     \
        name(&state, (int32_t)(first + blockIdx.x), (int)threadIdx.x);                             \
    }                                                                                              \
    static void launch_##name(shoal_context *context, const void *state, int64_t items) {          \
        const uint32_t first = (uint32_t)take_first_item(context);                                 \
        launch(context, name##_kernel, chained(items - first, TEAM_SIZE), *(const type *)state,    \
               first);                                                                             \
    }

#define SHOAL_MARK_IN_BLOCKS(name, type, threads)                                                  \
    static __global__ void __launch_bounds__(threads)                                              \
        name##_kernel(const __grid_constant__ type state, uint32_t first, uint32_t items,          \
                      bitmap_word *marks, stop_signal stop) {                                      \
        await_kernel_before();                                                                     \
        if (is_stopped(stop))                                                                      \
            return;                                                                                \
        const uint32_t item = first + blockIdx.x * (threads) + threadIdx.x;                        \
        const uint32_t bits =                                                                      \
            __ballot_sync(ALL_LANES, item < items && name(&state, (int32_t)item));                 \
        if (item < items && item % WORD_BITS == 0)                                                 \
            marks[item / WORD_BITS].bits = bits;                                                   \
    }                                                                                              \
    static void launch_##name(shoal_context *context, const void *state, int64_t items,            \
                              bitmap_word *marks) {                                                \
        const uint32_t first = (uint32_t)take_first_item(context);                                 \
        launch_stoppable(context, name##_kernel,                                                   \
                         chained(divide_up(items - first, threads), threads),                      \
                         *(const type *)state, first, (uint32_t)items, marks);                     \
    }

#define SHOAL_MARK(name, type) SHOAL_MARK_IN_BLOCKS(name, type, BLOCK_SIZE)

/* Hearing back from kernels through pinned memory. */
#include <chrono>

#include "cuda/launch.cuh"
#include "cuda/runtime.cuh"

/* Watching the mailbox hears of a short program's end 2 us sooner than the driver does. The driver
 * gets the longer waits, and so also reports a kernel that died. */
static constexpr std::chrono::microseconds WATCH_TIME{1000};

enum { PARCEL_BYTES = 128 };

/* Pinned memory: the programs' report, and beside it room for a small fetch. */
typedef struct gpu_mailbox {
    program_report report;
    char parcel[PARCEL_BYTES];
} gpu_mailbox;

program_report *shoal_cuda_mailbox(shoal_context *context) {
    if (!context->gpu_mailbox && !failed(context)) {
        context->mailbox_gpu = context->gpu;
        shoal_cuda_check(context,
                         cudaHostAlloc(&context->gpu_mailbox, sizeof(gpu_mailbox),
                                       cudaHostAllocPortable | cudaHostAllocMapped),
                         "allocating pinned memory");
    }
    if (!failed(context))
        *context->gpu_mailbox = {REPORT_PENDING, REPORT_PENDING, REPORT_PENDING, REPORT_PENDING};
    return context->gpu_mailbox;
}

static bool has_arrived(const volatile program_report *report) {
    return report->count != REPORT_PENDING && report->second_count != REPORT_PENDING &&
           report->fault != REPORT_PENDING && report->left_undone != REPORT_PENDING;
}

program_report shoal_cuda_collect(shoal_context *context) {
    shoal_use_idle_time(context);
    if (failed(context))
        return {0, 0, NO_FAULT};
    const auto until = std::chrono::steady_clock::now() + WATCH_TIME;
    while (!has_arrived(context->gpu_mailbox) && std::chrono::steady_clock::now() < until) {
    }
    /* The report follows all writes to the GPU's memory, but could overtake some to the host's. */
    context->gpu_is_idle = has_arrived(context->gpu_mailbox) && !context->has_mapped_array;
    shoal_cuda_wait(context);
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    return failed(context) ? program_report{0, 0, NO_FAULT} : *context->gpu_mailbox;
}

static __global__ void post_parcel(gpu_mailbox *mailbox, const char *memory) {
    await_kernel_before();
    mailbox->parcel[threadIdx.x] = memory[threadIdx.x];
    __threadfence_system();
    __syncthreads();
    if (threadIdx.x == 0)
        mailbox->report = {0, 0, NO_FAULT};
}

/* Code for an older GPU, which the driver has compiled for this one, does not wait. A call that is
 * being captured in a graph keeps to plain launches, which every driver can capture. */
bool shoal_cuda_can_chain(shoal_context *context) {
    enum { FIRST_TO_CHAIN = 90 };
    static int versions[REMEMBERED_GPUS];
    if (context->asynchronous || context->gpu >= REMEMBERED_GPUS)
        return false;
    int version = __atomic_load_n(&versions[context->gpu], __ATOMIC_RELAXED);
    cudaFuncAttributes attributes;
    if (version == 0 && cudaFuncGetAttributes(&attributes, post_parcel) == cudaSuccess)
        __atomic_store_n(&versions[context->gpu], version = attributes.ptxVersion,
                         __ATOMIC_RELAXED);
    return version >= FIRST_TO_CHAIN;
}

/* A few bytes come sooner through the mailbox than by the driver's copy. */
void shoal_cuda_fetch(shoal_context *context, void *host, const void *memory, size_t bytes) {
    if (bytes > PARCEL_BYTES || bytes == 0) {
        const byte_copy whole = {(char *)host, (const char *)memory, bytes};
        shoal_cuda_transfer(context, &whole, 1);
        return;
    }
    gpu_mailbox *mailbox = (gpu_mailbox *)shoal_cuda_mailbox(context);
    launch(context, post_parcel, chained(1, (int)bytes), mailbox, (const char *)memory);
    shoal_cuda_collect(context);
    if (!failed(context))
        memcpy(host, mailbox->parcel, bytes);
}

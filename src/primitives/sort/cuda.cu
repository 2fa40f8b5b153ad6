/* The radix sort, from CUB. */
#include <cub/device/device_radix_sort.cuh>

#include "cuda/launch.cuh"
#include "primitives/sort/sort.h"

/* Without a workspace, CUB only writes the size that it needs. That must not count as queued work,
 * or no first kernel after it could run beside the upload. */
template <typename Key> static void sort_pairs(shoal_context *context, sort_job *job) {
    if (failed(context))
        return;
    const cudaStream_t stream = job->workspace ? queue_on(context) : (cudaStream_t)context->stream;
    cub::DoubleBuffer<Key> keys((Key *)job->keys[0], (Key *)job->keys[1]);
    cub::DoubleBuffer<int32_t> values(job->values[0], job->values[1]);
    shoal_cuda_check(context,
                     cub::DeviceRadixSort::SortPairs(job->workspace, job->workspace_bytes, keys,
                                                     values, job->count, 0, job->key_bits, stream),
                     "sorting");
    if (keys.selector == 1)
        swap_sort_sides(job);
}

static void sort(shoal_context *context, sort_job *job) {
    if (job->key_bytes == sizeof(uint32_t))
        sort_pairs<uint32_t>(context, job);
    else
        sort_pairs<uint64_t>(context, job);
}

static size_t workspace_bytes(shoal_context *context, int32_t count) {
    size_t most = 0;
    for (int key_bytes = sizeof(uint32_t); key_bytes <= (int)sizeof(uint64_t); key_bytes *= 2) {
        sort_job query = {.count = count, .key_bytes = key_bytes, .key_bits = 8 * key_bytes};
        sort(context, &query);
        most = SHOAL_MAX(most, query.workspace_bytes);
    }
    return most;
}

DEFINE_KERNELS(sort_kernels) = {workspace_bytes, sort};

/* The GPU peers of bench_scan, timed in the same way: a plain copy, and CUB's sums. */
#include <cub/device/device_scan.cuh>

#include <stdlib.h>
#include <string.h>

extern "C" {
#include "harness.h"
}

typedef struct peer_job {
    const float *values;
    const int32_t *keys;
    float *sums;
    int count;
    void *workspace;
    size_t workspace_bytes;
} peer_job;

static shoal_status finish(cudaError_t error) {
    return error == cudaSuccess && cudaDeviceSynchronize() == cudaSuccess ? SHOAL_OK
                                                                          : SHOAL_ERROR_DEVICE;
}

static shoal_status copy(shoal_context *, const void *opaque) {
    const peer_job *job = (const peer_job *)opaque;
    return finish(
        cudaMemcpy(job->sums, job->values, sizeof(float) * job->count, cudaMemcpyDefault));
}

/* Without a workspace, CUB only writes the size that it needs. */
static cudaError_t start_sum(peer_job *job) {
    if (job->keys)
        return cub::DeviceScan::InclusiveSumByKey(job->workspace, job->workspace_bytes, job->keys,
                                                  job->values, job->sums, job->count);
    return cub::DeviceScan::InclusiveSum(job->workspace, job->workspace_bytes, job->values,
                                         job->sums, job->count);
}

static shoal_status sum(shoal_context *, const void *opaque) {
    peer_job job = *(const peer_job *)opaque;
    return finish(start_sum(&job));
}

int main(int argc, char **argv) {
    enum { PEER = 4, VALUES, COUNT, KEYS, SUMS };
    bench run =
        bench_open(argc, argv, SUMS - PEER + 1, "copy|sum VALUES_FILE COUNT KEYS_FILE|- SUMS_FILE");
    const int count = (int)strtol(argv[COUNT], NULL, 10);
    const shoal_array like = shoal_vector(NULL, SHOAL_FLOAT32, count);
    const shoal_array *sums = bench_array(&run, like);
    peer_job job = {(const float *)bench_load(&run, argv[VALUES], like)->data, NULL,
                    (float *)sums->data, count};
    if (strcmp(argv[KEYS], "-") != 0)
        job.keys =
            (const int32_t *)bench_load(&run, argv[KEYS], shoal_vector(NULL, SHOAL_INT32, count))
                ->data;
    bench_require(&run, finish(start_sum(&job)));
    job.workspace =
        bench_array(&run, shoal_vector(NULL, SHOAL_UINT8, (int64_t)job.workspace_bytes))->data;
    bench_measure(&run, strcmp(argv[PEER], "copy") == 0 ? copy : sum, &job);
    bench_save(&run, argv[SUMS], sums);
    bench_close(&run);
    return EXIT_SUCCESS;
}

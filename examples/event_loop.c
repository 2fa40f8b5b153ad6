/* Clusters the cells of many events with one CUDA graph: no allocation, and no wait but our own. */
#include <cuda_runtime_api.h>
#include <shoal.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_CELLS = 1000 };

typedef struct event {
    int64_t n_cells;
    uint32_t module[MAX_CELLS], channel0[MAX_CELLS], channel1[MAX_CELLS];
    float activation[MAX_CELLS];
} event;

typedef struct result {
    shoal_outcome outcome;
    int32_t labels[MAX_CELLS];
    float local0[MAX_CELLS], local1[MAX_CELLS];
} result;

static const event events[] = {
    {4, {1, 1, 1, 2}, {0, 1, 2, 5}, {0, 0, 1, 5}, {1, 2, 1, 3}},
    {2, {9, 9}, {6, 7}, {3, 3}, {1, 3}},
    {2, {9, 9}, {6, 7}, {3, 3}, {1, -3}},
};

static shoal_context *context;

static void require(bool succeeded) {
    if (succeeded)
        return;
    (void)fprintf(stderr, "shoal: '%s'; CUDA: %s\n", shoal_context_error(context),
                  cudaGetErrorString(cudaGetLastError()));
    exit(EXIT_FAILURE);
}

static shoal_array on_gpu(const void *data, shoal_dtype dtype) {
    shoal_array array = shoal_vector(data, dtype, MAX_CELLS);
    array.device.type = SHOAL_DEVICE_CUDA;
    return array;
}

static cudaGraphExec_t capture(cudaStream_t stream, const event *in, result *out) {
    const shoal_array module = on_gpu(in->module, SHOAL_UINT32),
                      channel0 = on_gpu(in->channel0, SHOAL_UINT32),
                      channel1 = on_gpu(in->channel1, SHOAL_UINT32),
                      activation = on_gpu(in->activation, SHOAL_FLOAT32),
                      labels = on_gpu(out->labels, SHOAL_INT32),
                      local0 = on_gpu(out->local0, SHOAL_FLOAT32),
                      local1 = on_gpu(out->local1, SHOAL_FLOAT32);
    const shoal_cells cells = {.size = sizeof cells,
                               .module = &module,
                               .channel0 = &channel0,
                               .channel1 = &channel1,
                               .activation = &activation};
    const shoal_measurements wanted = {sizeof wanted, .local0 = &local0, .local1 = &local1};
    shoal_cell_options options;
    shoal_cell_options_init(&options, sizeof options);

    cudaGraph_t graph = NULL;
    cudaGraphExec_t ready = NULL;
    require(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal) == cudaSuccess);
    require(shoal_cluster_cells_async(context, &cells, &options, &labels, &wanted, &in->n_cells,
                                      &out->outcome) == SHOAL_OK);
    require(cudaStreamEndCapture(stream, &graph) == cudaSuccess);
    require(cudaGraphInstantiate(&ready, graph, 0) == cudaSuccess);
    cudaGraphDestroy(graph);
    return ready;
}

int main(void) {
    cudaStream_t stream = NULL;
    event *in = NULL;
    result *out = NULL;
    context = shoal_context_create();
    require(shoal_context_set_device(context, (shoal_device){SHOAL_DEVICE_CUDA, 0}) == SHOAL_OK);
    require(cudaStreamCreate(&stream) == cudaSuccess);
    require(cudaMalloc((void **)&in, sizeof *in) == cudaSuccess);
    require(cudaMalloc((void **)&out, sizeof *out) == cudaSuccess);
    shoal_context_set_stream(context, stream);
    require(shoal_reserve_cells(context, MAX_CELLS, NULL) == SHOAL_OK);
    cudaGraphExec_t graph = capture(stream, in, out);

    for (size_t k = 0; k < sizeof events / sizeof *events; k++) {
        static result found;
        cudaMemcpyAsync(in, &events[k], sizeof *in, cudaMemcpyHostToDevice, stream);
        cudaGraphLaunch(graph, stream);
        /* Seeding would be queued here, and read the count from out->outcome on the device. */
        cudaMemcpyAsync(&found, out, sizeof found, cudaMemcpyDeviceToHost, stream);
        require(cudaStreamSynchronize(stream) == cudaSuccess);
        if (found.outcome.status == SHOAL_OK)
            printf("%d clusters, the first at %.2f\n", (int)found.outcome.count, found.local0[0]);
        else
            printf("cell %d is bad\n", (int)found.outcome.index);
    }

    cudaGraphExecDestroy(graph);
    shoal_context_destroy(context);
    cudaFree(in);
    cudaFree(out);
    cudaStreamDestroy(stream);
    return EXIT_SUCCESS;
}

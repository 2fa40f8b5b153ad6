/* Times shoal_connected_components, with the int64 edges and the labels on the device. */
#include <stdlib.h>

#include "harness.h"

typedef struct components_job {
    const shoal_array *edges, *labels;
} components_job;

static shoal_status label(shoal_context *context, const void *opaque) {
    const components_job *job = opaque;
    return shoal_connected_components(context, job->edges, job->labels, NULL);
}

int main(int argc, char **argv) {
    enum { EDGES = 4, COUNT, NODES, LABELS };
    bench run = bench_open(argc, argv, LABELS - EDGES + 1, "EDGES_FILE COUNT NODES LABELS_FILE");
    const int64_t count = strtoll(argv[COUNT], NULL, 10), nodes = strtoll(argv[NODES], NULL, 10);
    components_job job = {
        .edges = bench_load(&run, argv[EDGES], shoal_matrix(NULL, SHOAL_INT64, 2, count))};
    job.labels = bench_array(&run, shoal_vector(NULL, SHOAL_INT32, nodes));
    bench_measure(&run, label, &job);
    bench_save(&run, argv[LABELS], job.labels);
    bench_close(&run);
    return EXIT_SUCCESS;
}

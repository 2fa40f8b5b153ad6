/* Times shoal_knn or shoal_k_distances on float32 points, with all arrays on the device. Of knn it
 * saves the indices, though the distances are computed too. */
#include <stdlib.h>
#include <string.h>

#include "harness.h"

typedef struct knn_job {
    const shoal_array *points, *indices, *distances;
    int64_t k;
    shoal_space space;
} knn_job;

static shoal_status find_nearest(shoal_context *context, const void *opaque) {
    const knn_job *job = opaque;
    shoal_knn_options options;
    shoal_knn_options_init(&options, sizeof options);
    options.k = job->k;
    options.space = &job->space;
    return shoal_knn(context, job->points, &options, job->indices, job->distances, NULL);
}

static shoal_status find_kth(shoal_context *context, const void *opaque) {
    const knn_job *job = opaque;
    shoal_k_options options;
    shoal_k_options_init(&options, sizeof options);
    options.k = job->k;
    options.space = &job->space;
    return shoal_k_distances(context, job->points, &options, job->distances);
}

int main(int argc, char **argv) {
    enum { POINTS = 4, ROWS, COLUMNS, K, METRIC, JOB, RESULT };
    bench run = bench_open(argc, argv, RESULT - POINTS + 1,
                           "POINTS_FILE ROWS COLUMNS K METRIC_NUMBER knn|kth RESULT_FILE");
    const int64_t rows = strtoll(argv[ROWS], NULL, 10), columns = strtoll(argv[COLUMNS], NULL, 10);
    knn_job job = {
        .points = bench_load(&run, argv[POINTS], shoal_matrix(NULL, SHOAL_FLOAT32, rows, columns)),
        .k = strtoll(argv[K], NULL, 10),
        .space = {.size = sizeof job.space, .metric = (shoal_metric)strtol(argv[METRIC], NULL, 10)},
    };
    if (strcmp(argv[JOB], "kth") == 0) {
        job.distances = bench_array(&run, shoal_vector(NULL, SHOAL_FLOAT64, rows));
        bench_measure(&run, find_kth, &job);
        bench_save(&run, argv[RESULT], job.distances);
    } else {
        job.indices = bench_array(&run, shoal_matrix(NULL, SHOAL_INT32, rows, job.k));
        job.distances = bench_array(&run, shoal_matrix(NULL, SHOAL_FLOAT64, rows, job.k));
        bench_measure(&run, find_nearest, &job);
        bench_save(&run, argv[RESULT], job.indices);
    }
    bench_close(&run);
    return EXIT_SUCCESS;
}

/* Times shoal_hdbscan on float32 points, to its labels and scores, with all arrays on the device.
 * Each call makes and frees its hierarchy. It saves the labels. */
#include <stdlib.h>

#include "harness.h"

typedef struct hdbscan_job {
    const shoal_array *points, *labels;
    shoal_hdbscan_options options;
} hdbscan_job;

static shoal_status cluster(shoal_context *context, const void *opaque) {
    const hdbscan_job *job = opaque;
    return shoal_hdbscan(context, job->points, &job->options, job->labels, NULL, NULL);
}

int main(int argc, char **argv) {
    enum { POINTS = 4, ROWS, COLUMNS, SIZE, METRIC, RESULT };
    bench run = bench_open(argc, argv, RESULT - POINTS + 1,
                           "POINTS_FILE ROWS COLUMNS MIN_CLUSTER_SIZE METRIC_NUMBER RESULT_FILE");
    const int64_t rows = strtoll(argv[ROWS], NULL, 10), columns = strtoll(argv[COLUMNS], NULL, 10);
    const shoal_space space = {.size = sizeof space,
                               .metric = (shoal_metric)strtol(argv[METRIC], NULL, 10)};
    const shoal_array scores = shoal_vector(NULL, SHOAL_FLOAT64, rows);
    hdbscan_job job = {
        .points = bench_load(&run, argv[POINTS], shoal_matrix(NULL, SHOAL_FLOAT32, rows, columns)),
        .labels = bench_array(&run, shoal_vector(NULL, SHOAL_INT32, rows))};
    shoal_hdbscan_options_init(&job.options, sizeof job.options);
    job.options.min_cluster_size = strtoll(argv[SIZE], NULL, 10);
    job.options.space = &space;
    job.options.probabilities = bench_array(&run, scores);
    job.options.outlier_scores = bench_array(&run, scores);
    job.options.core_distances = bench_array(&run, scores);
    bench_measure(&run, cluster, &job);
    bench_save(&run, argv[RESULT], job.labels);
    bench_close(&run);
    return EXIT_SUCCESS;
}

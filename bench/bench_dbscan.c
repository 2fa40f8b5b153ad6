/* Times shoal_dbscan, with the points, labels and core flags on the device. */
#include <stdlib.h>

#include "harness.h"

typedef struct dbscan_job {
    const shoal_array *points, *labels;
    shoal_dbscan_options options;
} dbscan_job;

static shoal_status cluster(shoal_context *context, const void *opaque) {
    const dbscan_job *job = opaque;
    return shoal_dbscan(context, job->points, &job->options, job->labels, NULL);
}

int main(int argc, char **argv) {
    enum { POINTS = 4, BITS, ROWS, COLUMNS, EPS, MIN_SAMPLES, LABELS };
    bench run = bench_open(argc, argv, LABELS - POINTS + 1,
                           "POINTS_FILE 32|64 ROWS COLUMNS EPS MIN_SAMPLES LABELS_FILE");
    const shoal_dtype dtype = strtol(argv[BITS], NULL, 10) == 64 ? SHOAL_FLOAT64 : SHOAL_FLOAT32;
    const int64_t rows = strtoll(argv[ROWS], NULL, 10), columns = strtoll(argv[COLUMNS], NULL, 10);
    dbscan_job job = {
        .points = bench_load(&run, argv[POINTS], shoal_matrix(NULL, dtype, rows, columns)),
        .labels = bench_array(&run, shoal_vector(NULL, SHOAL_INT32, rows)),
    };
    shoal_dbscan_options_init(&job.options, sizeof job.options);
    job.options.eps = strtod(argv[EPS], NULL);
    job.options.min_samples = strtoll(argv[MIN_SAMPLES], NULL, 10);
    job.options.core = bench_array(&run, shoal_vector(NULL, SHOAL_BOOL, rows));
    bench_measure(&run, cluster, &job);
    bench_save(&run, argv[LABELS], job.labels);
    bench_close(&run);
    return EXIT_SUCCESS;
}

/* Times a float32 sum along one axis of a matrix, plain or by int32 keys, on the device. */
#include <stdlib.h>
#include <string.h>

#include "harness.h"

typedef struct scan_job {
    const shoal_array *values, *sums;
    shoal_scan_options options;
} scan_job;

static shoal_status scan(shoal_context *context, const void *opaque) {
    const scan_job *job = opaque;
    return shoal_scan(context, job->values, &job->options, job->sums);
}

int main(int argc, char **argv) {
    enum { VALUES = 4, ROWS, COLUMNS, AXIS, KEYS, SUMS };
    bench run = bench_open(argc, argv, SUMS - VALUES + 1,
                           "VALUES_FILE ROWS COLUMNS AXIS KEYS_FILE|- SUMS_FILE");
    const int64_t rows = strtoll(argv[ROWS], NULL, 10), columns = strtoll(argv[COLUMNS], NULL, 10);
    const shoal_array like = shoal_matrix(NULL, SHOAL_FLOAT32, rows, columns);
    scan_job job = {.values = bench_load(&run, argv[VALUES], like),
                    .sums = bench_array(&run, like)};
    shoal_scan_options_init(&job.options, sizeof job.options);
    job.options.axis = (int32_t)strtol(argv[AXIS], NULL, 10);
    if (strcmp(argv[KEYS], "-") != 0)
        job.options.keys =
            bench_load(&run, argv[KEYS], shoal_matrix(NULL, SHOAL_INT32, rows, columns));
    bench_measure(&run, scan, &job);
    bench_save(&run, argv[SUMS], job.sums);
    bench_close(&run);
    return EXIT_SUCCESS;
}

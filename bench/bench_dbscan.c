/* Times shoal_dbscan, or shoal_summarize of its result, with all arrays on the device. */
#include <stdlib.h>
#include <string.h>

#include "harness.h"

typedef struct dbscan_job {
    const shoal_array *points, *labels;
    shoal_dbscan_options options;
    shoal_space space;
    double box[3];
} dbscan_job;

static shoal_status cluster(shoal_context *context, const void *opaque) {
    const dbscan_job *job = opaque;
    return shoal_dbscan(context, job->points, &job->options, job->labels, NULL);
}

static shoal_status summarize(shoal_context *context, const void *opaque) {
    const dbscan_job *job = opaque;
    shoal_summary_options options;
    shoal_summary_options_init(&options, sizeof options);
    shoal_summary summary = {.size = sizeof summary};
    const shoal_status status =
        shoal_summarize(context, job->points, job->labels, &options, &summary);
    shoal_summary_release(&summary);
    return status;
}

static void set_option(bench *run, dbscan_job *job, const char *name, const char *value) {
    const int64_t rows = job->points->shape[0];
    if (strcmp(name, "metric") == 0) {
        job->space.metric = (shoal_metric)strtol(value, NULL, 10);
    } else if (strcmp(name, "box") == 0) {
        job->box[0] = job->box[1] = job->box[2] = strtod(value, NULL);
        job->space.box = job->box;
        job->space.box_axes = job->points->shape[1] < 3 ? job->points->shape[1] : 3;
    } else if (strcmp(name, "weights") == 0) {
        job->options.weights = bench_load(run, value, shoal_vector(NULL, SHOAL_FLOAT64, rows));
    } else if (strcmp(name, "groups") == 0) {
        job->space.groups = bench_load(run, value, shoal_vector(NULL, SHOAL_INT32, rows));
    } else if (strcmp(name, "time") == 0 || strcmp(name, "geo-time") == 0) {
        job->space.metric = name[0] == 'g' ? SHOAL_METRIC_GEO : SHOAL_METRIC_EUCLIDEAN;
        job->space.time = bench_load(run, value, shoal_vector(NULL, SHOAL_FLOAT64, rows));
        job->space.time_eps = 1;
    } else if (strcmp(name, "mask") == 0) {
        job->space.mask = bench_load(run, value, shoal_vector(NULL, SHOAL_BOOL, rows));
    }
}

int main(int argc, char **argv) {
    enum { POINTS = 4, BITS, ROWS, COLUMNS, EPS, MIN_SAMPLES, OPTION, VALUE, LABELS };
    bench run = bench_open(
        argc, argv, LABELS - POINTS + 1,
        "POINTS_FILE 32|64 ROWS COLUMNS EPS MIN_SAMPLES "
        "plain|metric|box|weights|groups|time|geo-time|mask|summarize VALUE LABELS_FILE");
    const shoal_dtype dtype = strtol(argv[BITS], NULL, 10) == 64 ? SHOAL_FLOAT64 : SHOAL_FLOAT32;
    const int64_t rows = strtoll(argv[ROWS], NULL, 10), columns = strtoll(argv[COLUMNS], NULL, 10);
    dbscan_job job = {
        .points = bench_load(&run, argv[POINTS], shoal_matrix(NULL, dtype, rows, columns)),
        .labels = bench_array(&run, shoal_vector(NULL, SHOAL_INT32, rows)),
        .space.size = sizeof job.space,
    };
    shoal_dbscan_options_init(&job.options, sizeof job.options);
    job.options.eps = strtod(argv[EPS], NULL);
    job.options.min_samples = strtoll(argv[MIN_SAMPLES], NULL, 10);
    job.options.core = bench_array(&run, shoal_vector(NULL, SHOAL_BOOL, rows));
    job.options.space = strcmp(argv[OPTION], "plain") == 0 ? NULL : &job.space;
    set_option(&run, &job, argv[OPTION], argv[VALUE]);
    const bool summarizes = strcmp(argv[OPTION], "summarize") == 0;
    if (summarizes)
        bench_require(&run, cluster(run.context, &job));
    bench_measure(&run, summarizes ? summarize : cluster, &job);
    bench_save(&run, argv[LABELS], job.labels);
    bench_close(&run);
    return EXIT_SUCCESS;
}

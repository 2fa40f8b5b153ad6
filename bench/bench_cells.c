/* Times shoal_cluster_cells: labels, positions, variances and diameters under a detector of 1024 x
 * 1024 pixel modules. The file has int32 modules, channel0 and channel1, float32 activations and
 * int32 times, one after another. */
#include <stdlib.h>

#include "harness.h"

enum { CELL_COLUMNS = 5, MEASUREMENTS = 5 };

typedef struct cell_job {
    shoal_cells cells;
    shoal_cell_options options;
    shoal_measurements measurements;
    const shoal_array *labels;
    shoal_outcome *outcome;
} cell_job;

static shoal_status cluster(shoal_context *context, const void *opaque) {
    const cell_job *job = opaque;
    return shoal_cluster_cells(context, &job->cells, &job->options, job->labels, &job->measurements,
                               NULL);
}

static shoal_status queue(shoal_context *context, const void *opaque) {
    const cell_job *job = opaque;
    return shoal_cluster_cells_async(context, &job->cells, &job->options, job->labels,
                                     &job->measurements, NULL, job->outcome);
}

static shoal_detector *make_detector(const bench *run, int32_t modules) {
    int32_t *ids = malloc(sizeof *ids * (size_t)modules);
    for (int32_t k = 0; ids && k < modules; k++)
        ids[k] = k;
    const shoal_array view = shoal_vector(ids, SHOAL_INT32, modules);
    const shoal_design design = {{{1024, -25.6, 25.6, NULL}, {1024, -51.2, 51.2, NULL}}};
    const shoal_detector_description description = {
        .size = sizeof description, .n_designs = 1, .designs = &design, .modules = &view};
    shoal_detector *detector = NULL;
    bench_require(run, shoal_detector_create(run->context, &description, &detector));
    free(ids);
    return detector;
}

int main(int argc, char **argv) {
    enum { CELLS = 4, COUNT, MODULES, WINDOW, LABELS };
    bench run = bench_open(argc, argv, LABELS - CELLS + 1,
                           "CELLS_FILE COUNT MODULES TIME_WINDOW|0 LABELS_FILE");
    const int64_t count = strtoll(argv[COUNT], NULL, 10);
    const shoal_array *table =
        bench_load(&run, argv[CELLS], shoal_matrix(NULL, SHOAL_INT32, CELL_COLUMNS, count));
    shoal_array columns[CELL_COLUMNS];
    for (int k = 0; k < CELL_COLUMNS; k++) {
        shoal_array row = shoal_vector((char *)table->data + k * table->strides[0],
                                       k == 3 ? SHOAL_FLOAT32 : SHOAL_INT32, count);
        row.device = table->device;
        columns[k] = *bench_array(&run, row);
        bench_require(&run, shoal_copy(run.context, &row, &columns[k]));
    }
    const shoal_array *out[MEASUREMENTS];
    for (int k = 0; k < MEASUREMENTS; k++)
        out[k] = bench_array(&run, shoal_vector(NULL, SHOAL_FLOAT32, count));
    cell_job job = {
        .cells = {sizeof job.cells, &columns[0], &columns[1], &columns[2], &columns[3], NULL, NULL},
        .measurements = {sizeof job.measurements, .local0 = out[0], .local1 = out[1],
                         .var_local0 = out[2], .var_local1 = out[3], .diameter = out[4]},
        .outcome = bench_outcome(&run),
        .labels = bench_array(&run, shoal_vector(NULL, SHOAL_INT32, count))};
    shoal_cell_options_init(&job.options, sizeof job.options);
    shoal_detector *detector = make_detector(&run, (int32_t)strtol(argv[MODULES], NULL, 10));
    job.options.detector = detector;
    if (strtod(argv[WINDOW], NULL) > 0) {
        job.options.time_window = strtod(argv[WINDOW], NULL);
        job.cells.time = &columns[4];
    }
    if (!job.cells.time) {
        bench_require(&run, shoal_reserve_cells(run.context, count, detector));
        bench_measure_queued(&run, queue, &job, job.outcome);
    }
    bench_measure(&run, cluster, &job);
    bench_save(&run, argv[LABELS], job.labels);
    shoal_detector_destroy(detector);
    bench_close(&run);
    return EXIT_SUCCESS;
}

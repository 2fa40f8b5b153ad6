/* Times shoal_radius_graph on float32 points on the device. It saves the neighbours. */
#include <stdlib.h>

#include "harness.h"

typedef struct graph_job {
    const shoal_array *points, *offsets;
    shoal_radius_options options;
    shoal_buffer **neighbors;
} graph_job;

static shoal_status build(shoal_context *context, const void *opaque) {
    const graph_job *job = opaque;
    shoal_buffer_destroy(*job->neighbors);
    return shoal_radius_graph(context, job->points, &job->options, job->offsets, job->neighbors,
                              NULL, NULL);
}

int main(int argc, char **argv) {
    enum { POINTS = 4, ROWS, COLUMNS, RADIUS, NEIGHBORS };
    bench run = bench_open(argc, argv, NEIGHBORS - POINTS + 1,
                           "POINTS_FILE ROWS COLUMNS RADIUS NEIGHBORS_FILE");
    const int64_t rows = strtoll(argv[ROWS], NULL, 10), columns = strtoll(argv[COLUMNS], NULL, 10);
    shoal_buffer *neighbors = NULL;
    graph_job job = {
        .points = bench_load(&run, argv[POINTS], shoal_matrix(NULL, SHOAL_FLOAT32, rows, columns)),
        .neighbors = &neighbors};
    job.offsets = bench_array(&run, shoal_vector(NULL, SHOAL_INT64, rows + 1));
    shoal_radius_options_init(&job.options, sizeof job.options);
    job.options.radius = strtod(argv[RADIUS], NULL);
    bench_measure(&run, build, &job);
    bench_save(&run, argv[NEIGHBORS], shoal_buffer_array(neighbors));
    shoal_buffer_destroy(neighbors);
    bench_close(&run);
    return EXIT_SUCCESS;
}

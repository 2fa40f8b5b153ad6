/* Times one graph operation, with the int64 edges and everything else on the device. It saves the
 * labels, or for node removal the kept nodes' features. */
#include <stdlib.h>
#include <string.h>

#include "harness.h"

enum { NODE_FEATURES = 12 };

typedef struct graph_job {
    const shoal_array *edges, *scores, *features, *result;
    const shoal_array *new_edges, *kept;
    shoal_track_options options;
    shoal_outcome *outcome;
} graph_job;

static shoal_status label(shoal_context *context, const void *opaque) {
    const graph_job *job = opaque;
    return shoal_connected_components(context, job->edges, job->result, NULL);
}

static shoal_status queue_labels(shoal_context *context, const void *opaque) {
    const graph_job *job = opaque;
    return shoal_connected_components_async(context, job->edges, job->result, NULL, NULL,
                                            job->outcome);
}

static shoal_status remove_nodes(shoal_context *context, const void *opaque) {
    const graph_job *job = opaque;
    const shoal_features features = {sizeof features, 1, job->features, job->result};
    return shoal_remove_unused_nodes(context, job->edges, job->features->shape[0], job->new_edges,
                                     job->kept, &features, NULL);
}

static shoal_status build_tracks(shoal_context *context, const void *opaque) {
    const graph_job *job = opaque;
    return shoal_build_tracks(context, job->edges, job->scores, &job->options, job->result, NULL);
}

int main(int argc, char **argv) {
    enum { JOB = 4, EDGES, COUNT, NODES, SCORES, VALUES, RESULT };
    bench run = bench_open(argc, argv, RESULT - JOB + 1,
                           "components|remove|junctions|walk EDGES_FILE COUNT NODES SCORES_FILE "
                           "NODE_VALUES_FILE RESULT_FILE");
    const int64_t count = strtoll(argv[COUNT], NULL, 10), nodes = strtoll(argv[NODES], NULL, 10);
    const shoal_array labels = shoal_vector(NULL, SHOAL_INT32, nodes);
    graph_job job = {.edges =
                         bench_load(&run, argv[EDGES], shoal_matrix(NULL, SHOAL_INT64, 2, count))};
    if (strcmp(argv[JOB], "components") == 0) {
        job.result = bench_array(&run, labels);
        job.outcome = bench_outcome(&run);
        bench_require(&run, shoal_reserve_graphs(run.context, nodes));
        bench_measure_queued(&run, queue_labels, &job, job.outcome);
        bench_measure(&run, label, &job);
    } else if (strcmp(argv[JOB], "remove") == 0) {
        job.features =
            bench_load(&run, argv[VALUES], shoal_matrix(NULL, SHOAL_FLOAT32, nodes, NODE_FEATURES));
        job.result = bench_array(&run, *job.features);
        job.new_edges = bench_array(&run, *job.edges);
        job.kept = bench_array(&run, shoal_vector(NULL, SHOAL_INT64, nodes));
        bench_measure(&run, remove_nodes, &job);
    } else {
        shoal_track_options *options = &job.options;
        shoal_track_options_init(options, sizeof *options);
        options->method = strcmp(argv[JOB], "walk") ? SHOAL_TRACKS_JUNCTIONS : SHOAL_TRACKS_WALK;
        options->order = bench_load(&run, argv[VALUES], shoal_vector(NULL, SHOAL_FLOAT32, nodes));
        options->offsets = bench_array(&run, shoal_vector(NULL, SHOAL_INT64, nodes + 1));
        options->nodes = bench_array(&run, labels);
        job.scores = bench_load(&run, argv[SCORES], shoal_vector(NULL, SHOAL_FLOAT32, count));
        job.result = bench_array(&run, labels);
        bench_measure(&run, build_tracks, &job);
    }
    bench_save(&run, argv[RESULT], job.result);
    bench_close(&run);
    return EXIT_SUCCESS;
}

/* Times shoal_mpi_dbscan of a .npy file, or shoal_dbscan if LABELS is "-", and their peak memory.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "harness.h"
#include "npy.h"
#include "shoal_mpi.h"

typedef struct ranks_job {
    bool is_alone;
    shoal_array points, labels;
    shoal_dbscan_options options;
    shoal_dbscan_info *info;
} ranks_job;

static shoal_status cluster(shoal_context *context, const void *opaque) {
    const ranks_job *job = opaque;
    return job->is_alone
               ? shoal_dbscan(context, &job->points, &job->options, &job->labels, job->info)
               : shoal_mpi_dbscan(context, MPI_COMM_WORLD, &job->points, &job->options,
                                  &job->labels, job->info);
}

static void require(const char *problem) {
    if (problem) {
        (void)fprintf(stderr, "%s\n", problem);
        MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    }
}

static void print_costs(const shoal_dbscan_info *info) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    const int64_t peak = (int64_t)usage.ru_maxrss * 1024;
    int64_t greatest = 0, sent = 0, held = 0;
    MPI_Reduce(&peak, &greatest, 1, MPI_INT64_T, MPI_MAX, 0, MPI_COMM_WORLD);
    MPI_Reduce(&info->bytes_sent, &sent, 1, MPI_INT64_T, MPI_SUM, 0, MPI_COMM_WORLD);
    MPI_Reduce(&info->points_held, &held, 1, MPI_INT64_T, MPI_SUM, 0, MPI_COMM_WORLD);
    printf("{\"peak_bytes\": %lld, \"bytes_sent\": %lld, \"points_held\": %lld}\n",
           (long long)greatest, (long long)sent, (long long)held);
}

int main(int argc, char **argv) {
    enum { POINTS = 4, EPS, MIN_SAMPLES, LABELS };
    int rank = 0, ranks = 1, threading = 0;
    shoal_dbscan_info info = {.size = sizeof info};
    ranks_job job = {.info = &info};
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &threading);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    require(rank == 0 || freopen("/dev/null", "w", stdout) ? NULL : "cannot silence this rank");
    bench run =
        bench_open(argc, argv, LABELS - POINTS + 1, "POINTS.npy EPS MIN_SAMPLES LABELS.npy");
    int64_t first = 0, rows = 0;
    shoal_array points;
    require(npy_read_slice(argv[POINTS], rank, ranks, &points, &first, &rows));
    const int64_t count = points.shape[0];
    job.is_alone = strcmp(argv[LABELS], "-") == 0;
    shoal_array labels = shoal_vector(NULL, job.is_alone ? SHOAL_INT32 : SHOAL_INT64, count);
    labels.data = malloc(sizeof(int64_t) * (size_t)count);
    const bool is_on_gpu = run.device.type == SHOAL_DEVICE_CUDA;
    job.points = is_on_gpu ? *bench_array(&run, points) : points;
    job.labels = is_on_gpu ? *bench_array(&run, labels) : labels;
    bench_require(&run, is_on_gpu ? shoal_copy(run.context, &points, &job.points) : SHOAL_OK);
    shoal_dbscan_options_init(&job.options, sizeof job.options);
    job.options.eps = strtod(argv[EPS], NULL);
    job.options.min_samples = strtoll(argv[MIN_SAMPLES], NULL, 10);
    bench_measure(&run, cluster, &job);
    print_costs(&info);
    bench_require(&run, is_on_gpu ? shoal_copy(run.context, &job.labels, &labels) : SHOAL_OK);
    if (!job.is_alone)
        require(npy_write_slice(argv[LABELS], labels.data, count, first, rows));
    free(points.data);
    free(labels.data);
    bench_close(&run);
    MPI_Finalize();
    return EXIT_SUCCESS;
}

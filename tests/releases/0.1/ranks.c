/* DBSCAN over MPI. Each rank gives one link of a chain, and one point that is far from all. */
#include <shoal_mpi.h>
#include <stdio.h>

int main(int argc, char **argv) {
    int rank = 0, ranks = 0, threading = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &threading);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);

    const double xy[2][2] = {{rank, 0}, {10.0 * rank, 10}};
    int64_t clusters[2] = {0};
    const shoal_array points = shoal_matrix(xy, SHOAL_FLOAT64, 2, 2);
    const shoal_array labels = shoal_vector(clusters, SHOAL_INT64, 2);

    shoal_dbscan_options options;
    shoal_dbscan_options_init(&options, sizeof options);
    options.eps = 1;
    options.min_samples = 2;

    shoal_context *context = shoal_context_create();
    const shoal_status status =
        shoal_mpi_dbscan(context, MPI_COMM_WORLD, &points, &options, &labels, NULL);
    if (rank == 0 && status == SHOAL_OK) /* 0 -1, with two ranks or more */
        printf("rank 0 of %d: %d %d\n", ranks, (int)clusters[0], (int)clusters[1]);
    else if (rank == 0)
        puts(shoal_context_error(context));
    shoal_context_destroy(context);
    MPI_Finalize();
    return status;
}

/* libshoal_mpi's one call. */
#include "mpi/link.h"
#include "shoal_mpi.h"

shoal_status shoal_mpi_dbscan(shoal_context *context, MPI_Comm comm, const shoal_array *points,
                              const shoal_dbscan_options *options, const shoal_array *labels,
                              shoal_dbscan_info *info) {
    mpi_link own;
    shoal_open_link(&own, comm);
    const shoal_status status =
        shoal_private_dbscan_ranks(context, &own.link, points, options, labels, info);
    shoal_close_link(&own);
    return status;
}

/* shoal over MPI: DBSCAN and friends-of-friends of points that are spread over many processes.
 * Link with -lshoal_mpi -lshoal. docs/mpi.md has the method and its costs.
 *
 * SPDX-License-Identifier: Apache-2.0 */
#ifndef SHOAL_MPI_H
#define SHOAL_MPI_H

#include <mpi.h>

#include "shoal.h"

#ifdef __cplusplus
extern "C" {
#endif

/* shoal_dbscan of all ranks' points, laid end to end in the order of the ranks. Every rank of
 * `comm` calls this, with any share of the points, none included, and the same settings.
 *
 * `points` has 1 to 3 columns. `labels`, SHOAL_INT64 of shape (n), receives this rank's part of the
 * result, as does options->core. Times are not for this call.
 *
 * Each rank clusters on its context's device and threads. Only the calling thread uses MPI. If one
 * rank fails or is cancelled, all return its status and message. */
SHOAL_API shoal_status shoal_mpi_dbscan(shoal_context *context, MPI_Comm comm,
                                        const shoal_array *points,
                                        const shoal_dbscan_options *options,
                                        const shoal_array *labels, shoal_dbscan_info *info);

#ifdef __cplusplus
}
#endif

#endif

/* All that DBSCAN over several processes needs of MPI. The method is in libshoal, beside the code
 * that it reuses, and libshoal_mpi fills in this table. None of this is API: the two libraries are
 * built and installed together. */
#pragma once

#include "shoal.h"

typedef enum reduction { LEAST, TOTAL } reduction;

/* For each rank and one more, where its items begin in what this rank sends and receives. */
typedef struct route {
    int64_t *sent, *received;
} route;

/* Every rank makes the same calls. Each returns false if MPI failed. */
typedef struct rank_link rank_link;
struct rank_link {
    const char *refusal; /* if not NULL, why the link cannot be used */
    int rank, size;
    bool (*reduce)(const rank_link *, reduction, int64_t *values, int count);
    bool (*swap_counts)(const rank_link *, const int64_t *sent, int64_t *received);
    bool (*exchange)(const rank_link *, route, const char *from, char *to, int64_t item_bytes);
};

#ifdef __cplusplus
extern "C" {
#endif

/* shoal_mpi_dbscan, given its link. */
SHOAL_API shoal_status shoal_private_dbscan_ranks(shoal_context *context, const rank_link *link,
                                                  const shoal_array *points,
                                                  const shoal_dbscan_options *options,
                                                  const shoal_array *labels,
                                                  shoal_dbscan_info *info);

#ifdef __cplusplus
}
#endif

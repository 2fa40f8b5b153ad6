/* What DBSCAN in one process and over several have in common. */
#pragma once

#include "dbscan/method.h"

typedef struct dbscan_call {
    shoal_dbscan_options options;
    const shoal_array *labels;
    shoal_dbscan_info *info;
    point_space space;
} dbscan_call;

/* `call` has its labels and info, and gets the rest. */
bool shoal_check_dbscan(shoal_context *context, dbscan_call *call, const shoal_array *points,
                        const shoal_dbscan_options *options, shoal_dtype label_dtype);

/* All but the points, the weights and the coded labels. */
dbscan_problem shoal_pose_dbscan(const dbscan_call *call, bool counts_mutually);

/* Friends-of-friends without its singletons is DBSCAN at min_samples 2, but for the flags. That
 * needs neighbours to count for each other, which with weights or in a graph they may not. */
static inline bool drops_singletons(const shoal_dbscan_options *options, bool counts_mutually) {
    return counts_mutually && options->min_samples == 1 && options->min_cluster_size > 1;
}

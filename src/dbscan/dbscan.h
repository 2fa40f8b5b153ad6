/* What DBSCAN of all points at once has in common with DBSCAN in parts. */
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

double shoal_estimate_dbscan_seconds(const shoal_array *points); /* on one thread */

/* For a checked call with at least one point. Returns the number of clusters. */
int32_t shoal_dbscan_at_once(shoal_context *context, dbscan_call *call, const shoal_array *points);

/* All but the points, the weights and the coded labels. */
dbscan_problem shoal_pose_dbscan(const dbscan_call *call, bool counts_mutually);

/* Prepares staged points, and makes them and their times the problem's. */
bool shoal_take_points(shoal_context *context, const dbscan_call *call, space_state *points,
                       dbscan_problem *problem);

/* Friends-of-friends without its singletons is DBSCAN at min_samples 2, but for the flags. That
 * needs neighbours to count for each other, which with weights or in a graph they may not. */
static inline bool drops_singletons(const shoal_dbscan_options *options, bool counts_mutually) {
    return counts_mutually && options->min_samples == 1 && options->min_cluster_size > 1;
}

/* At min_samples 2 a cluster has two members. Above, others may have claimed its borders. */
static inline bool may_drop_clusters(const shoal_dbscan_options *options,
                                     const dbscan_problem *problem, bool counts_mutually) {
    return options->min_cluster_size > (counts_mutually && problem->min_samples == 2 ? 2 : 1);
}

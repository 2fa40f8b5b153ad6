/* One rank's share of the points. docs/mpi.md tells the method.
 *
 * A point comes from its source rank to its owner, whose region it lies in. The owner copies it, as
 * a ghost, to the other ranks that it is in reach of. All arrays here are on the host. */
#pragma once

#include "dbscan/grid/state.h"
#include "dbscan/method.h"
#include "ranks/regions.h"

typedef struct rank_share {
    rank_team team;
    shoal_device device; /* of the clustering */
    region_map map;
    /* The same on every rank, also on one that has no points. */
    int32_t dimensions;
    bool is_float64, has_weights;

    /* As a source. */
    input_points given;
    route to_owners;
    int32_t *sent_rows;
    int64_t *table; /* an entry for each given point: for numbering, and then its coded label */

    /* As an owner. Its points come first, in the order of all ranks' laid end to end. */
    int32_t owned, ghosts;
    point_store held;
    int32_t *source_rows;
    route to_halos;
    int32_t *halo_rows;

    /* The address of each local cluster's first_core: the lowest core point of the whole cluster.
     */
    int64_t *first_cores;
    int32_t clusters;
} rank_share;

/* These are collective. The first two fill `held`. */
bool shoal_send_to_owners(rank_share *share);
bool shoal_send_halos(rank_share *share);

/* Sends the owners' 64-bit coded labels back, to the given points' places in `coded labels`. */
bool shoal_return_coded_labels(rank_share *share, const int64_t *of_owned, int64_t *coded_labels);

/* What the local method must call. It leaves `first_cores` ascending, and labels that index it. */
dbscan_seam shoal_seam_of_ranks(rank_share *share);

/* Returns the number of each local cluster in the whole, or NOISE, and counts all in `total`. */
const int64_t *shoal_number_clusters(rank_share *share, const int32_t *coded_labels,
                                     int64_t min_cluster_size, int64_t *total);

static inline shoal_array held_points(const rank_share *share, int32_t count) {
    return shoal_matrix(share->held.values, share->is_float64 ? SHOAL_FLOAT64 : SHOAL_FLOAT32,
                        count, share->dimensions);
}

static inline shoal_array held_weights(const rank_share *share, int32_t count) {
    return shoal_vector(share->held.weights, SHOAL_FLOAT64, count);
}

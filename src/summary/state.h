/* A row for each cluster: what the driver and the kernels share.
 *
 * The members are sorted by cluster and cut into pieces. A thread folds each piece in order, and a
 * reduction by key folds the pieces. The centroid decides the representative, so its sums are
 * reduced as integers, whose order cannot matter. */
#pragma once

#include "core/kernel.h"
#include "space/distance.h"

enum {
    PIECE_MEMBERS = 16,
    SUM_LIMBS = 2, /* of a sum in fixed point */
    BOX_BINS = 32, /* in which a periodic axis is searched for a cluster's widest gap */
};

/* Columns of 8-byte values, with an entry for each piece, and for each cluster once reduced. */
typedef struct folded_columns {
    void *of_pieces, *of_clusters;
} folded_columns;

/* Along one axis a cluster's members are added as (value - origin) * scale, which is at most 1. */
typedef struct axis_frame {
    double origin, scale;
} axis_frame;

typedef struct summary_state {
    input_points given;
    column labels;
    const bitmap_word *in_cluster;
    distance_rule rule;

    void *keys; /* the members' labels */
    bool wide_keys;
    int32_t *rows;
    input_points members,
        placed; /* sorted, as they were given or wrapped, and as they are measured */

    bitmap_word *cluster_heads, *piece_heads;
    int32_t clusters, pieces;
    int32_t *piece_starts, *cluster_starts; /* each with one entry past the last */
    int32_t *piece_clusters, *nearest_rows;
    uint32_t *bins;        /* of each cluster and periodic axis, those with a member */
    axis_frame *frames;    /* of each cluster: its axes, and then its weights */
    folded_columns bounds; /* lower, then -upper, then the least of -|weight| */
    folded_columns sums;   /* each axis and then the weight, in limbs */
    folded_columns squares, nearest;
    input_points centres;
    column values; /* the one at hand, whose sums pass through `squares` */
    double *member_values;

    int64_t *out_cluster, *out_size;
    double *out_weight, *out_centroid, *out_lower, *out_upper, *out_radius;
    uint32_t *out_representative;
    double *out_sums, *out_means, *out_stds; /* of those values */
    double *out_axes, *out_box_centre, *out_extents;
    int64_t *out_offsets;
} summary_state;

#define SUMMARY_KERNEL_LIST(X)                                                                     \
    X(EACH, key_member, summary_state)                                                             \
    X(EACH, gather_sorted_member, summary_state)                                                   \
    X(MARK, begins_cluster, summary_state)                                                         \
    X(MARK, begins_piece, summary_state)                                                           \
    X(EACH, list_piece, summary_state)                                                             \
    X(EACH, bound_piece, summary_state)                                                            \
    X(EACH, frame_cluster, summary_state)                                                          \
    X(EACH, add_up_piece, summary_state)                                                           \
    X(EACH, centre_cluster, summary_state)                                                         \
    X(EACH, measure_piece, summary_state)                                                          \
    X(EACH, finish_piece, summary_state)                                                           \
    X(EACH, gather_value, summary_state)                                                           \
    X(EACH, add_up_values, summary_state)                                                          \
    X(EACH, average_values, summary_state)                                                         \
    X(EACH, add_up_deviations, summary_state)                                                      \
    X(EACH, finish_values, summary_state)                                                          \
    X(EACH, orient_cluster, summary_state)                                                         \
    X(EACH, bound_along_axes, summary_state)                                                       \
    X(EACH, finish_box, summary_state)                                                             \
    X(EACH, write_offset, summary_state)

typedef struct summary_kernels {
    SUMMARY_KERNEL_LIST(SHOAL_TYPED_FIELD)
} summary_kernels;

DECLARE_KERNELS(summary_kernels)

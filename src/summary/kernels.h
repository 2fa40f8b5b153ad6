/* Kernels that fold the pieces and finish the clusters, and the table of state.h. */
#pragma once

#include "primitives/launch.h"
#include "space/place.h"
#include "summary/boxes.h"
#include "summary/values.h"

/* A piece's sum is at most 16, and a cluster has under 2^28 pieces. */
#define SUM_LIMB_UNIT 0x1p31

SHOAL_FN void bound_piece(const summary_state *summary, int32_t piece) {
    const range members = members_of_piece(summary, piece);
    const int64_t axes = summary->members.dimensions;
    for (int32_t axis = 0; axis < axes; axis++) {
        const double period = period_of(summary, axis);
        double lower = INFINITY, upper = -INFINITY;
        uint32_t bins = 0;
        for (int32_t i = members.begin; i < members.end; i++) {
            const double value = input_value(&summary->members, i, axis);
            lower = SHOAL_MIN(lower, value);
            upper = SHOAL_MAX(upper, value);
            if (period < INFINITY)
                bins |= 1U << (int)(value / period * BOX_BINS) % BOX_BINS;
        }
        OF_PIECE(double, bounds, axis) = lower;
        OF_PIECE(double, bounds, axes + axis) = -upper;
        const int64_t at = summary->piece_clusters[piece] * axes + axis;
        if (bins && bins & ~racy_load(&summary->bins[at]))
            atomic_or(&summary->bins[at], bins);
    }
    double heaviest = 0;
    for (int32_t i = members.begin; i < members.end; i++)
        heaviest = SHOAL_MAX(heaviest, fabs(member_weight(summary, i)));
    OF_PIECE(double, bounds, 2 * axes) = -heaviest;
}

/* A power of two that brings twice this size to at most 1. */
SHOAL_FN double scale_for(double half_size) {
    enum { MANTISSA_BITS = 52 };
    const uint64_t bits = ordered_bits(SHOAL_MAX(half_size, 0x1p-1000));
    return 0.25 / from_ordered_bits(bits >> MANTISSA_BITS << MANTISSA_BITS);
}

/* The middle of the widest gap between members, or -1 if that is the one across the face. */
SHOAL_FN double cut_of(uint32_t bins, double period, double span) {
    double widest = period - span, cut = -1;
    for (; bins & (bins - 1); bins &= bins - 1) {
        const int begin = lowest_bit(bins) + 1, end = lowest_bit(bins & (bins - 1));
        if (period / BOX_BINS * (end - begin) > widest) {
            widest = period / BOX_BINS * (end - begin);
            cut = period / (2 * BOX_BINS) * (begin + end);
        }
    }
    return cut;
}

SHOAL_FN void frame_cluster(const summary_state *summary, int32_t cluster) {
    const int64_t axes = summary->members.dimensions;
    const int32_t first = summary->cluster_starts[cluster];
    axis_frame *frames = frames_of(summary, cluster);
    summary->out_cluster[cluster] = (int64_t)label_of_member(summary, first);
    summary->out_size[cluster] = summary->cluster_starts[cluster + 1] - first;
    for (int32_t axis = 0; axis < axes; axis++) {
        const double lower = OF_CLUSTER(double, bounds, axis),
                     upper = -OF_CLUSTER(double, bounds, axes + axis),
                     period = period_of(summary, axis);
        summary->out_lower[cluster * axes + axis] = lower;
        summary->out_upper[cluster * axes + axis] = upper;
        const double cut = period < INFINITY
                               ? cut_of(summary->bins[cluster * axes + axis], period, upper - lower)
                               : -1;
        frames[axis].origin = cut < 0 ? lower : cut;
        frames[axis].scale = scale_for(cut < 0 ? upper / 2 - lower / 2 : period / 2);
    }
    const axis_frame unit = {0, 1};
    for (int32_t axis = 0; axis < summary->placed.dimensions; axis++)
        if (uses_unit_vectors(summary->rule.metric))
            frames[axis] = unit;
    frames[summary->placed.dimensions].scale = scale_for(-OF_CLUSTER(double, bounds, 2 * axes) / 2);
}

SHOAL_FN void put_limbs(const summary_state *summary, int32_t piece, int64_t term, double sum) {
    const int64_t high = (int64_t)(sum * SUM_LIMB_UNIT);
    OF_PIECE(int64_t, sums, SUM_LIMBS *term) = high;
    OF_PIECE(int64_t, sums, SUM_LIMBS *term + 1) =
        (int64_t)((sum * SUM_LIMB_UNIT - (double)high) * SUM_LIMB_UNIT);
}

SHOAL_FN double sum_of_limbs(const summary_state *summary, int32_t cluster, int64_t term) {
    return ((double)OF_CLUSTER(int64_t, sums, SUM_LIMBS *term) +
            (double)OF_CLUSTER(int64_t, sums, SUM_LIMBS *term + 1) / SUM_LIMB_UNIT) /
           SUM_LIMB_UNIT;
}

SHOAL_FN void add_up_piece(const summary_state *summary, int32_t piece) {
    const range members = members_of_piece(summary, piece);
    const int32_t axes = summary->placed.dimensions;
    const axis_frame *frames = frames_of(summary, summary->piece_clusters[piece]);
    const double per_weight = frames[axes].scale;
    for (int32_t axis = 0; axis < axes; axis++) {
        const axis_frame frame = frames[axis];
        const double period = period_of(summary, axis);
        const double turn = period < INFINITY ? period * frame.scale : 0;
        double sum = 0;
        for (int32_t i = members.begin; i < members.end; i++) {
            const double half = input_value(&summary->placed, i, axis) / 2 - frame.origin / 2;
            const double offset = half * frame.scale * 2; /* halves cannot overflow */
            sum += (offset < 0 ? offset + turn : offset) * (member_weight(summary, i) * per_weight);
        }
        put_limbs(summary, piece, axis, sum);
    }
    double weight = 0;
    for (int32_t i = members.begin; i < members.end; i++)
        weight += member_weight(summary, i) * per_weight;
    put_limbs(summary, piece, axes, weight);
}

SHOAL_FN void centre_cluster(const summary_state *summary, int32_t cluster) {
    const int32_t axes = summary->placed.dimensions;
    const shoal_metric metric = summary->rule.metric;
    const axis_frame *frames = frames_of(summary, cluster);
    const double weight = sum_of_limbs(summary, cluster, axes);
    double *centre = (double *)input_address(&summary->centres, cluster, 0), squares = 0;
    summary->out_weight[cluster] = weight / frames[axes].scale;
    for (int32_t axis = 0; axis < axes; axis++) {
        const double mean = sum_of_limbs(summary, cluster, axis) / weight;
        const double value = 2 * (frames[axis].origin / 2 + mean / 2 / frames[axis].scale);
        centre[axis] = weight == 0 ? NAN : wrap_into(period_of(summary, axis), value);
        squares += centre[axis] * centre[axis];
    }
    for (int32_t axis = 0; axis < axes && uses_unit_vectors(metric) && squares > 0; axis++)
        centre[axis] /= sqrt(squares);
    if (is_spherical(metric)) {
        const double unit = has_degrees(metric) ? RADIANS_PER_DEGREE : 1;
        const int up = latitude_axis(metric);
        const double east = squares > 0 ? atan2(centre[1], centre[0]) / unit : NAN;
        double *angles = summary->out_centroid + (int64_t)cluster * 2;
        angles[up] = squares > 0 ? atan2(centre[2], hypot(centre[0], centre[1])) / unit : NAN;
        angles[1 - up] = metric == SHOAL_METRIC_SKY && squares > 0 ? wrap_into(360, east) : east;
    }
}

/* Without a centroid, all members are equally far from it. */
SHOAL_FN void measure_piece(const summary_state *summary, int32_t piece) {
    const range members = members_of_piece(summary, piece);
    const int32_t cluster = summary->piece_clusters[piece];
    const shoal_metric metric = summary->rule.metric;
    double squares = 0, least = INFINITY;
    int32_t nearest = members.begin;
    for (int32_t i = members.begin; i < members.end; i++) {
        const double measure =
            measure_between(&summary->rule, &summary->placed, i, &summary->centres, cluster);
        const double distance = metric == SHOAL_METRIC_EUCLIDEAN ? 0 : distance_of(metric, measure);
        squares += member_weight(summary, i) *
                   (metric == SHOAL_METRIC_EUCLIDEAN ? measure : distance * distance);
        nearest = choose(measure < least, i, nearest);
        least = measure < least ? measure : least;
    }
    OF_PIECE(double, squares, 0) = squares;
    OF_PIECE(double, nearest, 0) = least;
    summary->nearest_rows[piece] = summary->rows[nearest];
}

SHOAL_FN void finish_piece(const summary_state *summary, int32_t piece) {
    const int32_t cluster = summary->piece_clusters[piece];
    const uint32_t row = (uint32_t)summary->nearest_rows[piece];
    if (OF_PIECE(double, nearest, 0) == OF_CLUSTER(double, nearest, 0) &&
        row < racy_load(&summary->out_representative[cluster]))
        atomic_min(&summary->out_representative[cluster], row);
    const double weight = summary->out_weight[cluster];
    if (summary->piece_starts[piece] == summary->cluster_starts[cluster])
        summary->out_radius[cluster] =
            weight == 0 ? NAN : sqrt(OF_CLUSTER(double, squares, 0) / weight);
}

SUMMARY_KERNEL_LIST(SHOAL_TYPED_LAUNCHER)

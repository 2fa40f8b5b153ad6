/* Kernels for the oriented boxes. A sample of a cluster gives the axes, and all of it the sides. */
#pragma once

#include "space/place.h"
#include "summary/pieces.h"
#include "summary/turning.h"

SHOAL_FN axis_frame *frames_of(const summary_state *summary, int32_t cluster) {
    return summary->frames + cluster * ((int64_t)summary->placed.dimensions + 1);
}

/* In a periodic box, the cluster is cut open where it is for its centroid. */
SHOAL_FN double unwrapped_value(const summary_state *summary, int32_t cluster, int32_t i,
                                int axis) {
    const double value = input_value(&summary->members, i, axis), period = period_of(summary, axis);
    return period < INFINITY && value < frames_of(summary, cluster)[axis].origin ? value + period
                                                                                 : value;
}

/* From the cluster's first member. */
SHOAL_FN void offset_of_member(const summary_state *summary, int32_t cluster, int32_t i,
                               double offset[BOX_AXES]) {
    for (int axis = 0; axis < BOX_AXES; axis++)
        offset[axis] =
            axis < summary->members.dimensions
                ? unwrapped_value(summary, cluster, i, axis) -
                      unwrapped_value(summary, cluster, summary->cluster_starts[cluster], axis)
                : 0;
}

SHOAL_FN void sample_cluster(const summary_state *summary, int32_t cluster, point_sample *sample) {
    const int32_t first = summary->cluster_starts[cluster],
                  size = summary->cluster_starts[cluster + 1] - first;
    double scale = INFINITY, offset[BOX_AXES];
    sample->count = SHOAL_MIN(size, MOST_SAMPLED);
    sample->dimensions = summary->members.dimensions;
    for (int axis = 0; axis < sample->dimensions; axis++)
        scale = SHOAL_MIN(scale, frames_of(summary, cluster)[axis].scale);
    for (int64_t k = 0; k < sample->count; k++) {
        /* Scattered within its share, so that no period of a scan shows. */
        const int64_t begin = k * size / sample->count, end = (k + 1) * size / sample->count;
        offset_of_member(
            summary, cluster,
            first + (int32_t)(begin + (uint32_t)mix_bits((uint64_t)k) % (uint32_t)(end - begin)),
            offset);
        for (int axis = 0; axis < BOX_AXES; axis++)
            sample->at[k][axis] = (float)(offset[axis] * scale);
    }
}

SHOAL_FN double *axes_of(const summary_state *summary, int32_t cluster) {
    const int64_t dimensions = summary->members.dimensions;
    return summary->out_axes + cluster * dimensions * dimensions;
}

SHOAL_FN box_axes load_axes(const summary_state *summary, int32_t cluster) {
    const int dimensions = summary->members.dimensions;
    box_axes axes = {{{0}}};
    for (int k = 0; k < dimensions * dimensions; k++)
        axes.rows[k / dimensions][k % dimensions] = axes_of(summary, cluster)[k];
    return axes;
}

SHOAL_FN void store_axes(const summary_state *summary, int32_t cluster, const box_axes *axes) {
    const int dimensions = summary->members.dimensions;
    for (int k = 0; k < dimensions * dimensions; k++)
        axes_of(summary, cluster)[k] = axes->rows[k / dimensions][k % dimensions] + 0.0;
}

SHOAL_FN void orient_cluster(const summary_state *summary, int32_t cluster) {
    point_sample sample;
    sample_cluster(summary, cluster, &sample);
    const box_axes axes = fitting_axes(&sample);
    store_axes(summary, cluster, &axes);
}

SHOAL_FN void bound_along_axes(const summary_state *summary, int32_t piece) {
    const range members = members_of_piece(summary, piece);
    const int32_t cluster = summary->piece_clusters[piece],
                  dimensions = summary->members.dimensions;
    const box_axes axes = load_axes(summary, cluster);
    double lower[BOX_AXES] = {INFINITY, INFINITY, INFINITY},
           upper[BOX_AXES] = {-INFINITY, -INFINITY, -INFINITY};
    for (int32_t i = members.begin; i < members.end; i++) {
        double offset[BOX_AXES];
        offset_of_member(summary, cluster, i, offset);
        for (int axis = 0; axis < BOX_AXES; axis++) {
            const double value = along_axis(axes.rows[axis], offset);
            lower[axis] = SHOAL_MIN(lower[axis], value);
            upper[axis] = SHOAL_MAX(upper[axis], value);
        }
    }
    for (int axis = 0; axis < SHOAL_MIN(dimensions, BOX_AXES); axis++) {
        OF_PIECE(double, bounds, axis) = lower[axis];
        OF_PIECE(double, bounds, dimensions + axis) = -upper[axis];
    }
}

/* Each axis has its greatest part positive, but for the last, which makes them right-handed. */
SHOAL_FN void choose_signs(box_axes *axes, int dimensions) {
    for (int axis = 0; axis < dimensions - 1; axis++) {
        double *row = axes->rows[axis], greatest = 0;
        for (int k = 0; k < BOX_AXES; k++)
            greatest = fabs(row[k]) > fabs(greatest) ? row[k] : greatest;
        for (int k = 0; k < BOX_AXES; k++)
            row[k] *= copysign(1.0, greatest);
    }
    const double up[BOX_AXES] = {0, 0, 1};
    const double *first = dimensions == 2 ? up : axes->rows[0],
                 *second = axes->rows[dimensions == BOX_AXES];
    for (int k = 0; k < BOX_AXES && dimensions > 1; k++)
        axes->rows[dimensions - 1][k] = first[(k + 1) % BOX_AXES] * second[(k + 2) % BOX_AXES] -
                                        first[(k + 2) % BOX_AXES] * second[(k + 1) % BOX_AXES];
}

SHOAL_FN void finish_box(const summary_state *summary, int32_t cluster) {
    const int dimensions = SHOAL_MIN(summary->members.dimensions, BOX_AXES);
    const box_axes axes = load_axes(summary, cluster);
    double sides[BOX_AXES] = {0}, centre[BOX_AXES] = {0};
    for (int axis = 0; axis < dimensions; axis++) {
        const double lower = OF_CLUSTER(double, bounds, axis),
                     upper = -OF_CLUSTER(double, bounds, dimensions + axis);
        sides[axis] = upper - lower;
        for (int k = 0; k < BOX_AXES; k++)
            centre[k] += (lower + upper) / 2 * axes.rows[axis][k];
    }
    box_axes sorted = {{{0}}};
    for (int axis = 0; axis < dimensions; axis++) {
        int rank = 0;
        for (int other = 0; other < dimensions; other++)
            rank += sides[other] > sides[axis] || (sides[other] == sides[axis] && other < axis);
        memcpy(sorted.rows[rank], axes.rows[axis], sizeof axes.rows[axis]);
        summary->out_extents[(int64_t)cluster * dimensions + rank] = sides[axis];
        summary->out_box_centre[(int64_t)cluster * dimensions + axis] =
            wrap_into(period_of(summary, axis),
                      unwrapped_value(summary, cluster, summary->cluster_starts[cluster], axis) +
                          centre[axis]);
    }
    choose_signs(&sorted, dimensions);
    store_axes(summary, cluster, &sorted);
}

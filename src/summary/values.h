/* Kernels for the caller's columns of values, one at a time, and for the lists of members. */
#pragma once

#include "summary/pieces.h"

SHOAL_FN void gather_value(const summary_state *summary, int32_t i) {
    summary->member_values[i] = column_real(&summary->values, summary->rows[i]);
}

SHOAL_FN void add_up_values(const summary_state *summary, int32_t piece) {
    const range members = members_of_piece(summary, piece);
    double sum = 0;
    for (int32_t i = members.begin; i < members.end; i++)
        sum += member_weight(summary, i) * summary->member_values[i];
    OF_PIECE(double, squares, 0) = sum;
}

SHOAL_FN void average_values(const summary_state *summary, int32_t cluster) {
    const double sum = OF_CLUSTER(double, squares, 0), weight = summary->out_weight[cluster];
    summary->out_sums[cluster] = sum;
    summary->out_means[cluster] = weight == 0 ? NAN : sum / weight;
}

/* About the mean, so that nothing cancels. */
SHOAL_FN void add_up_deviations(const summary_state *summary, int32_t piece) {
    const range members = members_of_piece(summary, piece);
    const double mean = summary->out_means[summary->piece_clusters[piece]];
    double squares = 0;
    for (int32_t i = members.begin; i < members.end; i++) {
        const double deviation = summary->member_values[i] - mean;
        squares += member_weight(summary, i) * (deviation * deviation);
    }
    OF_PIECE(double, squares, 0) = squares;
}

SHOAL_FN void finish_values(const summary_state *summary, int32_t cluster) {
    summary->out_stds[cluster] =
        sqrt(OF_CLUSTER(double, squares, 0) / summary->out_weight[cluster]);
}

/* For each cluster, and one more. */
SHOAL_FN void write_offset(const summary_state *summary, int32_t cluster) {
    summary->out_offsets[cluster] = summary->cluster_starts[cluster];
}

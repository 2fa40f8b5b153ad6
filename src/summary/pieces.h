/* Kernels that put the members in the order of their clusters, and cut them into pieces. */
#pragma once

#include "primitives/key_table/key_table.h"
#include "summary/state.h"

SHOAL_FN uint64_t label_of_member(const summary_state *summary, int32_t i) {
    return summary->wide_keys ? ((const uint64_t *)summary->keys)[i]
                              : ((const uint32_t *)summary->keys)[i];
}

SHOAL_FN void key_member(const summary_state *summary, int32_t row) {
    if (!is_marked(summary->in_cluster, row))
        return;
    const int32_t i = rank_of(summary->in_cluster, row);
    const uint64_t label = (uint64_t)column_integer(&summary->labels, row);
    if (summary->wide_keys)
        ((uint64_t *)summary->keys)[i] = label;
    else
        ((uint32_t *)summary->keys)[i] = (uint32_t)label;
    summary->rows[i] = row;
}

SHOAL_FN void gather_sorted_member(const summary_state *summary, int32_t i) {
    enum { LOOK_AHEAD = 24 };
    const input_points *given = &summary->given, *members = &summary->members;
    if (i < members->count - LOOK_AHEAD)
        prefetch(input_address(given, summary->rows[i + LOOK_AHEAD], 0));
    const int32_t row = summary->rows[i];
    for (int32_t axis = 0; axis < given->dimensions; axis++)
        if (given->is_float64)
            *(double *)input_address(members, i, axis) = *(double *)input_address(given, row, axis);
        else
            *(float *)input_address(members, i, axis) = *(float *)input_address(given, row, axis);
    if (given->weights.data)
        ((double *)members->weights.data)[i] = column_real(&given->weights, row);
}

SHOAL_FN bool begins_cluster(const summary_state *summary, int32_t i) {
    return i == 0 || label_of_member(summary, i) != label_of_member(summary, i - 1);
}

SHOAL_FN bool begins_piece(const summary_state *summary, int32_t i) {
    return i % PIECE_MEMBERS == 0 || is_marked(summary->cluster_heads, i);
}

/* For each word of the bitmaps. */
SHOAL_FN void list_piece(const summary_state *summary, int32_t word) {
    int32_t piece = summary->piece_heads[word].rank;
    for (uint32_t heads = summary->piece_heads[word].bits; heads; heads &= heads - 1, piece++) {
        const int32_t i = word * WORD_BITS + lowest_bit(heads);
        const int32_t cluster = run_of(summary->cluster_heads, i);
        summary->piece_starts[piece] = i;
        summary->piece_clusters[piece] = cluster;
        if (is_marked(summary->cluster_heads, i))
            summary->cluster_starts[cluster] = i;
    }
    if (word == 0)
        summary->piece_starts[summary->pieces] = summary->cluster_starts[summary->clusters] =
            summary->members.count;
}

SHOAL_FN range members_of_piece(const summary_state *summary, int32_t piece) {
    const range members = {summary->piece_starts[piece], summary->piece_starts[piece + 1]};
    return members;
}

#define OF_PIECE(type, columns, column)                                                            \
    ((type *)summary->columns.of_pieces)[(int64_t)(column) * summary->pieces + piece]
#define OF_CLUSTER(type, columns, column)                                                          \
    ((type *)summary->columns.of_clusters)[(int64_t)(column) * summary->clusters + cluster]

SHOAL_FN double member_weight(const summary_state *summary, int32_t i) {
    return summary->members.weights.data ? ((const double *)summary->members.weights.data)[i] : 1;
}

SHOAL_FN double period_of(const summary_state *summary, int32_t axis) {
    return summary->rule.periods ? summary->rule.periods[axis] : INFINITY;
}

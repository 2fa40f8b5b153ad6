/* Cutting, numbering and predicting, and the table of state.h. */
#pragma once

#include "hdbscan/select/choose.h"
#include "hdbscan/select/stability.h"

/* The highest node over this one that is at most eps high, as this one is. */
SHOAL_FN int32_t last_within(const dendrogram *tree, int32_t node, double eps) {
    while (tree->heights[tree->chain_ends[node]] <= eps) {
        const int32_t end = tree->chain_ends[node];
        node = tree->parents[end];
        if (tree->heights[node] > eps)
            return end;
    }
    for (int32_t beyond = tree->chain_ends[node]; beyond - node > 1;) {
        const int32_t middle = node + (beyond - node) / 2;
        if (tree->heights[middle] <= eps)
            node = middle;
        else
            beyond = middle;
    }
    return node;
}

SHOAL_FN void cut_point(const cut_state *cut, int32_t row) {
    const dendrogram *tree = &cut->tree;
    const int32_t first = tree->first_nodes[row];
    int32_t label = NOISE;
    if (first != NO_NODE && tree->heights[first] <= cut->eps) {
        const int32_t node = last_within(tree, first, cut->eps);
        label = tree->sizes[node] >= cut->min_size ? node : NOISE;
    } else if (tree->core_distances[row] <= cut->eps && cut->min_size == 1) {
        label = ALONE;
    }
    cut->numbers.labels[row] = label;
    if (label >= 0)
        lower_word(&cut->numbers.lowest[label], (uint32_t)row);
}

SHOAL_FN bool is_first_member(const numbering *numbers, int32_t row) {
    const int32_t label = numbers->labels[row];
    return label == ALONE || (label >= 0 && numbers->lowest[label] == (uint32_t)row);
}

SHOAL_FN void number_member(const numbering *numbers, int32_t row) {
    const int32_t label = numbers->labels[row];
    if (label != NOISE)
        numbers->labels[row] =
            rank_of(numbers->firsts, label == ALONE ? (uint32_t)row : numbers->lowest[label]);
}

/* The query counts itself. Its row ascends, so the first of equals is the nearer, then the lower.
 */
SHOAL_FN int32_t label_of_query(const hang_state *hang, int32_t query) {
    const int32_t *indices = hang->indices + (int64_t)query * hang->k;
    const double *distances = hang->distances + (int64_t)query * hang->k;
    if (distances[0] == 0)
        return (int32_t)SHOAL_MAX(column_integer(&hang->labels, indices[0]), (int64_t)NOISE);
    const int64_t others = hang->min_samples - 1;
    const double core = others == 0 ? 0 : others > hang->k ? INFINITY : distances[others - 1];
    double least = INFINITY;
    int64_t label = NOISE;
    for (int32_t at = 0; at < hang->k && indices[at] >= 0; at++) {
        const double its_core = column_real(&hang->core_distances, indices[at]),
                     height = SHOAL_MAX(SHOAL_MAX(core, its_core), distances[at]);
        label = height < least ? column_integer(&hang->labels, indices[at]) : label;
        least = SHOAL_MIN(height, least);
    }
    return label >= 0 && least <= column_real(&hang->limits, label) ? (int32_t)label : NOISE;
}

SHOAL_FN void hang_query(const hang_state *hang, int32_t query) {
    hang->predicted[query] = label_of_query(hang, query);
}

SELECT_KERNEL_LIST(SHOAL_TYPED_LAUNCHER)

#define SELECT_KERNEL_TABLE {SELECT_KERNEL_LIST(SHOAL_TYPED_ENTRY)}

/* Kernels that list the pairs of a graph in compressed rows. */
#pragma once

#include "graph/state.h"
#include "primitives/csr/entries.h"
#include "primitives/csr/sort_row.h"

SHOAL_FN void list_row(const pair_state *pairs, int32_t row) {
    const csr_state *graph = &pairs->graph;
    for (int64_t entry = first_entry_of_lane(graph, row), end = row_begin(graph, row + 1);
         entry < end; entry += LANES) {
        pairs->sources[entry] = row;
        pairs->targets[entry] = entry_at(graph, entry);
    }
}

SHOAL_FN bool row_has(const csr_state *graph, int32_t row, int32_t neighbor) {
    int64_t begin = row_begin(graph, row), end = row_begin(graph, row + 1);
    while (begin < end) {
        const int64_t middle = (begin + end) / 2;
        if (entry_at(graph, middle) == neighbor)
            return true;
        if (entry_at(graph, middle) < neighbor)
            begin = middle + 1;
        else
            end = middle;
    }
    return false;
}

/* Without targets it only counts. A pair that both ends store is left to the lower. */
SHOAL_FN void gather_pairs(const pair_state *pairs, int32_t row) {
    const csr_state *graph = &pairs->graph;
    for (int64_t entry = first_entry_of_lane(graph, row), end = row_begin(graph, row + 1);
         entry < end; entry += LANES) {
        const int32_t other = entry_at(graph, entry), lower = SHOAL_MIN(row, other);
        if (other == row || (other < row && row_has(graph, other, row)))
            continue;
        if (pairs->targets)
            pairs->targets[pairs->offsets[lower] + atomic_add(&pairs->counts[lower], 1)] =
                SHOAL_MAX(row, other);
        else
            atomic_add64((uint64_t *)&pairs->offsets[lower], 1);
    }
}

SHOAL_FN void finish_pairs(const pair_state *pairs, int32_t row) {
    const int64_t first = pairs->offsets[row], end = pairs->offsets[row + 1];
    sort_by_network(pairs->targets + first, true, end - first);
    for (int64_t pair = first + own_lane(); pair < end; pair += LANES)
        pairs->sources[pair] = row;
}

SHOAL_WARP(list_row, pair_state)
SHOAL_WARP(gather_pairs, pair_state)
SHOAL_WARP(finish_pairs, pair_state)

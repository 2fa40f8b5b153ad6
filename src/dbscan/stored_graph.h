/* Kernels that take the neighbours from the caller's graph. */
#pragma once

#include "dbscan/state.h"
#include "neighbors/pairs.h"
#include "primitives/csr/entries.h"

SHOAL_FN void count_stored_row(const stored_state *stored, int32_t row) {
    const csr_state *graph = &stored->graph;
    enum { MOST_IN_A_LANE = (INT32_MAX - 1) / LANES };
    int32_t others = 0;
    for (int64_t entry = first_entry_of_lane(graph, row), end = row_begin(graph, row + 1);
         entry < end; entry += LANES)
        others += entry_at(graph, entry) != row && others < MOST_IN_A_LANE;
    others = sum_of_lanes(others);
    if (own_lane() == 0)
        stored->search.counts[row] = 1 + others;
}

SHOAL_FN void weigh_stored_row(const stored_state *stored, int32_t row) {
    const csr_state *graph = &stored->graph;
    int128 others = 0;
    for (int64_t entry = first_entry_of_lane(graph, row), end = row_begin(graph, row + 1);
         entry < end; entry += LANES)
        if (entry_at(graph, entry) != row)
            others += point_weight(&stored->search, entry_at(graph, entry));
    if (others != 0)
        add_to_sum(&stored->search.sums[row], others);
}

SHOAL_FN void use_stored_row(const stored_state *stored, int32_t row) {
    const csr_state *graph = &stored->graph;
    for (int64_t entry = first_entry_of_lane(graph, row), end = row_begin(graph, row + 1);
         entry < end; entry += LANES)
        if (pair_matters(&stored->search, row, entry_at(graph, entry)))
            use_pair(&stored->search, row, entry_at(graph, entry));
}

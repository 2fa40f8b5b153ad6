/* Reading a graph's rows, each by all lanes of a warp. */
#pragma once

#include "primitives/csr/state.h"
#include "primitives/launch.h"

SHOAL_FN int64_t row_begin(const csr_state *graph, int64_t row) {
    return column_integer(&graph->offsets, row);
}

SHOAL_FN int32_t entry_at(const csr_state *graph, int64_t entry) {
    return (int32_t)column_integer(&graph->neighbors, entry);
}

SHOAL_FN int64_t first_entry_of_lane(const csr_state *graph, int64_t row) {
    return row_begin(graph, row) + own_lane();
}

/* The kernel of state.h. */
#pragma once

#include "primitives/csr/entries.h"

SHOAL_FN void check_stored_row(const csr_state *graph, int32_t row) {
    const int64_t begin = row_begin(graph, row), end = row_begin(graph, row + 1);
    if (begin < 0 || end < begin || end > graph->entries || (row == 0 && begin != 0) ||
        (row == graph->rows - 1 && end != graph->entries)) {
        atomic_min64(graph->fault, fault_at(row, SHOAL_FAULT_LENGTH));
        return;
    }
    for (int64_t entry = begin + own_lane(); entry < end; entry += LANES)
        if ((uint64_t)column_integer(&graph->neighbors, entry) >= (uint64_t)graph->points)
            atomic_min64(graph->fault, fault_at(row, SHOAL_FAULT_NODE));
        else if (graph->must_ascend && entry > begin &&
                 entry_at(graph, entry) <= entry_at(graph, entry - 1))
            atomic_min64(graph->fault, fault_at(row, SHOAL_FAULT_UNSORTED));
}

SHOAL_WARP(check_stored_row, csr_state)

/* The kernel that counts a graph's nodes. */
#pragma once

#include "graph/edge_steps.h"

SHOAL_FN void find_last_node(const node_search *search, int32_t batch, int lane) {
    const int64_t begin = (int64_t)batch * EDGE_BATCH;
    const int64_t end = SHOAL_MIN(begin + EDGE_BATCH, search->graph.edges.count);
    int32_t greatest = 0;
    for (int64_t edge = begin + lane; edge < end; edge += TEAM_SIZE) {
        const edge_ends ends = read_edge(&search->graph, edge);
        greatest = SHOAL_MAX(greatest, SHOAL_MAX(ends.source, ends.target));
    }
    team_min64(search->inverted_count, ~((uint64_t)greatest + 1));
}

SHOAL_TEAM(find_last_node, node_search)

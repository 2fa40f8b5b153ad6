/* The components of a graph so small that a thread has at most one edge and one batch of nodes.
 *
 * Its time is all in waiting, for memory or for other blocks. So a thread keeps its share in
 * registers, and blocks meet only before and after linking. What they tell each other later is
 * PENDING until it is written, and needs no barrier. */
#pragma once

#include "graph/edge_steps.h"

enum { BLOCK_WORDS = BATCH * PROGRAM_WARPS, PENDING = -1 };

typedef struct node_share {
    int32_t length;     /* of a whole share */
    int32_t begin, end; /* of this block's */
} node_share;

/* A node's word in the bitmap of roots, for moving its marks and its rank as one. */
SHOAL_FN int64_t *whole_word(const components_state *state, uint32_t node) {
    return (int64_t *)&state->roots[node / WORD_BITS];
}

/* Each of a block's first threads has one. */
SHOAL_FN void post_word(const components_state *state, node_share own, int64_t word) {
    const int32_t node = own.begin + threadIdx.x * WORD_BITS;
    if (node < own.end)
        *(volatile int64_t *)whole_word(state, node) = word;
}

SHOAL_FN void open_share(runner *run, const components_state *state, node_share own) {
    for (int32_t node = own.begin + threadIdx.x; node < own.end; node += PROGRAM_THREADS)
        state->parent[node] = node;
    post_word(state, own, PENDING);
    if (threadIdx.x == 0)
        run->block_totals[blockIdx.x] = PENDING;
}

/* Marks the block's roots, ranks them from zero, and says how many there are. */
SHOAL_FN void post_roots(runner *run, const components_state *state, node_share own) {
    __shared__ uint32_t marks[BLOCK_WORDS];
    bool marked[BATCH];
    SHOAL_UNROLL
    for (int k = 0; k < BATCH; k++) {
        const int32_t node = own.begin + k * BATCH_STRIDE + threadIdx.x;
        marked[k] = node < own.end && state->parent[node] == node;
    }
    SHOAL_UNROLL
    for (int k = 0; k < BATCH; k++) {
        const uint32_t bits = __ballot_sync(ALL_LANES, marked[k]);
        if (threadIdx.x % WARP_SIZE == 0)
            marks[k * PROGRAM_WARPS + threadIdx.x / WARP_SIZE] = bits;
    }
    __syncthreads();
    if (threadIdx.x >= BLOCK_WORDS)
        return;
    int32_t of_warps_before = 0;
    for (int word = threadIdx.x % WARP_SIZE; word < threadIdx.x; word += WARP_SIZE)
        of_warps_before += count_bits(marks[word]);
    const uint32_t bits = marks[threadIdx.x];
    const int32_t through = sum_of_lanes(of_warps_before) + sum_through_lane(count_bits(bits));
    post_word(state, own, (int64_t)(through - count_bits(bits)) << WORD_BITS | bits);
    if (threadIdx.x == BLOCK_WORDS - 1)
        ((volatile int32_t *)run->block_totals)[blockIdx.x] = through;
}

/* Replaces the roots by their ranks among all, and returns how many there are. */
SHOAL_FN int32_t rank_roots(runner *run, const components_state *state, node_share own,
                            int32_t roots[BATCH]) {
    __shared__ int32_t before_block[MAX_PROGRAM_BLOCKS];
    int32_t of_block = threadIdx.x < gridDim.x ? PENDING : 0, total;
    while (of_block == PENDING)
        of_block = ((volatile int32_t *)run->block_totals)[threadIdx.x];
    __syncwarp();
    before_block[threadIdx.x] = scan_block(of_block, &total);
    __syncthreads();

    int64_t words[BATCH];
    SHOAL_UNROLL
    for (int k = 0; k < BATCH; k++) /* through L1, as many threads want the same ones */
        words[k] = *whole_word(state, roots[k]);
    SHOAL_UNROLL
    for (int k = 0; k < BATCH; k++) {
        while (words[k] == PENDING)
            words[k] = *(volatile int64_t *)whole_word(state, roots[k]);
        const bitmap_word word = {(uint32_t)words[k], (int32_t)(words[k] >> WORD_BITS)};
        roots[k] = before_block[(uint32_t)roots[k] / own.length] +
                   rank_of(&word, (uint32_t)roots[k] % WORD_BITS);
    }
    return total;
}

/* Returns false, with nothing done, if the graph is not one for this. */
SHOAL_FN bool label_small_graph(runner *run, const components_state *state) {
    const graph_input *graph = &state->graph;
    const int32_t threads = gridDim.x * PROGRAM_THREADS, nodes = graph->nodes;
    if (graph->edges.count > threads || nodes == 0 || nodes > BATCH * threads || is_dense(graph) ||
        graph->pauses || graph->first_edge > 0)
        return false;
    const int32_t edge = (int32_t)thread_number();
    const unchecked_edge ids =
        edge < graph->edges.count ? load_edge(&graph->edges, edge) : unchecked_edge{};
    node_share own = {whole_warps(((uint32_t)nodes + gridDim.x - 1) / gridDim.x)};
    own.begin = blockIdx.x * own.length;
    own.end = min(own.begin + own.length, nodes);
    open_share(run, state, own);
    uint32_t *blocks_ended = (uint32_t *)&run->block_totals[MAX_PROGRAM_BLOCKS];
    if (is_leader(run))
        *blocks_ended = 0;
    meet();

    /* All edges start at once, so no earlier work could be found by looking first. */
    const edge_ends ends = check_edge(graph, edge, ids);
    unite_unseen(state->parent, start_of_chain(ALL_LANES, ends.source, ends.target), ends.target);
    meet();

    const uint64_t fault = threadIdx.x == 0 ? *graph->frame.fault : NO_FAULT;
    const int32_t first = own.begin + threadIdx.x;
    int32_t roots[BATCH];
    post_roots(run, state, own);
    jump_to_roots(state->parent, first, own.end, roots);
    const int32_t components = rank_roots(run, state, own, roots);
    SHOAL_UNROLL
    for (int k = 0; k < BATCH; k++)
        if (first + k * BATCH_STRIDE < own.end)
            state->labels[first + k * BATCH_STRIDE] = roots[k];
    if (is_last_to_end(blocks_ended))
        send_report(&graph->frame, components, fault);
    return true;
}

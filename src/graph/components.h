/* The program that labels connected components. */
#pragma once

#include "graph/edge_steps.h"

#ifdef __CUDACC__
#include "graph/cuda_small.cuh"
#else
/* Only a GPU gains by a way of its own. */
SHOAL_FN bool label_small_graph(runner *run, const components_state *state) {
    (void)run, (void)state;
    return false;
}
#endif

enum {
    EDGES_AHEAD = 16, /* a CPU prefetches the parents of this edge */
    /* A giant is looked for after samples of one edge to every 64, 16 and 4 nodes and to each,
     * which is enough for a random graph to have one. */
    NODES_PER_FIRST_SAMPLE = 64,
    SAMPLE_GROWTH = 4,
    VOTES_FOR_A_GIANT = PROBES / 8,
};

SHOAL_FN void make_singleton(const components_state *state, int64_t node) {
    state->parent[node] = (int32_t)node;
}

SHOAL_FN void link_edge(const components_state *state, int64_t edge) {
    const graph_input *graph = &state->graph;
    const uint32_t lanes = lanes_in_step();
    for (int end = 0; end < 2 && edge + EDGES_AHEAD < graph->edges.count; end++)
        prefetch(state->parent + SHOAL_MIN(node_of_edge(&graph->edges, edge + EDGES_AHEAD, end),
                                           (uint64_t)graph->nodes));
    link_ends(state->parent, lanes, read_edge(graph, edge));
}

/* ---- A giant component ----
 * Most edges of a dense graph have an end in one giant set. A bitmap says which nodes are known to
 * belong to it, and such an edge only marks its other end. The marked sets are joined last. */

SHOAL_FN void probe_end(const components_state *state, int64_t probe) {
    const graph_input *graph = &state->graph;
    const edge_ends ends = read_edge(graph, (probe + 1) * (graph->edges.count - 1) / PROBES);
    state->giant->probed[probe] = find_root(state->parent, probe % 2 ? ends.source : ends.target);
    if (probe == 0)
        state->giant->vote = UINT64_MAX;
}

SHOAL_FN void count_votes(const components_state *state, int64_t probe) {
    const int32_t *probed = state->giant->probed;
    uint64_t votes = 0;
    for (int other = 0; other < PROBES; other++)
        votes += probed[other] == probed[probe];
    atomic_min64(&state->giant->vote, ~votes << 32 | (uint32_t)probed[probe]);
}

SHOAL_FN void clear_giant_word(const components_state *state, int64_t word) {
    state->in_giant[word] = 0;
}

SHOAL_FN bool is_in_giant(const components_state *state, int32_t node) {
    return racy_load(&state->in_giant[(uint32_t)node / WORD_BITS]) >> (uint32_t)node % WORD_BITS &
           1;
}

SHOAL_FN void add_to_giant(const components_state *state, int32_t node) {
    atomic_or(&state->in_giant[(uint32_t)node / WORD_BITS], 1U << (uint32_t)node % WORD_BITS);
}

SHOAL_FN void seed_giant(const components_state *state, int64_t first, int64_t end) {
    int32_t roots[BATCH];
    jump_to_roots(state->parent, first, end, roots);
    SHOAL_UNROLL
    for (int k = 0; k < BATCH; k++)
        if (first + k * BATCH_STRIDE < end && roots[k] == (int32_t)state->giant->root)
            add_to_giant(state, (int32_t)first + k * BATCH_STRIDE);
}

SHOAL_FN void spread_along_edge(const components_state *state, int64_t edge) {
    const edge_ends ends = read_edge(&state->graph, edge);
    const bool has_source = is_in_giant(state, ends.source),
               has_target = is_in_giant(state, ends.target);
    if (has_source != has_target)
        add_to_giant(state, has_source ? ends.target : ends.source);
    else if (!has_source)
        unite_unseen(state->parent, ends.source, ends.target);
}

/* The lowest marked root will be the giant's. */
SHOAL_FN void spread_to_root(const components_state *state, int64_t first, int64_t end) {
    int32_t roots[BATCH];
    jump_to_roots(state->parent, first, end, roots);
    SHOAL_UNROLL
    for (int k = 0; k < BATCH; k++) {
        const int64_t node = first + k * BATCH_STRIDE;
        if (node >= end || !is_in_giant(state, (int32_t)node))
            continue;
        if (!is_in_giant(state, roots[k]))
            add_to_giant(state, roots[k]);
        if ((uint64_t)roots[k] < racy_load(&state->giant->root))
            atomic_min64(&state->giant->root, (uint64_t)roots[k]);
    }
}

/* A marked node's root is marked too, so each can go straight to the giant's root. */
SHOAL_FN void join_giant(const components_state *state, int64_t node) {
    if (is_in_giant(state, (int32_t)node))
        state->parent[node] = (int32_t)state->giant->root;
}

/* ---- Numbering ---- */

SHOAL_FN bool is_root(const components_state *state, int64_t node) {
    return state->parent[node] == node;
}

/* A root is its set's lowest node, so its rank is the label. */
SHOAL_FN void label_nodes(const components_state *state, int64_t first, int64_t end) {
    int32_t roots[BATCH];
    jump_to_roots(state->parent, first, end, roots);
    SHOAL_UNROLL
    for (int k = 0; k < BATCH; k++)
        if (first + k * BATCH_STRIDE < end)
            roots[k] = rank_of(state->roots, roots[k]);
    SHOAL_UNROLL
    for (int k = 0; k < BATCH; k++)
        if (first + k * BATCH_STRIDE < end)
            state->labels[first + k * BATCH_STRIDE] = roots[k];
}

SHOAL_STEP(make_singleton, components_state)
SHOAL_STEP(link_edge, components_state)
SHOAL_STEP(probe_end, components_state)
SHOAL_STEP(count_votes, components_state)
SHOAL_STEP(clear_giant_word, components_state)
SHOAL_BATCH_STEP(seed_giant, components_state)
SHOAL_STEP(spread_along_edge, components_state)
SHOAL_BATCH_STEP(spread_to_root, components_state)
SHOAL_STEP(join_giant, components_state)
SHOAL_MARK_STEP(is_root, components_state)
SHOAL_BATCH_STEP(label_nodes, components_state)

/* If a giant has formed, this notes its root. */
SHOAL_FN bool find_giant(runner *run, const components_state *state) {
    RUN(run, probe_end, state, 0, PROBES);
    RUN(run, count_votes, state, 0, PROBES);
    const uint64_t vote = settled(run, &state->giant->vote);
    if (is_leader(run))
        state->giant->root = (uint32_t)vote;
    return ~vote >> 32 >= VOTES_FOR_A_GIANT;
}

SHOAL_FN void link_around_giant(runner *run, const components_state *state, int64_t first_edge) {
    const int32_t nodes = state->graph.nodes;
    RUN(run, clear_giant_word, state, 0, bitmap_words(nodes));
    RUN_BATCHES(run, seed_giant, state, nodes);
    RUN(run, spread_along_edge, state, first_edge, state->graph.edges.count);
    RUN_BATCHES(run, spread_to_root, state, nodes);
    RUN(run, join_giant, state, 0, nodes);
}

SHOAL_FN void link_all_edges(runner *run, const components_state *state) {
    const int64_t edges = state->graph.edges.count, nodes = state->graph.nodes;
    int64_t linked = state->graph.first_edge,
            next = is_dense(&state->graph) ? SHOAL_MAX(nodes / NODES_PER_FIRST_SAMPLE + 1, linked)
                                           : edges;
    for (; linked < edges; next = 2 * next < nodes ? SAMPLE_GROWTH * next : edges) {
        RUN(run, link_edge, state, linked, next);
        linked = next;
        if (linked < edges && find_giant(run, state)) {
            link_around_giant(run, state, linked);
            return;
        }
    }
}

SHOAL_FN void label_components(runner *run, const components_state *given) {
    components_state state = *given;
    if (!open_graph(run, &state.graph) || label_small_graph(run, &state))
        return;
    const int32_t nodes = state.graph.nodes;
    begin_phase(run, "link", 0.8);
    if (state.graph.first_edge == 0)
        RUN(run, make_singleton, &state, 0, SHOAL_MAX(nodes, 1));
    link_all_edges(run, &state);
    if (state.graph.pauses)
        return;

    begin_phase(run, "number", 0.2);
    const uint64_t fault = is_leader(run) ? *state.graph.frame.fault : NO_FAULT;
    const int32_t components = RUN_MARKS(run, is_root, &state, nodes, state.roots);
    if (!state.graph.frame.leaves_last_step)
        RUN_BATCHES(run, label_nodes, &state, nodes);
    if (is_leader(run))
        report_in_part(&state.graph.frame, components, 0, fault,
                       state.graph.frame.leaves_last_step ? LABELS_TO_WRITE : 0);
}

SHOAL_FN void label_node(const components_state *state, int32_t node) {
    label_nodes(state, node, (int64_t)node + 1);
}

SHOAL_EACH(label_node, components_state)
SHOAL_PROGRAM(label_components, components_state)

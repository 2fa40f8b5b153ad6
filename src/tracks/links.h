/* The program that joins the nodes of each track, or for the walk prepares to. */
#pragma once

#include "graph/edge_steps.h"
#include "tracks/state.h"

typedef struct scored_edge {
    edge_ends ends;
    double score;
    bool passes;
} scored_edge;

SHOAL_FN uint64_t order_of(const tracks_state *state, int32_t node) {
    return state->order.data ? column_key(&state->order, node) : 0;
}

SHOAL_FN bool comes_before(uint64_t key, int32_t node, uint64_t other_key, int32_t other) {
    return (key < other_key) | ((key == other_key) & (node < other));
}

/* Pointed outwards, where direction matters. */
SHOAL_FN scored_edge read_scored_edge(const tracks_state *state, int64_t edge) {
    scored_edge read = {read_edge(&state->graph, edge),
                        state->scores.data ? column_real(&state->scores, edge) + 0.0 : 1.0, false};
    const edge_ends stored = read.ends;
    read.passes = read.score > state->cut &&
                  (state->method != SHOAL_TRACKS_WALK || stored.source != stored.target);
    if (read.passes && state->order.data && state->method != SHOAL_TRACKS_COMPONENTS &&
        comes_before(order_of(state, stored.target), stored.target, order_of(state, stored.source),
                     stored.source)) {
        read.ends.source = stored.target;
        read.ends.target = stored.source;
    }
    return read;
}

SHOAL_FN junction *junction_at(const tracks_state *state, const scored_edge *edge, int end) {
    return &state->junctions[end == AT_SOURCE ? edge->ends.source : edge->ends.target];
}

SHOAL_FN bool is_best_at(const tracks_state *state, const scored_edge *edge, int end) {
    return junction_at(state, edge, end)->inverted_score[end] == ~ordered_bits(edge->score);
}

SHOAL_FN void clear_track_node(const tracks_state *state, int64_t node) {
    const junction no_edges = {{UINT64_MAX, UINT64_MAX}, {UINT64_MAX, UINT64_MAX}};
    const walk_node closed = {NO_ARC, 0, 0, 0, 0, 0, false, false};
    state->sets.parent[node] = (int32_t)node;
    state->sets.sizes[node] = 0;
    if (state->method != SHOAL_TRACKS_COMPONENTS)
        state->junctions[node] = no_edges;
    if (state->method == SHOAL_TRACKS_WALK)
        state->walk[node] = closed;
}

SHOAL_FN void check_order(const tracks_state *state, int64_t node) {
    if (isnan(column_real(&state->order, node)))
        note_fault(&state->graph.frame, node, SHOAL_FAULT_VALUE);
}

SHOAL_FN void offer_score(const tracks_state *state, int64_t edge) {
    const scored_edge read = read_scored_edge(state, edge);
    for (int end = 0; end < 2 && read.passes; end++)
        atomic_min64(&junction_at(state, &read, end)->inverted_score[end],
                     ~ordered_bits(read.score));
}

SHOAL_FN void offer_edge(const tracks_state *state, int64_t edge) {
    const scored_edge read = read_scored_edge(state, edge);
    for (int end = 0; end < 2 && read.passes; end++)
        if (is_best_at(state, &read, end))
            atomic_min64(&junction_at(state, &read, end)->edge[end], (uint64_t)edge);
}

SHOAL_FN void link_track_edge(const tracks_state *state, int64_t edge) {
    const uint32_t lanes = lanes_in_step();
    scored_edge read = read_scored_edge(state, edge);
    for (int end = 0; end < 2 && state->method == SHOAL_TRACKS_JUNCTIONS; end++)
        read.passes &= junction_at(state, &read, end)->edge[end] == (uint64_t)edge;
    if (!read.passes)
        read.ends.target = read.ends.source;
    link_ends(state->sets.parent, lanes, read.ends);
}

/* ---- Preparing the walk: unbranched components stay joined, and the others are opened ---- */

SHOAL_FN void find_branch(const tracks_state *state, int64_t edge) {
    const scored_edge read = read_scored_edge(state, edge);
    for (int end = 0; end < 2 && read.passes; end++)
        if (atomic_exchange64(&junction_at(state, &read, end)->edge[end], 0) == 0)
            racy_store(&state->walk[find_root(state->sets.parent, read.ends.source)].branches,
                       true);
}

SHOAL_FN void open_if_branched(const tracks_state *state, int64_t node) {
    state->walk[node].open = state->walk[find_root(state->sets.parent, (int32_t)node)].branches;
}

SHOAL_FN void enqueue(const tracks_state *state, int32_t *queue, int32_t node) {
    queue[atomic_add64(&state->counters->queued, 1)] = node;
}

SHOAL_FN void detach_if_open(const tracks_state *state, int64_t node) {
    if (!state->walk[node].open)
        return;
    state->sets.parent[node] = (int32_t)node;
    enqueue(state, state->last_queue, (int32_t)node);
}

SHOAL_FN void list_arc(const tracks_state *state, int64_t edge) {
    const scored_edge read = read_scored_edge(state, edge);
    if (!read.passes || !state->walk[read.ends.source].open)
        return;
    if (read.score > state->walk_add ||
        (read.score >= state->walk_min && is_best_at(state, &read, AT_SOURCE) &&
         is_best_at(state, &read, AT_TARGET))) {
        const arc listed = {
            atomic_exchange64(&state->walk[read.ends.target].first_arc, (uint64_t)edge), read.score,
            read.ends.source};
        state->arcs[edge] = listed;
    }
}

SHOAL_STEP(clear_track_node, tracks_state)
SHOAL_STEP(check_order, tracks_state)
SHOAL_STEP(offer_score, tracks_state)
SHOAL_STEP(offer_edge, tracks_state)
SHOAL_STEP(link_track_edge, tracks_state)
SHOAL_STEP(find_branch, tracks_state)
SHOAL_STEP(open_if_branched, tracks_state)
SHOAL_STEP(detach_if_open, tracks_state)
SHOAL_STEP(list_arc, tracks_state)

SHOAL_FN void open_tracks(runner *run, const tracks_state *state) {
    const int64_t nodes = state->graph.nodes;
    if (is_leader(run)) {
        *state->graph.frame.fault = NO_FAULT;
        state->counters->queued = state->counters->comparisons = 0;
    }
    RUN(run, clear_track_node, state, 0, SHOAL_MAX(nodes, 1));
    RUN_WITHOUT_BARRIER(run, check_order, state, 0, state->order.data ? nodes : 0);
}

/* It sends no report: the programs after it find the fault. */
SHOAL_FN void link_tracks(runner *run, const tracks_state *state) {
    const int64_t edges = state->graph.edges.count, nodes = state->graph.nodes;
    const bool has_junctions = state->method != SHOAL_TRACKS_COMPONENTS;
    if (state->graph.first_edge == 0)
        open_tracks(run, state);
    if (has_junctions) {
        RUN(run, offer_score, state, state->graph.first_edge, edges);
        if (state->graph.pauses)
            return;
    }
    if (state->method == SHOAL_TRACKS_JUNCTIONS)
        RUN(run, offer_edge, state, 0, edges);
    RUN(run, link_track_edge, state, has_junctions ? 0 : state->graph.first_edge, edges);
    if (state->method != SHOAL_TRACKS_WALK)
        return;
    RUN(run, find_branch, state, 0, edges);
    RUN(run, open_if_branched, state, 0, nodes);
    RUN_WITHOUT_BARRIER(run, detach_if_open, state, 0, nodes);
    RUN_WITHOUT_BARRIER(run, list_arc, state, 0, edges);
}

SHOAL_PROGRAM(link_tracks, tracks_state)

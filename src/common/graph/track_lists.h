/* The program that numbers the tracks and lists their nodes. */
#pragma once

#include "common/graph/track_links.h"

enum {
    NO_TRACK = -1,
    /* A node finds its place by counting the members before it, which is quadratic in a track's
     * size. Past this many comparisons a node, the driver sorts instead. */
    COMPARISONS_PER_NODE = 64,
};

SHOAL_FN void count_in_set(const tracks_state *state, int64_t first, int64_t end) {
    int32_t roots[BATCH];
    jump_to_roots(state->parent, first, end, roots);
    SHOAL_UNROLL
    for (int k = 0; k < BATCH; k++)
        if (first + k * BATCH_STRIDE < end)
            state->places[first + k * BATCH_STRIDE] = atomic_add(&state->sizes[roots[k]], 1);
}

SHOAL_FN bool is_track_root(const tracks_state *state, int64_t node) {
    return state->sizes[node] >= state->min_size;
}

SHOAL_FN void label_track_node(const tracks_state *state, int64_t node) {
    const int32_t root = state->parent[node];
    const int32_t track = is_marked(state->roots, root) ? rank_of(state->roots, root) : NO_TRACK;
    state->labels[node] = track;
    if (track == NO_TRACK || root != node)
        return;
    const uint64_t size = (uint64_t)state->sizes[root];
    state->extents[track].bits = (uint32_t)size;
    if (size > COMPARISONS_PER_NODE)
        atomic_add64(&state->tally->comparisons, size * size);
}

SHOAL_FN void write_offset(const tracks_state *state, int64_t track) {
    state->offsets[track] = state->extents[track].rank;
}

SHOAL_FN void gather_member(const tracks_state *state, int64_t node) {
    const int32_t track = state->labels[node];
    if (track == NO_TRACK)
        return;
    const int32_t place = state->extents[track].rank + state->places[node];
    state->members[place] = (int32_t)node;
    state->member_keys[place] = order_of(state, (int32_t)node);
}

SHOAL_FN void order_member(const tracks_state *state, int64_t item) {
    const int32_t node = state->members[item];
    const uint64_t key = state->member_keys[item];
    const bitmap_word extent = state->extents[state->labels[node]];
    int32_t place = extent.rank;
    for (int32_t other = extent.rank; other < extent.rank + (int32_t)extent.bits; other++)
        place += comes_before(state->member_keys[other], state->members[other], key, node);
    state->nodes[place] = node;
}

SHOAL_BATCH_STEP(count_in_set, tracks_state)
SHOAL_MARK_STEP(is_track_root, tracks_state)
SHOAL_STEP(label_track_node, tracks_state)
SHOAL_STEP(write_offset, tracks_state)
SHOAL_STEP(gather_member, tracks_state)
SHOAL_STEP(order_member, tracks_state)

/* Returns the fault to report: SHOAL_FAULT_UNSORTED leaves the lists to the driver. */
SHOAL_FN uint64_t list_members(runner *run, const tracks_state *state, int32_t tracks,
                               int32_t members) {
    const int64_t nodes = state->graph.nodes;
    if (tracks > state->track_room || members > state->node_room)
        return fault_at(0, SHOAL_FAULT_ROOM);
    if (is_leader(run))
        state->offsets[tracks] = members;
    START(run, write_offset, state, 0, tracks);
    if (settled(run, &state->tally->comparisons) > (uint64_t)(COMPARISONS_PER_NODE * nodes))
        return fault_at(0, SHOAL_FAULT_UNSORTED);
    RUN(run, gather_member, state, 0, nodes);
    RUN(run, order_member, state, 0, members);
    return NO_FAULT;
}

/* Reports the tracks, and the nodes in them. */
SHOAL_FN void group_tracks(runner *run, const tracks_state *state) {
    const int64_t nodes = state->graph.nodes;
    uint64_t fault = *state->graph.frame.fault;
    RUN_BATCHES(run, count_in_set, state, nodes);
    const int32_t tracks = RUN_MARKS(run, is_track_root, state, nodes, state->roots);
    RUN(run, label_track_node, state, 0, nodes);
    const int32_t members = rank_words(run, state->extents, tracks, WORD_IS_SIZE);
    if (fault == NO_FAULT && state->offsets)
        fault = list_members(run, state, tracks, members);
    if (is_leader(run))
        send_report(&state->graph.frame, tracks, members, fault);
}

SHOAL_PROGRAM(group_tracks, tracks_state, 1)

/* The keys of the driver's two stable sorts. Nodes in no track go last. */
SHOAL_FN void key_by_order(const tracks_state *state, int32_t node) {
    state->members[node] = node;
    state->member_keys[node] = order_of(state, node);
}

SHOAL_FN void key_by_track(const tracks_state *state, int32_t item) {
    state->member_keys[item] = (uint32_t)state->labels[state->members[item]];
}

SHOAL_EACH(key_by_order, tracks_state)
SHOAL_EACH(key_by_track, tracks_state)

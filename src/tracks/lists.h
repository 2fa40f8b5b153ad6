/* The program that numbers the tracks and lists their nodes. */
#pragma once

#include "tracks/links.h"

enum {
    /* A node finds its place by counting the members before it, which is quadratic in a track's
     * size. Past this many comparisons a node, the driver sorts instead. */
    COMPARISONS_PER_NODE = 64,
};

SHOAL_FN void write_offset(const tracks_state *state, int64_t track) {
    const bitmap_word extent = state->sets.extents[track];
    state->offsets[track] = extent.rank;
    if (extent.bits > COMPARISONS_PER_NODE)
        atomic_add64(&state->counters->comparisons, (uint64_t)extent.bits * extent.bits);
}

SHOAL_FN void gather_member(const tracks_state *state, int64_t node) {
    if (state->sets.labels[node] == NO_SET)
        return;
    const int32_t place = place_of_member(&state->sets, node);
    state->members[place] = (int32_t)node;
    state->member_keys[place] = order_of(state, (int32_t)node);
}

SHOAL_FN void order_member(const tracks_state *state, int64_t item) {
    const int32_t node = state->members[item];
    const uint64_t key = state->member_keys[item];
    const bitmap_word extent = state->sets.extents[state->sets.labels[node]];
    int32_t place = extent.rank;
    for (int32_t other = extent.rank; other < extent.rank + (int32_t)extent.bits; other++)
        place += comes_before(state->member_keys[other], state->members[other], key, node);
    state->nodes[place] = node;
}

SHOAL_STEP(write_offset, tracks_state)
SHOAL_STEP(gather_member, tracks_state)
SHOAL_STEP(order_member, tracks_state)

SHOAL_FN track_work list_members(runner *run, const tracks_state *state, int32_t tracks,
                                 int32_t members) {
    const int64_t nodes = state->graph.nodes;
    if (is_leader(run))
        state->offsets[tracks] = members;
    RUN(run, write_offset, state, 0, tracks);
    if (settled(run, &state->counters->comparisons) > (uint64_t)(COMPARISONS_PER_NODE * nodes))
        return MEMBERS_TO_SORT;
    RUN(run, gather_member, state, 0, nodes);
    if (state->graph.frame.leaves_last_step)
        return MEMBERS_TO_ORDER;
    RUN(run, order_member, state, 0, members);
    return ALL_DONE;
}

/* Reports the tracks, and the nodes in them. */
SHOAL_FN void group_tracks(runner *run, const tracks_state *state) {
    uint64_t fault = *state->graph.frame.fault;
    track_work left =
        state->graph.frame.leaves_last_step && !state->offsets ? NODES_TO_LABEL : ALL_DONE;
    const set_counts found = number_sets(run, &state->sets, state->graph.nodes,
                                         left == NODES_TO_LABEL ? WITHOUT_LABELS : WITH_LABELS);
    if (fault == NO_FAULT && state->offsets) {
        if (found.sets > state->track_room || found.members > state->node_room)
            fault = fault_at(0, SHOAL_FAULT_ROOM);
        else
            left = list_members(run, state, found.sets, found.members);
    }
    if (is_leader(run))
        report_in_part(&state->graph.frame, found.sets, found.members, fault, left);
}

SHOAL_PROGRAM(group_tracks, tracks_state)

SHOAL_FN void label_by_track(const tracks_state *state, int32_t node) {
    label_by_set(&state->sets, node);
}

/* The keys of the driver's two stable sorts. Nodes in no track go last. */
SHOAL_FN void key_by_order(const tracks_state *state, int32_t node) {
    state->members[node] = node;
    state->member_keys[node] = order_of(state, node);
}

SHOAL_FN void key_by_track(const tracks_state *state, int32_t item) {
    state->member_keys[item] = (uint32_t)state->sets.labels[state->members[item]];
}

SHOAL_EACH(label_by_track, tracks_state)
SHOAL_EACH(order_member, tracks_state)
SHOAL_EACH(key_by_order, tracks_state)
SHOAL_EACH(key_by_track, tracks_state)

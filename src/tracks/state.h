/* Building tracks: what the driver and the programs share. */
#pragma once

#include "graph/state.h"

/* The best edges out of a node and into it. All start as ones. */
typedef struct junction {
    uint64_t inverted_score[2];
    uint64_t edge[2]; /* the first with that score. The walk only notes that there is one. */
} junction;

#define NO_ARC UINT64_MAX
enum { NO_NODE = -1 };

/* An edge that the walk may take, in its target's list. */
typedef struct arc {
    uint64_t next;
    double score;
    int32_t source;
} arc;

typedef struct walk_node {
    uint64_t first_arc;
    uint64_t inverted_value; /* of the ordered bits of the best score of a path from here */
    double claim;            /* no path through this node scores more, */
    int32_t claimant;        /* and none that scores as much has a lower start */
    uint32_t next;           /* the second node of the best path from here */
    int32_t pending;         /* successors whose value is not known yet */
    bool open;               /* in a branched component, and in no path yet */
    bool branches;
} walk_node;

SHOAL_FN double value_of(const walk_node *node) {
    return from_ordered_bits(~node->inverted_value);
}

enum { ROUNDS_AT_ONCE = 8 }; /* between chances to cancel; even, so the queues end as they began */

/* What group_tracks leaves undone. */
typedef enum track_work { ALL_DONE, NODES_TO_LABEL, MEMBERS_TO_ORDER, MEMBERS_TO_SORT } track_work;

typedef struct track_counters {
    uint64_t queued, comparisons;
} track_counters;

typedef struct tracks_state {
    graph_input graph;
    column scores, order;
    shoal_track_method method;
    double cut, walk_min, walk_add;
    track_counters *counters;
    set_lists sets;
    junction *junctions;

    arc *arcs;
    walk_node *walk;
    int32_t *last_queue, *queue;
    uint64_t *level_ends;

    int32_t *members;
    uint64_t *member_keys;
    int32_t *nodes;
    int64_t *offsets;
    int64_t track_room, node_room;
} tracks_state;

#define TRACK_KERNEL_LIST(X)                                                                       \
    X(PROGRAM, link_tracks)                                                                        \
    X(PROGRAM, walk_rounds)                                                                        \
    X(PROGRAM, group_tracks)                                                                       \
    X(EACH, label_by_track)                                                                        \
    X(EACH, order_member)                                                                          \
    X(EACH, key_by_order)                                                                          \
    X(EACH, key_by_track)

typedef struct track_kernels {
    TRACK_KERNEL_LIST(SHOAL_KERNEL_FIELD)
} track_kernels;

DECLARE_KERNELS(track_kernels)

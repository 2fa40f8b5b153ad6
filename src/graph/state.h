/* Graphs as edge lists: what the drivers and the programs share. */
#pragma once

#include "core/column.h"
#include "primitives/rows.h"
#include "primitives/sets.h"

typedef struct edge_list {
    char *sources;
    int64_t edge_stride, end_stride; /* in bytes: to the next edge, and from source to target */
    int64_t count;
    bool wide; /* int64, or else int32 */
} edge_list;

typedef struct graph_input {
    program_frame frame;
    edge_list edges;
    int32_t nodes;
    const int64_t *n_edges, *n_nodes; /* lengths on the device, if the two above are capacities */
} graph_input;

/* ---- Counting the nodes ---- */

enum { EDGE_BATCH = 2048 }; /* the edges of one team */

typedef struct node_search {
    graph_input graph;
    uint64_t *inverted_count; /* starts as all ones */
} node_search;

/* ---- Components ---- */

enum { PROBES = 64 }; /* the edge ends that vote on whether there is a giant component */

typedef struct giant_tally {
    uint64_t vote; /* the complement of the most votes, above the root that got them */
    uint64_t root;
    int32_t probed[PROBES];
} giant_tally;

typedef struct components_state {
    graph_input graph;
    int32_t *parent, *labels;
    bitmap_word *roots;
    giant_tally *giant;
    uint32_t *in_giant; /* bits without ranks, so that twice as many fit a cache */
} components_state;

/* ---- Removing nodes and cutting edges ---- */

enum { COPIES_AT_ONCE = 4 };

/* Either program marks the rows to keep, and copies them to their ranks. */
typedef struct compaction_state {
    graph_input graph;
    bitmap_word *kept;
    int64_t room; /* the rows that the outputs hold */
    row_copy copies[COPIES_AT_ONCE];
    int32_t copy_count;
    bool of_nodes;

    edge_list renumbered;
    char *kept_nodes; /* packed, of the edges' dtype */

    column scores;
    double cut;
} compaction_state;

/* ---- Tracks ---- */

enum { AT_SOURCE, AT_TARGET };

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
    uint32_t next;           /* that path's second node */
    int32_t claim;           /* the best start that can reach this node */
    int32_t pending;         /* successors whose value is not known yet */
    bool open;               /* in a branched component, and in no path yet */
    bool branches;
} walk_node;

typedef struct track_tally {
    uint64_t queued, comparisons;
} track_tally;

typedef struct tracks_state {
    graph_input graph;
    column scores, order;
    shoal_track_method method;
    double cut, walk_min, walk_add;
    track_tally *tally;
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

#define GRAPH_KERNEL_LIST(X)                                                                       \
    X(TEAM, find_last_node)                                                                        \
    X(PROGRAM, label_components)                                                                   \
    X(PROGRAM, remove_unused)                                                                      \
    X(PROGRAM, cut_by_score)                                                                       \
    X(PROGRAM, copy_kept_rows)                                                                     \
    X(PROGRAM, link_tracks)                                                                        \
    X(PROGRAM, walk_rounds)                                                                        \
    X(PROGRAM, group_tracks)                                                                       \
    X(EACH, key_by_order)                                                                          \
    X(EACH, key_by_track)

typedef struct graph_kernels {
    GRAPH_KERNEL_LIST(SHOAL_KERNEL_FIELD)
} graph_kernels;

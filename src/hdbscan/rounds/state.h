/* Borůvka's rounds, and the dendrogram that they leave.
 *
 * A part is a set of points that the rounds have joined. The points are the first parts. In a round
 * each part picks one lightest edge out of it, and those that the edges join make a new part. The
 * last parts are the groups.
 *
 * No spanning tree is kept. A point's cluster at a height lies in the first part above it whose
 * lightest edge is heavier, and that part has only one cluster of several points at that height.
 * So each part is hosted by the first one above it with a heavier edge. Sorted by their edges, the
 * parts of one host are a chain of the dendrogram, and those that tie share a node. */
#pragma once

#include "hdbscan/dendrogram.h"
#include "primitives/sort/sort.h"

enum {
    NO_PART = -1,
    /* Passes that do next to nothing for a point take several, whose loads wait together. */
    POINT_BATCH = 4,
};

typedef struct __attribute__((aligned(16), may_alias)) int_batch {
    int32_t at[POINT_BATCH];
} int_batch;

typedef struct round_state {
    int32_t count, all_rows; /* of the points that take part, and of the caller's */
    /* Optional: a point's row, and that row's name among the caller's and its group. A negative
     * group is not known, but that of another point of the same part is. */
    const int32_t *rows, *names, *groups;
    int32_t group_count;
    shoal_metric metric; /* whose measures the weights are */
    uint64_t heaviest;   /* weight that is an edge */

    /* These last until the dendrogram is built. */
    int32_t *places;   /* if there are `rows`: each one's point */
    double *cores;     /* each point's core distance, as a weight */
    uint64_t *weights; /* of each part's lightest edge, and after its round the height of that */
    int32_t *above; /* the part that it went into, then its host, and in the end a point's node */

    int32_t levels, level_starts[MAX_LEVELS + 1];
    range active;       /* the parts of this round; earlier ones that are left have no edge */
    int32_t *part_of;   /* each point, padded to whole blocks of 32 */
    int32_t *targets;   /* by active part: the part that its edge leads to */
    int32_t *sets;      /* the same: a union-find */
    bitmap_word *leads; /* the same: the roots that make a new part */
} round_state;

typedef struct height_survey {
    uint64_t least, greatest; /* of the positive, finite ones; NO_EDGE if there is none */
    int64_t zeros;
} height_survey;

/* Scattered reads cost half as much as scattered writes, and one record takes only one. */
typedef struct __attribute__((aligned(16))) point_record {
    double core;
    int32_t node;
} point_record;

/* The parts that hold something below their edge are the members of the dendrogram's nodes. */
typedef struct chain_state {
    round_state rounds;
    dendrogram tree;
    bitmap_word *are_members, *heads;
    sort_job sort;         /* of the members, in the end by host and height */
    int32_t *last_members; /* of each host: the position of its last, or NO_PART */
    int32_t *sums;         /* of the members' sizes along their chain */
    int32_t first;         /* position of the level that is being summed */
    point_record *records;
    height_survey *survey;
    int32_t *level_bounds; /* two for each level: its first position and its first node */
    uint64_t *floors;      /* of each root: the least positive height under it */
} chain_state;

#define ROUND_KERNEL_LIST(X)                                                                       \
    X(EACH, open_point, round_state)                                                               \
    X(EACH, open_set, round_state)                                                                 \
    X(EACH, join_target, round_state)                                                              \
    X(MARK, leads_set, round_state)                                                                \
    X(EACH, adopt_part, round_state)                                                               \
    X(EACH, follow_parts, round_state)                                                             \
    X(EACH, join_group, round_state)                                                               \
    X(EACH, find_host, chain_state)                                                                \
    X(MARK, is_member, chain_state)                                                                \
    X(EACH, key_by_height, chain_state)                                                            \
    X(EACH, survey_heights, chain_state)                                                           \
    X(EACH, key_by_host, chain_state)                                                              \
    X(MARK, begins_node, chain_state)                                                              \
    X(EACH, bound_level, chain_state)                                                              \
    X(EACH, take_size, chain_state)                                                                \
    X(EACH, write_member, chain_state)                                                             \
    X(EACH, write_record, chain_state)                                                             \
    X(EACH, write_point, chain_state)                                                              \
    X(EACH, clear_point, chain_state)                                                              \
    X(EACH, lower_floor, chain_state)                                                              \
    X(EACH, lift_zero, chain_state)

typedef struct round_kernels {
    ROUND_KERNEL_LIST(SHOAL_TYPED_FIELD)
} round_kernels;

DECLARE_KERNELS(round_kernels)

/* Each round at least halves the parts, but for one that may wait. */
static inline int64_t most_parts(const round_state *rounds) {
    return (int64_t)rounds->count + rounds->all_rows + MAX_LEVELS;
}

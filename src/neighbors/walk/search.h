/* A search of the tree, as its driver and its kernels see it. */
#pragma once

#include "neighbors/tree/tree.h"

/* How a kernel tests. It is compiled for each, with this as a constant. A positive one is the
 * float32 filter for a Euclidean distance on so many axes, which a GPU then keeps in registers. */
enum { TEST_EXACTLY = -1, FILTER_ANY_AXES = 0, MOST_HELD_AXES = 8 };

/* The squares for which the filter's error band holds. */
#define LEAST_FILTERED 1e-30F
#define GREATEST_FILTERED 1e36F

/* The first member of the state of every kernel that walks. */
typedef struct search_state {
    point_tree tree;
    point_set queries;
    bool same_points;      /* then a query's place is its point's, which it does not find */
    const int32_t *homes;  /* of other queries, if they are many: the leaf in which each begins */
    const int32_t *chosen; /* the places of the queries to search for; NULL for all */
    int32_t count;         /* of those */
    int32_t team_size;     /* the queries of one warp */

    double bound; /* of the measure */
    int32_t test;
    float band; /* of the filter's error, as a share of its result */

    /* A trial stops each query after this many steps, and adds up those that were taken. One of a
     * radius also stops at `enough` neighbours, unless that is 0. */
    int32_t most_steps, enough;
    uint64_t *steps;
} search_state;

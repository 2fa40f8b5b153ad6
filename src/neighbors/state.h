/* The search for neighbours in any dimension: what its drivers and kernels share.
 *
 * There are two methods, a tree of boxes and blocked products. Both only filter: what they cannot
 * settle gets the contract's test. A pass says what to do with the neighbours that are found.
 * docs/architecture.md tells the methods and derives their error bands. */
#pragma once

#include "core/kernel.h"
#include "primitives/key_table/key_table.h"
#include "space/distance.h"
#include "space/weights.h"

typedef enum search_pass {
    PASS_COUNT,   /* the neighbours of each query, as far as a limit */
    PASS_WEIGH,   /* the tree's counting, with coarse weights */
    PASS_SUM,     /* and with exact ones, where that leaves a doubt */
    PASS_NEAREST, /* the k-th least measure from each point */
    PASS_LINK,    /* core points */
    PASS_ATTACH,  /* each other point to the lowest label in reach */
    PASS_FILL,    /* the rows of a graph */
    PASS_PROBE,   /* only counts the tree's steps */
} search_pass;

enum {
    FAN_BITS = 5, /* a leaf has 32 points and a branch 32 children, so a test gives one mask */
    FAN = 1 << FAN_BITS,
    MAX_TREE_LEVELS = 6,
    SPLIT_KEY_BITS = 16,
    SAMPLE_POINTS = 128,
    PRODUCT_BLOCK = 256,      /* the quantised points are padded to a multiple of this */
    MAX_PRODUCT_AXES = 16384, /* the filter ignores later ones, so its sums fit 32 bits */
    MAX_QUANTUM = 127,
};

/* What is known of the core points under a node of the tree, unless all are in one set. Then
 * it is a member of that set while linking, and their label afterwards. */
enum { NO_CORE = -1, MIXED_SETS = -2 };

typedef struct point_set {
    input_points input;
    int32_t *rows;       /* of each place in the tree; NULL if that is the input's order */
    float *leaves;       /* centred and scaled, in the back end's arrangement */
    void *quantised;     /* the same */
    int32_t *half_norms; /* of the quantised points, rounded down */
} point_set;

typedef struct tree_split {
    int32_t axis;
    float pivot;
} tree_split;

/* Level 0 is the leaves. Each level's nodes are in groups of FAN, which have one parent. */
typedef struct box_tree {
    int32_t levels, first_group[MAX_TREE_LEVELS + 1];
    int32_t used_axes; /* the points' own, and then one for their groups */
    int32_t axes;      /* padded as the back end wants */
    bool is_rounded;   /* its coordinates are not the points' own, scaled */
    double clamp;      /* keeps every sum within float32 */
    float *periods;    /* scaled, arranged as a leaf's first point; not for a plain rule */
    double scale;      /* a power of two that brings eps near 1 */
    double crease;     /* where a scaled float64 axis is first folded */
    float *boxes; /* a group's lower corners and then its upper ones, each arranged as a leaf */
    int32_t *sets;
    uint32_t *core_masks; /* of each leaf */

    /* While it is built, the points are sorted within spans of 2^span_bits. */
    int32_t span_bits, key_bytes;
    tree_split *splits;
    void *keys;
} box_tree;

typedef struct point_pair {
    int32_t query, point;
} point_pair;

typedef struct product_filter {
    int32_t axes; /* padded */
    double scale;
    int32_t half_bound; /* neighbours have half_norm + half_norm - product <= this */
    range slab;         /* the points of one launch */
    /* The pairs that counting found. If all fit, later passes need no search. */
    point_pair *listed;
    uint64_t list_room;
} product_filter;

typedef struct search_counters {
    uint64_t first_bad_point, first_bad_query; /* start as all ones */
    uint64_t steps, pairs;
    int32_t has_folds;
} search_counters;

typedef struct search_state {
    point_set points, queries;
    bool same_points;    /* then no point is found as its own neighbour, */
    bool each_pair_once; /* and the products may serve both ends of a pair */
    distance_rule rule;
    double bound; /* of the measure */
    double *sample, *centre;
    box_tree tree;
    product_filter products;
    search_counters *counters;

    search_pass pass;
    range batch;   /* of queries */
    int32_t level; /* that linking or building is at */
    int32_t limit, first_count;
    /* With max_neighbors, the tree shrinks each query's bound until about that many are left. */
    int32_t enough;
    double *bounds;
    int32_t *counts; /* when filling, each row's length so far */
    weight_rule weighing;
    int32_t *coarse_weights; /* by place in the tree */
    shared_sum *sums;        /* NULL without weights */

    /* For the k-th nearest, where k is `limit` + 1. */
    int32_t stride;  /* one row of so many is measured, and `bounds` receives its eps */
    int32_t *places; /* of those rows in the tree, unless the stride is 1 */
    double *heaps;   /* `limit` + FAN for each query of the batch */

    int32_t *parent;
    bitmap_word *core, *first_cores;
    uint32_t *labels, *query_labels; /* NOISE is above every label */

    const int64_t *offsets;
    int64_t first_offset; /* that of `neighbors` */
    int32_t *neighbors;
} search_state;

/* Finishes the rows that a search has filled. */
typedef struct row_state {
    search_state search;
    int32_t *degrees;
    int64_t *offsets; /* of the result; the search's are longer where max_neighbors cuts a row */
    int32_t max_neighbors;
    uint64_t *nearness; /* for each of the search's neighbours, a key of its distance */
    int32_t *neighbors;
    double *distances;
} row_state;

#define SEARCH_KERNEL_LIST(X)                                                                      \
    X(EACH, check_point)                                                                           \
    X(EACH, check_query)                                                                           \
    X(EACH, take_sample)                                                                           \
    X(WARP, choose_split)                                                                          \
    X(EACH, key_by_split)                                                                          \
    X(EACH, store_period)                                                                          \
    X(EACH, store_point)                                                                           \
    X(EACH, store_query)                                                                           \
    X(EACH, bound_node)                                                                            \
    X(WARP, sum_up_sets)                                                                           \
    X(EACH, store_weight)                                                                          \
    X(EACH, list_place)                                                                            \
    X(WARP, find_kth_nearest)                                                                      \
    X(WARP, probe_tree)                                                                            \
    X(EACH, quantise_point)                                                                        \
    X(EACH, quantise_query)                                                                        \
    X(PROGRAM, multiply_slab)                                                                      \
    X(EACH, replay_pair)                                                                           \
    X(EACH, start_query)                                                                           \
    X(MARK, has_enough)                                                                            \
    X(MARK, is_first_core)                                                                         \
    X(EACH, label_core)                                                                            \
    X(EACH, flag_border)

/* These are built twice, since the code for any rule would cost the plain one a GPU's registers.
 */
#define TREE_KERNEL_LIST(X)                                                                        \
    X(count_in_tree)                                                                               \
    X(count_nearest)                                                                               \
    X(weigh_in_tree)                                                                               \
    X(link_in_tree)                                                                                \
    X(attach_in_tree)                                                                              \
    X(fill_from_tree)

#define TREE_KERNEL_FIELD(name) SHOAL_KERNEL_FIELD(WARP, name)
typedef struct tree_kernels {
    TREE_KERNEL_LIST(TREE_KERNEL_FIELD)
} tree_kernels;

typedef struct search_kernels {
    SEARCH_KERNEL_LIST(SHOAL_KERNEL_FIELD)
    tree_kernels for_plain_rule, for_any_rule;
    int32_t leaf_axes, product_axes; /* axes are padded to multiples of these */
    int32_t quantum_bytes;
    /* The time for one axis of one pair, where the tree takes 1. */
    double product_cost, exact_cost;
    shoal_kernel *write_degree, *finish_row; /* of a row_state */
} search_kernels;

DECLARE_KERNELS(search_kernels)

SHOAL_HOST_FN int32_t nodes_at(int32_t points, int level) {
    return (int32_t)divide_up(points, (int64_t)1 << FAN_BITS * (level + 1));
}

/* Rounds and clamps, both of which keep the order of values. */
SHOAL_HOST_FN int32_t quantum_of(double value, double centre, double scale) {
    const double scaled = (value - centre) * scale, most = (double)MAX_QUANTUM;
    const double clamped = scaled > most ? most : scaled < -most ? -most : scaled;
    return (int32_t)(clamped + (most + 1.5)) - (MAX_QUANTUM + 1);
}

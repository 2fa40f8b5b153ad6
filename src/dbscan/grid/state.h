/* The grid method for one to three dimensions: what its driver and its kernels share.
 * docs/architecture.md tells the method as a whole.
 *
 * A cell is just over eps wide, so a point's neighbours lie in 3 or 9 rows of three cells. A
 * sub-cell is half as wide, so its points are all neighbours. The core points of one sub-cell make
 * a node of the union-find: the lowest is the node's leader and the others are its followers.
 *
 * By the Manhattan metric such a sub-cell is too large. So for it, and for Chebyshev's, cells are
 * sliced: a third as wide along the rows, with seven to a row and no halves. In three dimensions
 * Manhattan's other two axes are turned by 45 degrees, where it takes only the greater of them.
 *
 * Time can be the third axis of a plane. Along it a cell is just over time_eps long. A part of
 * the sphere gets the cells of its tangent plane. */
#pragma once

#include "core/kernel.h"
#include "dbscan/state.h"
#include "primitives/key_table/key_table.h"
#include "space/distance.h"
#include "space/input.h"
#include "space/weights.h"

enum {
    GRID_MAX_AXES = 3,
    GRID_MAX_ROWS = 9,
    SLICES = 3, /* to the width of eps */
    SCATTERED_CELL_BITS = 60,
    COUNTING_SAMPLES = 256,
    CLOUD_PADDING = 32,   /* vector loops read, and ignore, up to this many items past the end */
    LEAF_BITS = 5,        /* a leaf of the box tree has 2^LEAF_BITS points */
    BRANCH_BITS = 2,      /* and a branch 2^BRANCH_BITS children */
    BOX_TREE_LEVELS = 13, /* enough for 2^31 points under four top boxes */
};

/* A GPU's own sort, which carries the points along, and its delivery of the labels. */
enum {
    DIGIT_BITS = 9,
    DIGITS = 1 << DIGIT_BITS,
    MOST_CARRIED_PASSES = 5, /* longer keys are sorted as quickly on their own */
    MOST_CARRIED_POINTS = (1 << 30) - 1,
    SHORT_SORT_TILE = 2048,
    LABEL_WINDOWS = 512,
};

/* Set in a node's lowest row while it is a single point that is core only with company. */
#define ALONE 0x80000000U

/* How a point gets its key: cell number << corner_bits | one bit an axis for the sub-cell. The
 * cell number is the sum of cell coordinate * stride, so the rows around any cell lie at fixed
 * offsets. */
typedef struct grid_layout {
    uint64_t stride[GRID_MAX_AXES];
    uint64_t group_stride; /* each group has cells of its own */
    uint64_t first_cell;   /* added to every cell number */
    uint64_t cell_mask;
    /* From a cell to the first cell of a row: its own row, then the rows behind it, then
     * their opposites. Linking looks only behind, which meets each pair once. */
    uint64_t row_offset[GRID_MAX_ROWS];
    int32_t key_bits;
    /* A boxed layout counts sub-cells from the corner of the bounding box, `scale` to a unit. */
    double origin[GRID_MAX_AXES], scale;
    double per_time; /* what makes time_eps as long as eps; 0 if no axis is time */
    tangent_plane plane;
    bool turned;
    double depth; /* of the box along the last axis, which keeps turned coordinates positive */
    /* A scattered layout serves boxes with too many cells. It counts from zero, in whole units of
     * 1 / scale, and its strides are random, modulo 2^SCATTERED_CELL_BITS. */
    bool scattered;
    int64_t sub_cell_units;
} grid_layout;

SHOAL_HOST_FN bool has_narrow_keys(const grid_layout *layout) {
    return layout->key_bits <= 32;
}

/* Points with their rows of the input, in the back end's own arrangement: see its cloud header. */
typedef struct cloud {
    void *data;
    int64_t capacity;
} cloud;

typedef struct ordered_points {
    cloud points;
    key_list keys;
} ordered_points;

/* Starts as all ones, and is lowered by atomics. */
typedef struct grid_extent {
    uint64_t lower[GRID_MAX_AXES], negated_upper[GRID_MAX_AXES]; /* as ordered_bits */
    uint64_t first_bad_row;
} grid_extent;

/* Starts as zeros. Kernels write it, and the driver fetches it when it must know. */
typedef struct grid_counters {
    int32_t cores, nodes, unfinished, heavy_pairs, clusters;
    int32_t keys_clash;     /* a scattered layout gave two sub-cells one key */
    int32_t may_be_crowded; /* a pair of huge nodes is among the heavy pairs */
    int32_t sampled_tests;  /* that counting takes at a few points */
    int32_t crowded;        /* some pair of nodes is left for the box tree */
} grid_counters;

/* A GPU's own kernels count here. It starts as zeros. */
typedef struct grid_tallies {
    uint32_t digits[MOST_CARRIED_PASSES][DIGITS], tiles_taken[MOST_CARRIED_PASSES];
    uint32_t window_lengths[LABEL_WINDOWS];
} grid_tallies;

typedef struct node_pair {
    int32_t a, b;
} node_pair;

/* Followers along a space-filling curve within each node, under a tree of bounding boxes. */
typedef struct crowd_tree {
    uint64_t *keys;
    int32_t *order;
    int32_t curve_bits; /* for each axis */
    cloud followers;
    void *node_boxes, *boxes, *tilted_boxes;
    int32_t level_start[BOX_TREE_LEVELS + 1]; /* in `boxes` */
    int32_t top_level, building_level;
} crowd_tree;

typedef struct grid_state {
    input_points input;
    pair_test reach;
    int32_t min_samples;
    /* With min_samples of 1 or 2, any point that has a neighbour is core. So nothing is counted:
     * all points are linked, and for 2 those that stay alone become noise. */
    bool link_all;
    weight_rule weighing;
    int32_t *coarse_weights; /* in sorted order */
    bitmap_word *full;       /* the points of sub-cells that alone are heavy enough */
    grid_layout layout;
    grid_extent *extent;
    int32_t extent_batch; /* the points of one team */
    grid_counters *counters;
    grid_tallies *tallies; /* NULL on a CPU */

    /* The input of a sort by keys alone, and then its output. */
    key_list sort_keys;
    int32_t *sort_rows;
    void *sort_workspace;
    ordered_points sorted; /* by key, then by row */
    /* In the memory of the labels. Unless a point is core, a bit for each row of cells with a
     * neighbour. */
    int32_t *near_rows;
    key_table table; /* over the sorted points, and after packing over the nodes */
    bitmap_word *core, *leaders;

    /* Leaders in [0, nodes), followers in [nodes, cores), then the other points; each part in
     * sorted order. In place of its key, a follower has its node. */
    ordered_points packed;
    /* A small input is not worth the waits for these counts. Its kernels get an item for every
     * point, and read the counters themselves. */
    bool is_hurried;
    int32_t nodes, cores;
    /* Of each node, and one entry past the last. A point that is not core has its near_rows one
     * entry past its own. */
    int32_t *first_follower;

    int32_t *parent;
    int32_t *root;    /* a snapshot of the forest; at the end, each node's label */
    uint32_t *lowest; /* each node's lowest row; at the end, for a root that of its cluster */
    bitmap_word *unfinished;
    uint8_t *unfinished_rows;  /* of each node, a bit for each row behind it */
    int32_t *unfinished_nodes; /* in the memory of the labels */
    node_pair *heavy_pairs;
    int32_t heavy_capacity, heavy_teams;
    crowd_tree crowds;

    bitmap_word *first_cores; /* by input row: each cluster's lowest core point */
    int32_t *coded_labels;    /* by input row: see labels.h */
    /* If this is set, all labels go to `root` first, and through this memory to their rows. */
    void *labels_in_transit;
    label_state output; /* has no labels if they are to stay coded */
    rival_list rivals;
} grid_state;

/* And not before, since there are no border points to ask. */
SHOAL_HOST_FN bool labels_leaders_in_transit(const grid_state *grid) {
    return grid->labels_in_transit && grid->link_all;
}

SHOAL_FN int32_t count_of_nodes(const grid_state *grid) {
    return grid->is_hurried ? grid->counters->nodes : grid->nodes;
}

SHOAL_FN int32_t count_of_cores(const grid_state *grid) {
    return grid->is_hurried && !grid->link_all ? grid->counters->cores : grid->cores;
}

#define GRID_KERNEL_LIST(X)                                                                        \
    X(TEAM, widen_extent)                                                                          \
    X(EACH, make_key)                                                                              \
    X(EACH, gather_point)                                                                          \
    X(EACH, check_key)                                                                             \
    X(EACH, gather_weight)                                                                         \
    X(EACH, mark_full_sub_cells)                                                                   \
    X(EACH, sample_counting)                                                                       \
    X(WORD, mark_leaders)                                                                          \
    X(WORD, pack_points)                                                                           \
    X(WORD, open_nodes)                                                                            \
    X(EACH, point_entries_at_nodes)                                                                \
    X(EACH, snapshot_root)                                                                         \
    X(TEAM, link_heavy_pairs)                                                                      \
    X(WARP, box_node)                                                                              \
    X(EACH, make_curve_key)                                                                        \
    X(EACH, gather_follower)                                                                       \
    X(EACH, box_branch)                                                                            \
    X(HEAVY, tilt_branch)                                                                          \
    X(EACH, link_by_tree)                                                                          \
    X(BRIEF, lower_root)                                                                           \
    X(BRIEF, mark_first_core)                                                                      \
    X(BRIEF, label_leader)                                                                         \
    X(BRIEF, label_follower)                                                                       \
    X(EACH, label_border)                                                                          \
    X(EACH, list_rivals)

/* One table for each variant and back end. */
typedef struct grid_kernels {
    size_t point_bytes, box_bytes, tilted_box_bytes;
    int rows_behind;
    row_list (*rows_of)(const cloud *);
    GRID_KERNEL_LIST(SHOAL_KERNEL_FIELD)
    /* For these a CPU takes several points at once: see cpu_sweep.h and cpu_link.h. */
    shoal_mark_kernel *is_core, *is_heavy, *link_sample;
    shoal_kernel *link_rest;
    /* NULL on a CPU, whose link_rest takes all nodes and passes over those that are finished. */
    shoal_kernel *list_unfinished, *link_rest_by_row;
    shoal_kernel *sort_carrying, *deliver_labels; /* NULL where a variant has none */
} grid_kernels;

DECLARE_VARIANT(grid_kernels, grid_32_2)
DECLARE_VARIANT(grid_kernels, grid_32_3)
DECLARE_VARIANT(grid_kernels, grid_64_2)
DECLARE_VARIANT(grid_kernels, grid_64_3)
DECLARE_VARIANT(grid_kernels, grid_sliced_2)
DECLARE_VARIANT(grid_kernels, grid_sliced_3)
DECLARE_VARIANT(grid_kernels, grid_timed_3)
DECLARE_VARIANT(grid_kernels, grid_timed_4)

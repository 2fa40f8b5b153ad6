/* The tree of boxes, on which every search stands. docs/search.md tells the method as a whole.
 *
 * The points are put in an order that keeps near ones together, and a point's position in it is its
 * place. A leaf is 32 consecutive places and a node 32 consecutive children, so the tree needs no
 * pointers, and one test of a leaf's points or of a node's children gives one 32-bit mask. It holds
 * the points' own values, so the contract's test can run on it. */
#pragma once

#include "core/kernel.h"
#include "space/distance.h"

enum {
    FAN_BITS = 5,
    FAN = 1 << FAN_BITS,
    MAX_TREE_LEVELS = 6,
    /* A block holds 32 points, or one corner each of 32 boxes. A CPU stores it axis by axis. A GPU
     * keeps a chunk of a point's axes together, for one load to bring. */
    WIDE_CHUNK_BITS = 2,
    MAX_CURVE_AXES = 7, /* above, a curve's leaves are too much looser than those of splits */
};

typedef struct point_set {
    input_points input;
    int32_t *rows;        /* the input's row at each place; NULL if it is in order */
    const int32_t *names; /* the caller's row for each of those; NULL if none was left out */
    void *leaves;         /* of the input's type. The last point fills the last leaf. */
} point_set;

/* Its cells: 2^cell_bits along each axis, and `scale` of them to a unit. */
typedef struct tree_curve {
    double origin[MAX_CURVE_AXES], scale;
    int32_t cell_bits;
    uint64_t *leaf_keys; /* of each leaf's first point; NULL if the order is not the curve's */
} tree_curve;

/* Time is cut into slabs, at least time_eps long. The places go by group, then by slab, and only
 * then by where they lie. So a point's neighbours are in one range of places, of up to three slabs.
 */
typedef struct tree_times {
    uint64_t *of_places;  /* a float64's bits, or an integer's key; NULL without times */
    const int32_t *slabs; /* of each row, numbered through the groups */
    range *reaches;       /* of each slab: those places */
    bool are_floats;
    double eps;
    uint64_t ticks; /* the same for integers */
} tree_times;

/* Level 0 is the leaves. The 32 nodes under one parent are a family, and the top level has one. */
typedef struct point_tree {
    point_set points;
    distance_rule rule;
    int32_t chunk_bits, axes; /* padded with zeros to whole chunks */
    int32_t levels, first_family[MAX_TREE_LEVELS + 1];
    void *boxes;           /* for each family, a block of lower corners and one of upper ones */
    int32_t *least_rows;   /* under each node */
    int32_t *group_starts; /* a group's places are consecutive; NULL without groups */
    tree_curve curve;
    tree_times times;
} point_tree;

SHOAL_HOST_FN int32_t nodes_at(int32_t points, int level) {
    return (int32_t)divide_up(points, (int64_t)1 << FAN_BITS * (level + 1));
}

SHOAL_HOST_FN int64_t whole_blocks(int64_t count) {
    return divide_up(count, FAN) * FAN;
}

/* The length of an array with an entry for each node, and a node's position in it. */
SHOAL_HOST_FN int64_t node_count(const point_tree *tree) {
    return (int64_t)tree->first_family[tree->levels] * FAN;
}

SHOAL_FN int32_t node_index(const point_tree *tree, int level, int32_t node) {
    return tree->first_family[level] * FAN + node;
}

/* The children that a node has on the level below it, or its points. */
SHOAL_FN int children_of(const point_tree *tree, int level, int32_t node) {
    const int32_t count = tree->points.input.count;
    return SHOAL_MIN((level ? nodes_at(count, level - 1) : count) - node * FAN, FAN);
}

SHOAL_HOST_FN size_t block_bytes(const point_tree *tree, const point_set *set) {
    return (set->input.is_float64 ? sizeof(double) : sizeof(float)) * FAN * (size_t)tree->axes;
}

SHOAL_FN int32_t row_at(const point_set *set, int32_t place) {
    return set->rows ? set->rows[place] : place;
}

SHOAL_FN int32_t name_of_row(const point_set *set, int32_t row) {
    return set->names ? set->names[row] : row;
}

/* Where values lie. Kernels that know it at compile time pass constants. */
typedef struct block_layout {
    int32_t chunk_bits, axes;
} block_layout;

SHOAL_FN block_layout layout_of_tree(const point_tree *tree) {
#ifdef __CUDACC__
    const block_layout layout = {tree->chunk_bits, tree->axes};
#else
    const block_layout layout = {0, tree->axes};
#endif
    return layout;
}

/* These count values: to a block's first, to a point's or corner's first, and on to another
 * axis. */
SHOAL_FN int64_t block_length(block_layout layout) {
    return (int64_t)FAN * layout.axes;
}

SHOAL_FN int64_t point_offset(block_layout layout, int32_t place) {
    return (place >> FAN_BITS) * block_length(layout) + ((place & (FAN - 1)) << layout.chunk_bits);
}

SHOAL_FN int64_t corner_offset(block_layout layout, int32_t index) {
    return point_offset(layout, index) + (index >> FAN_BITS) * block_length(layout);
}

SHOAL_FN int64_t axis_offset(block_layout layout, int32_t axis) {
    const int32_t within = axis & ((1 << layout.chunk_bits) - 1);
    return (int64_t)(axis - within) * FAN + within;
}

SHOAL_FN double stored_value(const void *values, bool is_float64, int64_t offset) {
    return is_float64 ? ((const double *)values)[offset] : ((const float *)values)[offset];
}

/* One of `parts` places among `count`, scattered within its own part, so that no period shows. */
SHOAL_FN int32_t sample_place(int64_t count, int part, int parts) {
    const int64_t within = (int64_t)((mix_bits((uint64_t)part) >> 32) * (uint64_t)count >> 32);
    return (int32_t)((part * count + within) / parts);
}

SHOAL_FN double float_of_time(uint64_t time) {
    double value;
    memcpy(&value, &time, sizeof value);
    return value;
}

SHOAL_FN bool are_near_in_time(const tree_times *times, uint64_t a, uint64_t b, bool are_floats) {
    return are_floats ? fabs(float_of_time(a) - float_of_time(b)) <= times->eps
                      : (a > b ? a - b : b - a) <= times->ticks;
}

SHOAL_FN range reach_in_time(const point_tree *tree, int32_t place) {
    return tree->times.reaches[tree->times.slabs[tree->points.rows[place]]];
}

/* For two places of a tree with times. */
SHOAL_FN bool meet_in_time(const point_tree *tree, int32_t own, int32_t other) {
    const tree_times *times = &tree->times;
    const range reach = reach_in_time(tree, own);
    return other >= reach.begin && other < reach.end &&
           are_near_in_time(times, times->of_places[own], times->of_places[other],
                            times->are_floats);
}

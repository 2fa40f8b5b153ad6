/* The dendrogram, on which all else in HDBSCAN stands. docs/hdbscan.md tells the method as a whole.
 *
 * A node is a cluster that forms at one height, of any number of points and lower nodes. A group's
 * root stands at an infinite height, and may have a single child.
 *
 * Nodes come in chains, in which each one's parent is the next, and chains in levels. The parent of
 * a chain's last node is on a higher level. So however deep the tree is, a climb meets a few dozen
 * chains at most, and what flows upwards takes one scan for each level. */
#pragma once

#include "core/kernel.h"
#include "space/distance.h"

enum {
    MAX_HIERARCHY_POINTS = 1000000000, /* twice as many must fit an int32 */
    MAX_LEVELS = 36,
    NO_NODE = -1,
};

#define GREATEST_HEIGHT 1e300 /* for lambda, which must be a normal number */

typedef struct dendrogram {
    int32_t points, nodes;
    /* By the caller's rows. One that was left out has NaN and NO_NODE. */
    double *core_distances;
    int32_t *first_nodes;

    /* A height of 0 is stored as the negative of the height that stands in for it in lambda. */
    double *heights;
    int32_t *sizes, *parents, *chain_ends;
    int32_t levels, level_starts[MAX_LEVELS + 1]; /* the last level is the roots */
    double least_height, greatest_height;         /* that lambda meets, but for infinity */
} dendrogram;

SHOAL_HOST_FN double lambda_at(double stored_height) {
    const double height = fabs(stored_height);
    return height == INFINITY ? 0 : 1 / SHOAL_MIN(height, GREATEST_HEIGHT);
}

SHOAL_FN double height_of(const dendrogram *tree, int32_t node) {
    return SHOAL_MAX(tree->heights[node], 0.0);
}

/* A root is born above any height. */
SHOAL_FN double birth_of(const dendrogram *tree, int32_t node) {
    return tree->parents[node] == NO_NODE ? INFINITY : height_of(tree, tree->parents[node]);
}

SHOAL_HOST_FN range level_of(const int32_t *starts, int level) {
    const range span = {starts[level], starts[level + 1]};
    return span;
}

SHOAL_HOST_FN int32_t length_of(range span) {
    return span.end - span.begin;
}

/* Weights are compared, and lowered by atomics, as their ordered_bits. */
#define NO_EDGE UINT64_MAX

SHOAL_FN void lower_bits(uint64_t *least, uint64_t bits) {
    if (bits < racy_load(least))
        atomic_min64(least, bits);
}

SHOAL_FN void lower_word(uint32_t *least, uint32_t word) {
    if (word < racy_load(least))
        atomic_min(least, word);
}

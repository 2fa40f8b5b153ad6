/* The kernels that condense a dendrogram. */
#pragma once

#include "hdbscan/select/state.h"
#include "primitives/launch.h"

SHOAL_FN bool is_large(const condensed_tree *condensed, int32_t node) {
    return condensed->tree.sizes[node] >= condensed->min_size;
}

SHOAL_FN void count_large_child(const condensed_tree *condensed, int32_t node) {
    const int32_t parent = condensed->tree.parents[node];
    if (is_large(condensed, node) && parent != NO_NODE &&
        racy_load(&condensed->large_children[parent]) < 2)
        atomic_add(&condensed->large_children[parent], 1);
}

SHOAL_FN bool is_cluster_top(const condensed_tree *condensed, int32_t node) {
    const int32_t parent = condensed->tree.parents[node];
    return is_large(condensed, node) &&
           (parent == NO_NODE || condensed->large_children[parent] > 1);
}

SHOAL_FN void open_cluster(const condensed_tree *condensed, int32_t node) {
    if (is_marked(condensed->is_top, node))
        condensed->tops[rank_of(condensed->is_top, node)] = node;
}

/* At or above a node, or NO_NODE. Sizes grow along a chain, so it is soon found there. */
SHOAL_FN int32_t first_large(const condensed_tree *condensed, int32_t node) {
    const dendrogram *tree = &condensed->tree;
    while (node != NO_NODE && !is_large(condensed, node)) {
        const int32_t end = tree->chain_ends[node];
        if (!is_large(condensed, end)) {
            node = tree->parents[end];
            continue;
        }
        int32_t large = node + SHOAL_MIN(end - node, condensed->min_size - tree->sizes[node]);
        while (large - node > 1) {
            const int32_t middle = node + (large - node) / 2;
            if (is_large(condensed, middle))
                large = middle;
            else
                node = middle;
        }
        return large;
    }
    return node;
}

/* Of a large node: that of the next top in its chain, or else of where the chain leads. */
SHOAL_FN int32_t cluster_of(const condensed_tree *condensed, int32_t node) {
    for (;;) {
        const int32_t cluster = rank_of(condensed->is_top, node),
                      end = condensed->tree.chain_ends[node];
        if (condensed->tops[cluster] <= end)
            return cluster;
        node = condensed->tree.parents[end];
    }
}

SHOAL_FN void find_fate(const condensed_tree *condensed, int32_t node) {
    const int32_t large = first_large(condensed, node);
    node_fate fate = {INFINITY, NO_CLUSTER};
    if (large != NO_NODE) {
        fate.height = condensed->tree.heights[large];
        fate.cluster = cluster_of(condensed, large);
    }
    condensed->fates[node] = fate;
    if (large == node && condensed->large_children[node] != 1)
        condensed->bottoms[fate.cluster] = node;
}

SHOAL_FN void link_cluster(const condensed_tree *condensed, int32_t cluster) {
    const dendrogram *tree = &condensed->tree;
    const int32_t top = condensed->tops[cluster], parent = tree->parents[top],
                  end = run_of(condensed->is_top, tree->chain_ends[top]);
    condensed->parents[cluster] = parent == NO_NODE ? NO_CLUSTER : condensed->fates[parent].cluster;
    condensed->chain_ends[cluster] = end;
    if (cluster > 0 && tree->chain_ends[condensed->tops[cluster - 1]] >= top)
        return;
    int level = 0;
    while (top >= tree->level_starts[level + 1])
        level++;
    lower_word(&condensed->levels->inverted_longest[level], ~(uint32_t)(end - cluster + 1));
}

SHOAL_FN void start_level(const condensed_tree *condensed, int32_t level) {
    const int32_t first = condensed->tree.level_starts[level];
    condensed->levels->starts[level] = first > 0 ? run_of(condensed->is_top, first - 1) + 1 : 0;
}

SHOAL_FN bool is_root(const condensed_tree *condensed, int32_t cluster) {
    return condensed->parents[cluster] == NO_CLUSTER;
}

SHOAL_FN double birth_of_cluster(const condensed_tree *condensed, int32_t cluster) {
    return birth_of(&condensed->tree, condensed->tops[cluster]);
}

/* The least height, for lambda, at which anything leaves it. */
SHOAL_FN double death_of(const condensed_tree *condensed, int32_t cluster) {
    return fabs(condensed->tree.heights[condensed->bottoms[cluster]]);
}

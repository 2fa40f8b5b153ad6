/* The kernels of the sweep and of the condensed tree's table, and the table of state.h. */
#pragma once

#include "hdbscan/select/condense.h"
#include "hdbscan/views/linkage.h"

/* ---- The sweep ---- */

SHOAL_FN void open_event(const sweep_state *state, int32_t member) {
    const dendrogram *tree = &state->tree;
    const int32_t parent = parent_of_member(tree, member);
    const double height = member < tree->points ? tree->core_distances[member]
                                                : height_of(tree, member - tree->points);
    ((uint64_t *)state->sort.keys[0])[member] = height < INFINITY ? ordered_bits(height) : NO_EDGE;
    state->sort.values[0][member] = member;
    if (parent != NO_NODE)
        atomic_add(&state->children[parent], 1);
}

/* It also says what the event changes. */
SHOAL_FN bool ends_height(const sweep_state *state, int32_t event) {
    const uint64_t *heights = (const uint64_t *)state->sort.keys[0];
    const int32_t member = state->sort.values[0][event], node = member - state->tree.points;
    state->clusters[event] = node < 0 ? 1 : 1 - state->children[node];
    state->cores[event] = node < 0;
    state->sizes[event] = size_of_member(&state->tree, member);
    return heights[event] != NO_EDGE &&
           (event + 1 == state->sort.count || heights[event + 1] != heights[event]);
}

SHOAL_FN void write_sweep_row(const sweep_state *state, int32_t event) {
    if (!is_marked(state->ends, event))
        return;
    const int32_t row = rank_of(state->ends, event);
    state->eps[row] = from_ordered_bits(((const uint64_t *)state->sort.keys[0])[event]);
    state->n_clusters[row] = state->clusters[event];
    state->noise[row] = state->tree.points - state->cores[event];
    state->largest[row] = state->sizes[event];
}

/* ---- The condensed tree ---- */

SHOAL_FN void key_by_lowest(const table_state *state, int32_t cluster) {
    state->sort.values[0][cluster] = cluster;
    ((uint32_t *)state->sort.keys[0])[cluster] = state->lowest[state->condensed.tops[cluster]];
}

SHOAL_FN void key_by_birth(const table_state *state, int32_t at) {
    const int32_t cluster = state->sort.values[0][at];
    ((uint64_t *)state->sort.keys[0])[at] =
        is_root(&state->condensed, cluster)
            ? 0
            : ~ordered_bits(birth_of_cluster(&state->condensed, cluster));
}

SHOAL_FN void number_cluster(const table_state *state, int32_t at) {
    state->numbers[state->sort.values[0][at]] = state->condensed.tree.points + at;
}

SHOAL_FN bool leaves_cluster(const table_state *state, int32_t row) {
    const int32_t node = state->condensed.tree.first_nodes[row];
    return node != NO_NODE && state->condensed.fates[node].cluster != NO_CLUSTER;
}

/* Of what leaves the condensed tree at this node. */
SHOAL_FN void write_table_row(const table_state *state, int32_t at, int32_t node, int32_t child,
                              int32_t size) {
    const node_fate fate = state->condensed.fates[node];
    state->parent[at] = state->numbers[fate.cluster];
    state->child[at] = child;
    state->lambda[at] = lambda_at(fate.height);
    state->size[at] = size;
}

SHOAL_FN void write_cluster_row(const table_state *state, int32_t at) {
    const dendrogram *tree = &state->condensed.tree;
    const int32_t cluster = state->sort.values[0][state->roots + at],
                  top = state->condensed.tops[cluster];
    write_table_row(state, at, tree->parents[top], state->numbers[cluster], tree->sizes[top]);
}

SHOAL_FN void write_point_row(const table_state *state, int32_t row) {
    if (is_marked(state->listed, row))
        write_table_row(state,
                        state->condensed.clusters - state->roots + rank_of(state->listed, row),
                        state->condensed.tree.first_nodes[row], row, 1);
}

VIEW_KERNEL_LIST(SHOAL_TYPED_LAUNCHER)

#define VIEW_KERNEL_TABLE {VIEW_KERNEL_LIST(SHOAL_TYPED_ENTRY)}

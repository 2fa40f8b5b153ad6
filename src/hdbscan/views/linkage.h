/* The kernels of the lowest rows, the stored form and the linkage. */
#pragma once

#include "hdbscan/views/state.h"
#include "primitives/launch.h"

SHOAL_FN void lower_by_point(const lowest_state *state, int32_t row) {
    if (state->tree.first_nodes[row] != NO_NODE)
        lower_word(&state->lowest[state->tree.first_nodes[row]], (uint32_t)row);
}

SHOAL_FN void lower_by_chain(const lowest_state *state, int32_t item) {
    const int32_t node = state->first + item, parent = state->tree.parents[node];
    if (state->tree.chain_ends[node] == node && parent != NO_NODE)
        lower_word(&state->lowest[parent], state->lowest[node]);
}

SHOAL_FN int32_t parent_of_member(const dendrogram *tree, int32_t member) {
    return member < tree->points ? tree->first_nodes[member] : tree->parents[member - tree->points];
}

SHOAL_FN int32_t size_of_member(const dendrogram *tree, int32_t member) {
    return member < tree->points ? 1 : tree->sizes[member - tree->points];
}

SHOAL_FN int32_t lowest_of_member(const lowest_state *state, int32_t member) {
    return member < state->tree.points ? member
                                       : (int32_t)state->lowest[member - state->tree.points];
}

/* ---- The stored form ---- */

SHOAL_FN void link_to_itself(const export_state *state, int32_t row) {
    state->links[row] = row;
    state->heights[row] = INFINITY;
}

SHOAL_FN void link_member(const export_state *state, int32_t member) {
    const lowest_state *nodes = &state->nodes;
    const int32_t parent = parent_of_member(&nodes->tree, member),
                  own = lowest_of_member(nodes, member);
    if (parent == NO_NODE || (int32_t)nodes->lowest[parent] == own)
        return;
    state->links[own] = (int32_t)nodes->lowest[parent];
    state->heights[own] = height_of(&nodes->tree, parent);
}

/* ---- The linkage ---- */

SHOAL_FN int32_t lowest_of_owner(const lowest_state *nodes, int32_t owner) {
    return owner == nodes->tree.nodes ? 0 : (int32_t)nodes->lowest[owner];
}

SHOAL_FN double height_of_owner(const dendrogram *tree, int32_t owner) {
    return owner == tree->nodes ? INFINITY : height_of(tree, owner);
}

/* The top takes the place of the roots. */
SHOAL_FN void find_owner(const linkage_state *state, int32_t member) {
    const dendrogram *tree = &state->nodes.tree;
    const int32_t parent = parent_of_member(tree, member),
                  own = lowest_of_member(&state->nodes, member);
    if (member >= tree->points && parent == NO_NODE)
        return;
    const int32_t owner =
        parent == NO_NODE || tree->parents[parent] == NO_NODE ? tree->nodes : parent;
    if (own == lowest_of_owner(&state->nodes, owner)) {
        state->heirs[owner] = member;
    } else {
        state->joiners[own] = member;
        state->owners[own] = owner;
    }
}

SHOAL_FN void key_by_owner(const linkage_state *state, int32_t row) {
    state->sort.values[0][row] = row + 1;
    ((int32_t *)state->sort.keys[0])[row] = lowest_of_owner(&state->nodes, state->owners[row + 1]);
}

SHOAL_FN void key_by_owner_height(const linkage_state *state, int32_t row) {
    ((uint64_t *)state->sort.keys[0])[row] = ordered_bits(
        height_of_owner(&state->nodes.tree, state->owners[state->sort.values[0][row]]));
}

SHOAL_FN void open_linkage_row(const linkage_state *state, int32_t row) {
    const int32_t *points = state->sort.values[0], owner = state->owners[points[row]];
    state->row_owners[row] = owner;
    state->sums[row] = size_of_member(&state->nodes.tree, state->joiners[points[row]]);
    if (row + 1 == state->sort.count || state->owners[points[row + 1]] != owner)
        state->last_rows[owner] = row;
}

/* SciPy numbers a cluster by the row that completes it. */
SHOAL_FN int32_t number_in_linkage(const linkage_state *state, int32_t member) {
    const int32_t points = state->nodes.tree.points;
    return member < points ? member : points + state->last_rows[member - points];
}

SHOAL_FN void write_linkage_row(const linkage_state *state, int32_t row) {
    const dendrogram *tree = &state->nodes.tree;
    const int32_t owner = state->row_owners[row], heir = state->heirs[owner];
    const int32_t so_far = row > 0 && state->row_owners[row - 1] == owner
                               ? tree->points + row - 1
                               : number_in_linkage(state, heir),
                  joiner = number_in_linkage(state, state->joiners[state->sort.values[0][row]]);
    double *written = state->linkage + (int64_t)4 * row;
    written[0] = SHOAL_MIN(so_far, joiner);
    written[1] = SHOAL_MAX(so_far, joiner);
    written[2] = height_of_owner(tree, owner);
    written[3] = size_of_member(tree, heir) + state->sums[row];
}

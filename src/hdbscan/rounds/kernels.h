/* The kernels that turn the parts into a dendrogram, and the table of state.h. */
#pragma once

#include "hdbscan/rounds/merge.h"

/* ---- Sorting the members ---- */

/* Whatever a part on the way has skipped by then, this one would have skipped too. */
SHOAL_FN void find_host(const chain_state *chains, int32_t part) {
    const round_state *rounds = &chains->rounds;
    const uint64_t height = rounds->weights[part];
    if (part >= rounds->count && height == ordered_bits(0))
        return; /* nothing lies below that */
    int32_t host = racy_load(&rounds->above[part]);
    while (rounds->weights[host] <= height)
        host = racy_load(&rounds->above[host]);
    racy_store(&rounds->above[part], host);
    if (racy_load(&chains->last_members[host]) == NO_PART)
        racy_store(&chains->last_members[host], 0);
}

SHOAL_FN bool is_member(const chain_state *chains, int32_t part) {
    return part < chains->rounds.count || chains->last_members[part] != NO_PART;
}

SHOAL_FN void key_by_height(const chain_state *chains, int32_t part) {
    if (!is_marked(chains->are_members, part))
        return;
    const int32_t at = rank_of(chains->are_members, part);
    ((uint64_t *)chains->sort.keys[0])[at] = chains->rounds.weights[part];
    chains->sort.values[0][at] = part;
}

/* The sorted keys that are below this one. */
SHOAL_FN int32_t keys_below(const sort_job *sort, uint64_t key) {
    int32_t low = 0;
    for (int32_t high = sort->count; low < high;) {
        const int32_t middle = low + (high - low) / 2;
        const uint64_t found = sort->key_bytes == sizeof key
                                   ? ((const uint64_t *)sort->keys[0])[middle]
                                   : ((const uint32_t *)sort->keys[0])[middle];
        if (found < key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* For one item. */
SHOAL_FN void survey_heights(const chain_state *chains, int32_t item) {
    const uint64_t *heights = (const uint64_t *)chains->sort.keys[0];
    const int32_t zeros = keys_below(&chains->sort, ordered_bits(0) + 1),
                  finite = keys_below(&chains->sort, ordered_bits(INFINITY));
    const height_survey found = {zeros < finite ? heights[zeros] : NO_EDGE,
                                 zeros < finite ? heights[finite - 1] : NO_EDGE, zeros};
    chains->survey[item] = found;
}

/* Hosts count from the first part that is no point. */
SHOAL_FN void key_by_host(const chain_state *chains, int32_t at) {
    ((int32_t *)chains->sort.keys[0])[at] =
        chains->rounds.above[chains->sort.values[0][at]] - chains->rounds.count;
}

/* ---- Making nodes of them ---- */

SHOAL_FN int32_t host_at(const chain_state *chains, int32_t at) {
    return ((const int32_t *)chains->sort.keys[0])[at] + chains->rounds.count;
}

SHOAL_FN uint64_t height_at(const chain_state *chains, int32_t at) {
    return chains->rounds.weights[chains->sort.values[0][at]];
}

/* It also notes where each chain ends. */
SHOAL_FN bool begins_node(const chain_state *chains, int32_t at) {
    const int32_t host = host_at(chains, at);
    if (at + 1 == chains->sort.count || host_at(chains, at + 1) != host)
        chains->last_members[host] = at;
    return at == 0 || host_at(chains, at - 1) != host ||
           height_at(chains, at - 1) != height_at(chains, at);
}

/* The points host nothing, so the dendrogram's levels begin one later. */
SHOAL_FN void bound_level(const chain_state *chains, int32_t level) {
    const round_state *rounds = &chains->rounds;
    const int32_t at =
        keys_below(&chains->sort, (uint64_t)(rounds->level_starts[level + 1] - rounds->count));
    int32_t *bounds = chains->level_bounds + (int64_t)2 * level;
    bounds[0] = at;
    bounds[1] = at > 0 ? run_of(chains->heads, at - 1) + 1 : 0;
}

SHOAL_FN void take_size(const chain_state *chains, int32_t item) {
    const int32_t at = chains->first + item, part = chains->sort.values[0][at];
    chains->sums[at] = part < chains->rounds.count ? 1 : chains->sums[chains->last_members[part]];
}

/* A node's last member writes the node. */
SHOAL_FN void write_member(const chain_state *chains, int32_t at) {
    const round_state *rounds = &chains->rounds;
    const dendrogram *tree = &chains->tree;
    const int32_t part = chains->sort.values[0][at], node = run_of(chains->heads, at);
    if (part < rounds->count)
        rounds->above[part] = node;
    else
        tree->parents[run_of(chains->heads, chains->last_members[part])] = node;

    const int32_t host = host_at(chains, at), last = chains->last_members[host];
    if (at != last && !is_marked(chains->heads, at + 1))
        return;
    tree->heights[node] = from_ordered_bits(rounds->weights[part]);
    tree->sizes[node] = chains->sums[at];
    tree->chain_ends[node] = run_of(chains->heads, last);
    if (at != last)
        tree->parents[node] = node + 1;
    else if (host >= rounds->active.begin)
        tree->parents[node] = NO_NODE;
}

SHOAL_FN void write_record(const chain_state *chains, int32_t point) {
    const point_record record = {chains->rounds.cores[point], chains->rounds.above[point]};
    chains->records[point] = record;
}

SHOAL_FN void write_point(const chain_state *chains, int32_t row) {
    const round_state *rounds = &chains->rounds;
    const int32_t name = rounds->names ? rounds->names[row] : row;
    const point_record record = chains->records[rounds->places ? rounds->places[row] : row];
    chains->tree.first_nodes[name] = record.node;
    chains->tree.core_distances[name] =
        isfinite(record.core) ? reported_distance(rounds->metric, record.core) : record.core;
}

SHOAL_FN void clear_point(const chain_state *chains, int32_t name) {
    chains->tree.first_nodes[name] = NO_NODE;
    chains->tree.core_distances[name] = NAN;
}

/* ---- What stands in for a height of 0 ---- */

SHOAL_FN uint64_t *floor_of(const chain_state *chains, int32_t node) {
    const dendrogram *tree = &chains->tree;
    while (tree->parents[tree->chain_ends[node]] != NO_NODE)
        node = tree->parents[tree->chain_ends[node]];
    return chains->floors + (node - tree->level_starts[tree->levels - 1]);
}

SHOAL_FN void lower_floor(const chain_state *chains, int32_t node) {
    const dendrogram *tree = &chains->tree;
    const bool follows_positive =
        node > 0 && tree->chain_ends[node - 1] >= node && tree->heights[node - 1] > 0;
    if (tree->heights[node] > 0 && tree->heights[node] < INFINITY && !follows_positive)
        lower_bits(floor_of(chains, node), ordered_bits(tree->heights[node]));
}

SHOAL_FN void lift_zero(const chain_state *chains, int32_t node) {
    if (chains->tree.heights[node] > 0)
        return;
    const uint64_t least = *floor_of(chains, node);
    chains->tree.heights[node] = least == NO_EDGE ? -1 : -from_ordered_bits(least);
}

ROUND_KERNEL_LIST(SHOAL_TYPED_LAUNCHER)

#define ROUND_KERNEL_TABLE {ROUND_KERNEL_LIST(SHOAL_TYPED_ENTRY)}

/* Each cluster's stability, and whether that is at least the best total of those under it.
 *
 * Along a chain that is a recurrence. Doubling solves it: after each step a cluster's span covers
 * twice as many of those before it. */
#pragma once

#include "hdbscan/select/condense.h"

SHOAL_FN uint64_t *limbs_of(const select_state *state, uint64_t *numbers, int32_t cluster) {
    return numbers + (int64_t)cluster * state->limbs;
}

/* ---- Adding up ---- */

/* Terms that go to the same limbs are added together first. */
typedef struct pending_sum {
    uint64_t *limbs, terms[LAMBDA_LIMBS];
} pending_sum;

SHOAL_FN void flush_sum(pending_sum *sum) {
    SHOAL_UNROLL
    for (int k = 0; k < LAMBDA_LIMBS; k++) {
        if (sum->terms[k])
            atomic_add64(&sum->limbs[k], sum->terms[k]);
        sum->terms[k] = 0;
    }
}

SHOAL_FN void add_lambda(const select_state *state, pending_sum *sum, int32_t cluster,
                         double height, int64_t times) {
    enum { FRACTION_BITS = 52 };
    if (height == INFINITY)
        return;
    const uint64_t bits = ordered_bits(lambda_at(height)) << 1 >> 1,
                   one = (uint64_t)1 << FRACTION_BITS, mantissa = (bits & (one - 1)) | one;
    const int32_t shift = (int32_t)(bits >> FRACTION_BITS) - state->least_exponent;
    uint64_t *limbs = limbs_of(state, state->stabilities, cluster) + shift / LIMB_BITS;
    if (limbs != sum->limbs)
        flush_sum(sum);
    sum->limbs = limbs;
    const uint64_t upper = mantissa >> (LIMB_BITS - shift % LIMB_BITS);
    sum->terms[0] += (uint32_t)(mantissa << shift % LIMB_BITS) * (uint64_t)times;
    sum->terms[1] += (uint32_t)upper * (uint64_t)times;
    sum->terms[2] += (upper >> LIMB_BITS) * (uint64_t)times;
}

/* A large node's points are all in its cluster from its parent's lambda to its own. */
SHOAL_FN void weigh_nodes(const select_state *state, int32_t batch) {
    const condensed_tree *condensed = &state->condensed;
    const dendrogram *tree = &condensed->tree;
    const int32_t first = batch * WEIGHED_NODES,
                  end = SHOAL_MIN(first + WEIGHED_NODES, tree->nodes);
    pending_sum sum = {state->stabilities, {0}};
    for (int32_t node = first + own_lane(); node < end; node += LANES) {
        if (!is_large(condensed, node) || tree->parents[node] == NO_NODE)
            continue;
        const node_fate fate = condensed->fates[node];
        add_lambda(state, &sum, fate.cluster, fate.height, tree->sizes[node]);
        add_lambda(state, &sum, fate.cluster, tree->heights[tree->parents[node]],
                   -tree->sizes[node]);
    }
    flush_sum(&sum);
}

SHOAL_FN int32_t size_of_cluster(const condensed_tree *condensed, int32_t cluster) {
    return condensed->tree.sizes[condensed->tops[cluster]];
}

SHOAL_FN void add_to_root(const select_state *state, int32_t cluster) {
    const condensed_tree *condensed = &state->condensed;
    if (!is_root(condensed, cluster) && is_root(condensed, condensed->parents[cluster]))
        atomic_add(&state->child_sizes[condensed->parents[cluster]],
                   size_of_cluster(condensed, cluster));
}

/* As in scikit-learn, a root's size is that of the clusters that it splits into. */
SHOAL_FN bool is_candidate(const select_state *state, int32_t cluster) {
    if (is_root(&state->condensed, cluster))
        return state->allows_root && state->child_sizes[cluster] <= state->max_size;
    return size_of_cluster(&state->condensed, cluster) <= state->max_size;
}

/* ---- Comparing, level by level ---- */

/* Whether a < b + c. `c` may be NULL. */
SHOAL_FN bool is_below_sum(int32_t limbs, const uint64_t *a, const uint64_t *b, const uint64_t *c) {
    int64_t carried = 0;
    for (int32_t k = 0; k < limbs; k++)
        carried = (carried >> LIMB_BITS) + (int64_t)(a[k] - b[k] - (c ? c[k] : 0));
    return carried < 0;
}

SHOAL_FN void write_sum(int32_t limbs, uint64_t *sum, const uint64_t *a, const uint64_t *b) {
    for (int32_t k = 0; k < limbs; k++)
        sum[k] = a[k] + (b ? b[k] : 0);
}

SHOAL_FN void open_span(const select_state *state, int32_t item) {
    const int32_t cluster = state->level.begin + item, limbs = state->limbs;
    const chain_spans *spans = &state->spans[0];
    const uint64_t *own = limbs_of(state, state->stabilities, cluster),
                   *beside = limbs_of(state, state->beside, cluster);
    const bool leads = is_candidate(state, cluster) && !is_below_sum(limbs, own, beside, NULL);
    write_sum(limbs, limbs_of(state, spans->best, item), leads ? own : beside, NULL);
    write_sum(limbs, limbs_of(state, spans->beside, item), beside, NULL);
    const uint64_t death = ordered_bits(death_of(&state->condensed, cluster));
    spans->depths[item] = SHOAL_MIN(death, state->depths[cluster]);
}

SHOAL_FN bool has_lower_in_chain(const select_state *state, int32_t item, int32_t distance) {
    const int32_t cluster = state->level.begin + item;
    return item >= distance && state->condensed.chain_ends[cluster - distance] >= cluster;
}

SHOAL_FN void double_span(const select_state *state, int32_t item) {
    const chain_spans *from = &state->spans[0], *to = &state->spans[1];
    const bool is_linked = has_lower_in_chain(state, item, state->span);
    const int32_t lower = is_linked ? item - state->span : item, limbs = state->limbs;
    const uint64_t *best = limbs_of(state, from->best, item),
                   *beside = limbs_of(state, from->beside, item),
                   *below = limbs_of(state, from->best, lower);
    const bool loses = is_linked && is_below_sum(limbs, best, beside, below);
    write_sum(limbs, limbs_of(state, to->best, item), loses ? beside : best, loses ? below : NULL);
    write_sum(limbs, limbs_of(state, to->beside, item), beside,
              is_linked ? limbs_of(state, from->beside, lower) : NULL);
    to->depths[item] = SHOAL_MIN(from->depths[item], from->depths[lower]);
}

SHOAL_FN bool wins_against_children(const select_state *state, int32_t item) {
    const condensed_tree *condensed = &state->condensed;
    const int32_t cluster = state->level.begin + item;
    if (state->method == SHOAL_SELECT_LEAF)
        return !is_root(condensed, cluster) &&
               condensed->large_children[condensed->bottoms[cluster]] == 0;
    return is_candidate(state, cluster) &&
           !is_below_sum(state->limbs, limbs_of(state, state->stabilities, cluster),
                         limbs_of(state, state->beside, cluster),
                         has_lower_in_chain(state, item, 1)
                             ? limbs_of(state, state->spans[0].best, item - 1)
                             : NULL);
}

/* The end of a chain passes its results on to a higher level. */
SHOAL_FN void judge_cluster(const select_state *state, int32_t item) {
    const chain_spans *spans = &state->spans[0];
    const int32_t cluster = state->level.begin + item, parent = state->condensed.parents[cluster];
    state->wins[cluster] = wins_against_children(state, item);
    state->depths[cluster] = spans->depths[item];
    if (parent == NO_CLUSTER || state->condensed.chain_ends[cluster] != cluster)
        return;
    lower_bits(&state->depths[parent], spans->depths[item]);
    for (int32_t k = 0; k < state->limbs; k++)
        atomic_add64(limbs_of(state, state->beside, parent) + k,
                     limbs_of(state, spans->best, item)[k]);
}

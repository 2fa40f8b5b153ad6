/* From the clusters that beat their children to each point's label and scores. */
#pragma once

#include "hdbscan/select/condense.h"

/* ---- The highest winner above each cluster ---- */

SHOAL_FN void raise_winner(const select_state *state, int32_t cluster) {
    if (state->wins[cluster])
        lower_word(&state->inverted_highest[state->condensed.chain_ends[cluster]],
                   ~(uint32_t)(cluster + 1));
}

SHOAL_FN void find_choice(const select_state *state, int32_t cluster) {
    const condensed_tree *condensed = &state->condensed;
    int32_t choice = NO_CLUSTER;
    for (int32_t at = cluster; at != NO_CLUSTER;
         at = condensed->parents[condensed->chain_ends[at]]) {
        const int32_t highest = (int32_t)~state->inverted_highest[condensed->chain_ends[at]] - 1;
        choice = highest >= at ? highest : choice;
    }
    state->choices[cluster] = choice;
}

/* Once true, it stays so on the way up. */
SHOAL_FN bool is_high_enough(const select_state *state, int32_t cluster) {
    const condensed_tree *condensed = &state->condensed;
    return birth_of_cluster(condensed, cluster) > state->epsilon ||
           (!state->allows_root && is_root(condensed, condensed->parents[cluster]));
}

/* A choice that was born below epsilon has its first ancestor that was born above it win. */
SHOAL_FN void undo_low_split(const select_state *state, int32_t cluster) {
    const condensed_tree *condensed = &state->condensed;
    if (state->choices[cluster] != cluster ||
        birth_of_cluster(condensed, cluster) >= state->epsilon)
        return;
    int32_t low = cluster;
    while (!is_high_enough(state, condensed->chain_ends[low]))
        low = condensed->parents[condensed->chain_ends[low]];
    for (int32_t high = condensed->chain_ends[low]; low < high;) {
        const int32_t middle = low + (high - low) / 2;
        if (is_high_enough(state, middle))
            high = middle;
        else
            low = middle + 1;
    }
    racy_store(&state->wins[low], true);
}

/* ---- Points ---- */

/* A root would have every point, so it takes only those that stay to its end, or to epsilon. */
SHOAL_FN bool is_member_of_root(const select_state *state, int32_t root, double stored_height) {
    return stored_height < INFINITY &&
           (state->epsilon > 0 ? stored_height <= state->epsilon
                               : fabs(stored_height) <= death_of(&state->condensed, root));
}

SHOAL_FN double outlier_score_of(const select_state *state, node_fate fate) {
    if (fate.height == INFINITY)
        return 1;
    const double greatest = lambda_at(from_ordered_bits(state->depths[fate.cluster]));
    return (greatest - lambda_at(fate.height)) / greatest;
}

SHOAL_FN double probability_in(const condensed_tree *condensed, int32_t cluster, double height) {
    const double own = lambda_at(height), greatest = lambda_at(death_of(condensed, cluster));
    return own >= greatest ? 1 : own / greatest;
}

SHOAL_FN void score_point(const select_state *state, int32_t row) {
    const condensed_tree *condensed = &state->condensed;
    const int32_t node = condensed->tree.first_nodes[row];
    node_fate fate = {INFINITY, NO_CLUSTER};
    if (node != NO_NODE)
        fate = condensed->fates[node];
    int32_t choice = fate.cluster == NO_CLUSTER ? NO_CLUSTER : state->choices[fate.cluster];
    if (choice != NO_CLUSTER && state->allows_root && is_root(condensed, choice)) {
        if (is_member_of_root(state, choice, fate.height))
            lower_bits(&state->inverted_reach[choice], ~ordered_bits(SHOAL_MAX(fate.height, 0.0)));
        else
            choice = NO_CLUSTER;
    }
    state->numbers.labels[row] = choice;
    if (choice != NO_CLUSTER)
        lower_word(&state->numbers.lowest[choice], (uint32_t)row);
    if (state->probabilities)
        state->probabilities[row] =
            choice == NO_CLUSTER ? 0 : probability_in(condensed, choice, fate.height);
    if (state->outlier_scores)
        state->outlier_scores[row] = outlier_score_of(state, fate);
}

SHOAL_FN void write_limit(const select_state *state, int32_t cluster) {
    const uint32_t lowest = state->numbers.lowest[cluster];
    if (lowest != UINT32_MAX)
        state->limits[rank_of(state->numbers.firsts, lowest)] =
            from_ordered_bits(is_root(&state->condensed, cluster)
                                  ? ~state->inverted_reach[cluster]
                                  : ordered_bits(birth_of_cluster(&state->condensed, cluster)) - 1);
}

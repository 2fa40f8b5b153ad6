/* The program that takes best paths out of the branched components.
 *
 * The rule takes one path at a time: the best of all. Deleting nodes only lowers the other scores.
 * So a path that shares no node with a better one would be taken as it is when its turn came, and a
 * round takes all such paths at once. */
#pragma once

#include <float.h>

#include "tracks/links.h"

/* Also drops the arcs from nodes that the last round took. */
SHOAL_FN void count_successors(const tracks_state *state, int64_t item) {
    walk_node *node = &state->walk[state->last_queue[item]];
    if (!node->open)
        return;
    node->inverted_value = ~ordered_bits(0.0);
    node->next = (uint32_t)NO_NODE;
    for (uint64_t *link = &node->first_arc; *link != NO_ARC;) {
        arc *step = &state->arcs[*link];
        if (state->walk[step->source].open) {
            atomic_add(&state->walk[step->source].pending, 1);
            link = &step->next;
        } else {
            *link = step->next;
        }
    }
}

SHOAL_FN void enqueue_if_outermost(const tracks_state *state, int64_t item) {
    const int32_t node = state->last_queue[item];
    if (state->walk[node].open && state->walk[node].pending == 0)
        enqueue(state, state->queue, node);
}

SHOAL_FN void pass_value_inwards(const tracks_state *state, int64_t item) {
    const walk_node *node = &state->walk[state->queue[item]];
    for (uint64_t k = node->first_arc; k != NO_ARC; k = state->arcs[k].next) {
        const arc *step = &state->arcs[k];
        walk_node *source = &state->walk[step->source];
        atomic_min64(&source->inverted_value, ~ordered_bits(step->score + value_of(node)));
        if (atomic_add(&source->pending, -1) == 1)
            enqueue(state, state->queue, step->source);
    }
}

/* A path scores less for leaving a node's best one, by what the node would lose. Scores are summed
 * from the far end, though, so each node before may round differently. An infinite claim stays. */
SHOAL_FN double claim_after_loss(const tracks_state *state, double claim, double loss) {
    const double rounding = claim * (2 * DBL_EPSILON * state->graph.nodes) + DBL_MIN;
    const double lowered = claim - loss + rounding;
    return lowered < claim ? lowered : claim;
}

/* Also offers the node as the next step of the paths that are best through it. */
SHOAL_FN void pass_claim_outwards(const tracks_state *state, int64_t item) {
    const int32_t index = state->queue[item];
    walk_node *node = &state->walk[index];
    const double value = value_of(node);
    double claim = value;
    int32_t claimant = index;
    for (uint64_t k = node->first_arc; k != NO_ARC; k = state->arcs[k].next) {
        const arc *step = &state->arcs[k];
        walk_node *source = &state->walk[step->source];
        const double best = value_of(source), through = step->score + value;
        if (through == best && best != 0)
            atomic_min(&source->next, (uint32_t)index);
        const double offered = claim_after_loss(state, source->claim, best - through);
        if (offered > claim || (offered == claim && source->claimant < claimant)) {
            claim = offered;
            claimant = source->claimant;
        }
    }
    node->claim = claim;
    node->claimant = claimant;
}

SHOAL_FN void take_if_unrivalled(const tracks_state *state, int64_t item) {
    const int32_t start = state->queue[item];
    int32_t lowest = start;
    for (int32_t node = start; node != NO_NODE; node = (int32_t)state->walk[node].next) {
        if (state->walk[node].claimant != start)
            return;
        lowest = SHOAL_MIN(lowest, node);
    }
    for (int32_t node = start; node != NO_NODE; node = (int32_t)state->walk[node].next) {
        state->walk[node].open = false;
        state->sets.parent[node] = lowest;
    }
}

SHOAL_STEP(count_successors, tracks_state)
SHOAL_STEP(enqueue_if_outermost, tracks_state)
SHOAL_STEP(pass_value_inwards, tracks_state)
SHOAL_STEP(pass_claim_outwards, tracks_state)
SHOAL_STEP(take_if_unrivalled, tracks_state)

/* Queues the open nodes in levels, each after all its successors. Returns how many there were. */
SHOAL_FN int64_t walk_one_round(runner *run, const tracks_state *state, int64_t last_queued) {
    if (is_leader(run))
        state->counters->queued = state->level_ends[0] = 0;
    RUN(run, count_successors, state, 0, last_queued);
    RUN(run, enqueue_if_outermost, state, 0, last_queued);

    int64_t levels = 0, queued = 0;
    for (int64_t end; (end = (int64_t)settled(run, &state->counters->queued)) > queued;
         queued = end) {
        levels++;
        if (is_leader(run))
            state->level_ends[levels] = (uint64_t)end;
        RUN(run, pass_value_inwards, state, queued, end);
    }
    for (; levels > 0; levels--)
        RUN(run, pass_claim_outwards, state, (int64_t)state->level_ends[levels - 1],
            (int64_t)state->level_ends[levels]);
    RUN(run, take_if_unrivalled, state, 0, queued);
    return queued;
}

/* Reports how many nodes were open when its last round began. */
SHOAL_FN void walk_rounds(runner *run, const tracks_state *given) {
    tracks_state state = *given;
    const uint64_t fault = *state.graph.frame.fault;
    int64_t queued = (int64_t)settled(run, &state.counters->queued);
    for (int round = 0; round < ROUNDS_AT_ONCE && queued > 0 && fault == NO_FAULT; round++) {
        queued = walk_one_round(run, &state, queued);
        int32_t *const filled = state.queue;
        state.queue = state.last_queue;
        state.last_queue = filled;
    }
    if (is_leader(run))
        send_report(&state.graph.frame, queued, fault);
}

SHOAL_PROGRAM(walk_rounds, tracks_state)

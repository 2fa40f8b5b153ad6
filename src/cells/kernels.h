/* The programs and kernels of state.h. */
#pragma once

#include "cells/sums.h"

/* ---- Any sorted cells. The sets are of input indices, so a root is its cluster's first cell. ----
 */

SHOAL_FN bool is_kept(const cells_state *state, int64_t cell) {
    return state->sets.sizes[cell] == 0;
}

/* `kept` is NULL if all are. */
SHOAL_FN void pack_cell(const cells_state *state, int64_t cell) {
    if (state->kept && !is_marked(state->kept, (uint32_t)cell))
        return;
    const int32_t packed = state->kept ? rank_of(state->kept, (uint32_t)cell) : (int32_t)cell;
    state->records[packed] = sorted_record(state, cell);
    state->origins[packed] = (int32_t)cell;
}

SHOAL_STEP(check_cell, cells_state)
SHOAL_MARK_STEP(starts_module, cells_state)
SHOAL_MARK_STEP(is_kept, cells_state)
SHOAL_STEP(pack_cell, cells_state)
SHOAL_STEP(link_cell, cells_state)

/* Returns the first fault. If the tiles did the rest, only a repeated module is left to
 * look for. */
SHOAL_FN uint64_t check_cells(runner *run, cells_state *state, bool tiles_did_it) {
    /* A waiting caller has a better way for those. */
    const bool is_shuffled = !tiles_did_it && !state->frame.outcome && looks_shuffled(state);
    if (is_leader(run)) {
        *state->frame.fault = NO_FAULT;
        state->counters->has_descent = tiles_did_it;
        state->counters->is_shuffled = is_shuffled;
        state->counters->pieces = 0;
    }
    if (is_shuffled)
        return fault_at(0, SHOAL_FAULT_UNSORTED);
    const int32_t runs = RUN_MARKS(run, starts_module, state, state->count, state->module_starts);
    if (!tiles_did_it)
        RUN(run, check_cell, state, 0, state->count);
    if (racy_load(&state->counters->has_descent)) {
        /* Such a caller need not hear which cell is the first out of order. */
        const bool known = fault_kind(settled(run, state->frame.fault)) == SHOAL_FAULT_UNSORTED;
        if (!known || state->frame.outcome)
            check_for_repeats(run, state, runs);
    }
    return racy_load(state->frame.fault);
}

SHOAL_FN set_counts find_clusters(runner *run, cells_state *state) {
    int32_t kept = state->count;
    if (!has_threshold(state))
        state->kept = NULL;
    else
        kept = RUN_MARKS(run, is_kept, state, state->count, state->kept);
    RUN(run, pack_cell, state, 0, state->count);
    RUN(run, link_cell, state, 0, kept);
    return number_sets(run, &state->sets, state->count, WITH_LABELS);
}

SHOAL_FN void cluster_any_cells(runner *run, const cells_state *given) {
    cells_state state = *given;
    const uint64_t result = state.counters->result;
    if (result == TILES_DONE)
        return;
    const bool tiles_did_it = result == TILES_DONE_IF_NO_REPEAT;
    state.count = (int32_t)length_within(state.n_cells, state.count);

    begin_phase(run, "check", 0.1);
    uint64_t fault =
        state.count < 0 ? fault_at(0, SHOAL_FAULT_LENGTH) : check_cells(run, &state, tiles_did_it);
    set_counts found = {tiles_did_it ? (int32_t)state.counters->clusters : 0, 0};
    if (fault == NO_FAULT && !tiles_did_it) {
        begin_phase(run, "link", 0.25);
        found = find_clusters(run, &state);
    }
    if (fault == NO_FAULT)
        fault = fault_of_room(&state, found.sets);
    if (fault == NO_FAULT && !tiles_did_it) {
        begin_phase(run, "measure", 0.15);
        measure_clusters(run, &state, found.sets);
    }
    if (is_leader(run)) {
        *state.frame.fault = fault;
        state.counters->clusters = (uint64_t)found.sets;
        send_report(&state.frame, found.sets, fault);
    }
}

SHOAL_PROGRAM(cluster_any_cells, cells_state)

/* ---- The earliest times, once the cells have their labels ---- */

SHOAL_FN void clear_earliest(const cells_state *state, int64_t cluster) {
    state->keys[cluster] = UINT64_MAX;
}

SHOAL_FN void offer_time(const cells_state *state, int64_t cell) {
    const int32_t cluster = state->sets.labels[cell];
    const uint64_t time = column_key(&state->in[CELL_TIME], cell);
    check_time(state, cell);
    if (cluster != NO_SET && time < racy_load(&state->keys[cluster]))
        atomic_min64(&state->keys[cluster], time);
}

SHOAL_FN void write_time(const cells_state *state, int64_t cluster) {
    put_key(state->out[OUT_TIME], state->in[CELL_TIME].dtype, cluster, state->keys[cluster]);
}

SHOAL_STEP(clear_earliest, cells_state)
SHOAL_STEP(offer_time, cells_state)
SHOAL_STEP(write_time, cells_state)

/* After a fault it leaves the report as it is. */
SHOAL_FN void find_earliest(runner *run, const cells_state *state) {
    if (*state->frame.fault != NO_FAULT)
        return;
    const int64_t clusters = (int64_t)state->counters->clusters;
    RUN(run, clear_earliest, state, 0, clusters);
    RUN(run, offer_time, state, 0, length_within(state->n_cells, state->count));
    RUN(run, write_time, state, 0, state->out[OUT_TIME] ? clusters : 0);
    if (is_leader(run))
        send_report(&state->frame, clusters, *state->frame.fault);
}

SHOAL_PROGRAM(find_earliest, cells_state)

/* ---- The clusters' events, likewise ---- */

SHOAL_FN void name_event(const cells_state *state, int64_t cell) {
    const int32_t cluster = state->sets.labels[cell];
    if (cluster != NO_SET)
        racy_store((uint64_t *)state->out[OUT_EVENT] + cluster, event_of(state, cell));
}

SHOAL_STEP(name_event, cells_state)

/* A waiting caller has seen any fault, and needs no report. */
SHOAL_FN void name_events(runner *run, const cells_state *state) {
    if (state->frame.outcome && *state->frame.fault != NO_FAULT)
        return;
    RUN(run, name_event, state, 0, length_within(state->n_cells, state->count));
}

SHOAL_PROGRAM(name_events, cells_state)

/* ---- Listing members ---- */

/* The dropped cells count as one more cluster. */
SHOAL_FN void key_by_cluster(const cells_state *state, int32_t cell) {
    const int32_t cluster = state->sets.labels[cell];
    ((uint32_t *)state->keys)[cell] = cluster == NO_SET ? (uint32_t)state->room : (uint32_t)cluster;
    state->order[cell] = cell;
}

/* For every place of the sorted keys, and one more. */
SHOAL_FN void note_first_member(const cells_state *state, int32_t place) {
    const uint32_t *clusters = (const uint32_t *)state->keys;
    const uint32_t cluster = place < state->count ? clusters[place] : (uint32_t)state->room;
    if (place == 0 || clusters[place - 1] != cluster)
        state->offsets[cluster] = place;
}

SHOAL_EACH(key_by_cluster, cells_state)
SHOAL_EACH(note_first_member, cells_state)

/* The programs that remove unused nodes and cut edges. */
#pragma once

#include "graph/edge_steps.h"

typedef struct row_filter {
    row_copy copy;
    const bitmap_word *kept;
} row_filter;

SHOAL_FN void copy_if_kept(const row_filter *filter, int64_t item) {
    const uint32_t row = (uint32_t)(item >> filter->copy.lane_bits);
    if (is_marked(filter->kept, row))
        copy_row(&filter->copy, row, rank_of(filter->kept, row),
                 (int)(item & low_bits(filter->copy.lane_bits)));
}

SHOAL_FN void clear_word(const compaction_state *state, int64_t word) {
    state->kept[word].bits = 0;
}

SHOAL_FN void mark_once(bitmap_word *bitmap, uint32_t item) {
    if (!(racy_load(&bitmap[item / WORD_BITS].bits) >> item % WORD_BITS & 1))
        set_mark(bitmap, item);
}

SHOAL_FN void mark_ends(const compaction_state *state, int64_t edge) {
    const edge_ends ends = read_edge(&state->graph, edge);
    mark_once(state->kept, ends.source);
    mark_once(state->kept, ends.target);
}

SHOAL_FN void write_id(char *address, bool wide, int32_t id) {
    if (wide)
        *(int64_t *)address = id;
    else
        *(int32_t *)address = id;
}

SHOAL_FN void renumber_edge(const compaction_state *state, int64_t edge) {
    const edge_ends ends = read_edge(&state->graph, edge);
    const int32_t ids[2] = {rank_of(state->kept, ends.source), rank_of(state->kept, ends.target)};
    for (int end = 0; end < 2; end++)
        write_id(address_of_end(&state->renumbered, edge, end), state->renumbered.wide, ids[end]);
}

SHOAL_FN void list_if_kept(const compaction_state *state, int64_t node) {
    const bool wide = state->graph.edges.wide;
    if (is_marked(state->kept, (uint32_t)node))
        write_id(state->kept_nodes + (int64_t)rank_of(state->kept, (uint32_t)node) * (wide ? 8 : 4),
                 wide, (int32_t)node);
}

SHOAL_FN bool passes_cut(const compaction_state *state, int64_t edge) {
    if (edge < state->graph.first_edge)
        return is_marked(state->kept, (uint32_t)edge);
    read_edge(&state->graph, edge);
    return column_real(&state->scores, edge) > state->cut;
}

SHOAL_STEP(copy_if_kept, row_filter)
SHOAL_STEP(clear_word, compaction_state)
SHOAL_STEP(mark_ends, compaction_state)
SHOAL_STEP(renumber_edge, compaction_state)
SHOAL_STEP(list_if_kept, compaction_state)
SHOAL_MARK_STEP(passes_cut, compaction_state)

SHOAL_FN void start_copies(runner *run, const compaction_state *given, int64_t first, int64_t end) {
    for (int k = 0; k < given->copy_count; k++) {
        const row_filter filter = {given->copies[k], given->kept};
        RUN_WITHOUT_BARRIER(run, copy_if_kept, &filter, first << filter.copy.lane_bits,
                            end << filter.copy.lane_bits);
    }
}

/* The edges have all been read by now, so the fault is final. */
SHOAL_FN bool may_write(const compaction_state *state, int32_t kept) {
    return racy_load(state->graph.frame.fault) == NO_FAULT && kept <= state->room;
}

SHOAL_FN void report_kept(runner *run, const compaction_state *state, int32_t kept) {
    const program_frame *frame = &state->graph.frame;
    uint64_t fault = settled(run, frame->fault);
    if (fault == NO_FAULT && kept > state->room)
        fault = fault_at(kept, SHOAL_FAULT_ROOM);
    if (is_leader(run)) {
        *frame->fault = fault; /* for copy_kept_rows */
        send_report(frame, kept, fault);
    }
}

SHOAL_FN void remove_unused(runner *run, const compaction_state *given) {
    compaction_state state = *given;
    if (!open_graph(run, &state.graph))
        return;
    const int64_t edges = state.graph.edges.count, nodes = state.graph.nodes;
    begin_phase(run, "mark", 0.3);
    if (state.graph.first_edge == 0)
        RUN(run, clear_word, &state, 0, bitmap_words(SHOAL_MAX(nodes, 1)));
    RUN(run, mark_ends, &state, state.graph.first_edge, edges);
    if (state.graph.pauses)
        return;
    const int32_t kept = rank_words(run, state.kept, bitmap_words(nodes), WORD_OF_MARKS);

    begin_phase(run, "copy", 0.7);
    if (may_write(&state, kept)) {
        RUN_WITHOUT_BARRIER(run, renumber_edge, &state, 0,
                            state.graph.frame.leaves_last_step ? 0 : edges);
        RUN_WITHOUT_BARRIER(run, list_if_kept, &state, 0, state.kept_nodes ? nodes : 0);
        start_copies(run, given, 0, nodes);
    }
    report_kept(run, &state, kept);
}

SHOAL_FN void cut_by_score(runner *run, const compaction_state *given) {
    compaction_state state = *given;
    open_graph(run, &state.graph);
    settled(run, state.graph.frame.fault);
    const int32_t kept = RUN_MARKS(run, passes_cut, &state, state.graph.edges.count, state.kept);
    if (state.graph.pauses)
        return;
    if (may_write(&state, kept))
        start_copies(run, given, 0, state.graph.edges.count);
    report_kept(run, &state, kept);
}

/* Further features, after either of the above. It sends no report. */
SHOAL_FN void copy_kept_rows(runner *run, const compaction_state *given) {
    graph_input graph = given->graph;
    if (*graph.frame.fault == NO_FAULT && take_lengths(&graph))
        start_copies(run, given, given->first_row,
                     SHOAL_MIN(given->end_row, given->of_nodes ? graph.nodes : graph.edges.count));
}

SHOAL_EACH(renumber_edge, compaction_state)
SHOAL_PROGRAM(remove_unused, compaction_state)
SHOAL_PROGRAM(cut_by_score, compaction_state)
SHOAL_PROGRAM(copy_kept_rows, compaction_state)

/* Numbering and measuring on the GPU. The cells are listed by cluster, for the steps of sums.h. The
 * lists lie in the order of their roots, so only the labels and the lists' extents go far. */
#pragma once

#include "cells/slots/deal.h"
#include "cells/sums.h"
#include "core/overlap.h"
#include "primitives/bitmap_ranks.h"

/* Nothing is numbered while there are crowds to join. */
SHOAL_FN int32_t settled_cells(const slot_state *state) {
    return state->counters->has_crowd ? 0 : kept_cells(state);
}

/* Until it is listed, a cell has its place in its cluster's list for a cluster. */
SHOAL_FN void count_member(const slot_state *state, int32_t first, int) {
    const set_lists *sets = &state->cells.sets;
    const int32_t place = first + own_lane();
    const bool is_kept = place < settled_cells(state);
    int32_t root = is_kept ? sets->parent[place] : place;
    for (int32_t above; root != place && (above = sets->parent[root]) != root; root = above)
        sets->parent[place] = above;
    const int32_t ticket = draw_ticket(sets->sizes, root, root != place);
    if (!is_kept)
        return;
    state->clusters[place] = root == place ? 0 : ticket;
    const int32_t cell = state->first_cells[place];
    if (cell < state->first_cells[root])
        atomicMin(&state->first_cells[root], cell);
}

/* 0 for a place that is no root. */
SHOAL_FN int32_t size_under(const slot_state *state, int32_t place) {
    const set_lists *sets = &state->cells.sets;
    return place < settled_cells(state) && sets->parent[place] == place ? sets->sizes[place] : 0;
}

SHOAL_FN void mark_first_cell(const slot_state *state, int32_t first, int) {
    const int32_t place = first + own_lane(), size = size_under(state, place);
    if (size > 0)
        set_mark(state->cells.sets.roots, (uint32_t)state->first_cells[place]);
    const int32_t listed = sum_of_lanes(size);
    if (own_lane() == 0)
        state->list_starts[first / WORD_BITS].bits = (uint32_t)listed;
}

/* A root's size becomes the start of its list. */
SHOAL_FN void open_list(const slot_state *state, int32_t first, int) {
    const cells_state *cells = &state->cells;
    const int32_t place = first + own_lane(), size = size_under(state, place);
    const int32_t start =
        state->list_starts[first / WORD_BITS].rank + sum_through_lane(size) - size;
    if (size == 0)
        return;
    const int32_t first_cell = state->first_cells[place];
    const int32_t cluster = rank_of(cells->sets.roots, (uint32_t)first_cell);
    cells->sets.extents[cluster] = {(uint32_t)size, start};
    if (cells->totals)
        cells->origins[cluster] = first_cell;
    cells->sets.sizes[place] = start;
    state->first_cells[place] = cluster;
}

SHOAL_FN void list_member(const slot_state *state, int32_t place) {
    const cells_state *cells = &state->cells;
    const slot_cell own = state->dealt[place];
    const int32_t root = cells->sets.parent[place], ticket = state->clusters[place];
    const int32_t cluster = state->first_cells[root];
    cells->records[cells->sets.sizes[root] + ticket] = {
        {own.channels[0], own.channels[1]}, own.weight, own.cell};
    state->clusters[place] = cluster;
    note_piece(cells, cluster, ticket);
    if (state->earliest && own.time < state->earliest[cluster])
        atomic_min64(&state->earliest[cluster], own.time);
}

SHOAL_FN void label_cell(const slot_state *state, int32_t cell) {
    const int32_t place = load_once(&state->places[cell]);
    state->cells.sets.labels[cell] = place == NO_CELL ? NO_SET : state->clusters[place];
}

SHOAL_FN void outline_any_piece(const cells_state *cells, int32_t item) {
    if (item < cells->counters->pieces)
        outline_piece(cells, item);
}

SHOAL_FN void sum_any_piece(const cells_state *cells, int32_t item) {
    if (item < cells->counters->pieces)
        sum_piece(cells, item);
}

SHOAL_FN void measure_list(const slot_state *state, int32_t cluster) {
    const cells_state *cells = &state->cells;
    measure_cluster(cells, cluster);
    if (cells->totals) {
        cells->totals[cluster].earliest = state->earliest[cluster];
        cells->totals[cluster].first_cell = cells->origins[cluster];
    } else if (state->earliest) {
        put_key(cells->out[OUT_TIME], cells->time_dtype, cluster, state->earliest[cluster]);
    }
}

SHOAL_WORD(count_member, slot_state)
SHOAL_WORD(mark_first_cell, slot_state)
SHOAL_WORD(open_list, slot_state)
SHOAL_EACH(list_member, slot_state)
SHOAL_EACH(label_cell, slot_state)
SHOAL_EACH(outline_any_piece, cells_state)
SHOAL_EACH(sum_any_piece, cells_state)
SHOAL_EACH(measure_list, slot_state)

static void number_clusters(shoal_context *context, const void *given, int64_t items) {
    const slot_state *state = (const slot_state *)given;
    const cells_state *cells = &state->cells;
    context->backend->fill(context, cells->sets.roots, 0,
                           sizeof(bitmap_word) * bitmap_words(items));
    launch_count_member(context, state, items);
    launch_mark_first_cell(context, state, items);
    shoal_rank_bitmap(context, cells->sets.roots, items, &state->counters->clusters,
                      cells->frame.workspace);
    shoal_rank_words(context, state->list_starts, bitmap_words(items), WORD_IS_SIZE,
                     &state->counters->listed, cells->frame.workspace);
}

static void measure_in_lists(shoal_context *context, slot_state *state, slot_counters found) {
    cells_state *cells = &state->cells;
    if (cells->totals || cells->out[OUT_TIME]) {
        const size_t bytes = sizeof *state->earliest * found.clusters;
        state->earliest = (uint64_t *)shoal_reserve(context, context->computes_on, bytes);
        context->backend->fill(context, state->earliest, 0xff, bytes);
    }
    launch_open_list(context, state, found.listed);
    launch_list_member(context, state, found.listed);
    launch_label_cell(context, state, cells->count);
    if (!cells->totals)
        shoal_note_final(context, cells->sets.labels, (int64_t)sizeof(int32_t) * cells->count);
    if (!wants_sums(cells))
        return;
    launch_outline_any_piece(context, cells, most_pieces(found.listed));
    launch_sum_any_piece(context, cells, most_pieces(found.listed));
    launch_measure_list(context, state, found.clusters);
}

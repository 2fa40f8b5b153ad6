/* Kernels that join each cell to those before it in its slot, and those in the slot before. */
#pragma once

#include "cells/slots/deal.h"
#include "primitives/union_find.h"

SHOAL_FN int32_t slot_size(const slot_state *state, uint32_t slot) {
    return state->starts[slot + 1] - state->starts[slot];
}

SHOAL_FN bool ends_crowd(const slot_state *state, uint32_t slot) {
    return slot_size(state, slot) + slot_size(state, wrapped_slot(state, slot - 1)) > MOST_REACH;
}

/* The same, for a caller that then leaves the slot's cells to the crowd's sort. */
SHOAL_FN bool finds_crowd(const slot_state *state, uint32_t slot) {
    if (!ends_crowd(state, slot))
        return false;
    if (!racy_load(&state->counters->has_crowd))
        racy_store(&state->counters->has_crowd, 1);
    return true;
}

/* How many of the places before a cell it must search. */
SHOAL_FN int32_t reach_of(const slot_state *state, int32_t place, uint32_t slot) {
    return finds_crowd(state, slot) ? 0 : place - state->starts[slot - (slot > 0)];
}

SHOAL_FN bool pixels_touch(const cells_state *cells, const slot_cell *own, const slot_cell *other) {
    const uint32_t across = (uint32_t)own->channels[0] - (uint32_t)other->channels[0],
                   down = (uint32_t)own->channels[1] - (uint32_t)other->channels[1];
    return (across + 1 <= 2) & (down + 1 <= 2) & (own->group == other->group) &
           (cells->joins_corners | (across == 0) | (down == 0));
}

SHOAL_FN bool share_an_event(const cells_state *cells, const slot_cell *own,
                             const slot_cell *other) {
    return !cells->in[CELL_EVENT].data ||
           event_of(cells, own->cell) == event_of(cells, other->cell);
}

SHOAL_FN bool cells_join(const cells_state *cells, const slot_cell *own, const slot_cell *other) {
    return pixels_touch(cells, own, other) &&
           (!cells->timed || is_in_window(cells, own->time, other->time)) &&
           share_an_event(cells, own, other);
}

SHOAL_FN void join_within(const slot_state *state, int32_t place, int32_t begin, int32_t end) {
    const slot_cell own = state->dealt[place];
    for (int32_t count; (count = SHOAL_MIN(end - begin, WORD_BITS)) > 0; begin += count) {
        uint32_t touching = 0; /* found first, so that no load waits for a link */
        for (int32_t k = 0; k < count; k++)
            touching |= (uint32_t)pixels_touch(&state->cells, &own, &state->dealt[begin + k]) << k;
        for (; touching; touching &= touching - 1)
            if (cells_join(&state->cells, &own, &state->dealt[begin + lowest_bit(touching)]))
                unite(state->cells.sets.parent, place, begin + lowest_bit(touching));
    }
}

/* A tile's first cells reach into those before it. The first slot follows the last. */
SHOAL_FN void join_across_tiles(const slot_state *state, int32_t tile) {
    const int32_t first = tile * state->tile_places, kept = kept_cells(state);
    const int32_t length = SHOAL_MIN(kept - first, MOST_REACH);
    for (int32_t k = own_lane(); k < length; k += LANES) {
        const int32_t place = first + k;
        const uint32_t slot = slot_of(state, &state->dealt[place]),
                       before = wrapped_slot(state, slot - 1);
        if (slot > 0 && state->starts[before] >= first)
            return;
        if (!finds_crowd(state, slot))
            join_within(state, place, state->starts[before], slot > 0 ? first : kept);
    }
}

SHOAL_FN void join_anchor(const slot_state *state, int32_t cell) {
    const int32_t anchor = state->bonds.anchors[cell];
    if (anchor != NO_CELL)
        unite(state->cells.sets.parent, state->places[cell], state->places[anchor]);
}

/* Dealing on the GPU. */
#pragma once

#include "cells/slots/deal.h"

enum { TILE_PLACES = 512 };

/* Memory takes scattered sectors slowly. So shuffled cells fill their tiles from the front, which
 * lets the cache gather whole lines, and the tile's block puts them in order. Until then a cell
 * keeps its place where its time would be. */
SHOAL_FN bool is_dealt_loosely(const cells_state *cells) {
    return !cells->in[CELL_TIME].data && cells->counters->is_shuffled;
}

SHOAL_FN void draw_place(const slot_state *state, int32_t cell) {
    const cells_state *cells = &state->cells;
    if (cell % TILE_PLACES == 0)
        state->arrivals[cell / TILE_PLACES] = 0;
    request_value(&cells->in[CELL_MODULE], cell);
    const uint32_t slice = cells->timed ? slice_of_time(state->counters, cells->in[CELL_TIME].dtype,
                                                        column_key(&cells->in[CELL_TIME], cell))
                                        : (uint32_t)channel_of(cells, cell, sliced_axis(cells));
    const uint32_t slot =
        slot_in_group(state, group_hash(module_of(cells, cell), event_of(cells, cell)), slice);
    const bool is_kept = !has_threshold(cells) || activation_of(cells, cell) > cells->threshold;
    state->places[cell] = is_kept ? atomic_add(&state->starts[slot], 1) : NO_CELL;
}

/* Returns where the caller is to store it, or NO_CELL. Its sensor is checked later, when its
 * neighbours share that. */
SHOAL_FN int32_t deal_cell(const slot_state *state, int32_t cell, slot_cell *dealt) {
    const cells_state *cells = &state->cells;
    const int32_t within = state->places[cell];
    const uint64_t module = module_of(cells, cell);
    const cell_record record = checked_record(cells, cell);
    if (within == NO_CELL) {
        check_sensor(cells, cell, module, record.channels);
        return NO_CELL;
    }
    const slot_cell own = {{record.channels[0], record.channels[1]},
                           group_hash(module, event_of(cells, cell)),
                           cells->in[CELL_TIME].data ? column_key(&cells->in[CELL_TIME], cell) : 0,
                           is_ghost(state, cell) ? GHOST_WEIGHT : record.weight,
                           cell};
    *dealt = own;
    const int32_t place = state->places[cell] = state->starts[slot_of(state, &own)] + within;
    if (!is_dealt_loosely(cells))
        return place;
    const int32_t tile = place / TILE_PLACES;
    dealt->time = (uint64_t)(place % TILE_PLACES);
    return tile * TILE_PLACES + atomic_add(&state->arrivals[tile], 1);
}

/* Half a sector would have to be merged with what it held. So two lanes store the halves of one
 * cell, and then of the other. */
SHOAL_FN void deal_cells(const slot_state *state, int32_t first, int count) {
    const int32_t cell = first + own_lane();
    slot_cell own = {};
    int32_t place = NO_CELL;
    if (own_lane() < count) {
        request_cell(&state->cells, cell);
        place = deal_cell(state, cell, &own);
    }
    uint4 halves[2];
    memcpy(halves, &own, sizeof own);
    const bool is_odd = own_lane() % 2;
    const uint4 kept = is_odd ? halves[1] : halves[0], given = is_odd ? halves[0] : halves[1];
    const auto swapped = [](auto word) { return __shfl_xor_sync(ALL_LANES, word, 1); };
    const uint4 taken = {swapped(given.x), swapped(given.y), swapped(given.z), swapped(given.w)};
    const int32_t other_place = swapped(place);
    SHOAL_UNROLL
    for (int turn = 0; turn < 2; turn++)
        if (const int32_t to = is_odd == turn ? place : other_place; to != NO_CELL)
            ((uint4 *)&state->dealt[to])[is_odd] = is_odd == turn ? kept : taken;
}

SHOAL_EACH(draw_place, slot_state)
SHOAL_WORD(deal_cells, slot_state)

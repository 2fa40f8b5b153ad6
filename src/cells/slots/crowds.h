/* Kernels for the cells of crowded slots. Sorted by pixel and time, they are linked as sorted cells
 * are, so that a burst or a hot pixel costs a binary search a cell. */
#pragma once

#include "cells/link.h"
#include "cells/slots/join.h"

SHOAL_FN bool is_in_crowd(const slot_state *state, int32_t place) {
    if (place >= kept_cells(state))
        return false;
    const uint32_t slot = slot_of(state, &state->dealt[place]);
    return ends_crowd(state, slot) || ends_crowd(state, wrapped_slot(state, slot + 1));
}

SHOAL_FN void list_crowd(const slot_state *state, int32_t place) {
    const cells_state *cells = &state->cells;
    if (is_marked(cells->kept, (uint32_t)place))
        cells->order[rank_of(cells->kept, (uint32_t)place)] = state->dealt[place].cell;
}

/* From the sort's last key, the time, to its first, the event. */
SHOAL_FN const column *key_column(const cells_state *cells, int key) {
    return &cells->in[(CELL_TIME + key) % SORT_KEYS];
}

SHOAL_FN void find_key_ranges(const slot_state *state, int32_t batch, int lane) {
    const cells_state *cells = &state->cells;
    const int64_t begin = (int64_t)batch * KEY_BATCH,
                  end = SHOAL_MIN(begin + KEY_BATCH, cells->count);
    for (int k = !cells->timed; k < SORT_KEYS; k++) {
        const column *values = key_column(cells, k);
        uint64_t least = UINT64_MAX, greatest = 0;
        for (int64_t item = begin + lane; item < end && values->data; item += TEAM_SIZE) {
            const uint64_t key = column_key(values, cells->order[item]);
            least = SHOAL_MIN(least, key);
            greatest = SHOAL_MAX(greatest, key);
        }
        team_min64(&state->ranges->least[k], least);
        team_min64(&state->ranges->inverted_greatest[k], ~greatest);
    }
}

SHOAL_FN void key_by_recipe(const slot_state *state, int32_t item) {
    const cells_state *cells = &state->cells;
    const key_recipe *recipe = &state->recipe;
    uint64_t key = 0;
    int shift = 0;
    for (int k = 0; k < SORT_KEYS; shift += recipe->bits[k++])
        if (recipe->bits[k] > 0)
            key |= (column_key(key_column(cells, k), cells->order[item]) - recipe->least[k])
                   << shift;
    cells->keys[item] = key;
}

SHOAL_FN void pack_crowd(const slot_state *state, int64_t item) {
    const cells_state *cells = &state->cells;
    const int32_t cell = cells->order[item];
    cells->records[item] = sorted_record(cells, item);
    cells->origins[item] = state->places[cell];
    if (cells->timed)
        cells->keys[item] = column_key(&cells->in[CELL_TIME], cell);
}

SHOAL_MARK_STEP(starts_module, cells_state)
SHOAL_STEP(pack_crowd, slot_state)
SHOAL_STEP(link_cell, cells_state)

SHOAL_FN void link_crowd(runner *run, const slot_state *state) {
    const cells_state *cells = &state->cells;
    RUN_MARKS(run, starts_module, cells, cells->count, cells->module_starts);
    RUN(run, pack_crowd, state, 0, cells->count);
    RUN(run, link_cell, cells, 0, cells->count);
}

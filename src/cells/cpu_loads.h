/* From the caller's columns to a tile's. Each step returns whether the cells are fit for a tile. */
#pragma once

#include "cells/cpu_columns.h"
#include "cells/cpu_space.h"

/* At `count` cells of the input, from `first` if there are as many. */
static void aim_at_upcoming(const cells_state *state, tile_space *space, int32_t first,
                            int32_t count) {
    static const int32_t unread = 0;
    for (int k = 0; k < TILE_COLUMNS; k++) {
        column *upcoming = &space->upcoming[k];
        *upcoming = column_or(state, CELL_CHANNEL0 + k, &unread);
        upcoming->data += SHOAL_MIN(first, state->count - count) * upcoming->stride;
    }
}

static bool load_tile(const cells_state *state, tile_space *space, int32_t first, int32_t count) {
    static const int32_t zero = 0, one = 1;
    const column modules = column_or(state, CELL_MODULE, &zero);
    const column activations = column_or(state, CELL_ACTIVATION, &one);
    bool fit = true;
    space->modules[0] = module_of(state, SHOAL_MAX(first - 1, 0));
    WITH_ANY_TYPE(modules, load_modules(typed, first, count, space->modules + 1))
    for (int axis = 0; axis < 2; axis++) {
        const column channels = column_or(state, CELL_CHANNEL0 + axis, &zero);
        space->channels[axis][0] = (int32_t)channel_of(state, SHOAL_MAX(first - 1, 0), axis);
        WITH_ANY_TYPE(channels,
                      fit &= load_channels(typed, first, count, space->channels[axis] + 1))
    }
    WITH_ANY_TYPE(activations,
                  fit &= load_weights(typed, first, count, state->threshold, space->weights + 1))
    return fit;
}

/* Sets each cell's key to whether it begins a group. Returns how many begin a lower one. */
static int64_t mark_groups(const cells_state *state, const tile_space *space, int32_t first,
                           int32_t count) {
    const uint64_t *restrict modules = space->modules;
    int32_t *restrict keys = space->keys;
    int64_t descents = 0;
    for (int64_t k = 1; k <= count; k++) {
        descents += modules[k] < modules[k - 1];
        keys[k] = modules[k] != modules[k - 1];
    }
    if (!state->in[CELL_EVENT].data)
        return descents;
    uint64_t before = event_of(state, SHOAL_MAX(first - 1, 0));
    for (int64_t k = 1; k <= count; k++) {
        const uint64_t event = event_of(state, first + k - 1);
        if (event != before) {
            descents += (event < before) - (modules[k] < modules[k - 1]);
            keys[k] = 1;
        }
        before = event;
    }
    return descents;
}

/* Returns whether the cells are sorted, and their columns fit the keys. */
static bool make_keys(const cells_state *state, tile_space *space, int32_t first, int32_t count,
                      uint32_t *has_descent) {
    enum { SHUFFLED_DESCENTS = 1200 }; /* in a tile; every second cell of shuffled ones is one */
    const int64_t descents = mark_groups(state, space, first, count);
    if (descents > SHUFFLED_DESCENTS && descents > count / 3)
        return false;
    const int32_t *restrict columns = space->channels[0], *restrict rows = space->channels[1];
    uint32_t *restrict keys = (uint32_t *)space->keys, unsorted = 0, repeats = 0;
    int32_t least = INT32_MAX, greatest = INT32_MIN;
    for (int64_t k = 1; k <= count; k++) {
        const uint32_t same = keys[k] - 1, step = (uint32_t)rows[k] - (uint32_t)rows[k - 1];
        unsorted |=
            same & ((rows[k] < rows[k - 1]) | ((step == 0) & (columns[k] < columns[k - 1])));
        keys[k] =
            SHOAL_MIN(step | ~same, 2) * ONE_ROW + (uint32_t)columns[k] - (uint32_t)columns[k - 1];
        repeats |= keys[k] == 0;
        least = SHOAL_MIN(least, columns[k]);
        greatest = SHOAL_MAX(greatest, columns[k]);
    }
    keys[0] = 0;
    keys[1] = 3 * ONE_ROW;
    uint32_t key = 0;
    SHOAL_UNROLL
    for (int64_t k = 1; k <= count; k++)
        keys[k] = key += keys[k];
    space->has_repeats = repeats;
    if (descents > 0)
        racy_store(has_descent, 1);
    return !unsorted && (int64_t)greatest - least + 2 < ONE_ROW;
}

/* Closes the gaps that the threshold leaves. Returns how many cells stay, or -1 for a bad one. */
static int32_t drop_weak_cells(const detector_tables *detector, const tile_space *space,
                               int32_t count) {
    const tile_space own = *space;
    int32_t kept = 0;
    for (int32_t k = 1; k <= count; k++) {
        sensor on;
        if (!find_sensor(detector, own.modules[k], &on) ||
            !has_cell(&on, (int32_t[]){own.channels[0][k], own.channels[1][k]}))
            return -1;
        const bool stays = own.weights[k] >= 0;
        own.modules[kept + 1] = own.modules[k];
        own.channels[0][kept + 1] = own.channels[0][k];
        own.channels[1][kept + 1] = own.channels[1][k];
        own.keys[kept + 1] = own.keys[k];
        own.weights[kept + 1] = own.weights[k];
        own.origins[kept] = k - 1;
        kept += stays;
    }
    return kept;
}

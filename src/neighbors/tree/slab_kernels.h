/* The kernels of slabs.h. */
#pragma once

#include "neighbors/tree/slabs.h"
#include "primitives/launch.h"

SHOAL_FN uint64_t time_key(const slab_state *state, int32_t row) {
    return column_key(&state->given.values, state->given.names ? state->given.names[row] : row);
}

SHOAL_FN void find_time_extent(const slab_state *state, int32_t batch, int lane) {
    const int64_t begin = (int64_t)batch * TIME_BATCH,
                  end = SHOAL_MIN(begin + TIME_BATCH, state->tree.points.input.count);
    uint64_t earliest = UINT64_MAX, latest = 0;
    for (int64_t row = begin + lane; row < end; row += TEAM_SIZE) {
        const uint64_t key = time_key(state, (int32_t)row);
        earliest = SHOAL_MIN(earliest, key);
        latest = SHOAL_MAX(latest, key);
    }
    team_min64(&state->extent->earliest, earliest);
    team_min64(&state->extent->inverted_latest, ~latest);
}

SHOAL_FN void find_slab(const slab_state *state, int32_t row) {
    const uint64_t key = time_key(state, row);
    int64_t slab =
        state->tree.times.are_floats
            ? (int64_t)((from_ordered_bits(key) / 2 - from_ordered_bits(state->earliest) / 2) /
                        state->half_length)
            : (int64_t)((key - state->earliest) / state->ticks);
    slab += state->groups ? state->groups[row] * state->slabs_in_group : 0;
    if (state->wide_slabs)
        state->wide_slabs[row] = slab;
    else
        state->slabs[row] = (int32_t)slab;
}

SHOAL_FN uint64_t time_of_key(const slab_state *state, uint64_t key) {
    const double value = from_ordered_bits(key);
    if (state->tree.times.are_floats)
        memcpy(&key, &value, sizeof key);
    return key;
}

/* It also finds each slab's extent. The last point fills the last leaf. */
SHOAL_FN void place_times(const slab_state *state, int32_t first, int count) {
    const point_tree *tree = &state->tree;
    for (int k = own_lane(); k < WORD_BITS; k += LANES) {
        const int32_t row = tree->points.rows[first + SHOAL_MIN(k, count - 1)];
        const uint64_t key = time_key(state, row);
        time_extent *extent = &state->slab_extents[tree->times.slabs[row]];
        tree->times.of_places[(int64_t)first + k] = time_of_key(state, key);
        if (key < racy_load(&extent->earliest))
            atomic_min64(&extent->earliest, key);
        if (~key < racy_load(&extent->inverted_latest))
            atomic_min64(&extent->inverted_latest, ~key);
    }
}

/* Frames that are further apart than time_eps stay apart, though their slabs touch. */
SHOAL_FN bool meets_next_slab(const slab_state *state, int32_t slab) {
    const point_tree *tree = &state->tree;
    const int32_t *starts = tree->group_starts + slab, *rows = tree->points.rows;
    if (slab < 0 || starts[0] == starts[1] || starts[1] == starts[2] ||
        (state->groups && state->groups[rows[starts[0]]] != state->groups[rows[starts[1]]]))
        return false;
    return are_near_in_time(
        &tree->times, time_of_key(state, ~state->slab_extents[slab].inverted_latest),
        time_of_key(state, state->slab_extents[slab + 1].earliest), tree->times.are_floats);
}

SHOAL_FN void find_reach(const slab_state *state, int32_t slab) {
    const int32_t *starts = state->tree.group_starts;
    const range reach = {starts[slab - meets_next_slab(state, slab - 1)],
                         starts[slab + 1 + meets_next_slab(state, slab)]};
    state->tree.times.reaches[slab] = reach;
}

SLAB_KERNEL_LIST(SHOAL_TYPED_LAUNCHER)
